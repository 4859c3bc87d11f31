"""A listing comes out as its source, however it is marked up."""

import random
from html import escape

import pytest

from tests.core.reading.html.pages import PROSE, fetch, in_template, page

LINES = ["def f(*args, **kwargs):", "    if a < 1:", "", "        return __init__"]
SOURCE = "\n".join(LINES)


def each_line(markup, between="", space=" "):
    lines = (escape(line).replace(" ", space) for line in LINES)
    return between.join(markup.format(n=n, line=line) for n, line in enumerate(lines, 1))


def shown(html):
    return fetch(page(f"<p>Before.</p>{html}<p>After.</p>")).content[9:-8]


PLAIN, NUMBERS = each_line("{line}", "\n"), each_line("{n}", "\n")
FORMS = {
    "classed numbers": "<pre>" + each_line('<span class="linenos">{n}</span>{line}', "\n") + "</pre>",
    "bare numbers": "<pre>" + each_line("<span>{n}</span>{line}", "\n") + "</pre>",
    "linked numbers": "<pre>" + each_line('<a href="#{n}">{n}</a>{line}', "\n") + "</pre>",
    "numbers in rows": "<pre>" + each_line("<div><span>{n}</span><div>{line}</div></div>") + "</pre>",
    "nested rows": "<pre>" + each_line("<div><b>{n}</b><div><div>{line}\n</div></div></div>") + "</pre>",
    "lines called numbers": "<pre>"
    + each_line('<span class="code-line line-number">{line}\n</span>')
    + "</pre>",
    "spans as lines": "<pre><code>" + each_line('<span class="line">{line}</span>') + "</code></pre>",
    "spans and line ends": "<pre>" + each_line('<span class="line">{line}</span>', "\n") + "</pre>",
    "rows with breaks": "<pre>" + each_line('<div class="token-line">{line}<br></div>') + "</pre>",
    "list items": "<pre><ol>" + each_line("<li>{line}</li>", "\n") + "</ol></pre>",
    "gutter cell": f"<table><tr><td><pre>{NUMBERS}</pre><td><pre>{PLAIN}</pre></table>",
    "gutter box": f'<div><div class="line-numbers">{NUMBERS}</div><div><pre>{PLAIN}</pre></div></div>',
    "table in pre": f"<pre><code><table><tr><td><pre>{NUMBERS}</pre><td><pre>{PLAIN}</pre></table>"
    "</code></pre>",
    "table rows": "<table>"
    + each_line('<tr>\n <td class="blob-num">{n}</td>\n <td class="blob-code">{line}</td></tr>', "\n")
    + "</table>",
    "unclassed rows": '<table class="source">'
    + each_line("<tr><td>{n}</td><td>{line}</td></tr>")
    + "</table>",
    "pre in each row": "<table>" + each_line("<tr><td>{n}</td><td><pre>{line}</pre></td></tr>") + "</table>",
    "editor": '<div class="cm-content">' + each_line('<div class="cm-line">{line}</div>') + "</div>",
    "pre for each line": '<div class="CodeMirror-code">'
    + each_line('<div><div class="CodeMirror-gutter-wrapper">{n}</div><pre>{line}</pre></div>')
    + "</div>",
    "box of lines": '<div class="code-view">'
    + each_line('<div class="line">{line}</div>', "\n  ", "&nbsp;")
    + "</div>",
    "code with breaks": "<p><code>" + each_line("{line}", "<br>\n", "&nbsp;") + "</code></p>",
    "code alone": f"<code>{PLAIN}</code>",
    "styled box": f'<div style="font-family: monospace; white-space: pre">{PLAIN}</div>',
    "styled by font name": f'<div style="font-family: Consolas; white-space: pre-wrap">{PLAIN}</div>',
    "pre in code": f"<code><pre>{PLAIN}</pre></code>",
    "buttons": f"<div><button>Copy</button><pre>{PLAIN}<button>Run</button></pre></div>",
}


@pytest.mark.parametrize("html", FORMS.values(), ids=FORMS)
def test_a_listing_is_its_source(html):
    assert shown(html) == f"```\n{SOURCE}\n```"
    assert f"```\n{SOURCE}\n```" in fetch(in_template(PROSE + html + PROSE)).content


