from typing import ClassVar

import pytest

from groundwire import UnreadablePage
from groundwire.testing import ClaimingFetcherContract, FakeWeb, ReaderContract
from tests.plugins.sites.pages import (
    CODE,
    FETCHERS,
    PULL,
    READERS,
    code_table,
    comment,
    github,
    issue,
    load_more,
    reply,
)
from tests.support.pdfs import pdf
from tests.support.sites import PROSE, article

REPO = "https://code.example/o/r"
BLOB, RAW = (f"{REPO}/{view}/fix/slow-tides/src/tide.py" for view in ("blob", "raw"))
LISTING = "````py\n" + "\n".join(CODE) + "\n````"
FILES = {
    "data": github(payload={"blob": {"rawLines": [f"{line}\r" for line in CODE]}}),
    "routes": github(payload={"codeViewBlobLayoutRoute.StyledBlob": {"rawLines": CODE}}),
    "table": github(code_table(CODE)),
}


def fetch(url, page, others=(), **options):
    with FakeWeb(pages={url.partition("#")[0]: page, **dict(others)}) as web:
        return web.fetch(url, **{"max_chars": 100_000, **options})


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_verbatim_and_takes_one_request(kind):
    with FakeWeb(pages={BLOB: FILES[kind]}) as web:
        page = web.fetch(BLOB)
        assert (page.content, page.note, web.pages.requested) == (LISTING, None, [BLOB])


@pytest.mark.parametrize("fragment", ["L4", "L4-L5", "L4C2-L5C3"])
def test_a_fragment_opens_a_file_at_its_line(fragment):
    page = fetch(f"{BLOB}#{fragment}", github(payload={"blob": {"rawLines": ["a\fb", *CODE[1:]]}}))
    assert page.content.removeprefix("````py\n").startswith(CODE[3])


def test_a_line_past_the_end_is_noted():
    assert "no place" in fetch(f"{BLOB}#L90", FILES["data"]).note


@pytest.mark.parametrize(
    "page",
    [
        github(payload={"blob": {"rawLines": ["# Tides", "", "Twice a **day**."]}}),
        github(
            payload={"blob": {"rawLines": None, "richText": "<article><h1>Tides</h1><p>Twice a <b>day</b>."}}
        ),
        github('<article class="markdown-body"><h1>Tides</h1><p>Twice a <b>day</b>.</article>'),
    ],
)
def test_markdown_is_markdown(page):
    assert fetch(f"{REPO}/blob/main/README.md", page).content == "# Tides\n\nTwice a **day**."


@pytest.mark.parametrize("blob", [{"rawLines": None}, {"rawLines": CODE[:1], "truncated": True}])
def test_what_the_page_lacks_comes_from_the_raw_file(blob):
    page = fetch(BLOB, github(payload={"blob": blob}), {RAW: reply("\n".join(CODE) + "\n", "text/plain")})
    assert (page.content, page.note) == (LISTING, None)


@pytest.mark.parametrize("raw", [404, github("Sign in")])
def test_a_cut_file_says_so(raw):
    page = fetch(BLOB, github(payload={"blob": {"rawLines": CODE, "truncated": True}}), {RAW: raw})
    assert page.content == LISTING
    assert "only the start" in page.note


def test_a_binary_file_is_an_error():
    with pytest.raises(UnreadablePage, match="not text"):
        fetch(BLOB, github(payload={"blob": {"rawLines": None}}), {RAW: reply(b"\x7fELF\0\0")})


def test_an_issue_has_its_state_labels_comments_and_closing():
    page = fetch(f"{REPO}/issues/7", github(payload=issue(back=[2])))
    assert page.content.split("\n\n") == [
        "# Tide is late #7",
        "State: Closed as not planned · Labels: bug, tides",
        "## ann · 2025-05-01",
        "### Steps\n```sh\n# run\n  f[0](x) <!-- kept -->\n```",
        "## user1 · Member · 2025-05-02",
        "Reply 1 has a link.",
        "## user2 · Member · 2025-05-02",
        "Reply 2 has a link.",
        "## ann · closed this as not planned · 2025-06-01",
    ]
    assert (page.note, str(page.published_at.date())) == (None, "2025-05-01")


def test_the_full_text_has_the_links_and_the_rest_of_the_page():
    text = fetch(f"{REPO}/issues/7", github(payload=issue()), full=True).content
    assert "Reply 2 has [a link](https://code.example/docs)." in text
    assert text.endswith("Milestone: Spring tides")


@pytest.mark.parametrize(
    ("host", "api"), [("code.example", "code.example/api/v3"), ("github.com", "api.github.com")]
)
def test_the_comments_that_an_issue_lacks_come_from_the_sites_api(host, api):
    rows = [
        {
            "id": n,
            "user": {"login": "u"},
            "body": f"Reply {n} ",
            "created_at": f"2025-05-02T10:{n // 60:02}:{n % 60:02}Z",
        }
        for n in range(1, 131)
    ]
    first, second = (f"https://{api}/repos/o/r/issues/7/comments?per_page=100&page={n}" for n in (1, 2))
    url, html = f"https://{host}/o/r/issues/7", github(payload=issue(back=[130], total=131))
    page = fetch(url, html, {first: reply(rows[:100]), second: reply(rows[100:])})
    assert [int(line.split()[1]) for line in page.content.split("\n") if line.startswith("Reply")] == [
        *range(1, 131)
    ]
    assert page.note is None
    assert fetch(url, html, {first: reply(rows[:100])}).note == "29 more comments or events were not loaded."
    assert fetch(url, html, {first: 403}).note == "127 more comments or events were not loaded."


