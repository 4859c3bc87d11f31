"""Excel: a section for each sheet.

openpyxl's workbook fills in every empty cell, refuses a file for an odd style, and when streaming loses
merged cells and links. So only its parsers of rows and strings are used.
"""

import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import iterparse

from docx.opc.package import OpcPackage
from openpyxl.reader.strings import read_string_table  # type: ignore[import-untyped]
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries  # type: ignore[import-untyped]
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel  # type: ignore[import-untyped]
from openpyxl.worksheet._reader import WorkSheetParser  # type: ignore[import-untyped]

from groundwire import Document
from groundwire_plugins.readers.office.drawings import graphic_blocks, text_blocks
from groundwire_plugins.readers.office.number_formats import built_in_format, format_number
from groundwire_plugins.readers.office.package import (
    TRUE,
    Element,
    OfficeReader,
    Part,
    R,
    described,
    elements_in,
    link_target,
    related,
    xml_of,
    xml_parts,
)
from groundwire_plugins.readers.office.sheets import MOST_CELLS, Sheet, note_cut, sheet_blocks, sheet_heading
from groundwire_plugins.readers.office.writing import Block, Omissions, join_blocks, write_link

_S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]')
_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_UNCALCULATED = "Formulas that were saved without their results are shown as formulas, beginning with =."


class Excel(OfficeReader):
    kind = "Excel"

    def convert(self, data: bytes, omissions: Omissions) -> Document:
        package: Any = OpcPackage.open(xml_parts(data))
        return described(package, join_blocks(_Workbook(package.main_document_part, omissions).blocks()))


class _Workbook:
    def __init__(self, part: Part, omissions: Omissions) -> None:
        self._part, self._root, self._omissions = part, xml_of(part), omissions
        self._strings = [
            s for each in related(part, "sharedStrings") for s in read_string_table(BytesIO(each.blob))
        ]
        own = {
            each.get("numFmtId"): each.get("formatCode")
            for each in elements_in(part, "styles", "{*}numFmts/*")
        }
        numbers = (each.get("numFmtId", "0") for each in elements_in(part, "styles", "{*}cellXfs/{*}xf"))
        self._formats = dict(enumerate(own.get(number) or built_in_format(int(number)) for number in numbers))
        self._from_1904 = any(each.get("date1904") in TRUE for each in self._root.iterfind("{*}workbookPr"))
        # Programs that cannot calculate store a zero for each formula, and ask for this.
        self._is_stale = any(each.get("fullCalcOnLoad") in TRUE for each in self._root.iterfind("{*}calcPr"))
        self._room = MOST_CELLS

    def blocks(self) -> Iterator[Block]:
        for entry in self._root.iterfind("{*}sheets/{*}sheet"):
            is_hidden = entry.get("state", "visible") != "visible"
            if is_hidden and self._omissions.holds_back("sheet"):
                continue
            if (link := self._part.rels.get(entry.get(f"{R}id"))) is None:
                self._omissions.counts["missing sheet"] += 1
                continue
            yield sheet_heading(entry.get("name", ""), is_hidden)
            yield from sheet_blocks(self._sheet(link.target_part), self._omissions)
            yield from self._drawings(link.target_part)
            if self._room < 0:
                note_cut(self._omissions)
                return

    def _sheet(self, part: Part) -> Sheet:
        sheet, parser = Sheet(), WorkSheetParser(None, self._strings, data_only=True)
        for _, element in iterparse(BytesIO(part.blob)):
            if (name := element.tag.removeprefix(_S)) == "row":
                if not self._read_row(element, parser, sheet):
                    break
                element.clear()
            elif name == "col" and element.get("hidden") in TRUE:
                sheet.hidden_columns.update(
                    range(int(element.attrib["min"]), min(int(element.attrib["max"]), _LAST_COLUMN) + 1)
                )
            elif name == "mergeCell":
                sheet.merged.append(_ranges(element.attrib["ref"]))
            elif name == "hyperlink":
                target = "#".join(filter(None, (link_target(part, element), element.get("location"))))
                rows, columns = _ranges(element.attrib["ref"])
                sheet.link((rows.start, columns.start), target)
        for comment in elements_in(part, "comments", "{*}commentList/*"):
            text = "".join(each.text or "" for each in comment.iter("{*}t"))
            # For older programs, a threaded comment is also stored after a paragraph of apology.
            sheet.comment(coordinate_to_tuple(comment.get("ref")), text.partition("linkid=870924")[2] or text)
        return sheet

    def _read_row(self, row: Element, parser: Any, sheet: Sheet) -> bool:
        """Add the row's cells, unless the workbook has too many."""
        number, cells = parser.parse_row(row)
        parser.row_dimensions.clear()
        shown = {
            (cell["row"], cell["column"]): text
            for cell, element in zip(cells, row, strict=True)
            if len(element) and (text := self._text(cell, element, parser))
        }
        self._room -= len(shown)
        if self._room >= 0:
            sheet.cells |= shown
        if row.get("hidden") in TRUE:
            sheet.hidden_rows.add(number)
        return self._room >= 0

    def _text(self, cell: dict[str, Any], element: Element, parser: Any) -> str:
        content, formula = cell["value"], element.find(f"{_S}f")
        if formula is None:
            return self._shown(content, cell["style_id"])
        if (content is None and element.get("t") != "str") or (
            self._is_stale and content == 0 and content is not False
        ):
            self._omissions.remarks.add(_UNCALCULATED)
            written = parser.parse_formula(element)
            return written if isinstance(written, str) else f"={formula.text or ''}"
        link = _LINK_FORMULA.match(formula.text or "")
        return write_link(self._shown(content, cell["style_id"]), link[1] if link else "")

    def _shown(self, content: object, style: int) -> str:
        if isinstance(content, str):
            return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), content).strip()
        if isinstance(content, bool):
            return str(content).upper()
        if isinstance(content, date | time | timedelta):
            content = to_excel(content, MAC_EPOCH if self._from_1904 else WINDOWS_EPOCH)
        if isinstance(content, int | float):
            return format_number(content, self._formats.get(style, "General"), from_1904=self._from_1904)
        return ""

    def _drawings(self, sheet: Part) -> Iterator[Block]:
        for part in related(sheet, "drawing"):
            for anchor in xml_of(part):
                if anchor.find(".//{*}chart") is not None:
                    self._omissions.counts["chart"] += 1  # Its values are in the cells.
                    continue
                yield from (block for body in anchor.iter("{*}txBody") for block in text_blocks(body, part))
                yield from graphic_blocks(anchor, part, self._omissions)


def _ranges(reference: str) -> tuple[range, range]:
    left, top, right, bottom = range_boundaries(reference)
    return range(top or 1, (bottom or _LAST_ROW) + 1), range(left or 1, (right or _LAST_COLUMN) + 1)
