"""Read a body of any format, going by what it holds more than by its label."""

import re
import time
from email.message import Message
from typing import Literal

import attrs
import msgspec

from groundwire._base.clean import one_line, strip_invisible
from groundwire._reader.charsets import HEAD_BYTES, decode_text, for_browser, looks_binary, stated_inside
from groundwire._types.results import Document
from groundwire.errors import UnreadablePage, UnsupportedContent

Format = Literal["html", "pdf", "markdown", "json", "xml", "text", "other"]

_DEFAULT_SECONDS = 60
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+[mK]")
_PDF = re.compile(rb"%PDF-\d\.\d\s*[\r\n]")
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
_FEED_ROOTS = {"rss", "feed", "rdf:rdf"}
_TEXTUAL_FILES = {"{\\rtf": "an office file (RTF)", "%!PS": "a PostScript file"}


def read_document(
    body: bytes,
    url: str,
    *,
    content_type: str = "",
    status: int = 200,
    deadline: float | None = None,
    full: bool = False,
) -> Document:
    """Read HTML, PDF, Markdown, JSON, a feed or other text; raise `UnreadablePage` for anything else.

    It blocks, and any thread may call it. `deadline`, a `time.monotonic()`, bounds PDFs and feeds.
    Under an error `status` the body is only examined for a bot challenge, and may read as empty.
    With `full`, an HTML page gives all its visible text and every link, not only its main content.
    """
    label = Message()
    label["content-type"] = content_type
    charset = None
    if not (is_pdf := _is_pdf(body)):
        body, charset = for_browser(body, label.get_content_charset())
    head = _head(body, charset)
    media_type = content_type.partition(";")[0].strip().lower()
    kind: Format = "pdf" if is_pdf else _format(body, head, media_type, url)
    if not charset and (kind != "html" or "xml" in media_type) and (declared := _XML_ENCODING.match(body)):
        body, charset = for_browser(body, stated_inside(declared[1].decode()))
    if kind == "html":
        from groundwire._reader.html import read_web_page

        return _legible(read_web_page(body, url, charset=charset, status=status, full=full))
    if status >= 400:
        return Document(content="")
    if kind == "other":
        raise UnsupportedContent(f"This is {_describe(body, head)}, which has no text that can be read.")
    if deadline is None:
        deadline = time.monotonic() + _DEFAULT_SECONDS
    if kind == "pdf":
        from groundwire._reader.pdf.reader import read_pdf

        document = read_pdf(body, deadline)
    else:
        document = _legible(_read_text(_COLOUR_CODE.sub("", decode_text(body, charset)), kind, url, deadline))
    # Escapes and character references can spell invisible characters, so they go last.
    content = strip_invisible(document.content).strip("\n").rstrip()
    if not content:
        raise UnreadablePage("The document is empty.")
    return attrs.evolve(
        document,
        content=content,
        title=one_line(document.title),
        visible_text=document.visible_text and strip_invisible(document.visible_text),
    )


def _legible(document: Document) -> Document:
    """Refuse a text that is mostly the marks of bytes that could not be decoded."""
    text = document.content
    if text.count("\ufffd") > min(len(text) - 1, 10 + len(text) // 10) >= 0:
        raise UnreadablePage(
            "The text cannot be decoded: its declared charset is wrong or unsupported. Try another source."
        )
    return document


def _head(body: bytes, charset: str | None) -> str:
    """Return the start of the body, with its ASCII characters right."""
    start = body[:HEAD_BYTES]
    if start.startswith(_UTF16_MARKS) or (charset or "").startswith("UTF-16"):
        return decode_text(start, charset).lstrip()
    return start.removeprefix(b"\xef\xbb\xbf").decode("latin-1").lstrip(" \t\r\n")


def _is_pdf(body: bytes) -> bool:
    if body[:HEAD_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-"):
        return True
    return bool(_PDF.search(body, 0, 1024)) and b"%%EOF" in body[-1024:]


def _format(body: bytes, head: str, media_type: str, url: str) -> Format:
    tag = _FIRST_TAG.match(head)
    root = tag[1].lower() if tag else ""
    if root in _PAGE_ROOTS and media_type != "text/markdown":
        return "html"
    if _is_no_text(body, head, media_type):
        return "other"
    if root in _FEED_ROOTS:
        return "xml"
    if root == "svg" and not _COMMON_TAG.search(body.rpartition(b"</svg>")[2]):
        return "other"
    if head.startswith(("{", "[")) and ("json" in media_type or _is_json(body)):
        return "json"
    return _labelled_format(body, head, media_type, url)


def _is_no_text(body: bytes, head: str, media_type: str) -> bool:
    if looks_binary(head) or head.startswith(tuple(_TEXTUAL_FILES)):
        return True
    if media_type.startswith("text/"):
        return False
    import filetype  # type: ignore[import-untyped]

    # A signature alone is too little: "BM" opens a bitmap, and a text about cars.
    return bool(filetype.guess_mime(body) == media_type)


def _labelled_format(body: bytes, head: str, media_type: str, url: str) -> Format:
    """Decide for text that could be several things: a fragment of HTML is also Markdown, and often XML."""
    if "html" in media_type:
        if head.startswith("<?xml") and not _COMMON_TAG.search(head.encode()):
            return "xml"
        has_markup = head.startswith("<") or _COMMON_TAG.search(body) or _END_TAG_OR_COMMENT.search(body)
        return "html" if has_markup else "text"
    if "markdown" in media_type or _MARKDOWN_URL.match(url):
        return "markdown"
    if "xml" in media_type or head.startswith("<?xml"):
        return "xml"
    return "html" if _COMMON_TAG.match(head.encode()) and _END_TAG_OR_COMMENT.search(body) else "text"


def _is_json(body: bytes) -> bool:
    try:
        msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _read_text(text: str, kind: Format, url: str, deadline: float) -> Document:
    if kind == "markdown" or (kind == "text" and text.startswith("---\n")):
        from groundwire._reader.markdown import read_markdown

        return read_markdown(text)
    if kind == "xml":
        from groundwire._reader.feeds import read_xml_feed

        return read_xml_feed(text, url, deadline) or Document(content=text)
    if kind == "json":
        from groundwire._reader.json import read_json

        return read_json(text, url, deadline)
    return Document(content=text)


def _describe(body: bytes, head: str) -> str:
    import filetype

    for start, description in _TEXTUAL_FILES.items():
        if head.startswith(start):
            return description
    found = filetype.guess(body)
    if found is None:
        return "an image (SVG)" if "<svg" in head else "binary data"
    families = {
        "an image": filetype.is_image,
        "a video": filetype.is_video,
        "a sound file": filetype.is_audio,
        "a font": filetype.is_font,
        "an office file": filetype.is_document,
    }
    family = next((name for name, holds in families.items() if holds(body)), "an archive or a binary file")
    return f"{family} ({found.extension.upper()})"
