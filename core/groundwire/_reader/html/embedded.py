"""Find the article, or at least the description, that a page without text holds as data."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import attrs

from groundwire._base.clean import strip_invisible
from groundwire._reader.html.literals import page_data
from groundwire._reader.html.metadata import read_metadata
from groundwire._reader.html.network import shipped_network
from groundwire._reader.html.raw_html import without_hidden_html
from groundwire._reader.html.reader import read_all, read_main
from groundwire._reader.html.rich_text import MARKUP, HtmlWriter, is_element
from groundwire._reader.html.tree import Tree, parse
from groundwire._text.links import without_links
from groundwire._types.documents import Document

_FROM_DATA = "This was read from the page's data. What its JavaScript shows may be more."
_DESCRIPTION = (
    "This is only the page's description. The page itself has no content until its JavaScript runs."
)

_BODY = re.compile(
    r"(?:article|post|page|story|main|full|raw|review|rich|html|markdown)?_?(?:body|content|text|html|markdown)"
    r"_?(?:html|text|markdown|md|raw|blocks|json)?|announcement_body|cooked|blocks|paragraphs|content\(.*",
    re.I,
)
_SERIES = ("recipeIngredient", "recipeInstructions", "step", "mainEntity")
_SUMMARY = re.compile(r"\w{0,10}description(?:_?html)?|abstract|summary|excerpt", re.I)
_ASIDE = re.compile(
    r"i18n|intl|locale|translat|messages|dictionar|related|recommend|popular|trending|latest|similar|promo"
    r"|footer|header|menu|navigation|modal|popup|banner|cookie|consent|legal|terms|privacy|disclaimer|newsletter"
    r"|comment|repl(?:y|ies)|reviews|author|config|settings|error|notfound|prompt|^(?:next|prev(?:ious)?)(?:post)?$",
    re.I,
)
_TITLES = ("headline", "title", "name")
_ADDRESSES = ("slug", "handle", "url", "path", "uri", "permalink", "id", "gid")
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。！？؟।\u0e00-\u0e7f]")
_LEAST_ARTICLE = 200
_LEAST_DESCRIPTION = 50
_MOST_READ = 5
_MOST_NODES = 100_000


class _Held(NamedTuple):
    """A text in the data."""

    source: str
    title: str

    is_own: bool
    """Whether its record has the page's title or address. Data also holds other pages' texts."""

    is_summary: bool

    depth: int = 0
    """How many objects lie between it and the title."""


def read_embedded(tree: Tree, url: str, shell: Document) -> Document | None:
    """Return the best text in a page's data, under the title and date of its `shell`."""
    metadata, data = read_metadata(tree), page_data(tree)
    titles = _words(f"{metadata.title} {metadata.tags.get('og:title', '')} {shell.title}")
    held = list(_held_texts(data, titles, unquote(urlsplit(url).path).strip("/").split("/")[-1]))
    # What a publisher marks as for subscribers is not ours to show.
    if not re.search(r'isAccessibleForFree"\s*:\s*"?false', metadata.linked_data, re.I):
        article = _article([each for each in held if not each.is_summary], url)
        rendered = _server_components(data[-1], url)
        if best := max(filter(None, (article, rendered)), key=lambda each: len(each.content), default=None):
            title = best.title if best is article and best.title else shell.title or best.title
            return attrs.evolve(best, title=title, published_at=shell.published_at, note=_FROM_DATA)
    summaries = [each.source for each in held if each.is_summary and each.is_own][:_MOST_READ]
    stated = {
        each.source for each in held if each.is_summary and each.title and each.title in metadata.linked_data
    }
    summaries = summaries or [*stated] * (len(stated) == 1)  # A shell's title is often only the site's name.
    summaries += (metadata.description, metadata.tags.get("twitter:description", ""))
    text = max((_read(each, url).content for each in summaries), key=len)
    if len(text.encode()) < _LEAST_DESCRIPTION:
        return None
    return Document(
        content=text, title=shell.title, published_at=shell.published_at, note=_DESCRIPTION, partial=True
    )


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(unescape(text[:600]).lower()))} "


