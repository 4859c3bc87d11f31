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

_TAG = r"""<(/?)([a-zA-Z][a-zA-Z0-9]*+)(?:[\s/](?:[^<>"]|"[^"<]*+")*+)?>"""
_BLOCK_TAGS = r"br|hr|p|div|li|[uod]l|d[dt]|tr|h[1-6]|pre|blockquote|section"
_HIGHLIGHT = r"<(b|em|strong|mark)>([^<]*+)</\1>"
# Without its semicolon a reference is more likely part of a URL, as in `?a=1&copy=2`.
_REFERENCE = r"&#?\w{1,32};"
_ESCAPED_APOSTROPHE = r"\w&#(?:x27|0?39|8217);\w"


def strip_invisible(text: str) -> str:
    """Drop the characters that a person does not see but a model reads.

    Every kind of line end becomes `\\n`. One variation selector and one joiner or direction mark may follow
    a character outside ASCII, which is all that scripts and emoji need and too little to hide a message in.
    """
    unusual = _beyond_plain_ascii(text).replace("\n", "")
    return _invisible().sub(_needed_part, text) if unusual and _invisible().search(unusual) else text


def one_line(text: str) -> str:
    """Return the text as one line, without invisible characters. Tags and references are text, and stay."""
    unusual = _beyond_plain_ascii(text)
    if unusual and (not unusual.isprintable() or _invisible().search(unusual)):
        return " ".join(strip_invisible(text).split())
    return " ".join(text.split()) if "  " in text else text.strip()


def plain_line(text: str) -> str:
    """Return one line of text that may have been escaped once too often, as many pages' titles are."""
    return one_line(text if "<" in text or "`" in text else _unescaped(text))


def tidy_lines(text: str) -> str:
    """Return the text with its lines and their indentation, and at most one blank line in a row."""
    text = strip_invisible(text)
    if "\n" in text:
        text = "\n".join(map(str.rstrip, text.split("\n"))).strip("\n")
        if "\n\n\n" in text:
            text = re.sub(r"\n\n\n+", "\n\n", text)
    # One space in front is left over from cutting a sentence out. More is indentation.
    return text.rstrip() if "\n" in text and text.startswith(("  ", "\t")) else text.strip()


def html_to_text(html: str) -> str:
    """Return the text of a short piece of HTML, such as a snippet. Each block begins a line."""
    if "<" in html:
        html = re.sub(r"\0(?: *+\0)*+", "\n", re.sub(_TAG, _in_place_of_tag, html)).strip("\n")
    return _unescaped(html)


def without_highlights(text: str) -> str:
    """Clean what may be HTML or text. It is HTML only if it shows a sign of that, and none of being code."""
    if "`" in text or ("<" not in text and "&" not in text):
        return text
    bare, highlights = re.subn(_HIGHLIGHT, r"\2", text)
    is_html = (highlights or re.search(_ESCAPED_APOSTROPHE, text)) and not re.search(r"<|&(?!#?\w+;)", bare)
    return _unescaped(bare) if is_html else text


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


def _in_place_of_tag(tag: re.Match[str]) -> str:
    name = tag[2].lower()
    return "\0" if re.fullmatch(_BLOCK_TAGS, name) else " " if tag[1] and name in ("td", "th") else ""


def _unescaped(text: str) -> str:
    if "&" not in text:
        return text
    from html import unescape

    return re.sub(_REFERENCE, lambda reference: unescape(reference[0]), text)
