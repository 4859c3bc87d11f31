"""Feeds read as Markdown, and other XML as it stands."""

import json

import pytest

from groundwire import DeadlineExceeded, read_document

RSS = """<?xml version="1.0"?>
<rss version="0.91" xmlns:atom="http://www.w3.org/2005/Atom"><channel>
  <title>Sea & sky</title><atom:link rel="self" href="/feed"/><image><title>Logo</title></image>
  <item><title><![CDATA[High tide]]></title><link>/tide?a=1&copy=2</link><pubDate>2024-03-05</pubDate>
    <description><![CDATA[<p>It <b>rose</b>.</p>
      <script>bad()</script><p style="display:none">Unseen</p>]]></description>
  </item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Sea &amp; sky</title>
  <entry><title type="html">High &lt;i>tide&lt;/i></title><link rel="edit" href="/edit"/>
    <link href="/tide?a=1&amp;copy=2"/><published>2024-03-05</published>
    <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>It <b>rose</b>.</p></div></content>
  </entry></feed>"""
RDF = """<rdf:RDF xmlns:rdf="r" xmlns:dc="d"><channel><title>Sea &#38; sky</title></channel>
  <item><title>High&nbsp;tide</title><link>https://example.com/tide?a=1&amp;copy=2</link>
    <dc:date>2024-03-05</dc:date><description>It &lt;b>rose&lt;/b>.</description></item></rdf:RDF>"""
ITEM = {"title": "High tide", "url": "/tide?a=1&copy=2", "date_published": "2024-03-05"}
JSON = json.dumps(
    {
        "version": "https://jsonfeed.org/version/1.1",
        "title": "Sea & sky",
        "items": [{**ITEM, "content_html": "It <b>rose</b>."}],
    }
)


def read(body):
    return read_document(body if isinstance(body, bytes) else body.encode(), "https://example.com/feed")


@pytest.mark.parametrize("feed", [RSS, ATOM, RDF, JSON], ids=["rss", "atom", "rdf", "json"])
def test_every_kind_of_feed_reads_alike(feed):
    document = read(feed)
    assert document.title == "Sea & sky"
    assert document.content == (
        "# Sea & sky\n\n## [High tide](https://example.com/tide?a=1&copy=2)\n\n2024-03-05\n\nIt **rose**."
    )


def test_the_encoding_in_the_xml_declaration_is_used():
    feed = '<?xml version="1.0" encoding="iso-8859-15"?><rss><channel><title>5 €</title></channel></rss>'
    assert read(feed.encode("iso-8859-15")).title == "5 €"


def test_a_link_that_is_not_on_the_web_is_left_out():
    assert "## High tide\n" in read(RSS.replace("/tide?a=1&copy=2", "javascript:bad()")).content


@pytest.mark.parametrize("root", ["rss", "catalog"])
def test_entities_are_never_expanded(root, tmp_path):
    (tmp_path / "secret").write_text("classified")
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    outside = f'<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}">'
    body = (
        f'<!DOCTYPE {root} [<!ENTITY e0 "ha">{laughs}{outside}]><{root}><title>&e9; &file;</title></{root}>'
    )
    assert "&e9; &file;" in read(body).content


@pytest.mark.parametrize(
    "xml",
    [
        '<?xml version="1.0"?>\n<config><title>Mine</title><feed><title>Inner</title></feed></config>',
        RSS[:200],
        "<rss>" + "<a>" * 20_000 + "</a>" * 20_000 + "</rss>",
    ],
    ids=["other", "cut", "deep"],
)
def test_xml_that_is_no_whole_feed_is_shown_as_it_stands(xml):
    assert read(xml).content == xml.strip()


def test_a_feed_stops_at_the_deadline():
    with pytest.raises(DeadlineExceeded, match="feed"):
        read_document(RSS.encode(), "https://example.com/feed", deadline=0)
