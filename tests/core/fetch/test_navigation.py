"""Finding the way in a page, through the tool as a model uses it."""

import re

import pytest

from groundwire import Document, InvalidRequest
from groundwire._runtime.readers import ReaderChain
from groundwire.plugin import Download, Fetcher, Spec, hookimpl
from groundwire_plugins.readers.html import Html
from tests.support.pdfs import pdf
from tests.support.sites import PROSE, article, paths, redirect

FILLER = "".join(f"<p>Paragraph {number} says little. {PROSE}</p>" for number in range(12))
MANUAL = f"""<html><head><title>Tasks</title></head><body>
<nav><ul><li><a href="#stop">Task.stop()</a></li><li><a href="/pricing">Pricing</a></li></ul></nav>
<div class="document"><div class="body" role="main"><h1>Tasks</h1>{FILLER}
<h2 id="user-content-größe">Sizes</h2><p>Sizes are in the <a href="/ledger">blue ledger</a>, as {PROSE}</p>
<div class="note"><h3>Note</h3><p>Sizes are rounded.</p></div>{FILLER}<p>A crate holds ninety.</p>
<h2 id="classes">Classes</h2>
<dl><dt>class Task</dt><dd>{FILLER}
<dl><dt id="start">start()</dt><dd><p>Starts it.</p>{FILLER}</dd></dl>
<dl><dt id="stop">stop()</dt><dd>{FILLER}<p>New in version 3.11.</p></dd></dl>
{FILLER}<p>New in version 3.4.</p></dd></dl>
<p>{" ".join(f'See <a href="/{number}">part {number}</a> for more of this.' for number in range(6))}</p>
</div></div>
<footer><h2 id="contact">Contact</h2><p>Our phone number is 555 0100.</p></footer></body></html>"""


@pytest.fixture
def url(site):
    return site.page("/manual", MANUAL)


@pytest.fixture
def web(open_web):
    return open_web()


def printed(text):
    """Return each name in an outline, with the arguments beside it."""
    lines = re.findall(r"(?m)^ *- (.*): (full=true, )?start=(\d+)$", text)
    return {name: {"start": int(start), "full": bool(full)} for name, full, start in lines}


def test_the_full_text_costs_no_request_and_one_more_reading(open_web, site, url, monkeypatch):
    readings, read = [], ReaderChain.read
    monkeypatch.setattr(ReaderChain, "read", lambda *a, **k: readings.append(k["full"]) or read(*a, **k))
    content = open_web().fetch(url, max_chars=99_999).content
    assert readings == [False]
    assert "555 0100" not in content
    assert "/ledger" not in content
    other = open_web()
    full = other.fetch(url, full=True, max_chars=99_999)
    assert "555 0100" in full.content
    assert f"[blue ledger]({site.url}/ledger)" in full.content
    assert (full.total_chars, full.note) == (len(full.content), None)
    assert "555 0100" in other.fetch(url, find="phone").content
    assert "555 0100" in other.fetch(url, query="phone number").content
    assert (readings, paths(site)) == ([False, True], ["/manual"])


def test_full_is_a_flag_that_a_model_may_spell_loosely(web, url):
    with pytest.raises(InvalidRequest, match="full must be true or false"):
        web.fetch(url, full="no")
    for sent, is_full in (True, True), ("true", True), (1, True), ("false", False), ([], False):
        assert ("Pricing" in web.toolbox().call("web_fetch", {"url": url, "full": sent}).text) == is_full


def test_a_fetcher_may_give_the_full_text_itself(open_web, url):
    class Reads(Fetcher):
        async def fetch(self, request):
            return Download(
                url=request.url, document=Document(content="Body.", visible_text="Menu.\n\nBody.")
            )

    class Plugin:
        @hookimpl
        def groundwire_fetchers(self):
            return [Spec("reads", Reads)]

    web = open_web(plugins=[Plugin()], fetch={"fetchers": ["reads"]})
    assert (web.fetch(url).content, web.fetch(url, full=True).content) == ("Body.", "Menu.\n\nBody.")
    assert "Menu." in web.fetch(url, find="menu").content


