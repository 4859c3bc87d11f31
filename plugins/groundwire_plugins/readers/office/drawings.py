"""What the three formats draw in the same way: text in shapes, tables, charts, diagrams and pictures."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from groundwire_plugins.readers.office.equations import write_equation
from groundwire_plugins.readers.office.number_formats import format_number
from groundwire_plugins.readers.office.numerals import numeral
from groundwire_plugins.readers.office.package import TRUE, Element, Part, R, link_target, name_of, xml_of
from groundwire_plugins.readers.office.writing import (
    ListWriter,
    Omissions,
    StyledRun,
    TextBlock,
    check_size,
    join_blocks,
    paragraph,
    repeated,
    table,
    write_runs,
)

_BULLETS = ("buNone", "buChar", "buBlip", "buAutoNum")
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|bmp|[ew]mf|svg|tiff?)\b", re.I)
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def plain_text(body: Element) -> str:
    """Return the words of a shape or a title, on one line."""
    lines = ("".join(run.text for run in _runs(each, None)) for each in body.iter("{*}p"))
    return " ".join(" ".join(lines).split())


def text_blocks(body: Element, part: Part, inherited: Iterable[Element] = ()) -> Iterator[TextBlock]:
    """Write a shape's paragraphs. `inherited` holds the list styles of its layout, the nearest first."""
    items, styles = ListWriter(), [*body.iterfind("{*}lstStyle"), *inherited]
    counts: dict[int, tuple[object, int]] = {}
    for element in body.iterfind("{*}p"):
        if not (text := write_runs(_runs(element, part))):
            continue
        own = element.findall("{*}pPr")
        level = int(own[0].get("lvl", 0)) if own else 0
        levels = own + [each for style in styles for each in style.iterfind(f"{{*}}lvl{level + 1}pPr")]
        bullet = next((child for each in levels for child in each if name_of(child) in _BULLETS), None)
        sequence = None if bullet is None else (bullet.get("type"), bullet.get("startAt", "1"))
        last, count = counts.get(level, (None, 0))
        counts = {outer: counted for outer, counted in counts.items() if outer < level}
        counts[level] = sequence, (count := count + 1 if last == sequence else 0)
        if bullet is None or name_of(bullet) == "buNone":
            items.close()
            yield paragraph(text)
        else:
            yield items.item(level, _label(bullet, count), text)


def _label(bullet: Element, earlier: int) -> str:
    if name_of(bullet) != "buAutoNum":
        return ""
    style = bullet.get("type", "")
    form = next((form for ending, form in _PUNCTUATION.items() if style.endswith(ending)), "{}.")
    return form.format(numeral(int(bullet.get("startAt", 1)) + earlier, style))


def _runs(element: Element, part: Part | None) -> Iterator[StyledRun]:
    for child in element:
        if (name := name_of(child)) == "br":
            yield StyledRun("\n")
        elif name == "m":
            yield StyledRun(write_equation(child))
        elif name in ("r", "fld"):
            look: Mapping[str, str] = next((each.attrib for each in child.iterfind("{*}rPr")), {})
            marks = {
                "**": look.get("b") in TRUE,
                "*": look.get("i") in TRUE,
                "~~": look.get("strike", "noStrike") != "noStrike",
                "^": look.get("baseline", "0")[:1] not in "0-",
            }
            link = link_target(part, child.find("{*}rPr/{*}hlinkClick")) if part else ""
            yield StyledRun(child.findtext("{*}t") or "", tuple(filter(marks.get, marks)), link)


