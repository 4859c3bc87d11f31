"""Write RSS, Atom and JSON feeds as Markdown, a section for each entry."""

import html
import re
import time
from html.entities import html5
from urllib.parse import urljoin

import attrs
import msgspec
import turbohtml
from turbohtml import Element

from groundwire import DeadlineExceeded, Document, TooLarge
from groundwire.plugin import Body, Reader, html_to_text

_MOST_ENTRIES = 20_000
_MOST_TAGS = 1_000_000
_LONGEST_BASE = 300
_FEED_ROOT = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
_LOOSE_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\w++;|(?:amp|lt|gt|quot|apos);)(?:\w++;)?", re.S
)


@attrs.frozen(kw_only=True)
class _FeedItem:
    """An entry of any feed, under the names of JSON Feed."""

    title: str | None = None
    url: str | None = None
    date_published: str | None = None
    content_html: str | None = None
    content_text: str | None = None
    summary: str | None = None


@attrs.frozen(kw_only=True)
class _JsonFeed:
    version: str
    title: str = ""
    description: str | None = None
    items: list[_FeedItem]


class Feed(Reader):
    def read(self, body: Body) -> Document | None:
        return _read_xml_feed(body.text, body.url, body.deadline)


def read_json_feed(text: str, url: str, deadline: float) -> Document | None:
    """Return None for JSON that is no feed."""
    try:
        feed = msgspec.json.decode(text, type=_JsonFeed)
    except (msgspec.DecodeError, RecursionError):
        return None
    return _document(feed.title, feed.description or "", feed.items, url, deadline)


def _read_xml_feed(text: str, url: str, deadline: float) -> Document | None:
    """Return None for XML that is no feed, or is too large or broken to be read as one."""
    start = _FEED_ROOT.search(text)
    if start is None or text.count("<") > _MOST_TAGS:
        return None
    try:
        # The document type is left out, and with it every entity that could expand.
        tree = turbohtml.parse_xml(_LOOSE_AMPERSAND.sub(_escaped, text[start.start() :]))
    except turbohtml.HTMLParseError:
        return None
    root = next(node for node in tree if isinstance(node, Element))
    channel = _children(root).get("channel", root)
    about = _children(channel)
    # RSS 1.0 keeps its items beside the channel.
    nodes = [*root] if channel is root else [*channel, *root]
    entries = [_entry(node) for node in nodes if isinstance(node, Element) and node.tag in ("item", "entry")]
    if not entries and "title" not in about:
        return None
    return _document(_line(about, "title"), _line(about, "description", "subtitle"), entries, url, deadline)


def _escaped(found: re.Match[str]) -> str:
    """Mend the commonest faults of feeds: a bare ampersand, and an entity that only HTML has."""
    return found[0] if found[0].startswith("<") else html.escape(html5.get(found[0][1:], found[0]))


def _children(parent: Element) -> dict[str, Element]:
    """Return the first child of each name that says something."""
    children: dict[str, Element] = {}
    for node in parent:
        if not isinstance(node, Element) or node.attr("rel") not in (None, "alternate"):
            continue
        if len(node) or node.attr("href"):
            children.setdefault(node.tag, node)
    return children


def _first(fields: dict[str, Element], *names: str) -> Element | None:
    return next((fields[name] for name in names if name in fields), None)


def _text(node: Element) -> str:
    return "".join(
        part.data for part in node.descendants if isinstance(part, turbohtml.Text | turbohtml.CData)
    )


def _line(fields: dict[str, Element], *names: str) -> str:
    node = _first(fields, *names)
    if node is None:
        return ""
    text = html_to_text(_text(node)) if node.attr("type") == "html" else _text(node)
    return " ".join(text.split())


def _entry(node: Element) -> _FeedItem:
    fields = _children(node)
    link = fields["link"].attr("href") if "link" in fields else None
    body = _first(fields, "content:encoded", "content", "description", "summary")
    markup = text = None
    if body is not None:
        if body.attr("type") == "xhtml":
            markup = body.inner_html
        elif node.tag == "item" or "html" in (body.attr("type") or ""):
            markup = _text(body)
        else:
            text = _text(body)
    return _FeedItem(
        title=_line(fields, "title"),
        url=link or _line(fields, "link"),
        date_published=_line(fields, "pubDate", "published", "dc:date", "updated"),
        content_html=markup,
        content_text=text,
    )


def _document(title: str, description: str, entries: list[_FeedItem], url: str, deadline: float) -> Document:
    from groundwire.plugin import html_to_markdown  # Other JSON needs no HTML reader.

    if len(entries) > _MOST_ENTRIES:
        raise TooLarge(f"The feed has more than {_MOST_ENTRIES:,} entries.")
    parts = [f"# {title}" if title else "", description]
    for entry in entries:
        if time.monotonic() > deadline:
            raise DeadlineExceeded("The feed could not be read in the time allowed.")
        heading = " ".join((entry.title or "Untitled").split())
        link = _absolute(entry.url or "", url)
        if link:
            heading = "[{}]({})".format(heading.replace("[", r"\[").replace("]", r"\]"), link)
        base = link if 0 < len(link) <= _LONGEST_BASE else url
        body = html_to_markdown(entry.content_html, base) if entry.content_html else entry.content_text
        parts += [f"## {heading}", entry.date_published or "", (body or entry.summary or "").strip()]
    return Document(content="\n\n".join(filter(None, parts)), title=title)


def _absolute(link: str, base: str) -> str:
    try:
        target = urljoin(base, link.strip()) if link else ""
    except ValueError:
        return ""
    web = target.lower().startswith(("http://", "https://"))
    return target.replace(" ", "%20").replace("(", "%28").replace(")", "%29") if web else ""
