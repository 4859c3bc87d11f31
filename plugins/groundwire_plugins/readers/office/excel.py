"""Excel: a section for each sheet.

openpyxl's workbook fills in every empty cell, refuses a file for an odd style, and when streaming loses
merged cells and links. So the cells are read here, and it serves for references, dates and formulas.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import iterparse

from docx.opc.package import OpcPackage
from openpyxl.formula.translate import Translator  # type: ignore[import-untyped]
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries  # type: ignore[import-untyped]
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_ISO8601, to_excel  # type: ignore[import-untyped]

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
from groundwire_plugins.readers.office.writing import Omissions, TextBlock, join_blocks, write_link

_S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ESCAPE = re.compile("_x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]')
_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_UNCALCULATED = "Formulas that were saved without their results are shown as formulas, beginning with =."


class ExcelReader(OfficeReader):
    kind = "Excel"

    def convert(self, data: bytes, omissions: Omissions) -> Document:
        package: Any = OpcPackage.open(xml_parts(data))
        return described(package, join_blocks(_Workbook(package.main_document_part, omissions).blocks()))


class _Workbook:
    def __init__(self, part: Part, omissions: Omissions) -> None:
        self._part, self._root, self._omissions = part, xml_of(part), omissions
        self._strings = [text for each in related(part, "sharedStrings") for text in _strings(each)]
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
        self._shared_formulas: dict[str, tuple[str, str | None]] = {}

    def blocks(self) -> Iterator[TextBlock]:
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
        sheet, row = Sheet(), 0
        for _, element in iterparse(BytesIO(part.blob)):
            if (name := element.tag.removeprefix(_S)) == "row":
                row = int(element.get("r", row + 1))
                if not self._read_row(element, row, sheet):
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
            text = "".join(map(_string, comment.iterfind(f"{_S}text")))
            # For older programs, a threaded comment is also stored after a paragraph of apology.
            sheet.comment(coordinate_to_tuple(comment.get("ref")), text.partition("linkid=870924")[2] or text)
        return sheet

    def _read_row(self, row: Element, number: int, sheet: Sheet) -> bool:
        """Add the row's cells, unless the workbook has too many."""
        shown, column = {}, 0
        for cell in row:
            column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
            if len(cell) and (text := self._text(cell)):
                shown[number, column] = text
        self._room -= len(shown)
        if self._room >= 0:
            sheet.cells |= shown
        if row.get("hidden") in TRUE:
            sheet.hidden_rows.add(number)
        return self._room >= 0

    def _text(self, cell: Element) -> str:
        stored, kind, formula = cell.findtext(f"{_S}v"), cell.get("t", "n"), cell.find(f"{_S}f")
        if formula is None:
            return self._shown(cell, kind, stored)
        if formula.text and formula.get("t") == "shared":
            self._shared_formulas[formula.get("si")] = formula.text, cell.get("r")
        is_empty_text = kind == "str" and stored is not None
        if not (stored or is_empty_text) or (self._is_stale and kind == "n" and stored == "0"):
            self._omissions.remarks.add(_UNCALCULATED)
            text, origin = self._shared_formulas.get(formula.get("si"), (formula.text or "", None))
            return (
                str(Translator(f"={text}", origin).translate_formula(cell.get("r"))) if origin else f"={text}"
            )
        link = _LINK_FORMULA.match(formula.text or "")
        return write_link(self._shown(cell, kind, stored), link[1] if link else "")

    def _shown(self, cell: Element, kind: str, stored: str | None) -> str:
        if not stored:
            return "".join(map(_string, cell.iterfind(f"{_S}is")))
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "b":
            return "TRUE" if stored in TRUE else "FALSE"
        if kind not in ("n", "d"):
            return _unescaped(stored)
        epoch = MAC_EPOCH if self._from_1904 else WINDOWS_EPOCH
        number = float(stored) if kind == "n" else to_excel(from_ISO8601(stored), epoch)
        code = self._formats.get(int(cell.get("s") or 0), "General")
        return format_number(
            number,
            built_in_format(22) if kind == "d" and code == "General" else code,
            from_1904=self._from_1904,
        )

    def _drawings(self, sheet: Part) -> Iterator[TextBlock]:
        for part in related(sheet, "drawing"):
            for anchor in xml_of(part):
                if anchor.find(".//{*}chart") is not None:
                    self._omissions.counts["chart"] += 1  # Its values are in the cells.
                    continue
                yield from (block for body in anchor.iter("{*}txBody") for block in text_blocks(body, part))
                yield from graphic_blocks(anchor, part, self._omissions)


def _strings(part: Part) -> Iterator[str]:
    for _, element in iterparse(BytesIO(part.blob)):
        if element.tag == f"{_S}si":
            yield _string(element)
            element.clear()


def _string(element: Element) -> str:
    """Join a string's runs, without the phonetic guide that may follow them."""
    runs = (each for each in element if each.tag != f"{_S}rPh")
    return _unescaped("".join(text.text or "" for each in runs for text in each.iter(f"{_S}t")))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text).strip()


def _ranges(reference: str) -> tuple[range, range]:
    left, top, right, bottom = range_boundaries(reference)
    return range(top or 1, (bottom or _LAST_ROW) + 1), range(left or 1, (right or _LAST_COLUMN) + 1)