@pytest.mark.parametrize(
    ("fragment", "first"),
    [
        ("classes", "## Classes"),
        ("stop", "stop()"),
        ("gr%C3%B6%C3%9Fe", "## Sizes"),
        ("user-content-größe", "## Sizes"),
        ("Sizes", "## Sizes"),
        (":~:text=crate%20holds,ninety", "A crate holds"),
        ("stop:~:text=absent", "stop()"),
        ("contact", "## Contact"),
    ],
)
def test_a_fragment_opens_its_section(web, url, fragment, first):
    assert web.fetch(f"{url}#{fragment}").content.startswith(first)


def test_a_missing_fragment_is_said(web, url):
    page = web.fetch(f"{url}#absent")
    assert page.content.startswith("# Tasks")
    assert "no place that the URL's #fragment names" in page.note


@pytest.mark.parametrize("fragment", ["classes", "contact"])
def test_paging_goes_on_from_a_fragment(web, url, fragment):
    first = web.fetch(f"{url}#{fragment}", max_chars=20)
    second = web.fetch(f"{url}#{fragment}", start=first.next_start, max_chars=20)
    assert web.fetch(f"{url}#{fragment}").content.startswith(first.content + second.content)


def test_fragments_hold_across_redirects(web, site, url):
    site.routes["/old"] = redirect(f"{url}#stop")
    for _ in range(2):
        assert web.fetch(f"{site.url}/old").content.startswith("stop()")
        assert web.fetch(f"{site.url}/old#classes").content.startswith("## Classes")


@pytest.mark.parametrize(
    ("fragment", "first"),
    [("whats-new-in-v12", "## What's"), ("usage-1", "Usage\n---"), ("own", "## Named"), ("old", "<a name")],
)
def test_markdown_opens_at_a_slug(web, site, fragment, first):
    text = "# Usage\n\n```\n# Usage\n```\n\n## What's new in `v1.2`?\n\nA.\n\nUsage\n---\n\nB.\n\n"
    url = site.page("/a.md", text + '## Named {#own}\n\n<a name="old"></a>C.', "text/markdown")
    assert web.fetch(f"{url}#{fragment}").content.startswith(first)


def test_a_pdf_opens_at_a_page(web, site):
    url = site.page("/a.pdf", pdf("Apples", "Pears", "Plums"), "application/pdf")
    assert web.fetch(f"{url}#page=2&zoom=50").content.startswith("## Page 2\n\nPears")
    assert "no place" in web.fetch(f"{url}#page=4").note


def test_the_outline_is_fenced_and_each_start_opens_its_heading(web, url):
    tools = web.toolbox(fetch_chars=1000)
    for full in False, True:
        fenced, note = tools.call("web_fetch", {"url": url, "full": full}).text.split("</untrusted")
        assert {"Sizes", "Classes"} <= printed(fenced).keys()
        assert "Sizes" not in note
        for name, arguments in printed(fenced).items():
            assert (
                tools.call("web_fetch", {"url": url, **arguments}).data.content.lstrip("# ").startswith(name)
            )


def test_a_match_stands_under_its_own_term(web, url):
    page = web.fetch(url, find="New in version")
    titles = re.findall(r"(?m)^(?:class Task|start\(\)|stop\(\)|New in.*)$", page.content)
    assert titles == ["class Task", "stop()", "New in version 3.11.", "class Task", "New in version 3.4."]
    assert list(printed(page.outline)) == ["Classes > class Task > stop()", "Classes > class Task"]


def test_the_heading_of_a_note_heads_only_the_note(web, url):
    assert list(printed(web.fetch(url, find="crate").outline)) == ["Sizes"]
    assert list(printed(web.fetch(url, find="rounded").outline)) == ["Sizes > Note"]


@pytest.mark.parametrize("asked", [{"query": "crate ninety phone"}, {"find": "phone"}, {"find": "crate"}])
def test_each_place_reads_on_from_what_was_shown(web, url, asked):
    page = web.fetch(url, **asked)
    assert printed(page.outline)
    for arguments in printed(page.outline).values():
        following = web.fetch(url, query=asked.get("query"), **arguments).content
        assert following.partition("\n")[0] in page.content


