"""Take out of Markdown the HTML that would not be seen once it is rendered."""

import re
from html import unescape

from groundwire._reader.html.declarations import ways_hidden

_PIECE = re.compile(
    r"^[ \t>]*+(`{3,}+|~{3,}+).*?(?:^[ \t>]*+\1|\Z)|`[^`\n]*+`"
    r"|(?P<comment><!--.*?(?:-->|\Z)|^\[(?://|comment)\]: *(?:#|<>)[^\n]*)"
    r"|<(?P<end>/?)(?P<name>[a-z][a-z\d]*+)(?:\s[^<>]*+)?>",
    re.S | re.M | re.I,
)
_ATTRIBUTE = re.compile(r"""\s([\w-]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?""")
_HIDING_CLASSES = {"hidden", "d-none", "sr-only", "visually-hidden"}
_VOID = ("img", "br", "hr", "input", "source", "iframe", "video", "audio", "svg")


def without_hidden_html(markdown: str) -> str:
    """Drop comments and hidden elements. Code is left as it is."""
    kept, at, hiding, depth = [], 0, "", 0
    for piece in _PIECE.finditer(markdown):
        name = piece["name"]
        if hiding:
            depth += (name == hiding) * (-1 if piece["end"] else 1)
            hiding, at = hiding if depth else "", piece.end()
        elif piece["comment"] or (name and name not in _VOID and not piece["end"] and _hides(piece[0])):
            kept.append(markdown[at : piece.start()])
            hiding, depth, at = name if name and not piece[0].endswith("/>") else "", 1, piece.end()
    return "".join(kept) + ("" if hiding else markdown[at:])


def _hides(tag: str) -> bool:
    stated = {name.lower(): unescape(value.strip("\"'")) for name, value in _ATTRIBUTE.findall(tag)}
    return (
        "hidden" in stated
        or bool(ways_hidden(stated.get("style", "")))
        or not _HIDING_CLASSES.isdisjoint(stated.get("class", "").split())
    )
