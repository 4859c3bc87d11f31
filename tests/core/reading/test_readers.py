"""Readers are plugins: they add, replace and decline formats, and one that breaks loses no page."""

import os
import subprocess
import sys
import time

import pytest
import turbohtml

from groundwire import DeadlineExceeded, Document, HttpError, LoginRequired, MissingExtra, UnreadablePage, Web
from groundwire._testing.services import LoopbackServer
from groundwire.plugin import Download, Reader, ReaderSpec, Spec, hookimpl, html_to_markdown
from groundwire.testing import FakeWeb, HttpReply, ReaderContract
from groundwire_plugins.readers import groundwire_readers
from tests.support.pdfs import pdf

URL = "https://a.example/page"
PROSE = "The tide comes in twice a day, and goes out as often. " * 40
ORDINARY = f"<html><title>Tides</title><p>{PROSE}</p></html>"
THREAD = f"<html><meta name=generator content=Quay><p>{PROSE}</p><div class=post><b>Ann</b> says so</div>"
FEED = b"<rss><channel><title>Ebb</title><item><title>Flood</title></item></channel></rss>"
BUILT_IN = {spec.name: spec for spec in groundwire_readers()}


class Quay(Reader):
    def read(self, body):
        posts = body.tree.select(".post")
        return Document(content="\n".join(html_to_markdown(post.html) for post in posts)) if posts else None


class Shouts(Reader):
    def read(self, body):
        return Document(content=f"{body.media_type}: {body.text.upper()}")


class Moody(Reader):
    def read(self, body):
        print("noise", flush=True)
        if body.data == b"hang":
            time.sleep(60)
        if body.data == b"login":
            raise LoginRequired("Members only.")
        return (
            None
            if body.data == b"decline"
            else Document(content=f"{os.getpid()} {1 / (body.data != b'break')}")
        )


QUAY = ReaderSpec("quay", Quay, media_types=("text/html",), markers=(b"content=Quay",))


def offering(*specs):
    return type("Plugin", (), {"groundwire_readers": hookimpl(lambda self: specs)})()


def fetch(body, *specs, label="text/html", url=URL, status=200, **settings):
    data = body if isinstance(body, bytes) else body.encode()
    pages = {url: Download(url=url, body=data, status=status, headers={"content-type": label})}
    with FakeWeb(pages=pages, plugins=[offering(*specs)], **settings) as web:
        return web.fetch(url).content


def site(read):
    return ReaderSpec(
        "site", type("Site", (Reader,), {"read": read}), media_types=("text/html",), markers=(b"Quay",)
    )


def test_a_site_reader_takes_its_pages_on_any_host():
    assert fetch(THREAD, QUAY) == "**Ann** says so"
    assert fetch(THREAD.encode("utf-32"), QUAY) == "**Ann** says so"


def test_a_reader_is_imported_only_for_a_body_that_it_may_take(caplog):
    absent = ReaderSpec("absent", "no_such_module:Reader", media_types=("text/html",), markers=(b"Quay",))
    assert fetch(ORDINARY, absent) == PROSE.strip()
    assert not caplog.text
    assert PROSE.strip() in fetch(THREAD, absent)
    assert "no_such_module" in caplog.text


def test_a_declined_page_is_parsed_once(monkeypatch):
    page, parses, parse = THREAD.replace("class=post", ""), [], turbohtml.parse
    monkeypatch.setattr(
        turbohtml, "parse", lambda markup, **more: parses.append(markup) or parse(markup, **more)
    )
    assert PROSE.strip() in fetch(page, QUAY)
    assert parses.count(page.encode()) == 1


@pytest.mark.parametrize("end", [lambda: 1 / 0, lambda: "no document", lambda: Document(content=" \n")])
def test_the_ordinary_reader_takes_over_from_one_that_breaks_midway(end):
    def read(self, body):
        body.tree.remove("p")
        return end()

    assert fetch(THREAD, site(read)) == fetch(THREAD)


def test_a_readers_verdict_stands_but_an_error_page_is_not_put_to_it():
    def read(self, body):
        raise LoginRequired("Members only.")

    asked = []
    with pytest.raises(LoginRequired):
        fetch(THREAD, site(read))
    with pytest.raises(HttpError):
        fetch(THREAD, site(lambda *_: asked.append(1)), status=403)
    assert not asked


def test_a_reader_replaces_a_built_in_one():
    spec = ReaderSpec("mine", Shouts, media_types=("application/json",))
    assert fetch('["a"]', spec, label="text/plain") == 'application/json: ["A"]'


def test_a_new_format_is_known_by_its_label_or_its_name_unless_the_body_is_a_page():
    spec = ReaderSpec("csv", Shouts, media_types=("text/csv",), suffixes=(".csv",))
    assert fetch("a,b", spec, label="Text/CSV; charset=utf-8") == "text/csv: A,B"
    assert fetch("a,b", spec, label="application/octet-stream", url=f"{URL}.CSV?v=2") == "text/csv: A,B"
    assert fetch("a,b", spec, label="text/plain") == "a,b"
    assert fetch(ORDINARY, spec, label="text/csv", url=f"{URL}.csv") == PROSE.strip()