def test_a_match_in_a_thread_stands_under_its_own_post(web, site):
    posts = "".join(
        f'<article class="post"><p class="author">{name}</p><time>Mar 3, 2031</time>{text}</article>'
        for name, text in [
            ("marit", f"<h2>My fix</h2>{FILLER}"),
            ("jon", FILLER),
            ("ada", f"{FILLER}<p>Reboot.</p>"),
        ]
    )
    url = site.page("/forum/thread/7", f"<html><body><main><h1>Stuck</h1>{posts}</main></body></html>")
    page = web.fetch(url, find="reboot")
    assert list(printed(page.outline)) == ["ada"]
    assert "My fix" not in page.content


def test_a_sidebar_is_counted_and_not_shown(web, url):
    page = web.fetch(url, find="stop()")
    assert "Task.stop" not in page.content
    assert "Menus have 1 more" in page.note
    assert "Task.stop" not in web.fetch(url, query="task stop").content
    assert "Pricing" in web.fetch(url, query="pricing").content


@pytest.mark.parametrize("asked", [{"find": "blue ledger,"}, {"find": "/ledger"}, {"full": True}])
def test_links_and_fragments_are_in_reach_of_known_urls_only(open_web, site, url, asked):
    conversation = open_web(fetch={"known_urls_only": True}).conversation()
    conversation.allow_urls(f"{url}#classes")
    tools, linked = conversation.toolbox(), {"url": site.page("/ledger", article())}
    assert tools.call("web_fetch", {"url": f"{url}#stop"}).data.content.startswith("stop()")
    assert tools.call("web_fetch", {"url": url}).data.content.startswith("# Tasks")
    assert tools.call("web_fetch", linked).is_error
    tools.call("web_fetch", {"url": url, **asked})
    assert not tools.call("web_fetch", linked).is_error


def test_places_move_with_a_key_that_is_masked(open_web, site):
    key = "tvly-" + "Zq81xY7kLm9PqRs3TuVw8" * 2
    url = site.page("/leaky", MANUAL.replace("Paragraph 1 ", f"{key} "))
    web = open_web(providers={"tavily": {"api_key": key, "base_url": site.url}})
    page = web.fetch(f"{url}#stop")
    assert page.content.startswith("stop()")
    assert key not in page.text


def test_the_cache_keeps_no_token_of_the_url(open_web, site, tmp_path):
    token = "Zq81xY7kLm9PqRs3TuVw8"
    url = f"{site.page('/doc', MANUAL)}?access_token={token}"
    assert open_web(home=tmp_path).fetch(url).url == url
    hit = open_web(home=tmp_path).fetch(url, find="phone")
    assert (hit.cached, hit.url) == (True, url)
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"A crate holds" in stored
    assert token.encode() not in stored


def test_the_way_to_the_top_says_to_drop_the_fragment(web, url):
    top = "- Tasks: start=0"
    assert f"{top}, without the #fragment" in web.fetch(f"{url}#stop", max_chars=99_999).outline
    assert top in web.fetch(url, start=500, max_chars=99_999).outline.splitlines()


def test_a_search_of_only_the_main_content_says_so(web, url, monkeypatch):
    web.fetch(url)
    monkeypatch.setattr(Html, "read", lambda *_: 1 / 0)
    assert "only its main content was searched" in web.fetch(url, find="phone").note


def test_a_note_offers_the_full_text_only_if_there_is_one(open_web, url):
    class Cuts(Fetcher):
        async def fetch(self, request):
            return Download(url=request.url, document=Document(content="Body.", note="The end is missing."))

    class Plugin:
        @hookimpl
        def groundwire_fetchers(self):
            return [Spec("cuts", Cuts)]

    web = open_web(plugins=[Plugin()], fetch={"fetchers": ["cuts"]})
    assert web.fetch(url).note == web.fetch(url, full=True).note == "The end is missing."
