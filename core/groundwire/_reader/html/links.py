"""Make links absolute, and choose those whose targets are worth their length."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from urllib.parse import urljoin

import attrs

from groundwire._reader.html.blocks import BLOCK_TAGS, HEADINGS, holds_blocks
from groundwire._reader.html.tree import Element, Tree, elements_in, text_nodes
from groundwire._reader.html.visibility import has_text, text_size

_PERMALINK_MARKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b", "\uf0c1"})
_FOLLOWABLE = ("http:", "https:", "mailto:", "ftp:")
_SCHEME = re.compile(r"[^/?#:]*+:")
_PLAIN_PATH = re.compile(
    r"((?:\.\.?/){0,9})((?:\w[\w.%-]*+/)*+\w[\w.%-]*+/?(?:[?#][\w.%=&-]++)?|(?:\w[\w.%-]*+/)++)"
)
_ORIGIN = re.compile(r"https?://[^/?#]+")
_MAX_URL = 2000
_GROWTH_A_LINK = 100
_SPARE_GROWTH = 1_000_000
_LINES = BLOCK_TAGS | {"td", "th"}
_ENTRIES = ("li", "dt", "td", *HEADINGS)
_BYLINES = "[rel=author], :is([class*=author], [class*=user]) > a, [class*=author], [class*=user], :has(time)"
_LETTER = re.compile(r"[^\W\d]")
_FEW_LINKS = 5
_MOSTLY = 0.7
_SHORT_LINE = 120


@attrs.frozen
class Linking:
    """How a page's links are written."""

    base: str
    """The address that they are relative to."""
    page: str = ""
    """The page's own address, to which no link need lead."""
    sparing: bool = False
    """Whether links in prose keep only their words."""


def base_url(tree: Tree, url: str) -> str:
    """Return the address that the page's links are relative to."""
    with suppress(ValueError):
        if (base := tree.base_url(url)).lower().startswith(("http:", "https:")):
            return base
    return url


def mend_links(body: Element, linking: Linking) -> None:
    """Give each link that is to be written an absolute target, and leave the others their words."""
    origin = match[0] if (match := _ORIGIN.match(linking.base)) else ""
    here = linking.page.partition("#")[0]
    links = _labelled_links(body)
    spare = _SPARE_GROWTH + _GROWTH_A_LINK * len(links)  # a long base must not blow a small page up
    if linking.sparing and len(links) > _FEW_LINKS:
        links = _without_prose_links(links, origin)
    seen = set()
    for link, written in links.items():
        if written.startswith(("https://", "http://")):
            target = written
        else:
            target = _absolute(written, linking.base, origin) if spare > 0 else ""
            spare -= len(target) - len(written)
        target = target.replace(" ", "%20")
        if not target or len(target) > _MAX_URL or target in seen or target.partition("#")[0] == here:
            del link.attrs["href"]
            continue
        if linking.sparing:
            seen.add(target)
        if holds_blocks(link):
            _move_link_inside(link, target)
        else:
            link.attrs["href"] = target
            link.attrs.pop("title", None)


def _labelled_links(body: Element) -> dict[Element, str]:
    """Return the links that have words and a target, and remove the marks of permalinks."""
    links = {}
    for link in list(body.iter_elements("a")):
        written, text = (link.attr("href") or "").strip(), link.text
        if (label := text.strip()) in _PERMALINK_MARKS and (not label or "#" in written):
            link.tag = "span"
            link.text = " " if text else ""
        elif not written or written[0] == "#":
            link.tag = "span"
        else:
            links[link] = written
    return links


def _without_prose_links(links: dict[Element, str], origin: str) -> dict[Element, str]:
    """Keep the entries of indexes, listings and references, and the links that show their address."""
    lines = defaultdict(list)
    for link in links:
        lines[_line_of(link)].append(link)
    kept = {link for link in links if link.text.startswith(("https://", "http://"))}
    for line, own in lines.items():
        kept.update(_entries(line, own))
        if line.tag == "li":  # a reference names its source first
            kept.update(islice((link for link in own if _leads_out(links[link], origin)), 1))
    for link in links.keys() - kept:
        del link.attrs["href"]
    return {link: written for link, written in links.items() if link in kept}


def _line_of(link: Element) -> Element:
    """Return the paragraph, item or cell that a link is in. A linked card is its own."""
    line = link
    while line.tag not in _LINES and isinstance(parent := line.parent, Element):
        line = parent
    if line.tag in ("p", "div") and isinstance(item := line.parent, Element) and item.tag == "li":
        return item
    return line


def _leads_out(written: str, origin: str) -> bool:
    return written.startswith(("https://", "http://")) and not (origin and written.startswith(origin))


def _entries(line: Element, links: list[Element]) -> list[Element]:
    """Return the links that a line is there to offer: all that it says, or the name that opens it."""
    frame = line.closest("td, th, pre, h1")
    if frame is not None and not _names_its_row(frame):
        return []
    if line.tag not in _ENTRIES and links[0].matches(_BYLINES):
        return []
    size = text_size(line)
    if sum(map(text_size, links)) >= _MOSTLY * size or holds_blocks(links[0]):
        return links
    opens = next(line.stripped_strings) == next(links[0].stripped_strings)
    return links[:1] if opens and (line.tag in _ENTRIES or size < _SHORT_LINE) else []


def _names_its_row(cell: Element) -> bool:
    """Whether it is the first cell with words, as in a listing. Links in other cells only explain."""
    before = elements_in(islice(cell.previous_siblings, 10))
    return cell.tag == "td" and not any(_LETTER.search(each.text) for each in before)


def _absolute(target: str, base: str, origin: str) -> str:
    """Return where a link leads, or nothing if a reader could not follow it."""
    if origin and target[0] == "/" and target[1:2] != "/" and "/." not in target:
        return origin + target  # the usual case, which urljoin takes ten times as long over
    try:
        if origin and (plain := _PLAIN_PATH.fullmatch(target)):
            return _folder(base, plain[1]) + plain[2]
        target = urljoin(base, target)
    except ValueError:
        return ""
    return target if target.lower().startswith(_FOLLOWABLE) or not _SCHEME.match(target) else ""


@lru_cache(maxsize=64)
def _folder(base: str, ascent: str) -> str:
    return urljoin(base, f"{ascent}x")[:-1]


def _move_link_inside(link: Element, target: str) -> None:
    """A Markdown link cannot hold blocks, so a linked card has its heading or its first words linked."""
    link.tag = "div"
    label = next(filter(has_text, link.iter_elements(HEADINGS)), link)
    if first := next(text_nodes(label), None):
        first.wrap(Element("a", {"href": target}))
