"""The binary formats that are known by their bytes alone."""

import re

PDF = "application/pdf"
ZIP = "application/zip"
OLE = "application/x-ole-storage"
LOCKED = "application/x-encrypted-ooxml"
DOC = "application/msword"
PPT = "application/vnd.ms-powerpoint"

_ZIP_START, _OLE_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
CONTAINERS = (b"%PDF-", _ZIP_START, _OLE_START)
"""How the files begin whose reading may take far longer than their size suggests."""

_OOXML = "application/vnd.openxmlformats-officedocument."
_PDF = re.compile(rb"%PDF-\d\.\d\s*[\r\n]")
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,4096}+%PDF-")
_MAIN_PART = re.compile(rb"PK\x01\x02.{42}(word/document|xl/workbook|ppt/presentation)\d*\.xml", re.S)
_PACKAGES = {
    b"word/document": f"{_OOXML}wordprocessingml.document",
    b"xl/workbook": f"{_OOXML}spreadsheetml.sheet",
    b"ppt/presentation": f"{_OOXML}presentationml.presentation",
}
_STREAMS = {
    "EncryptedPackage": LOCKED,
    "WordDocument": DOC,
    "PowerPoint Document": PPT,
    "Workbook": "application/vnd.ms-excel",
    "Book": "application/vnd.ms-excel",
}
_LONGEST_DIRECTORY = 1 << 20


def by_signature(body: bytes) -> str | None:
    """Return the media type of a PDF, or of a container and what it holds. Nothing is unpacked."""
    if body.startswith(_ZIP_START):
        return _in_zip(body)
    if body.startswith(_OLE_START):
        return _in_compound_file(body)
    is_pdf = _PDF_START.match(body) or (_PDF.search(body, 0, 1024) and b"%%EOF" in body[-1024:])
    return PDF if is_pdf else None


def _in_zip(body: bytes) -> str:
    """Look only in the archive's own directory, since a file that it stores may be a package too."""
    end = body.rfind(b"PK\x05\x06", -_LONGEST_DIRECTORY)
    size = min(int.from_bytes(body[end + 12 : end + 16], "little"), _LONGEST_DIRECTORY)
    zip64_records = 76 * (body[end - 20 : end - 16] == b"PK\x06\x07")
    found = _MAIN_PART.search(body, max(0, end - zip64_records - size), end) if end > 0 else None
    return _PACKAGES[found[1]] if found else ZIP


def _in_compound_file(body: bytes) -> str:
    """Go by the stream that is listed first. Those of embedded files come after it."""
    directory = (int.from_bytes(body[48:52], "little") + 1) * (4096 if body[30:31] == b"\x0c" else 512)
    for start in (directory, 0):
        places = {body.find(f"{name}\0".encode("utf-16-le"), start): kind for name, kind in _STREAMS.items()}
        if entries := [at for at in places if at % 128 == 0]:
            return LOCKED if LOCKED in map(places.get, entries) else places[min(entries)]
    return OLE
