"""Turn a PDF into Markdown with pdfium. Only a worker process imports this."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from itertools import groupby, islice

import pypdfium2  # type: ignore[import-untyped]

from groundwire._base.dates import parse_date
from groundwire._reader.pdf.cells import with_cells_parted
from groundwire._reader.pdf.columns import flows_of
from groundwire._reader.pdf.fonts import install_stand_in
from groundwire._reader.pdf.headings import title_key, write_pages
from groundwire._reader.pdf.margins import NEARBY, Margins, margins_of, running
from groundwire._reader.pdf.prose import PdfBlock, blocks_of
from groundwire._reader.pdf.tables import Tables
from groundwire._reader.pdf.underscores import Underscores
from groundwire._reader.pdf.words import Run, character_spans, read_runs
from groundwire._types.documents import Document
from groundwire.errors import TooLarge, UnreadablePage, UnsupportedContent

_MOST_CHARS = 20_000_000
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6}|\d{4})?(?:([+-]\d\d)'?(\d\d)?)?")
_PLACEHOLDER_TITLE = re.compile(r"untitled.*|microsoft \w+ - .*|.*\.(?:docx?|pdf|dvi|indd|qxd|tex)", re.I)
_MOST_BOOKMARKS = 20_000


def read_pdf(body: bytes) -> Document:
    """Return the text under a `## Page N` heading for each page. Call it only in an `isolated` reader."""
    install_stand_in()
    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise UnsupportedContent("This is an encrypted PDF, which needs a password.") from None
        raise UnreadablePage("This is a broken or incomplete PDF, which cannot be opened.") from None
    with closing(pdf):
        laid_out: list[list[PdfBlock]] = []
        damaged, sizes, length, tables = set(), Counter[float](), 0, Tables()
        for index, runs in enumerate(_without_margins(pdf)):
            if runs is None:
                damaged.add(index)
            for run in runs or ():
                sizes[round(run.size, 1)] += 0 if run.words[0].font.is_monospaced else len(run.text)
            laid_out.append([block for flow in flows_of(runs or []) for block in _blocks(flow, tables)])
            length += sum(len(block.text) for block in laid_out[-1]) + len("## Page")
            if length > _MOST_CHARS:
                raise TooLarge(f"The PDF holds more than {_MOST_CHARS:,} characters of text.")
        if not any(laid_out):
            if damaged:
                raise UnreadablePage("This is a broken PDF, whose pages cannot be opened.")
            raise UnsupportedContent(
                "This PDF has no text: it is scanned or holds only images, and needs OCR."
            )
        pages = write_pages(laid_out, sizes.most_common(1)[0][0], _bookmarks(pdf))
        title, date = _metadata(pdf, "Title"), _metadata(pdf, "CreationDate")
    gaps = {True: "(This page is damaged.)", False: "(This page has no text; it may be an image.)"}
    content = "\n\n".join(
        f"## Page {index + 1}\n\n{text or gaps[index in damaged]}" for index, text in enumerate(pages)
    )
    return Document(
        content=content.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"),  # joins the pairs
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


def _bookmarks(pdf: pypdfium2.PdfDocument) -> dict[tuple[int, str], int]:
    depths: dict[tuple[int, str], int] = {}
    with suppress(pypdfium2.PdfiumError, UnicodeError):
        for bookmark in islice(pdf.get_toc(), _MOST_BOOKMARKS):
            if place := bookmark.get_dest():
                depths.setdefault((place.get_index(), title_key(bookmark.get_title())), bookmark.level)
    return depths


def _read_page(pdf: pypdfium2.PdfDocument, index: int) -> tuple[list[Run] | None, Margins]:
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
            runs = read_runs(text, Underscores(page))
            runs = with_cells_parted(runs, partial(character_spans, text))
            return runs, margins_of(runs, index + 1, page.get_bbox())
    except pypdfium2.PdfiumError:
        return None, Margins()


def _without_margins(pdf: pypdfium2.PdfDocument) -> Iterator[list[Run] | None]:
    """Yield each page's runs, or None for a damaged page. Only a few pages' words are held at a time."""
    waiting: deque[tuple[list[Run] | None, Margins]] = deque()
    nearby: deque[Margins] = deque(maxlen=2 * NEARBY + 1)
    count = len(pdf)
    for index in range(count):
        waiting.append(_read_page(pdf, index))
        nearby.append(waiting[-1][1])
        while len(waiting) > (NEARBY if index + 1 < count else 0):
            runs, margins = waiting.popleft()
            repeated = running(margins, nearby)
            yield ([run for run in runs if run not in repeated] or runs) if runs and repeated else runs


def _blocks(flow: list[Run], finder: Tables) -> Iterator[PdfBlock]:
    tables = {
        run: table
        for runs, text in finder.found_in(flow)
        for table in [PdfBlock(text, is_verbatim=True)]
        for run in runs
    }
    ends = sorted(run.right for run in flow)
    written = set()
    for table, runs in groupby(flow, tables.get):
        if table is None:
            yield from blocks_of(list(runs), ends[len(ends) * 9 // 10])
        elif table not in written:
            written.add(table)
            yield table
