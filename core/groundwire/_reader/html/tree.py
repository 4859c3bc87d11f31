"""The HTML library, behind one door: parsing within limits, and writing Markdown."""

import time
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import turbohtml
from turbohtml import Document as Tree, Element, Markdown, Node, SelectorSyntaxError, Text

from groundwire._reader.charsets import for_browser, meta_charset
from groundwire.errors import TooLarge

__all__ = ["Element", "Node", "SelectorSyntaxError", "Text", "Tree"]

MAX_TAGS = 1_000_000
"""Start and end tags together."""

_FEW_TAGS = 10_000
_MAX_PARSE_SECONDS = 1.0
_CHUNK = 4096


def _emphasise(mark: str, element: Element, text: str) -> str:
    if "\\|" in text and element.closest("table"):
        text = text.replace("\\|", "|")  # the cell will escape it again
    core = text.strip()
    if mark == "~~":
        return text.replace(core, f"~~{core}~~", 1) if core else text
    if _touches_star(element):
        return text
    return text.replace(core, f"{mark}{core}{mark}", 1) if any(map(str.isalnum, core)) else text


def _touches_star(element: Element) -> bool:
    """Whether marks of emphasis would merge with stars of the text, as in `*args` or `char *name`."""
    before, after = element.previous_sibling, element.next_sibling
    return (
        "*" in element.text
        or (before is not None and before.text.endswith("*"))
        or (after is not None and after.text.startswith("*"))
    )


_MARKS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~", "del": "~~", "strike": "~~"}
_STYLE = Markdown(
    images=Markdown.Images(mode="ignore"),
    tables=Markdown.Tables(cell_blocks="text"),
    # A model reads the text, and `find` searches it: snake_case must not become snake\_case.
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    # The library falls back on HTML tags wherever strict CommonMark might misread the asterisks.
    converters={tag: partial(_emphasise, mark) for tag, mark in _MARKS.items()},
)


def parse(markup: str | bytes, charset: str | None = None) -> Tree:
    """Build the tree that a browser would, decoding bytes as it would."""
    if isinstance(markup, bytes):
        markup, charset = for_browser(markup, charset or meta_charset(markup))
    tags = markup.count("<") if isinstance(markup, str) else _count_tags(markup)
    if tags > MAX_TAGS:
        raise TooLarge(f"The page has more than {MAX_TAGS:,} tags. Look for a version split into parts.")
    tree = _rehearse(markup, charset) if tags > _FEW_TAGS else None
    build = partial(
        turbohtml.parse,
        markup,
        encoding=charset,
        detect_encoding=True,
        positions=False,
        allow_declarative_shadow_roots=False,
    )
    if tree is None:
        tree = build()
    if any("</noscript" in frame.text.lower() for frame in tree.select("iframe")):
        # An unclosed frame in <noscript> swallows the page, but not in a browser that runs scripts.
        tree = build(scripting=True)
        tree.remove("noscript")
    return tree


def _count_tags(markup: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(markup, np.uint8) == ord("<")))  # faster than `count`


def _rehearse(markup: str | bytes, charset: str | None) -> Tree | None:
    """Refuse markup that would stall the parser, and return the tree if it is the one that is wanted.

    The standard's algorithm is quadratic on some misnested markup, and a whole parse cannot be interrupted
    and holds the GIL. A parse in chunks can be abandoned, but cannot sniff the encoding.
    """
    source = markup if isinstance(markup, bytes) else markup.encode(errors="ignore")
    has_shadow_tree = b"shadowrootmode" in source.lower()  # this parser would attach it, out of reach
    if charset and isinstance(markup, bytes):
        markup = markup.decode(f"whatwg-{charset}")
    deadline = time.thread_time() + _MAX_PARSE_SECONDS
    with turbohtml.IncrementalParser(positions=False) as parser:
        for start in range(0, len(markup), _CHUNK):
            parser.feed(markup[start : start + _CHUNK])
            if time.thread_time() > deadline:
                raise TooLarge("The page's markup is too deeply nested to read. Try another page.")
        return parser.close() if isinstance(markup, str) and not has_shadow_tree else None


def with_text(tag: str, text: str) -> Element:
    """Make an element that holds this text."""
    return Element(tag, children=[Text(text)] if text else None)


def elements_in(nodes: Iterable[object]) -> Iterator[Element]:
    """Yield the elements among some nodes, such as an element's children."""
    return (node for node in nodes if isinstance(node, Element))


def text_nodes(element: Element) -> Iterator[Text]:
    """Yield the text in an element that is more than space."""
    return (node for node in element.descendants if isinstance(node, Text) and node.data.strip())


def to_markdown(element: Element) -> str:
    """Write an element as GitHub-flavoured Markdown, without images."""
    return element.to_markdown(_STYLE)