def graphic_blocks(frame: Element, part: Part, omissions: Omissions) -> Iterator[TextBlock]:
    """Write the tables, charts and diagrams in an element, and count its pictures and embedded files."""
    for element in frame.iter("{*}graphicData"):
        for child in element:
            link = part.rels.get(child.get(f"{R}id") or child.get(f"{R}dm"))
            source = xml_of(link.target_part) if link and not link.is_external else None
            if name_of(child) == "tbl" and "drawingml" in child.tag:
                yield _table(child, part)
            elif name_of(child) == "chart":
                yield from _chart(source, omissions)
            elif name_of(child) == "relIds" and source is not None:
                yield from _diagram(source)
    if embedded := len(list(frame.iter("{*}oleObj", "{*}OLEObject", "{*}videoFile", "{*}audioFile"))):
        omissions.counts["embedded file"] += embedded
    elif pictures := len(list(frame.iter("{*}pic", "{*}imagedata"))):
        omissions.counts["image"] += pictures
        for words in dict.fromkeys(each.get("descr", "") for each in frame.iter("{*}docPr", "{*}cNvPr")):
            if words.strip() and not _FILE_NAME.search(words):
                yield TextBlock(f"Image: {' '.join(words.split())}")


def _table(element: Element, part: Part) -> TextBlock:
    rows: list[list[str]] = []
    for row in element.iterfind("{*}tr"):
        cells: list[str] = []
        for cell in (found := row.findall("{*}tc")):
            if cell.get("vMerge") in TRUE and rows and len(cells) < len(rows[-1]):
                cells.append(repeated(rows[-1][len(cells)]))
            elif cell.get("hMerge") in TRUE and cells:
                cells.append("" if found[0].get("gridSpan") == str(len(found)) else repeated(cells[-1]))
            else:
                cells.append(
                    join_blocks(b for each in cell.iterfind("{*}txBody") for b in text_blocks(each, part))
                )
        rows.append(cells)
    return table(rows)


def _chart(chart: Element | None, omissions: Omissions) -> Iterator[TextBlock]:
    """Write the values that the file keeps: a row for each category, and a column for each series."""
    columns: list[tuple[str, dict[tuple[str, int], str]]] = []
    for series in () if chart is None else chart.iter("{*}ser"):
        labels, seen, values = _points(series, "cat", "xVal"), Counter[str](), {}
        points = _points(series, "val", "yVal")
        for index in sorted(points.keys() | labels.keys()):
            seen[label := labels.get(index, "" if labels else str(index + 1))] += 1
            values[label, seen[label]] = points.get(index, "")
        if points:
            columns.append((series.findtext("{*}tx//{*}v") or "", values))
        if sizes := _points(series, "bubbleSize"):
            columns.append(("Size", dict(zip(values, sizes.values(), strict=False))))
    if chart is None or not columns:
        omissions.counts["chart"] += 1
        return
    titles = (plain_text(each) or each.findtext(".//{*}v") for each in chart.iter("{*}title"))
    yield TextBlock(f"Chart: {'; '.join(filter(None, titles))}".removesuffix(" "))
    categories = dict.fromkeys(key for _, values in columns for key in values)
    check_size(len(categories), len(columns))
    rows = [[key[0], *(values.get(key, "") for _, values in columns)] for key in categories]
    yield table([["", *(name for name, _ in columns)], *rows])


def _points(series: Element, *names: str) -> dict[int, str]:
    found: dict[int, str] = {}
    for source in (each for each in series if name_of(each) in names):
        code = source.findtext(".//{*}formatCode")
        for point in source.iter("{*}pt"):
            text, index = point.findtext("{*}v") or "", int(point.get("idx", 0))
            with suppress(ValueError):
                text = format_number(float(text), point.get("formatCode", code)) if code else text
            found[index] = f"{text} {found.get(index, '')}".strip()  # Outer categories come later.
    return found


def _diagram(data: Element) -> Iterator[TextBlock]:
    """Write SmartArt as the nested list that it is edited as."""
    points = {point.get("modelId"): point for point in data.iter("{*}pt")}
    children = defaultdict(list)
    for link in sorted(data.iter("{*}cxn"), key=lambda link: -int(link.get("srcOrd", 0))):
        if link.get("type", "parOf") == "parOf":
            children[link.get("srcId")].append(link.get("destId"))
    items, waiting = ListWriter(), [(key, 0) for key, point in points.items() if point.get("type") == "doc"]
    while waiting:
        key, level = waiting.pop()
        if key in points and (text := plain_text(points.pop(key))):
            yield items.item(level, "", text)
        waiting += ((child, level + 1) for child in children.pop(key, ()))
