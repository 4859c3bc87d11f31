"""Excel 97 to 2003."""

from collections.abc import Iterator
from typing import Any

import xlrd  # type: ignore[import-untyped]

from groundwire import Document, UnsupportedContent
from groundwire_plugins.readers.office.number_formats import built_in_format, format_number
from groundwire_plugins.readers.office.package import OfficeReader
from groundwire_plugins.readers.office.sheets import MOST_CELLS, Sheet, note_cut, sheet_blocks, sheet_heading
from groundwire_plugins.readers.office.writing import Omissions, TextBlock, join_blocks

_LOCAL_DATES = (14, 22, *range(27, 37), *range(50, 59))


class LegacyExcelReader(OfficeReader):
    kind = "Excel"
    signature = b"\xd0\xcf\x11\xe0"

    def convert(self, data: bytes, omissions: Omissions) -> Document:
        try:
            book = xlrd.open_workbook(
                file_contents=data, formatting_info=True, ragged_rows=True, on_demand=True
            )
        except xlrd.XLRDError as error:
            if "encrypted" in str(error):
                raise UnsupportedContent("This office file is locked with a password.") from None
            raise
        return Document(content=join_blocks(_blocks(book, omissions)))


def _blocks(book: Any, omissions: Omissions) -> Iterator[TextBlock]:
    room = MOST_CELLS
    for index in range(book.nsheets):
        source = book.sheet_by_index(index)
        book.unload_sheet(index)
        if source.visibility and omissions.holds_back("sheet"):
            continue
        sheet = Sheet(
            merged=[
                (range(top, bottom), range(left, right)) for top, bottom, left, right in source.merged_cells
            ],
            hidden_rows={row for row, about in source.rowinfo_map.items() if about.hidden},
            hidden_columns={column for column, about in source.colinfo_map.items() if about.hidden},
        )
        for row in range(source.nrows):
            shown = {
                (row, at): text for at, cell in enumerate(source.row(row)) if (text := _shown(cell, book))
            }
            if (room := room - len(shown)) < 0:
                break
            sheet.cells |= shown
        for link in source.hyperlink_list:
            if link.type == "url":
                sheet.link(
                    (link.frowx, link.fcolx), "#".join(filter(None, (link.url_or_path, link.textmark)))
                )
        for place, note in source.cell_note_map.items():
            sheet.comment(place, note.text)
        yield sheet_heading(source.name, bool(source.visibility))
        yield from sheet_blocks(sheet, omissions)
        if room < 0:
            note_cut(omissions)
            return


def _shown(cell: Any, book: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return str(bool(cell.value)).upper()
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return str(cell.value).strip()
    number = book.xf_list[cell.xf_index].format_key
    own = number not in _LOCAL_DATES and number in book.format_map and book.format_map[number].format_str
    return format_number(cell.value, own or built_in_format(number), from_1904=bool(book.datemode))
