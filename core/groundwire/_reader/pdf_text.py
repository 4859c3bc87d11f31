"""Turn a PDF into Markdown with pdfium. Only a worker process imports this."""

import re
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import pypdfium2  # type: ignore[import-untyped]

from groundwire._base.dates import parse_date
from groundwire._types.results import Document
from groundwire.errors import TooLarge, UnreadablePage, UnsupportedContent

_MOST_CHARS = 20_000_000
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6}|\d{4})?(?:([+-]\d\d)'?(\d\d)?)?")
_PLACEHOLDER_TITLE = re.compile(r"untitled.*|microsoft \w+ - .*|.*\.(?:docx?|pdf|dvi|indd|qxd|tex)", re.I)

# pdfium joins the halves of a word that was split at the end of a line, and leaves this between them.
_SPLIT_WORD = re.compile(r"(?<!\w)(\w*+)[\ufffe\x02](\w*+)")
_ITEM = re.compile(r"[•◦▪‣●■*–-]\s|\(?\d{1,3}(?:\.\d+)*[.)]\s|\([a-z]\)\s|\[\d+\]\s")
_LEADER = re.compile(r" ?\.(?: ?\.){5,}+ ?")
_MARKDOWN_BLOCK = re.compile(r"^(?=#{1,6} |```|~~~)", re.M)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_SENTENCE_ENDS = (".", "!", "?", ":", '."', ".”", ".)", "。", "！", "？", "：")


def extract(body: bytes) -> Document:
    """Return every page's text, or raise if there is none."""
    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise UnsupportedContent("This is an encrypted PDF, which needs a password.") from None
        raise UnreadablePage("This is a broken or incomplete PDF, which cannot be opened.") from None
    with closing(pdf):
        pages: list[str | None] = []
        size = 0
        for index in range(len(pdf)):
            pages.append(_page_text(pdf, index))
            size += len(pages[-1] or "") + len("## Page")
            if size > _MOST_CHARS:
                raise TooLarge(f"The PDF holds more than {_MOST_CHARS:,} characters of text.")
        title, date = _metadata(pdf, "Title"), _metadata(pdf, "CreationDate")
    if not any(pages):
        if None in pages:
            raise UnreadablePage("This is a broken PDF, whose pages cannot be opened.")
        raise UnsupportedContent("This PDF has no text: it is scanned or holds only images, and needs OCR.")
    gaps = {None: "(This page is damaged.)", "": "(This page has no text; it may be an image.)"}
    return Document(
        content="\n\n".join(
            f"## Page {number}\n\n{text or gaps[text]}" for number, text in enumerate(pages, 1)
        ),
        title="" if _PLACEHOLDER_TITLE.fullmatch(title) else title,
        published_at=_date(date),
    )


def _metadata(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(pdf.get_metadata_value(key)).strip()
    except UnicodeError:
        return ""


def _date(value: str) -> datetime | None:
    found = _DATE.match(value)
    if not found:
        return None
    day, clock, hours, minutes = found.groups("")
    return parse_date(f"{day}T{clock or '00'}{hours}{minutes}")


def _page_text(pdf: pypdfium2.PdfDocument, index: int) -> str | None:
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
            return tidy(text.get_text_range())
    except pypdfium2.PdfiumError:
        return None


def tidy(text: str) -> str:
    """Join the lines that were broken only to fit the page, and part the paragraphs."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if not lines:
        return ""
    # A line that holds a split word is two lines of the page, so it says nothing of their width.
    widths = sorted(len(line) for line in lines if "\ufffe" not in line) or [1]
    width = widths[len(widths) * 4 // 5]
    parts = [lines[0]]
    for line, following in pairwise(lines):
        parts += (_separator(line, following, width), following)
    joined = _LEADER.sub(" … ", "".join(parts))
    if "\ufffe" in joined or "\x02" in joined:
        compounds = set(re.findall(r"(?<!\w)\w++-\w++", joined))
        joined = _SPLIT_WORD.sub(lambda halves: _whole_word(halves[1], halves[2], compounds), joined)
    return _MARKDOWN_BLOCK.sub(r"\\", joined)


def _separator(line: str, following: str, width: int) -> str:
    is_row = line[-1].isdigit() and not following[0].islower()
    if is_row or following.isdigit() or _ITEM.match(following):
        return "\n"
    unspaced = _UNSPACED.match(line[-1] + following[0])
    length = len(line) - line.rfind("\ufffe") - 1
    filled = length / width if length >= (12 if unspaced else 30) else 0
    if line.endswith(_SENTENCE_ENDS) and filled < 0.9:
        return "\n\n"
    if filled < (0.5 if following[0].islower() else 0.75):
        return "\n"
    return "" if unspaced else " "


def _whole_word(start: str, end: str, compounds: set[str]) -> str:
    compound = f"{start}-{end}"
    return start + end if start.isalpha() and end.islower() and compound not in compounds else compound
