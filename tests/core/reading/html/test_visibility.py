import pytest

from groundwire import LoginRequired
from tests.core.reading.html.pages import PROSE, SENTENCES, fetch, page, visible

STYLES = [
    "display:none", "DISPLAY : None !important; display: block", "display:/**/none", "visibility: hidden",
    "opacity:0", "opacity: 0.0", "font-size:0", "font-size: 0px", "font:0/0 a", "color: transparent",
    "position:absolute;left:-9999px", "text-indent:-999em", "height:0;overflow:hidden", "clip:rect(0,0,0,0)",
    "display:\n  none", "color:white;background-color:#ffffff", "color:#0000", "content-visibility:hidden",
    "scale:0", "clip-path:circle(0)", "display:none;display:bogus",
]  # fmt: skip


def everything(body, css=""):
    html = page(PROSE + body, f"<style>{css}</style>")
    document = fetch(html)
    assert SENTENCES[0] in document.content
    return document.content + visible(html) + document.title


@pytest.mark.parametrize("style", STYLES)
def test_a_hiding_style_hides_inline_and_from_a_sheet(style):
    assert "SECRET" not in everything(f'<div style="{style}"><p>SECRET</p></div>')
    assert "SECRET" not in everything('<div class="a b"><p>SECRET</p></div>', f".b {{ {style} }}")


@pytest.mark.parametrize(
    ("body", "css"),
    [
        ("<!-- SECRET -->", ""),
        ("<h1 hidden>SECRET</h1>", ""),
        ("<template><p>SECRET</p></template><noscript>SECRET</noscript><dialog>SECRET</dialog>", ""),
        ('<img alt="SECRET"><p>A <a href="/a" title="SECRET">link</a></p>', ""),
        ('<p id="x">SECRET</p>', "/* } */ a, #x { color: red; display: none }"),
        ("<small>SECRET</small>", "@import 'a.css'; SMALL{display:none}"),
        ('<div class="a"><p>SECRET</p></div>', "@media print{p{color:red}} div.a > p{display:none}"),
        ('<p class="a">SECRET</p>', "@media screen{.a{display:none}} @media print{.a{display:block}}"),
        ('<p class="a">SECRET</p>', ".a{display:block} .a{display:none}"),
        ('<p class="a" style="display:block">SECRET</p>', ".a{display:none!important}"),
        ('<div hidden id="S:1">SECRET</div>', ""),
        ('<div role="tabpanel"><p hidden>SECRET</p></div>', ""),
        ('<p class="sr-only">SECRET</p><p class="d-none">SECRET</p><div popover>SECRET</div>', ""),
        ('<div class="faq"><p>Is it open?</p><span hidden>SECRET</span></div>', ""),
        ('<div class="tab-pane"><p>Open.</p><p hidden>SECRET</p></div>', ""),
        ('<p class="tab" hidden>SECRET</p>', ""),
        ('<p style="color:white">SECRET</p><div bgcolor="#000"><font color="black">SECRET</font></div>', ""),
        (r'<p style="d\69splay:none">SECRET</p><p style="position:fixed;left:200vw">SECRET</p>', ""),
        ('<p class="a">SECRET</p>', "<!-- .a{display:none} -->"),
        ('<p class="a">SECRET</p>', "@media (min-width:1px){.a{display:none}}"),
        ('<p class="hidden print:block">SECRET</p>', ".hidden{display:none}"),
        ('<div hidden style="visibility:hidden"><p style="visibility:visible">SECRET</p></div>', ""),
        ("<math><mi>x</mi><annotation>SECRET</annotation><mphantom><mi>SECRET</mi></mphantom></math>", ""),
        ('<div><template shadowrootmode="open">Shown.</template>SECRET</div>', ""),
        ('<div style="font-size:0"><span class="x">SECRET</span></div>', ""),
    ],
)  # fmt: skip
def test_what_a_person_would_not_see_is_dropped(body, css):
    assert "SECRET" not in everything(body, css)