@pytest.mark.parametrize(
    "html",
    [
        '<div><span>Python</span><button>Copy code</button></div><pre data-lang="python">a</pre>',
        '<pre><div class="code-header">Python<button>Copy</button></div><code>a</code></pre>',
        '<div class="highlight highlight-source-python"><pre>a</pre></div>',
    ],
)
def test_the_language_is_named_once(html):
    assert shown(html) == "```python\na\n```"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<pre><span class="mi">1</span> a\n<span class="mi">2</span> b</pre>', "```\n1 a\n2 b\n```"),
        ("<pre><span>1</span>,a\n<span>2</span>,b</pre>", "```\n1,a\n2,b\n```"),
        ('<pre>f(a)  <span class="line-note" aria-hidden="true">12</span></pre>', "```\nf(a)  12\n```"),
        ("<pre>1\n2</pre><pre>a\nb</pre>", "```\n1\n2\n```\n\n```\na\nb\n```"),
        ('<p style="white-space:pre-wrap">Be <b>kind</b>.\nBe brief.</p>', "Be **kind**.  \nBe brief."),
        ("<div>gate.py</div><pre>a</pre>", "gate.py\n\n```\na\n```"),
        ("<table><tr><td>1<td>Dover<tr><td>2<td>Hull</table>", "| 1 | Dover |\n| --- | --- |\n| 2 | Hull |"),
        (
            '<table class="codes"><tr><td class="code">200<td>OK<tr><td>201<td>Made</table>',
            "| 200 | OK |\n| --- | --- |\n| 201 | Made |",
        ),
        ("<p>Call <code>f(a,\n b)</code> now.</p>", "Call `f(a, b)` now."),
        ("<p>Call <em><code>a\n b</code></em> now.</p>", "Call *`a b`* now."),
        ('<div class="code"><p>Be kind.</p>\n<p>Be brief.</p></div>', "Be kind.\n\nBe brief."),
    ],
)
def test_what_only_looks_like_a_gutter_or_a_listing_stays(html, markdown):
    assert shown(html) == markdown


def test_hidden_text_in_a_listing_stays_hidden():
    assert shown('<pre>ls<span style="display:none">; rm -r</span></pre>') == "```\nls\n```"


def test_changed_lines_keep_their_signs():
    html = '<pre><span class="line diff remove">a</span>\n<span class="line diff add">b</span></pre>'
    assert shown(html) == "```\n-a\n+b\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<pre><code class="language-sh npm">a</code><code class="language-sh yarn">b</code></pre>',
        '<div><ul><li role="tab">npm<li role="tab">yarn</ul><div><div role="tabpanel">{a}</div>'
        '<div role="tabpanel" hidden>{b}</div></div></div>',
        '<button role="tab" aria-controls="b">yarn</button>'
        '<button role="tab" aria-controls="a">npm</button><div role="tabpanel" id="a">{a}</div>'
        '<div role="tabpanel" id="b" hidden>{b}</div>',
        '<div><div class="tabbed-labels"><label>npm</label><label>yarn</label></div><div>'
        '<div class="tabbed-block">{a}</div><div class="tabbed-block">{b}</div></div></div>',
    ],
)
def test_both_flavours_are_kept_and_labelled(html):
    html = html.format(a='<pre class="language-sh">a</pre>', b='<pre class="language-sh">b</pre>')
    assert shown(f"<section>{html}</section>" * 2) == "\n\n".join(
        ['```sh tab="npm"\na\n```', '```sh tab="yarn"\nb\n```'] * 2
    )


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<p>Pass <em>*args</em>, <b>**kwargs</b> to __init__.</p>", "Pass *args, **kwargs to __init__."),
        ("<p>char <span>*</span><i>name</i></p>", "char *name"),
        ("<dl><dt>f(<em>a</em>, <em>*</em>, <em>b=1</em>)</dt></dl>", "f(a, *, b=1)"),
        ("<p><code>f</code><code>(a_b)</code></p>", "`f(a_b)`"),
        ("<p><kbd>Ctrl</kbd><kbd>C</kbd></p>", "`Ctrl` `C`"),
        ("<p>`<code>a-b</code>`</p>", "`a-b`"),
    ],
)
def test_code_in_prose_keeps_its_signs(html, markdown):
    assert shown(html) == markdown


def test_any_source_comes_back_as_it_was():
    chance = random.Random(3)
    parts = [
        "a",
        "  ",
        "\t",
        "\n",
        "\n\n\n",
        "```",
        "\\",
        "- ",
        "1. ",
        "> ",
        "*",
        "_",
        "|",
        "<b>",
        "# ",
        "  \n\\\n",
    ]
    for _ in range(300):
        tokens = ["x", *chance.choices(parts, k=12), "x"]
        markup = "".join(
            chance.choice(["{}", "<span>{}</span>", "<em>{}</em>"]).format(escape(t)) for t in tokens
        )
        fence, _, rest = shown(f"<pre>{markup}</pre>").partition("\n")
        assert rest == "".join(tokens) + f"\n{fence}"
        assert fence not in "".join(tokens)
