"""Word: the body in its order, then the notes, then the page's header and footer."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

from docx.package import Package

from groundwire import Document
from groundwire.plugin import fenced, without_links
from groundwire_plugins.readers.office import writing
from groundwire_plugins.readers.office.drawings import graphic_blocks
from groundwire_plugins.readers.office.package import (
    Element,
    OfficeReader,
    Part,
    described,
    name_of,
    related,
    xml_of,
    xml_parts,
)
from groundwire_plugins.readers.office.word_styles import Numbering, Styles, W, value
from groundwire_plugins.readers.office.word_text import DELETED, NoteMarks, TextReader
from groundwire_plugins.readers.office.writing import (
    ListWriter,
    Omissions,
    StyledRun,
    TextBlock,
    join_blocks,
    write_runs,
)

_HEADING = re.compile(r"heading ?([1-9])")
_CODE = re.compile(r"\bcode\b|sourcecode|preformatted")
_PAGE_NUMBER = re.compile(r"(?i)[\W\d]*+(?:page[\W\d]*+(?:of[\W\d]*+)?)?")
_WIDEST_SPAN = 1000


class WordReader(OfficeReader):
    kind = "Word"

    def convert(self, data: bytes, omissions: Omissions) -> Document:
        # Not `Document()`, which refuses templates and files with macros.
        package: Any = Package.open(xml_parts(data))
        main = package.main_document_part
        styles, notes = Styles(main), NoteMarks()
        story = partial(_Story, styles, Numbering(main, styles), notes, omissions)
        body = story(main)
        blocks = list(body.blocks(xml_of(main)))
        margins = [
            TextBlock(f"Page {kind}: {' '.join(text.split())}")
            for kind in ("header", "footer")
            for part in related(main, kind)
            if not _PAGE_NUMBER.fullmatch(text := story(part).text(xml_of(part)))
        ]
        for kind in ("footnote", "endnote", "comment"):
            for part in related(main, f"{kind}s"):
                found, reader = {each.get(f"{W}id"): each for each in xml_of(part)}, story(part)
                for identity, mark in list(notes[kind].items()):
                    if identity in found:
                        blocks.append(_note(mark, found[identity], reader.text(found[identity])))
        return described(package, join_blocks([*blocks, *dict.fromkeys(margins)]), body.title)


def _note(mark: str, note: Element, text: str) -> TextBlock:
    if name_of(note) == "comment":
        text = f"Comment by {note.get(f'{W}author') or 'someone'}: {text}"
    return TextBlock(f"{mark}: " + re.sub(r"\n(?=.)", "\n    ", text))


def _runs_on(paragraph: Element) -> bool:
    """Say whether it is the start of the next one: its mark was deleted, or it holds a large first letter."""
    frame = paragraph.find(f"{W}pPr/{W}framePr")
    is_initial = frame is not None and frame.get(f"{W}dropCap", "none") != "none"
    return is_initial or any(value(paragraph, "pPr", "rPr", name) for name in DELETED)


def _children(parent: Element, *names: str) -> Iterator[Element]:
    """Yield these children, also from within content controls and other wrappers."""
    for child in parent:
        if (name := name_of(child)) in names:
            yield child
        elif name not in DELETED and not name.endswith("Pr"):
            yield from _children(child, *names)


class _Story:
    """Writes one part: the body, a header, or the notes of one kind."""

    def __init__(
        self, styles: Styles, numbering: Numbering, notes: NoteMarks, omissions: Omissions, part: Part
    ) -> None:
        self._styles, self._numbering, self._omissions, self._part = styles, numbering, omissions, part
        self._reader = TextReader(part, styles, omissions, notes)
        self.title = ""

    def text(self, parent: Element) -> str:
        """Write what stands in a cell or a note, where a heading or a table cannot."""
        return join_blocks(self.blocks(parent, inner=True))

    def blocks(self, parent: Element, *, inner: bool = False) -> Iterator[TextBlock]:
        items = ListWriter()
        for is_code, elements in groupby(_children(parent, "p", "tbl", "altChunk"), self._is_code):
            if is_code and not inner:
                yield self._listing(elements)
                yield from self._drawings(inner)
                continue
            runs: list[StyledRun] = []
            for element in elements:
                if name_of(element) == "altChunk":
                    self._omissions.counts["embedded file"] += 1
                elif name_of(element) == "tbl":
                    items.close()
                    yield from self._table(element, inner)
                else:
                    runs += self._reader.runs(element, value(element, "pPr", "pStyle"))
                    if not _runs_on(element):
                        yield self._paragraph(element, runs, items, inner)
                        runs = []
                        yield from self._drawings(inner)
            yield writing.paragraph(write_runs(runs))

    def _is_code(self, element: Element) -> bool:
        return bool(_CODE.search(self._styles.name(value(element, "pPr", "pStyle"))))

    def _listing(self, paragraphs: Iterator[Element]) -> TextBlock:
        lines = ("".join(run.text for run in self._reader.runs(each, None)) for each in paragraphs)
        code = "\n".join(lines).strip("\n")
        return TextBlock(code.strip() and fenced(code))

    def _paragraph(
        self, element: Element, runs: list[StyledRun], items: ListWriter, inner: bool
    ) -> TextBlock:
        properties, style = element.find(f"{W}pPr"), value(element, "pPr", "pStyle")
        level, label = self._numbering.count(properties, style) or (0, "")
        if not inner and (depth := self._heading_level(properties, style)):
            text = write_runs(run._replace(marks=tuple(m for m in run.marks if "*" not in m)) for run in runs)
            if text or label:
                items.close()
                if self._styles.name(style) == "title" or (depth == 1 and not label):
                    self.title = self.title or without_links(re.sub(r"\[\^\w+]", "", text))
                return writing.heading(depth, f"{label or ''} {text}")
        if not (text := write_runs(runs)) and not label:
            return TextBlock("")
        if label != "":
            return items.item(level, label or "", text)
        items.close()
        text = writing.paragraph(text).text
        return TextBlock(
            re.sub("(?m)^", "> ", text)
            if self._styles.name(style).endswith(("quote", "block text"))
            else text
        )

    def _heading_level(self, properties: Element | None, style: str | None) -> int:
        name = self._styles.name(style)
        if numbered := _HEADING.fullmatch(name):
            return int(numbered[1])
        outline = value(properties, "outlineLvl") or self._styles.inherited(style, "pPr", "outlineLvl")
        return 1 if name == "title" else (int(outline or 9) + 1) % 10  # 9 stands for body text.

    def _drawings(self, inner: bool) -> Iterator[TextBlock]:
        """Write what is anchored in the last paragraph."""
        drawings, self._reader.drawings = self._reader.drawings, []
        for drawing in drawings:
            for box in list(_children(drawing, "txbxContent")):
                yield from self.blocks(box, inner=inner)
                box.clear()  # Or the pictures in it would be counted again.
            yield from graphic_blocks(drawing, self._part, self._omissions)

    def _table(self, element: Element, inner: bool) -> Iterator[TextBlock]:
        grid = [
            (row, [cell for cell in _children(row, "tc") if not value(cell, "tcPr", "cellDel")])
            for row in _children(element, "tr")
            if not value(row, "trPr", "del")
        ]
        if all(len(cells) < 2 for _, cells in grid):  # It only draws a frame.
            yield from (
                block for _, cells in grid for cell in cells for block in self.blocks(cell, inner=inner)
            )
            return
        rows: list[list[str]] = []
        for row, cells in grid:
            rows.append(self._row(row, cells, rows[-1] if rows else []))
            writing.check_size(len(rows), len(rows[-1]))
        yield (
            TextBlock("\n".join("; ".join(row) for row in rows if any(row))) if inner else writing.table(rows)
        )

    def _row(self, row: Element, cells: list[Element], above: list[str]) -> list[str]:
        texts = [""] * min(int(value(row, "trPr", "gridBefore") or 0), _WIDEST_SPAN)
        for cell in cells:
            if value(cell, "tcPr", "vMerge") not in (None, "restart") and len(texts) < len(above):
                text = writing.repeated(above[len(texts)])
            elif value(cell, "tcPr", "hMerge") not in (None, "restart") and texts:
                text = writing.repeated(texts[-1])
            else:
                text = self.text(cell)
            span = min(int(value(cell, "tcPr", "gridSpan") or 1), _WIDEST_SPAN)
            texts += [text, *[writing.repeated(text) if len(cells) > 1 else ""] * (span - 1)]
        return texts
