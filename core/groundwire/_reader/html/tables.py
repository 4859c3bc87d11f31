"""Tell tables of data from tables that lay out a page, and make the first fit Markdown's grid."""

from groundwire._reader.html.tree import Element, elements_in, with_text

_PARTS = ("thead", "tbody", "tfoot", "tr", "td", "th", "caption")
_NOT_IN_DATA = ("table", "pre", "h1", "h2", "blockquote", "article")
_LONG_CELL = 600
_SAMPLE_ROWS = 40
_MAX_SPAN = 30


def unwrap_layout_tables(body: Element) -> None:
    """Turn each table that only positions things into plain boxes."""
    for table in [table for table in body.iter_elements("table") if not holds_data(table)]:
        _unwrap(table)


def _unwrap(table: Element) -> None:
    pending, has_header = [table], bool(_children(table, ("thead",)))
    while pending:
        part = pending.pop()
        if part.tag not in ("td", "th", "caption"):
            pending += _children(part, _PARTS)
        if has_header and part.tag == "tr":
            part.attrs["role"] = "row"  # Its paragraphs still belong together.
        part.tag = "div"


def _children(element: Element, tags: tuple[str, ...]) -> list[Element]:
    return [child for child in elements_in(element) if child.tag in tags]


def _cells(row: Element) -> list[Element]:
    return _children(row, ("td", "th"))


def holds_data(table: Element) -> bool:
    """Whether its rows and columns mean something."""
    if table.attr("role") == "presentation" or any(table.iter_elements(_NOT_IN_DATA)):
        return False
    rows = [_cells(row) for row in table.find_all("tr", limit=_SAMPLE_ROWS)]
    if max(map(len, rows), default=0) < 2:
        return False
    if table.find("th"):
        return True
    return len(rows) > 1 and not any(
        len(cell.text) > _LONG_CELL and cell.select_one("br, p + p, div, ul") for row in rows for cell in row
    )


def square_up(table: Element) -> None:
    """Give every position a cell. The library writes any other table as HTML, attributes and all."""
    if table.select_one("[colspan], [rowspan]"):
        _fill_spans(table)
    widths = [(row, len(_cells(row))) for row in table.iter_elements("tr")]
    widest = max((width for _, width in widths), default=0)
    if widest * len(widths) > 10 * sum(width for _, width in widths) + 1000:
        _unwrap(table)  # Padding would blow it up.
        return
    for row, width in widths:
        for _ in range(widest - width):
            row.append(with_text("td", ""))


def _fill_spans(table: Element) -> None:
    rows = [(row, _cells(row)) for row in table.iter_elements("tr")]
    spare = 4 * sum(len(cells) for _, cells in rows) + _MAX_SPAN  # spans must not blow a small table up
    carried: dict[int, tuple[int, str]] = {}  # column: the last row that a cell above reaches, and its text
    for number, (_, cells) in enumerate(rows):
        column = 0
        for cell in cells:
            while spare > 0 and carried.get(column, (-1, ""))[0] >= number:
                cell.insert_before(with_text("td", carried[column][1]))
                column, spare = column + 1, spare - 1
            across, down = _take_span(cell, "colspan"), _take_span(cell, "rowspan")
            across = max(1, min(across, _MAX_SPAN, spare))
            if down > 1:
                carried.update(dict.fromkeys(range(column, column + across), (number + down - 1, "")))
                carried[column] = (number + down - 1, text if len(text := cell.text) < 100 else "")
            if across > 1:
                cell.insert_after(*(with_text("td", "") for _ in range(across - 1)))
            column, spare = column + across, spare - across + 1


def _take_span(cell: Element, name: str) -> int:
    value = cell.attr(name)
    if value is None:
        return 1
    del cell.attrs[name]
    return int(value) if value.isdecimal() and len(value) < 6 else 1
