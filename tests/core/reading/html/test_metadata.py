import pytest

from groundwire._reader.html import read_html
from tests.core.reading.html.pages import PROSE, URL, page


@pytest.mark.parametrize(
    ("head", "body", "title"),
    [
        ("<title>Spring tides | Harbour News</title>", "<h1>Spring tides</h1>", "Spring tides"),
        ("<title>Spring tides - Example</title>", "<h1>Example</h1>", "Spring tides"),
        ("<title>Tides - a guide</title>", "", "Tides - a guide"),
        ('<meta property="og:title" content="Ebb &amp;amp; flow"><title>Home</title>', "", "Ebb & flow"),
        ("<title>Ti\U000e0041des\n today</title>", "", "Tides today"),
        ("", "<svg><title>Icon</title></svg><h1>Neaps<span hidden> SECRET</span></h1>", "Neaps"),
        ("", "", ""),
    ],
)
def test_title(head, body, title):
    assert read_html(page(body + PROSE, head), URL).title == title


@pytest.mark.parametrize(
    ("head", "byline", "expected"),
    [
        (
            '<meta property="article:published_time" content="2024-03-05T10:00:00+02:00">',
            "",
            "2024-03-05T10:00:00+02:00",
        ),
        (
            '<script type="application/ld+json">{"datePublished": "2024-03-05",}</script>',
            "",
            "2024-03-05T00:00:00+00:00",
        ),
        ("", '<time datetime="2024-03-05T10:00">Tuesday</time>', "2024-03-05T10:00:00+00:00"),
        ("", "Published March 5, 2024. Updated May 1, 2025", "2024-03-05T00:00:00+00:00"),
        ("", "5. März 2024", "2024-03-05T00:00:00+00:00"),
        ("", "2024年3月5日", "2024-03-05T00:00:00+00:00"),
        ("", "25/03/2024", "2024-03-25T00:00:00+00:00"),
        ("", "05/03/2024", None),
        ("", "March 2024", None),
        ("", "Updated March 5, 2024", None),
        ("", "The quay was opened on 5 March 2024.", None),
        ('<meta property="article:modified_time" content="2024-03-05">', "", None),
        ('<meta name="date" content="2024-02-31">', "", None),
        ('<meta name="date" content="2099-01-01">', "", None),
    ],
)
def test_date(head, byline, expected):
    date = read_html(page(f"<h1>Tides</h1><p>{byline}</p>{PROSE}", head), URL).published_at
    assert (date and date.isoformat()) == expected