def _held_texts(data: list[Any], titles: str, slug: str) -> Iterator[_Held]:
    pending: list[tuple[Any, str, bool, int]] = [(data, "", False, 0)]
    seen: set[int] = set()
    writer = HtmlWriter()
    while pending and len(seen) < _MOST_NODES:
        node, title, is_own, depth = pending.pop()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, list):
            pending += ((each, title, is_own, depth) for each in reversed(node))
            continue
        if own_title := next(filter(None, (_string(node.get(key)) for key in _TITLES)), ""):
            addresses = (_string(node.get(key)).rstrip("/").rpartition("/")[2] for key in _ADDRESSES)
            words = _words(own_title)
            # The site's name is in the title too, but is the lesser part of it.
            is_titled = words in titles and len(words) * 6 > len(titles)
            title, is_own, depth = own_title, is_titled or bool(slug and slug in addresses), 0
        if parts := [node[key] for key in _SERIES if isinstance(node.get(key), list)]:
            items = (writer.anew(item) for part in parts for item in part)
            yield _Held("".join(f"<div>{item}</div>" for item in items), title, is_own, is_summary=False)
        for key, value in node.items():
            if (is_summary := bool(_SUMMARY.fullmatch(key))) or _BODY.fullmatch(key):
                source = _string(value) or _written(value, writer)
                if len(source) >= _LEAST_DESCRIPTION and id(value) not in seen:
                    seen.add(id(value))
                    yield _Held(source, title, is_own, is_summary, depth)
            if not _ASIDE.search(key[:40]):
                pending.append((value, title, is_own, depth + 1))


def _string(value: Any) -> str:
    """WordPress and Sanity wrap a string in an object."""
    value = value.get("rendered") or value.get("current") if isinstance(value, dict) else value
    return value if isinstance(value, str) else str(value) if type(value) is int else ""


def _written(value: Any, writer: HtmlWriter) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value[:100]):
        value = [{"type": "p", "text": each} for each in value[:1000]]
    return f"<div>{html}</div>" if (html := writer.anew(value)) else ""


def _article(held: list[_Held], url: str) -> Document | None:
    """Take the page's own text; or else the only one, since among several none is known to be the page."""
    own = [
        each for each in held if each.is_own and len(each.source.encode(errors="ignore")) >= _LEAST_ARTICLE
    ]
    longest = sorted(dict.fromkeys(own or held), key=lambda each: -len(each.source))[:_MOST_READ]
    read = (attrs.evolve(_read(each.source, url), title=unescape(each.title)) for each in longest)
    articles = sorted(filter(_is_prose, read), key=lambda each: -len(each.content))
    if not articles or (not own and len({each.title for each in articles}) > 1):
        return None
    first, *others = articles
    if any(len(each.content) * 2 > len(first.content) and not _overlap(each, first) for each in others):
        # One section of several. Far from the title it could be any box on the page.
        return attrs.evolve(first, partial=True) if own and longest[0].depth <= 1 else None
    return first


def _overlap(one: Document, other: Document) -> bool:
    words = set(_WORD.findall(one.content))
    return len(words.intersection(_WORD.findall(other.content))) > 0.8 * len(words)


def _server_components(rows: list[Any], url: str) -> Document | None:
    writer = HtmlWriter()
    html = "".join(writer.html(element) for element in _elements(rows))
    if not html:
        return None
    document = read_main(
        parse(f"<body>{strip_invisible(html)}"), url, shipped_network(), sparing=False
    ).document
    return attrs.evolve(document, abridged=False) if _is_prose(document) else None


def _elements(rows: list[Any]) -> Iterator[Any]:
    """Yield the outermost elements. Their other properties hold what is shown on an error, so are left."""
    pending, seen = [rows], set()
    while pending:
        node = pending.pop()
        if is_element(node):
            yield node
        elif isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            pending += reversed(node.values() if isinstance(node, dict) else node)


def _read(source: str, url: str) -> Document:
    """Read HTML, Markdown or plain text, without what it hides."""
    source = strip_invisible(source)
    source = unescape(source) if "&lt;/" in source and "<" not in source else source
    is_markdown = "```" in source or re.search(r"^#{1,6} ", source, re.M)
    if MARKUP.search(source) and (source.lstrip().startswith("<") or not is_markdown):
        return read_all(parse(f"<body>{source}"), url, bylines=False)
    return Document(content=without_hidden_html(source if is_markdown else unescape(source)).strip())


def _is_prose(document: Document) -> bool:
    text = without_links(document.content)
    is_code = sum(map(text.count, "{};=")) > len(text) / 25 and "```" not in text
    return len(text.encode()) >= _LEAST_ARTICLE and bool(_SENTENCE_END.search(text)) and not is_code
