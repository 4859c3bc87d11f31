"""Bytes to text: as a browser does it, and with Python's codecs for the charsets that browsers lack."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

import turbohtml
from turbohtml.detect import detect  # The module also registers the "whatwg-" codecs.

HEAD_BYTES = 4096

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_FULL_OF_CONTROLS = ["utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be", "iso2022_kr"]
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "charmap")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def decode_text(body: bytes, charset: str | None = None) -> str:
    """Decode by the byte order mark, else by `charset`, else by detection. Lines end in a line feed."""
    body, charset = for_browser(body, charset)
    # Without its brackets, a <meta> tag that the text merely quotes does not choose the encoding.
    codec = f"whatwg-{charset}" if charset else detect(body.replace(b"<", b" ")).codec
    text = body.decode(codec or "utf-8").lstrip("\ufeff")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def for_browser(body: bytes, label: str | None) -> tuple[bytes, str | None]:
    """Return the body and its charset's WHATWG name, in UTF-8 if browsers lack the one that it is in."""
    if body.startswith(_MARKS) and not body.startswith(codecs.BOM_UTF32_LE):
        return body, None
    codec = _python_codec(label)
    charset = _browser_charset(label) or _browser_charset(codec)
    says_how = codec in ("utf-16-le", "utf-16-be") or (codec not in (None, "utf-32") and not charset)
    if not says_how and looks_binary(body[:HEAD_BYTES].decode("latin-1")):
        from charset_normalizer import from_bytes

        if found := from_bytes(body[:HEAD_BYTES], cp_isolation=_FULL_OF_CONTROLS).best():
            codec, charset = found.encoding, None
    if charset or not codec:
        return body, charset
    return body.decode(codec, "replace").encode(errors="replace"), "UTF-8"


def looks_binary(head: str) -> bool:
    """Whether there are more control characters than a text has."""
    return len(head) - len(head.encode("latin-1", "replace").translate(None, _CONTROLS)) > 2 + len(head) // 50


def stated_inside(label: str) -> str | None:
    """Return a label that was read as ASCII from the body itself, unless that proves it wrong."""
    codec = _python_codec(label)
    return label if not codec or b"<?xml ".decode(codec, "replace") == "<?xml " else None


def meta_charset(body: bytes) -> str | None:
    """Return the charset that a page's `<meta>` names, if it is one that the parser would pass over."""
    head = turbohtml.parse(body[:HEAD_BYTES].decode("latin-1"), positions=False)
    for meta in head.select("meta[charset], meta[http-equiv=content-type i]"):
        if found := _CHARSET.search(f"{meta.attr('content')} charset={meta.attr('charset') or ''}"):
            return None if _browser_charset(found[1]) else stated_inside(found[1])
    return None


@lru_cache(maxsize=64)
def _browser_charset(label: str | None) -> str | None:
    with suppress(LookupError, ValueError):
        # The standard reads a text in some old charsets as a single replacement character.
        if label and (name := turbohtml.parse(b"", encoding=label).encoding) != "replacement":
            return name
    return None


def _python_codec(label: str | None) -> str | None:
    with suppress(LookupError, ValueError):
        if label and (name := codecs.lookup(label).name) not in _NO_CHARSETS:
            b"a".decode(name, "replace")  # Raises for a codec that gives no text, such as zlib.
            return name
    return None
