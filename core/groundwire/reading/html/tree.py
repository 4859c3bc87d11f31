"""The HTML library, behind one door: parsing within limits, and writing Markdown."""

import time
from functools import partial

import turbohtml
from turbohtml import Document as Tree
from turbohtml import Element, Markdown, SelectorSyntaxError, Text

from groundwire.errors import TooLarge

__all__ = ["MAX_TAGS", "Element", "SelectorSyntaxError", "Text", "Tree", "parse", "to_markdown"]

MAX_TAGS = 1_000_000
"""Start and end tags together."""

_FEW_TAGS = 10_000
_MAX_PARSE_SECONDS = 1.0
_CHUNK = 4096


def _emphasise(mark: str, element: Element, text: str) -> str:
    if "\\|" in text and element.closest("table"):
        text = text.replace("\\|", "|")  # the cell will escape it again
    core = text.strip()
    return text.replace(core, f"{mark}{core}{mark}", 1) if any(map(str.isalnum, core)) else text


def _raised(_: Element, text: str) -> str:
    """Keep 10<sup>6</sup> from reading as 106."""
    return f"^{text}" if text.lstrip("+-−–").isdecimal() else text


_strong, _slanted = partial(_emphasise, "**"), partial(_emphasise, "*")
_STYLE = Markdown(
    images=Markdown.Images(mode="ignore"),
    tables=Markdown.Tables(cell_blocks="text"),
    # A model reads the text, and `find` searches it: snake_case must not become snake\_case.
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    # The library falls back on HTML tags wherever strict CommonMark might misread the asterisks.
    converters={"b": _strong, "strong": _strong, "i": _slanted, "em": _slanted, "sup": _raised},
)


def parse(markup: str | bytes, charset: str | None = None) -> Tree:
    """Build the tree that a browser would, decoding bytes as it would."""
    tags = markup.count("<") if isinstance(markup, str) else markup.count(b"<")
    if tags > MAX_TAGS:
        raise TooLarge(f"The page has more than {MAX_TAGS:,} tags. Look for a version split into parts.")
    if tags > _FEW_TAGS:
        _rehearse(markup)
    try:
        return _parse(markup, charset)
    except LookupError:  # the standard says to ignore a charset that it does not list
        return _parse(markup, None)


def _parse(markup: str | bytes, charset: str | None) -> Tree:
    build = partial(
        turbohtml.parse,
        markup,
        encoding=charset,
        detect_encoding=True,
        positions=False,
        allow_declarative_shadow_roots=False,
    )
    tree = build()
    if any("</noscript" in frame.text.lower() for frame in tree.iter_elements("iframe")):
        # An unclosed frame in <noscript> swallows the page, but not in a browser that runs scripts.
        tree = build(scripting=True)
        tree.remove("noscript")
    return tree


def _rehearse(markup: str | bytes) -> None:
    """Refuse markup that would stall the parser.

    The standard's algorithm is quadratic on some misnested markup, and a whole parse cannot be interrupted
    and holds the GIL. A parse in chunks can be abandoned, but cannot sniff the encoding.
    """
    deadline = time.thread_time() + _MAX_PARSE_SECONDS
    with turbohtml.IncrementalParser(positions=False) as parser:
        for start in range(0, len(markup), _CHUNK):
            parser.feed(markup[start : start + _CHUNK])
            if time.thread_time() > deadline:
                raise TooLarge("The page's markup is too deeply nested to read. Try another page.")


def to_markdown(element: Element) -> str:
    """Write an element as GitHub-flavoured Markdown, without images."""
    return element.to_markdown(_STYLE)
