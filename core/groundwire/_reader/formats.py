"""Tell a body's media type, going by what it holds more than by its label."""

import re
from collections.abc import Mapping
from email.message import Message
from functools import lru_cache
from typing import NamedTuple

import msgspec

from groundwire._reader.charsets import HEAD_BYTES, decode_text, for_browser, looks_binary, stated_inside
from groundwire._reader.signatures import DOC, LOCKED, OLE, PDF, PPT, ZIP, by_signature
from groundwire.errors import UnsupportedContent

HTML, _MARKDOWN, _TEXT = "text/html", "text/markdown", "text/plain"
_JSON, _XML, _SVG, _BINARY = (
    "application/json",
    "application/xml",
    "image/svg+xml",
    "application/octet-stream",
)
_FEEDS = {"rss": "application/rss+xml", "rdf:rdf": "application/rss+xml", "feed": "application/atom+xml"}

# Other formats are built on these, so a label or a file's name may know better.
_GENERIC = {_TEXT, _JSON, _XML, ZIP, OLE, _BINARY}
# A body that was not found to be one of these is not, whatever its label says.
_RECOGNISED = {HTML, PDF, _MARKDOWN, *_FEEDS.values(), *_GENERIC}

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_FIRST_TAG = re.compile(r"(?:\s|<\?[^>]*+>|<!--.*?-->)*+<(?:!doctype\s+)?([a-z][\w:.-]*)", re.I | re.S)
_COMMON_TAG = re.compile(
    rb"<(?:!doctype html|html|head|body|title|meta|link|script|style|div|span|main|article|section|table"
    rb"|pre|img|[uo]l|h[1-6]|br|[abip])[\s/>]",
    re.I,
)
_END_TAG_OR_COMMENT = re.compile(rb"</[a-z][\w-]*+>|<!--", re.I)
_MARKDOWN_URL = re.compile(r"[^?#]*\.(?:md|markdown)(?:[?#]|\Z)", re.I)
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]{1,40}encoding=["']([\w.:-]+)""", re.I)
_PAGE_ROOTS = {"html", "head", "body"}
_TEXTUAL_FILES = {"{\\rtf": "application/rtf", "%!PS": "application/postscript"}
_DESCRIPTIONS = {
    _SVG: "an image (SVG)",
    "application/rtf": "an office file (RTF)",
    "application/postscript": "a PostScript file",
}
_REFUSALS = {
    LOCKED: "This office file is locked with a password.",
    DOC: "This is a Word file in the legacy format (DOC), which is not read. Look for a DOCX or a PDF.",
    PPT: "This is a PowerPoint file in the legacy format (PPT), which is not read. Look for a PPTX or a PDF.",
}


class Format(NamedTuple):
    """What a body was found to be."""

    media_types: tuple[str, ...]
    """The most specific first. The last is what the bytes themselves show."""

    charset: str | None

    body: bytes
    """In UTF-8, if it was in a charset that browsers lack."""


def identify(body: bytes, url: str, content_type: str, suffixes: Mapping[str, str]) -> Format:
    """Find the media types and the declared charset. `suffixes` gives the types for the endings of names."""
    label, recoded, charset = content_type.partition(";")[0].strip().lower(), body, None
    if not (found := by_signature(body)):
        recoded, charset = for_browser(body, stated := _charset_in(content_type))
        found = _format(recoded, _head(recoded, charset), label, url)
        if recoded is not body:
            charset = stated
        elif not charset and (found != HTML or "xml" in label) and (declared := _XML_ENCODING.match(body)):
            charset = stated_inside(declared[1].decode())
    if found not in _GENERIC:
        return Format((found,), charset, recoded)
    path = url.partition("#")[0].partition("?")[0].lower()
    named = (kind for suffix, kind in suffixes.items() if path.endswith(suffix))
    return Format((*(kind for kind in (label, *named) if kind not in _RECOGNISED), found), charset, recoded)


@lru_cache(maxsize=32)
def _charset_in(content_type: str) -> str | None:
    header = Message()
    header["content-type"] = content_type
    return header.get_content_charset()


def unsupported(body: bytes, found: Format) -> UnsupportedContent:
    """Say what a body is that no reader takes."""
    kind = found.media_types[-1]
    return UnsupportedContent(
        _REFUSALS.get(kind)
        or f"This is {_DESCRIPTIONS.get(kind) or _describe(body)}, which has no text that can be read."
    )


def _head(body: bytes, charset: str | None) -> str:
    """Return the start of the body, with its ASCII characters right."""
    start = body[:HEAD_BYTES]
    if start.startswith(_UTF16_MARKS) or (charset or "").startswith("UTF-16"):
        return decode_text(start, charset).lstrip()
    return start.removeprefix(b"\xef\xbb\xbf").decode("latin-1").lstrip(" \t\r\n")


def _format(body: bytes, head: str, media_type: str, url: str) -> str:
    tag = _FIRST_TAG.match(head)
    root = tag[1].lower() if tag else ""
    if root in _PAGE_ROOTS and media_type != _MARKDOWN:
        return HTML
    if other := _other_than_text(body, head, media_type):
        return other
    if root in _FEEDS:
        return _FEEDS[root]
    if root == "svg" and not _COMMON_TAG.search(body.rpartition(b"</svg>")[2]):
        return _SVG
    if head.startswith(("{", "[")) and ("json" in media_type or _is_json(body)):
        return _JSON
    return _labelled_format(body, head, media_type, url)


def _other_than_text(body: bytes, head: str, media_type: str) -> str | None:
    for start, kind in _TEXTUAL_FILES.items():
        if head.startswith(start):
            return kind
    is_binary = looks_binary(head)
    if media_type.startswith("text/") and not is_binary:
        return None
    import filetype  # type: ignore[import-untyped]

    guess: str | None = filetype.guess_mime(body)
    # A signature alone is too little: "BM" opens a bitmap, and a text about cars.
    return guess or _BINARY if is_binary or guess == media_type else None


def _labelled_format(body: bytes, head: str, media_type: str, url: str) -> str:
    """Decide for text that could be several things: a fragment of HTML is also Markdown, and often XML."""
    if "html" in media_type:
        if head.startswith("<?xml") and not _COMMON_TAG.search(head.encode()):
            return _XML
        has_markup = head.startswith("<") or _COMMON_TAG.search(body) or _END_TAG_OR_COMMENT.search(body)
        return HTML if has_markup else _TEXT
    if "markdown" in media_type or _MARKDOWN_URL.match(url):
        return _MARKDOWN
    if "xml" in media_type or head.startswith("<?xml"):
        return _XML
    return HTML if _COMMON_TAG.match(head.encode()) and _END_TAG_OR_COMMENT.search(body) else _TEXT


def _is_json(body: bytes) -> bool:
    try:
        msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _describe(body: bytes) -> str:
    import filetype

    found = filetype.guess(body)
    if found is None:
        return "binary data"
    families = {
        "an image": filetype.is_image,
        "a video": filetype.is_video,
        "a sound file": filetype.is_audio,
        "a font": filetype.is_font,
        "an office file": filetype.is_document,
    }
    family = next((name for name, holds in families.items() if holds(body)), "an archive or a binary file")
    return f"{family} ({found.extension.upper()})"
