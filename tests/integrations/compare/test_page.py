"""The HTML page, as markup and in a browser."""

import shutil
from html.parser import HTMLParser

import pytest
from hypothesis import given, strategies as st

from groundwire import verify
from groundwire_compare.prose import answer_html
from tests.integrations.cli.conftest import FACT
from tests.integrations.compare.conftest import QUESTIONS
from tests.support.models import researcher
from tests.support.providers import Hit

MARKUP = "\"'><script>document.title='ran'</script><img src=x onerror=alert(1)>"
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


def tags_in(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


@pytest.fixture
def report(compare, questions, folder, brave, first, second, page):
    questions.write_text("\n".join([*QUESTIONS[:2], MARKUP]), encoding="utf-8")
    brave.hits = [Hit(url=page, title=MARKUP, snippet=FACT)]
    awkward = (
        f"**Long.** {MARKUP} [click](javascript:alert(1)) ![pixel]({page}.png) {'w' * 200}\n\n"
        f"| a | b |\n|--:|---|\n| 1 | 2 |\n\nOwls like it [{MARKUP}](https://made.example/up) "
        "[a file](file:///notes.txt)."
    )
    first.script = lambda asked: awkward if asked.results and asked.question == MARKUP else researcher(asked)
    second.fail = [None] * 6 + [(400, MARKUP)]
    compare("--concurrency", 1)
    return folder / "report.html"


def test_text_stays_text_and_only_pages_that_were_shown_are_links(report, page):
    tags = tags_in(report.read_text(encoding="utf-8"))
    assert not {tag for tag, _ in tags} & {"script", "img", "link", "iframe"}
    assert not {name for _, has in tags for name in has} & {"onerror", "src", "style"}
    assert {has["href"] for tag, has in tags if tag == "a" and has["href"][0] != "#"} == {page}
    ids = [has["id"] for _, has in tags if "id" in has]
    assert len(ids) == len(set(ids))
    assert {has["popovertarget"] for _, has in tags if "popovertarget" in has} <= set(ids)


@given(
    st.lists(
        st.sampled_from(
            [*'*`|[]()<>"\n #\\', "```", "[1]", "[a](https://a.example/)", "https://b.example", "<b>"]
        )
    ).map("".join)
)
def test_any_markdown_gives_only_plain_tags(text):
    html = answer_html(text, verify(text, []).citations, lambda words, places: f"<cite>{words}</cite>")
    plain = {"p", "br", "hr", "em", "strong", "code", "pre", "blockquote", "ul", "li", "h5", "h6", "cite"}
    assert all(tag in plain and not attributes for tag, attributes in tags_in(html))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")
def test_in_a_browser_without_scripts(report, page):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        tab = browser.new_page(java_script_enabled=False, viewport={"width": 1200, "height": 800})
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.goto(report.as_uri())
        one, other = (card.bounding_box() for card in tab.locator("#q1 .answer").all())
        assert one["y"] == other["y"]

        passage = tab.locator("#q1m2-0")
        expect(passage).to_be_hidden()
        tab.locator("#q1 .answer").last.get_by_role("button", name="Citation 1: Likely supported").click()
        expect(passage.locator("blockquote")).to_be_visible()
        expect(passage.locator("blockquote")).to_contain_text(FACT)
        expect(passage.get_by_role("link")).to_have_attribute("href", page)
        tab.keyboard.press("Escape")
        expect(passage).to_be_hidden()

        tab.get_by_label("Only those with").check()
        expect(tab.locator("#q1")).to_be_hidden()
        expect(tab.locator("#q3 h3")).to_contain_text(MARKUP)
        expect(tab.locator("#q3 .error")).to_be_visible()

        background = "getComputedStyle(document.body).backgroundColor"
        light = tab.evaluate(background)
        tab.emulate_media(color_scheme="dark")
        assert tab.evaluate(background) != light
        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert (requests, complaints) == ([report.as_uri()], [])
        browser.close()