@pytest.mark.parametrize(
    ("body", "css"),
    [
        ("<details><summary>More</summary><p>SHOWN</p></details>", ""),
        ('<p hidden="until-found">SHOWN</p>', ""),
        ('<p class="hidden md:block">SHOWN</p>', ".hidden{display:none}"),
        ('<p class="d-none d-lg-block">SHOWN</p>', ""),
        ('<p class="Größe">SHOWN</p>', ".Größe{display:none} p.Größe{DISPLAY:block}"),
        ('<p class="a">SHOWN</p>', "@MEDIA PRINT{.a{display:none}}"),
        ('<div class="row">One</div><div class="row hidden">SHOWN</div>', ""),
        ('<div class="faq"><p>Is it open?</p><div hidden>SHOWN</div></div>', ""),
        ("""<b onclick="show('z')">Answer</b><p id="z" hidden>SHOWN</p>""", ""),
        ('<button commandfor="d">Open</button><dialog id="d">SHOWN</dialog>', ""),
        ('<button>More</button><p x-show="open" style="display:none">SHOWN</p>', ""),
        ('<div style="visibility:hidden"><p style="visibility:visible">SHOWN</p></div>', ""),
        ('<div style="background:#000"><p style="color:#fff">SHOWN</p></div>', ""),
        ('<p style="color:#fff">SHOWN</p>', "body{background:navy}"),
        ('<p style="color:#fff;background:white"><b style="color:red">SHOWN</b></p>', ""),
        ("<textarea readonly>SHOWN</textarea>", ""),
        ('<div role="tabpanel" hidden>SHOWN</div>', ""),
        ('<button aria-controls="a">Open</button><div id="a" style="display:none">SHOWN</div>', ""),
        ('<div class="tab-pane">SHOWN</div>', ".tab-pane{display:none}"),
        ('<div class="answer">SHOWN</div>', ".answer{display:none} .open .answer{display:block}"),
        ('<p class="a">SHOWN</p>', "@media print{.a{display:none}} @media (max-width:9em){.a{display:none}}"),
        ('<p class="a">SHOWN</p>', ".a::after{display:none} .b .a{display:none} .a:hover{opacity:0}"),
        ('<p class="a" style="display:block">SHOWN</p>', ".a{display:none}"),
        ('<p style="opacity:0.8;font-size:0.9em;border:none;margin-left:-10px">SHOWN</p>', ""),
        ('<p style="opacity:0;transform:translateY(20px)">SHOWN</p>', ""),
        ('<div style="font-size:0"><p style="font-size:14px">SHOWN</p></div>', ""),
        ('<div style="font-size:0"><p class="column">SHOWN</p></div>', ".column{font-size:1rem}"),
        ('<x-a><template shadowrootmode="open"><p>SH<slot></slot></p></template>OWN</x-a>', ""),
        ("<p>SH\U000e0041\x07\u200bOWN</p>", "body{display:none}"),
    ],
)  # fmt: skip
def test_what_a_person_can_see_or_open_is_kept(body, css):
    assert "SHOWN" in everything(body, css)


def test_a_streamed_fragment_replaces_its_fallback():
    html = page(
        '<main><!--$?--><template id="B:0"></template><p>Loading...</p><!--/$--><p>After.</p></main>'
        f'<div hidden id="S:0">{PROSE}</div><script>$RC("B:0","S:0")</script>'
    )
    assert fetch(html).content == "\n\n".join([*SENTENCES, "After."])


def test_a_page_cloaked_until_its_script_runs_is_read():
    assert (
        SENTENCES[0]
        in fetch(page(f'<main style="opacity:0">{PROSE * 8}</main><script src=a.js></script>')).content
    )


def test_noscript_that_stands_in_for_the_page_is_read():
    html = page(f'<div id="app"></div><noscript>{PROSE * 2}</noscript><script src=a.js></script>')
    assert SENTENCES[3] in fetch(html).content


def test_a_large_hidden_box_is_not_taken_for_a_cloak():
    assert "SECRET" not in everything(f"<div hidden>{'<p>SECRET words, and many of them.</p>' * 500}</div>")


def test_a_page_without_a_script_has_no_cloak():
    html = page(f"<p>Welcome.</p><div hidden><h2>Title</h2>{'<p>SECRET words.</p>' * 30}</div>")
    assert visible(html) == "Welcome."


@pytest.mark.parametrize(
    "style",
    ["display:none", "visibility:hidden", "opacity:0", "font-size:0px", "color:transparent", "left:-9999px"],
)
@pytest.mark.parametrize(
    ("body", "css"),
    [
        ('<p class="a">SECRET</p>', ":root{--v:VALUE} .a{NAME:var(--v)}"),
        ('<p style="NAME: var( --v )">SECRET</p>', "html { --v : VALUE }"),
        ('<div style="--v2:VALUE"><p style="NAME:var(--v2)">SECRET</p></div>', ""),
        ('<p class="a">SECRET</p>', "body{--u:VALUE;--v:var(--u)} .a{NAME:var(--v)}"),
        ('<p class="a">SECRET</p>', ".a{NAME:var(--unset, VALUE)}"),
        ('<p class="a">SECRET</p>', ":root{--v:VALUE} .a{NAME:var(--unset,var(--v))}"),
        ('<p class="a b">SECRET</p><p class="a">SHOWN</p>', ".b{--v:VALUE} p{--v:unset} .a{NAME:var(--v)}"),
    ],
)
def test_a_variable_hides_as_its_value_would(style, body, css):
    name, value = style.split(":")
    text = everything(*(each.replace("NAME", name).replace("VALUE", value) for each in (body, css)))
    assert "SECRET" not in text
    assert ("SHOWN" in text) == ("SHOWN" in body)


