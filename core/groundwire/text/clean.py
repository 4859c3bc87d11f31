"""Text from the web, made fit to show."""

import re
from functools import cache

_PRINTABLE_ASCII = bytes(range(32, 127))
_LINE_ENDS = "\r\v\f\x85\u2028\u2029"
_NEVER_SHOWN = (
    "\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u115f\u1160\u17b4\u17b5\u180e\u200b\u2028-\u202e\u2060-\u206f"
    "\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\ufffe\uffff\U0001d173-\U0001d17a\U000e0000-\U000e00ff"
)
_SELECTORS = "\u180b-\u180d\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_JOINERS = "\u061c\u200c-\u200f"

_HIGHLIGHTS = frozenset({"b", "em", "strong", "mark", "wbr"})
_BREAKS = frozenset({"br", "hr", "p", "div", "li", "ul", "ol", "tr", "td", "th", "h1", "h2", "h3", "h4"})
_TAG = r"""<(/?)([a-zA-Z][a-zA-Z0-9]*+)((?:\s++[\w:-]++=(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++))*+)\s*+(/?)>"""
_ENTITY = r"&#?\w{1,32};"


def strip_invisible(text: str) -> str:
    """Drop the characters that a person does not see but a model reads.

    Every kind of line end becomes `\\n`. One variation selector and one joiner or direction mark may follow
    a character outside ASCII, which is all that scripts and emoji need and too little to hide a message in.
    """
    unusual = _beyond_plain_ascii(text).replace("\n", "")
    return _invisible().sub(_needed_part, text) if unusual and _invisible().search(unusual) else text


def plain_line(text: str) -> str:
    """Turn a title or a snippet into one line without HTML. `vector<int>` and `a < b` are not HTML."""
    if "<" in text:
        text = _without_tags(text)
    if "&" in text:
        from html import unescape

        # Without its semicolon an entity is more likely part of a URL, as in `?a=1&copy=2`.
        text = re.sub(_ENTITY, lambda entity: unescape(entity[0]), text)
    unusual = _beyond_plain_ascii(text)
    if unusual and (not unusual.isprintable() or _invisible().search(unusual)):
        return " ".join(strip_invisible(text).split())
    return " ".join(text.split()) if "  " in text else text.strip()


def shorten(text: str, max_chars: int) -> str:
    """Cut the text to `max_chars`, its closing `…` included, between words where that loses little."""
    if len(text) <= max_chars:
        return text
    if max_chars < 1:
        return ""
    earliest = max(max_chars // 2, max_chars - 40)
    edge = max(text.rfind(" ", earliest, max_chars), text.rfind("\n", earliest, max_chars))
    return text[: edge if edge > 0 else max_chars - 1].rstrip() + "…"


def _beyond_plain_ascii(text: str) -> str:
    """Return the only characters that need a closer look. Most text has few, and this finds them fast."""
    return (
        text.encode("utf-8", "surrogatepass")
        .translate(None, _PRINTABLE_ASCII)
        .decode("utf-8", "surrogatepass")
    )


@cache
def _invisible() -> re.Pattern[str]:
    # A pattern that opens with a plain class is scanned for several times as fast as one that opens with `+`.
    one = f"[{_NEVER_SHOWN}{_SELECTORS}{_JOINERS}]"
    return re.compile(f"{one}{one}*")


def _needed_part(run: re.Match[str]) -> str:
    text, (start, end) = run.string, run.span()
    hidden = run[0].removesuffix("\r") if text.startswith("\n", end) else run[0]
    if line_ends := sum(map(hidden.count, _LINE_ENDS)):
        return "\n" * line_ends
    if text[start - 1 : start].isascii():
        is_keycap = hidden == "\ufe0f" and text.startswith("\u20e3", end)
        return hidden if is_keycap else ""
    return hidden if re.fullmatch(f"[{_SELECTORS}]?[{_JOINERS}]?", hidden) else ""


def _without_tags(text: str) -> str:
    closed = set(re.findall(r"</(\w+)\s*>", text))

    def replace(tag: re.Match[str]) -> str:
        _, name, attributes, self_closing = tag.groups()
        if name in closed or name in _HIGHLIGHTS or attributes or self_closing or name.lower() == "br":
            return " " if name.lower() in _BREAKS else ""
        return tag[0]

    return re.sub(_TAG, replace, text)