def test_a_folder_lists_and_reads_what_the_webs_readers_take(tmp_path):
    (tmp_path / "tides.csv").write_text("neap,spring")
    spec = ReaderSpec("csv", Shouts, media_types=("text/csv",), suffixes=(".csv",))
    with FakeWeb(plugins=[offering(spec)], providers={"folder": {"path": tmp_path}}) as web:
        [hit] = web.search("neap")
        assert hit.snippet == web.fetch(hit.url).content == "text/csv: NEAP,SPRING"


def test_webs_with_other_readers_share_no_page(tmp_path):
    def page(*specs):
        options = {"home": tmp_path, "fetch": {"allow_private": [server.address]}}
        with Web(os.devnull, plugins=[offering(*specs)], **options) as web:
            return web.fetch(server.url)

    with LoopbackServer(lambda _: HttpReply(200, THREAD)) as server:
        assert [page().cached, page(QUAY).cached, page().cached] == [False, False, True]


def test_what_a_reader_returns_is_cleaned_and_its_anchors_follow():
    def read(self, body):
        return Document(content="\n\nOne\u200b\u200b\nTwo\U000e0041\n", title="A\nB", anchors={"two": 8})

    with FakeWeb(pages={URL: THREAD}, plugins=[offering(site(read))]) as web:
        assert (web.fetch(URL).title, web.fetch(URL).content) == ("A B", "One\nTwo")
        assert web.fetch(f"{URL}#two").content == "Two"


def test_an_isolated_reader_does_all_that_another_does():
    spec = ReaderSpec("moody", Moody, media_types=("text/plain", "image/png"), isolated=True)
    assert int(fetch("read", spec, label="").split()[0]) != os.getpid()
    assert fetch("decline", spec, label="") == "decline"
    assert fetch("break", spec, label="") == "break"
    with pytest.raises(LoginRequired, match="Members only"):
        fetch("login", spec, label="")
    with pytest.raises(DeadlineExceeded):
        fetch("hang", spec, label="", fetch={"timeout": 0.5})


@pytest.mark.parametrize("isolated", [False, True])
def test_with_no_reader_to_take_over_the_failure_is_told(isolated):
    options = {"media_types": ("application/x-bin",), "isolated": isolated}
    with pytest.raises(MissingExtra, match="'fast' extra"):
        fetch(
            bytes(range(99)), ReaderSpec("a", "absent:A", extra="fast", **options), label="application/x-bin"
        )
    with pytest.raises(UnreadablePage, match="TypeError"):
        fetch(bytes(range(99)), ReaderSpec("a", Reader, **options), label="application/x-bin")


@pytest.mark.parametrize("fault", [{"media_types": "text/html"}, {"markers": ("text",)}, {"suffixes": ".a"}])
def test_a_spec_of_the_wrong_shape_is_refused(fault):
    with pytest.raises(TypeError, match=next(iter(fault))):
        ReaderSpec("a", Quay, **{"media_types": ("text/html",)} | fault)


def test_a_plain_spec_is_a_broken_plugin():
    with Web(os.devnull, plugins=[offering(Spec("a", Quay))]) as web:
        assert any("ReaderSpec" in (plugin.error or "") for plugin in web.plugins())


def test_text_is_read_without_importing_the_other_readers():
    program = (
        "import sys, groundwire; groundwire.read_document(b'[1]', ''); groundwire.read_document(b'a', '')\n"
        "assert not {'numpy', 'pypdfium2', 'groundwire_plugins.readers.html'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


class TestSiteReader(ReaderContract):
    spec, samples = QUAY, {THREAD.encode(): ["**Ann**", "says so"]}


class TestHtml(ReaderContract):
    spec, samples = BUILT_IN["html"], {ORDINARY.encode(): ["twice a day"]}


class TestPdf(ReaderContract):
    spec, samples = BUILT_IN["pdf"], {pdf("Ebb", "Flood"): ["Ebb", "## Page 2", "Flood"]}


class TestMarkdown(ReaderContract):
    spec, samples = BUILT_IN["markdown"], {b"---\ntitle: A\n---\n# Ebb\n\nFlood": ["# Ebb", "Flood"]}


class TestJson(ReaderContract):
    spec, samples = BUILT_IN["json"], {rb'{"tide": "\u6f6e"}': ["潮"]}


class TestFeed(ReaderContract):
    spec, samples = BUILT_IN["feed"], {FEED: ["# Ebb", "## Flood"]}


class TestText(ReaderContract):
    spec, samples = BUILT_IN["text"], {"Ebb, café".encode(): ["café"]}


@pytest.mark.parametrize(
    ("read", "test"),
    [
        (
            lambda self, body: Document(content="Ann says so"),
            "test_a_page_that_only_mentions_a_marker_is_declined_untouched",
        ),
        (
            lambda self, body: body.tree.remove("p") and None,
            "test_a_page_that_only_mentions_a_marker_is_declined_untouched",
        ),
        (
            lambda self, body: Document(content="says so **Ann**"),
            "test_each_sample_is_read_whole_and_in_order",
        ),
        (
            lambda self, body: Document(content=str(time.perf_counter())),
            "test_threads_and_later_calls_get_the_same",
        ),
        (
            lambda self, body: Document(content=body.tree.select(".post")[0].text),
            "test_a_damaged_body_is_read_declined_or_refused",
        ),
    ],
)
def test_the_suite_catches_a_faulty_reader(read, test):
    suite = type("Suite", (TestSiteReader,), {"spec": site(read)})()
    with pytest.raises((AssertionError, IndexError)):
        getattr(suite, test)()