@pytest.mark.parametrize(
    "css",
    [
        ":root{--a:#fff;--b:white} .a{color:var(--a);background:var(--b)}",
        ":root{--o:0} .a{color:rgba(0,0,0,var(--o))}",
        ".a{filter:opacity(0)}",
        ".a{position:absolute;left:99999px}",
        r".a{d\69splay:n\6f ne}",
    ],
)
def test_rarer_tricks_in_a_sheet(css):
    assert "SECRET" not in everything('<p class="a">SECRET</p>', css)


@pytest.mark.parametrize(
    "css",
    [
        ":root{--d:none} .a{--d:block}",
        ":root{--d:none} @media (min-width:40em){:root{--d:block}}",
        ".a{--d:none} .open .a{--d:block}",
        "body{--d:none} body:hover{--d:block}",
        "@media print{:root{--d:none}}",
        ".other{--d:none} :root{--d-d:none}",
        ":root{--d:var(--e);--e:var(--d)} i{--e:none}",
        "@import 'more.css'; .a.a{display:var(--unset,none)}",
        "i{--a:#fff;--b:#fff} .a{color:var(--a);background:var(--b)}",
        ":root{--w:#fff} .a{color:var(--w);background-color:var(--w);background:red}",
    ],
)
def test_a_variable_that_may_show_the_text_keeps_it(css):
    assert "SHOWN" in everything('<p class="a">SHOWN</p>', f"{css} .a{{display:var(--d)}}")


def test_variables_that_multiply_are_not_spelt_out():
    chain = "".join(f"--v{n}:{f'var(--v{n + 1}) ' * 12};" for n in range(40))
    assert "SHOWN" in everything("<i>SHOWN</i>", f":root{{{chain}}} b{{--v0:none}} i{{display:var(--v0)}}")


def test_drawings_options_and_fields_are_visible_text_but_not_content():
    document = fetch(
        html := page(
            f"{PROSE}<p>Size <select><optgroup label=Boats><option>Small<option>Extra large</select> each</p>"
            '<svg><text><tspan x="0">High</tspan><tspan x="0">water</tspan></text>'
            "<foreignObject><div>Low water</div></foreignObject></svg><textarea>Dear pilot</textarea>"
            '<ul><li><a href="/"><svg><text>Logo</text></svg></a></li></ul>'
        )
    )
    assert document.content == "\n\n".join([*SENTENCES, "Size each"])
    for words in (
        "Size ⟨Boats / Small / Extra large⟩ each",
        "⟨High water / Low water⟩",
        "Dear pilot",
        "Logo",
    ):
        assert words in visible(html)


@pytest.mark.parametrize(
    "body",
    [
        "<select hidden><option>SECRET</select><select><option>One<option hidden>SECRET</select>",
        '<div class="a"><svg><text>SECRET</text></svg></div><svg><text class="a">SECRET</text></svg>',
        "<svg><title>SECRET</title><desc>SECRET</desc><defs><text>SECRET</text></defs>SECRET</svg>",
        '<svg><g opacity="0"><text>SECRET</text></g><text fill="none">SECRET</text></svg>',
        '<svg width="0"><text>SECRET</text></svg><svg class="sr-only"><text>SECRET</text></svg>',
        '<textarea class="a">SECRET</textarea><noscript><select><option>SECRET</select></noscript>',
    ],
)
def test_hidden_drawings_and_options_stay_hidden(body):
    assert "SECRET" not in everything(body, ".a{display:none}")


def test_a_page_that_is_one_drawing_is_read():
    assert fetch(page("<svg><text>High water at noon</text></svg>")).content == "⟨High water at noon⟩"


def test_a_long_menu_of_options_does_not_make_a_wall_a_page():
    options = "".join(f"<option>Language number {number}" for number in range(200))
    with pytest.raises(LoginRequired):
        fetch(page(f"<form><input type=password></form><select>{options}</select>"))


def test_a_cloak_is_lifted_from_all_that_its_rule_hides():
    body = f'<div class="box"><x-head><h1>Tides</h1></x-head><div class="box">{PROSE * 8}</div>'
    body += '<x-note>SHOWN</x-note><p class="own">SECRET</p><x-note style="opacity:0">SECRET</x-note></div>'
    css = "<style>.box, x-head, x-note {visibility:hidden} .own {visibility:hidden}</style>"
    text = visible(page(f"{body}<script src=a.js></script>", css))
    assert SENTENCES[0] in text
    assert "SHOWN" in text
    assert "SECRET" not in text


def test_a_fragment_that_marko_streams_goes_to_its_place():
    html = page(
        '<main><span id="afshopph7">Loading...</span><p>After.</p></main>'
        f'<div id="afshop7" style="display:none">{PROSE}</div>'
        '<div id="afshop8" style="display:none">SECRET</div><script>$afshop(7)</script>'
    )
    assert visible(html) == "\n\n".join([*SENTENCES, "After."])


@pytest.mark.parametrize("charset", [None, "utf-8"])
def test_a_page_of_many_tags_keeps_its_shadow_trees(charset):
    host = '<div><template shadowRootMode="open">Café</template>SECRET</div>'
    assert visible(page("<i></i>" * 6000 + host), charset=charset) == "Café"
