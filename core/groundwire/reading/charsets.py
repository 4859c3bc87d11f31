"""Bytes to text, as a browser does it."""

import turbohtml
import turbohtml.detect  # Registers the "whatwg-" codecs.


def known_charset(label: str | None) -> str | None:
    """Return the encoding that a WHATWG label names. Browsers ignore any other label."""
    try:
        return turbohtml.parse(b"", encoding=label).encoding if label else None
    except (LookupError, ValueError):
        return None


def decode_text(body: bytes, charset: str | None = None) -> str:
    """Decode by the byte order mark, else by `charset`, else by detection. Lines end in a line feed."""
    # Without its brackets, a <meta> tag that the text merely quotes does not choose the encoding.
    page = turbohtml.parse(body.replace(b"<", b" "), encoding=known_charset(charset), detect_encoding=True)
    text = body.decode(f"whatwg-{page.encoding}").lstrip("\ufeff")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