def test_a_pull_request_has_its_reviews_and_says_what_is_folded():
    page = fetch(f"{REPO}/pull/4", PULL)
    assert page.content.split("\n\n") == [
        "# Mend the gauge #4",
        "State: Merged · Labels: good first issue",
        "## ann · Member · 2025-03-04",
        "It sticks.",
        "## bob · requested changes",
        "## Review of src/gauge.py",
        "```diff\n-  old()\n+  new()\n```",
        "### bob · Member · 2025-03-04",
        "As here:",
        "```\nif low:\n    wait()\n```",
        "## cy · Member · 2025-03-04",
        "Thanks.",
    ]
    assert page.note == "40 more comments or events and 1 of the resolved reviews were not loaded."


def test_folded_stretches_are_loaded_into_their_places():
    parts = {
        f"{REPO}/pull/4/more?after=a": reply(
            comment("di", "Früh", "issuecomment-3") + load_more("b", 9), "text/html"
        ),
        f"{REPO}/pull/4/more?after=b": comment("ed", "Later", "issuecomment-4"),
        f"{REPO}/pull/4/threads/9": comment("flo", "Typo", "discussion_r9"),
    }
    page = fetch(f"{REPO}/pull/4#issuecomment-3", PULL, parts)
    assert page.content.startswith("## di")
    places = [
        page.content.index(text) for text in ("Früh", "Later", "README.md · resolved", "### flo", "Thanks.")
    ]
    assert places == sorted(places)
    assert "not loaded" not in (page.note or "")


def test_a_stretch_that_leads_to_itself_or_to_the_page_ends():
    parts = {
        f"{REPO}/pull/4/more?after=a": comment("di", "Again", "issuecomment-3") + load_more("a", 9),
        f"{REPO}/pull/4/threads/9": PULL,
    }
    text = fetch(f"{REPO}/pull/4", PULL, parts).content
    assert (text.count("Again"), text.count("It sticks.")) == (1, 1)


def test_a_discussion_keeps_each_author_with_their_words_and_marks_the_answer():
    html = github(
        '<h1 class="js-issue-title">Why?</h1><div class="js-discussion"><div class="js-comment-container">'
        '<a data-hovercard-type="user"><img></a><a data-hovercard-type="user">ann</a>'
        '<div class="js-comment-body"><a data-hovercard-type="user">@cy</a> knows.</div>'
        '<div id="child-comments-discussioncomment-1"><div'
        ' class="js-comment-container timeline-chosen-answer">'
        '<a class="author">bob</a><div class="js-comment-body">The moon.</div></div></div></div></div>'
    )
    text = fetch(f"{REPO}/discussions/3", html).content
    assert text == "# Why?\n\n## ann\n\n@cy knows.\n\n### bob · marked as the answer\n\nThe moon."


def test_a_gist_has_its_files_and_in_full_its_comments():
    html = github(
        f'<div class="file" id="file-tide-py"><b class="gist-blob-name">tide.py</b>{code_table(CODE)}</div>'
        + comment("bob", "Neat.", "gistcomment-1")
    )
    page = fetch("https://gist.example/ann/1f", html)
    assert page.content == f"# tide.py\n\n{LISTING}"
    assert "full=true" in page.note
    assert "Neat." in fetch("https://gist.example/ann/1f", html, full=True).content


def test_a_repository_has_its_description_files_and_readme():
    html = github(
        '<div class="react-directory-filename-column"><a>src</a></div>'
        * 2
        + '<div class="BorderGrid-cell"><p>Tide tables</p><a href="/o/r/stargazers"><b>31</b> stars</a></div>'
        '<article class="markdown-body"><h1>Use</h1><p>Run it.</article>'
    )
    assert fetch(REPO, html).content == "Tide tables\n\n31 stars\n\nFiles: src\n\n# Use\n\nRun it."
    assert "Spring tides" in fetch(REPO, html, full=True).content


@pytest.mark.parametrize(
    ("url", "html"),
    [
        (BLOB, github(f"<article><p>{PROSE}</article>", {"renamed": {"lines": CODE}})),
        (f"{REPO}/issues/7", github(f"<article><p>{PROSE}</article>", {"preloadedQueries": "gone"})),
        ("https://blog.example/post", article(PROSE + code_table(CODE))),
    ],
)
def test_a_changed_site_and_a_blog_that_quotes_code_are_ordinary_pages(url, html):
    assert PROSE in fetch(url, html).content


class TestReader(ReaderContract):
    spec, url = READERS["github"], BLOB
    samples: ClassVar = {
        **{page.encode(): CODE[:2] for page in FILES.values()},
        PULL.encode(): ["It sticks.", "Thanks."],
        github(payload=issue()).encode(): ["Steps", "Reply 2"],
    }


class TestDocuments(ClaimingFetcherContract):
    spec, url, text = FETCHERS["github"], f"{REPO}/blob/a/b/paper.pdf", "High water"
    pages: ClassVar = {f"{REPO}/raw/a/b/paper.pdf": reply(pdf("High water"), "application/octet-stream")}
