"""Put a page's runs in reading order, as flows: stretches of text that are each read from the top down.

Most programs draw text in the order in which it is read, so that order stands unless the layout refutes it.
"""

import re
from collections import Counter
from itertools import groupby, pairwise
from statistics import median

from groundwire._reader.pdf.words import Run, rows_of

_TALL = 8
"""A leap upwards by more than this opens a column. A smaller one is to the next cell, or in a formula."""
_PROSE_LINE = 24
_MOST_COLUMNS = 6
_INDEX_ENTRY = re.compile(r", \d+$|\. ?\. ?\.")
_UNSPACED = re.compile(r"[\u3000-\u9fff\uac00-\ud7af]")
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u06ff]")


def flows_of(runs: list[Run]) -> list[list[Run]]:
    """Part the columns of a page, whether they are drawn one after the other or line by line."""
    drawn: list[list[Run]] = [runs[:1]]
    for before, run in pairwise(runs):
        if run.turn != before.turn or before.y - run.y > _TALL * run.size:
            drawn.append([])
        drawn[-1].append(run)
    flows = drawn[:1]
    for flow in drawn[1:]:
        if _is_next_table_column(flows[-1], flow):
            flows[-1] += flow
        elif _is_column_before(flows[-1], flow):
            flows.insert(-1, flow)
        else:
            flows.append(flow)
    return [column for flow in flows if flow for column in _columns(flow, _MOST_COLUMNS)]


def _is_next_table_column(flow: list[Run], following: list[Run]) -> bool:
    """Whether short cells are drawn beside the rows of the flow before."""
    ends = {round(run.y): run for run in flow[-2000:]}
    top, bottom = following[0].y - 1, max(ends) + 1
    cells = [run for run in following if top <= run.y <= bottom]
    beside = [(ends[y], run) for run in cells if (y := round(run.y)) in ends and ends[y].right < run.left]
    return (
        flow[0].turn == following[0].turn
        and len(beside) > 0.9 * len(cells)
        and min(median(len(pair[side].text) for pair in beside) for side in (0, 1)) < _PROSE_LINE
        and sum(bool(_INDEX_ENTRY.search(run.text)) for run in cells) < len(cells) / 4
    )


def _is_column_before(flow: list[Run], following: list[Run]) -> bool:
    return (
        flow[0].turn == following[0].turn
        and abs(flow[0].y - following[0].y) < 2 * flow[0].size
        and max(run.right for run in following) < min(run.left for run in flow)
        and _is_prose(following)
        and not _RIGHT_TO_LEFT.search(flow[0].text)
    )


def _columns(flow: list[Run], most: int) -> list[list[Run]]:
    """Cut a flow along a gutter that has running text on both sides."""
    margin = min(run.left for run in flow)
    starts = Counter(round(run.left) for run in flow if run.left > margin + 8 * run.size and _is_long(run))
    for gutter in sorted(x for x, count in starts.most_common(_MOST_COLUMNS) if count > 1 and most > 1):
        parts: list[list[Run]] = [[]]
        for is_crossed, band in groupby(rows_of(flow), lambda row, x=gutter: _crosses(row, x - 1)):  # type: ignore[misc]
            runs = [run for row in band for run in row]
            left, right = (
                [run for run in runs if run.left < gutter - 1],
                [run for run in runs if run.left >= gutter - 1],
            )
            if not is_crossed and _are_columns(left, right, gutter):
                sides = [left, *_columns(right, most - 1)]
                parts += [*(sides[::-1] if _RIGHT_TO_LEFT.search(right[0].text) else sides), []]
            else:
                parts[-1] += runs
        if len(parts) > 1:
            return [sorted(part, key=lambda run: run.order) for part in parts if part]
    return [flow]


def _crosses(row: list[Run], x: float) -> bool:
    return any(run.left < x < run.right for run in row)


def _are_columns(left: list[Run], right: list[Run], gutter: int) -> bool:
    second = [run for run in right if run.left < gutter + 3 * run.size]
    if len(left) < 3 or len(second) < 2 or not (_is_prose(left) and _is_prose(second)):
        return False
    if max(run.order for run in left) < min(run.order for run in second):
        return True
    # The cells of a table may hold prose too, but then each row begins anew on both sides at once.
    begun = [{round(run.y) for run in _openings(side)} for side in (left, second)]
    return len(begun[0] & begun[1]) < max(2, 0.6 * len(begun[0]))


def _openings(runs: list[Run]) -> list[Run]:
    right = max(run.right for run in runs)
    return [
        run
        for before, run in pairwise(runs)
        if run.text[0].isupper()
        and (
            before.text[-1] == "." or before.right < right - 6 * run.size or run.y - before.y > 1.6 * run.size
        )
        and not (
            before.text[-1] == "."
            and before.right > right - 4 * run.size
            and run.y - before.y < 1.6 * run.size
        )
    ]


def _is_long(run: Run) -> bool:
    return len(run.text) >= (_PROSE_LINE / 2 if _UNSPACED.match(run.text) else _PROSE_LINE)


def _is_prose(runs: list[Run]) -> bool:
    """Whether most lines are long, and about as wide as the widest."""
    left, right = min(run.left for run in runs), max(run.right for run in runs)
    full = sum(
        _is_long(run) and run.right - run.left > 0.7 * (right - left) and not run.words[0].font.is_monospaced
        for run in runs
    )
    return full > len(runs) / 2
