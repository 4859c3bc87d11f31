"""What a PDF says by its layout stays in its text."""

import random
from collections import Counter
from textwrap import wrap

import pytest

from groundwire import read_document
from groundwire._text.blocks import split_blocks
from tests.support.pdfs import assemble, laid_out, stream, unembedded_pdf

FIRST = (
    "The tide rises twice a day along this coast, and the second flood is usually the higher of the two, so "
    "boats that draw more than two metres should wait outside the bar until an hour before high water."
)
SECOND = (
    "In winter the channel moves north, so the buoys are lifted, surveyed and laid again every April, when "
    "visitors may lie alongside the east quay, where there is fresh water, power and a sheltered berth."
)
LEDGER = [
    ("Item", "Debit", "Credit", "Balance"),
    *((f"Entry {n}", *(("120", "") if n % 2 else ("", "75")), str(900 + n)) for n in range(12)),
]


def read(*pages, **options):
    return read_document(laid_out(*pages, **options), "").content.removeprefix("## Page 1\n\n")


def prose(text, x=50, y=200, width=90):
    return [(x, y + 12 * row, line) for row, line in enumerate(wrap(text, width))]


def cells(rows, y=300):
    return [
        (50 + 120 * c, y + 16 * r, text) for r, row in enumerate(rows) for c, text in enumerate(row) if text
    ]


def table(rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("order", [lambda cell: cell[1], lambda cell: cell[0]], ids=["by row", "by column"])
def test_a_table_keeps_its_empty_cells(order, turned):
    page = prose(FIRST) + sorted(cells(LEDGER), key=order) + prose(SECOND, y=520)
    assert read(page, turned=turned) == f"{FIRST}\n\n{table(LEDGER)}\n\n{SECOND}"


def test_a_table_may_be_set_with_spaces():
    rows = [("Port", "Depth", "Berths"), ("Dover", "", "12"), ("Hull", "9", "")]
    lines = [
        (50, 300 + 14 * n, "".join(cell.ljust(12) for cell in row), 10, "code") for n, row in enumerate(rows)
    ]
    assert (
        read(lines) == "```\nPort        Depth       Berths\nDover                   12\nHull        9\n```"
    )


def test_numbers_set_to_the_right_stay_under_their_heading():
    page = [(50, 300, "Port"), (200, 300, "Tons"), (300, 300, "Flag")]
    page += [(50, 316, "Dover"), (250, 316, "12"), (300, 316, "a|b"), (50, 332, "Hull"), (255.5, 332, "7")]
    assert read(page) == table([("Port", "Tons", "Flag"), ("Dover", "12", "a\\|b"), ("Hull", "7", "")])


def test_a_heading_over_two_columns_goes_with_each():
    rows = [("", "2030", "2031", "2030", "2031"), ("Cash", "1", "2", "", "4"), ("Ships", "", "6", "7", "8")]
    head = ("", "Group 2030", "Group 2031", "Firm 2030", "Firm 2031")
    assert read([(225, 284, "Group"), (470, 284, "Firm"), *cells(rows)]) == table([head, *rows[1:]])


def test_a_sentence_parts_two_tables():
    rows, sentence = LEDGER[:3], "So it was at sea."
    page = [*cells(rows), (50, 352, sentence), *cells(rows, y=372)]
    assert read(page) == f"{table(rows)}\n\n{sentence}\n\n{table(rows)}"


@pytest.mark.parametrize("by_line", [False, True])
def test_a_cell_of_several_lines_is_one_cell(by_line):
    rows = [("Name", "Notes", "Fee"), ("East", FIRST, "12"), ("West", SECOND, "")]
    page = [(50, 280, "Name"), (170, 280, "Notes"), (450, 280, "Fee")]
    for y, (name, notes, fee) in zip((300, 360), rows[1:], strict=True):
        page += [(50, y, name), *prose(notes, 170, y, 55), (450, y, fee)]
    assert read(sorted(page, key=lambda item: item[1]) if by_line else page) == table(rows)


@pytest.mark.parametrize("marks", [("•", "•", "•"), ("1.", "2.", "3."), ("[1]", "[2]", "[3]")])
def test_a_list_is_not_a_table(marks):
    page = [
        item
        for n, mark in enumerate(marks)
        for item in ((50, 300 + 12 * n, mark), (80, 300 + 12 * n, "Moor"))
    ]
    assert read(page) == "\n".join(f"{mark} Moor" for mark in marks)


@pytest.mark.parametrize("order", ["left first", "right first", "by line"])
def test_two_columns_are_read_in_order(order):
    left, right = prose(f"{FIRST} {FIRST}", width=44), prose(f"{SECOND} {SECOND}", x=320, width=44)
    drawn = {
        "left first": left + right,
        "right first": right + left,
        "by line": sorted(left + right, key=lambda item: item[1]),
    }
    assert read(drawn[order]) == f"{FIRST} {FIRST}\n\n{SECOND} {SECOND}"


def test_three_short_columns_lie_between_a_title_and_a_closing_paragraph():
    columns = prose(FIRST, width=34) + prose(SECOND, x=230, width=34) + prose(FIRST, x=410, width=34)
    title = "Notes on the tides and the moorings of this coast"
    page = [
        (50, 160, title, 18),
        *sorted(columns, key=lambda item: item[1]),
        *prose(SECOND, y=320, width=110),
    ]
    assert read(page).split("\n\n") == [f"### {title}", FIRST, SECOND, FIRST, SECOND]


@pytest.mark.parametrize("indent", ["spaces", "position"])
def test_code_keeps_its_lines_and_indentation(indent):
    source = [
        "def guard(gauge):",
        "    if gauge.level() > 4:",
        "        close()  # ```",
        "",
        "    return a-",
        "# done",
    ]
    page = prose(FIRST)
    for n, line in enumerate(source):
        text = line if indent == "spaces" else line.lstrip()
        page.append((70 + 6 * (len(line) - len(text)), 260 + 12 * n, text, 10, "code"))
    assert read(page + prose(SECOND, y=350)) == "\n".join([FIRST, "", "````", *source, "````", "", SECOND])


def test_headings_rank_by_their_type():
    page = [(50, 150, "1 Tides", 18, "bold"), (50, 180, "1.1 Floods", 14), *prose(FIRST)]
    page += [(50, 260, "Winter", 10, "bold"), *prose(SECOND, y=274), (50, 330, "Keep clear.", 10, "bold")]
    expected = ["### 1 Tides", "#### 1.1 Floods", FIRST, "##### Winter", SECOND, "Keep clear."]
    assert read(page).split("\n\n") == expected


def test_an_exponent_is_not_a_digit_of_its_base():
    assert read([(50, 300, "10"), (61.2, 296, "6", 7), (68, 300, "tonnes")]) == "10^6 tonnes"


@pytest.mark.parametrize("count", [2, 12])
@pytest.mark.parametrize(
    "margin",
    [
        lambda n: [(50, 40, "Harbour Authority"), (280, 760, f"Page {n} of 12")],
        lambda n: [(50, 30, "Harbour Authority"), (50, 42, "Annual report"), (300, 760, f"- {n} -")],
        lambda n: [(50, 40, "Chapter " + "ABCDEFGHIJKLM"[n]), (540, 40, str(n + 310))],
    ],
)
def test_running_headers_and_footers_are_left_out(margin, count):
    content = read(*(margin(n) + prose(FIRST, y=90) for n in range(1, count + 1)))
    assert content == "\n\n".join([FIRST, *(f"## Page {n}\n\n{FIRST}" for n in range(2, count + 1))])


def test_what_only_looks_like_a_header_stays():
    assert read(*(cells(LEDGER, y=50) for _ in range(3))).count(table(LEDGER)) == 3
    narrow = [row[:2] for row in LEDGER[:5:2]]
    spaced = [(x, 50 + (y - 300) * 1.4, text) for x, y, text in cells(narrow)]
    assert read(spaced, spaced, spaced).count(table(narrow)) == 3
    invoices = read(*([(50, 50, f"Invoice {1001 + n}"), *prose(FIRST)] for n in range(3)))
    assert all(f"Invoice {1001 + n}" in invoices for n in range(3))
    totals = read(*([*prose(FIRST), (50, 740, "Total"), (300, 740, str(n))] for n in (70, 12, 45)))
    assert totals.count("Total") == 3


@pytest.mark.parametrize(
    ("text", "font"),
    [
        ("潮汐是海水在天体引潮力作用下产生的周期性运动。", ("STSong-Light", "UniGB-UCS2-H", "GB1")),
        ("潮汐是海水的週期運動。", ("MSung-Light", "UniCNS-UCS2-H", "CNS1")),
        ("潮の満ち引きです。", ("HeiseiMin-W3", "UniJIS-UCS2-H", "Japan1")),
        ("밀물과썰물", ("HYSMyeongJo-Medium", "UniKS-UCS2-H", "Korea1")),
    ],
)
def test_text_in_a_font_that_is_not_embedded_is_read(text, font):
    assert read_document(unembedded_pdf(text, *font), "").content == f"## Page 1\n\n{text}"


def test_no_layout_loses_or_repeats_a_word():
    chance = random.Random(5)
    for _ in range(150):
        places = [(x, y) for y in range(150, 400, chance.choice([7, 12, 20])) for x in range(40, 560, 130)]
        places = chance.sample(places, chance.randrange(1, len(places)))
        places.sort(key=chance.choice([lambda at: at, lambda at: at[::-1], lambda at: 0]))
        page = [
            (
                x,
                y,
                f"w{n}w" + " and" * chance.randrange(7),
                chance.choice([7, 7, 9]),
                chance.choice(["regular", "code"]),
            )
            for n, (x, y) in enumerate(places)
        ]
        content = read(page)
        assert Counter(content.count(f"w{n}w") for n in range(len(page))) == {1: len(page)}


@pytest.mark.parametrize("number", [0, 1e-9, -10, 3e38])
def test_absurd_sizes_and_places_do_not_stop_the_rest(number):
    odd = [
        (number, 300, "far away", 10),
        (50, number, "far down", 10, "code"),
        (50, 320, "so big", number, "code"),
    ]
    assert FIRST in read(prose(FIRST), odd)


def test_a_subsection_lies_below_its_section_whatever_its_type():
    page = [(50, 150, "2.7. Tides", 14), (50, 180, "2.7.1. Floods", 14), *prose(FIRST)]
    assert read(page).split("\n\n") == ["### 2.7. Tides", "#### 2.7.1. Floods", FIRST]


@pytest.mark.parametrize("mark", "-=")
def test_an_underlined_line_does_not_outrank_its_page(mark):
    content = read([(50, 150, "Moorings"), (50, 162, mark * 8), *prose(FIRST)])
    assert mark * 8 in content
    assert "heading" not in [block.kind for block in split_blocks(content)]


def test_underscores_that_are_drawn_as_rules_are_text_and_an_underline_is_not():
    drawn = b"""BT /F 10 Tf 50 700 Td (set) Tj 23 0 Td (key) Tj 24 0 Td (is) Tj 18 0 Td (a) Tj
    12 0 Td (call) Tj ET
    68.6 700 3.8 0.4 re f 115 698.8 6 0.4 re f"""
    fonts = b"/F << /Type /Font /Subtype /Type1 /BaseFont /Courier >>"
    assert "set_key is a call" in read_document(assemble([stream(drawn)], fonts=fonts), "").content


@pytest.mark.parametrize("more", [[], [("Yarmouth", "3", "shoal")]], ids=["last row", "inner row"])
@pytest.mark.parametrize("gap", [-4, 0.5, 2.8, 6])
def test_cells_that_touch_are_parted_at_the_edge_of_their_column(gap, more):
    wide = "0" * 12  # 66.72 points
    rows = [("Port", "Depth", "Bottom"), ("Dover", "9", "sand"), ("Hull", "7", "mud"), (wide, "V8", "rock")]
    lefts = 50, 116.72 + gap, 250
    page = [
        (x, 300 + 16 * r, text)
        for r, row in enumerate(rows + more)
        for x, text in zip(lefts, row, strict=True)
    ]
    assert read(page) == table(rows + more)


def test_numbers_that_nearly_touch_are_parted_at_their_right_edge():
    rows = [
        ("Port", "2030", "2031"),
        ("Dover", "12", "15"),
        ("Hull", "70", "90"),
        ("All", "8200", "10500000"),
    ]
    page = [(50, 300 + 16 * r, row[0]) for r, row in enumerate(rows)]
    page += [
        (x - 5.56 * len(row[c]), 300 + 16 * r, row[c])
        for r, row in enumerate(rows)
        for c, x in [(1, 200), (2, 247.5)]
    ]
    assert read(sorted(page, key=lambda cell: cell[1])) == table(rows)


@pytest.mark.parametrize("shift", [0, 30], ids=["same margins", "facing pages"])
@pytest.mark.parametrize("repeated", [[], LEDGER[:1]], ids=["bare", "repeated"])
@pytest.mark.parametrize("rest", [LEDGER[7:], LEDGER[7:8]], ids=["rows", "one row"])
def test_a_table_keeps_its_header_on_the_next_page(rest, repeated, shift):
    first = [*prose(FIRST), *cells(LEDGER[:7]), (50, 600, "1 In pounds, before tax.", 8)]
    second = [(x + shift, y, text) for x, y, text in cells(repeated + rest, y=150) + prose(SECOND, y=400)]
    assert read(first, second).endswith(f"## Page 2\n\n{table([LEDGER[0], *rest])}\n\n{SECOND}")


@pytest.mark.parametrize("kind", ["after prose", "bold head", "other columns"])
def test_another_table_is_not_given_the_last_ones_header(kind):
    rows = [("Port", "Depth", "Berths", "Fee"), ("Dover", "9", "12", "5"), ("Hull", "7", "30", "4")]
    second = [
        (
            x * (0.8 if kind == "other columns" else 1),
            y,
            text,
            10,
            "bold" if (kind, y) == ("bold head", 150) else "regular",
        )
        for x, y, text in cells(rows, y=150)
    ]
    first = cells(LEDGER) + (prose(SECOND, y=560) if kind == "after prose" else [])
    assert read(first, second).endswith(f"## Page 2\n\n{table(rows)}")


def test_the_first_entry_of_a_list_of_terms_is_not_repeated_as_a_header():
    rows = [
        (f"-{flag}", f"Does what the flag {flag} is known to do")
        for flag in ["ab", "cd", "ef", "gh", "ij", "kl"]
    ]
    assert read(cells(rows[:3]), cells(rows[3:], y=150)).endswith(table([("", ""), *rows[3:]]))


@pytest.mark.parametrize("pages", [["iii", "iv", "xii"], ["3", "4, 9", "12"]])
def test_each_entry_of_a_table_of_contents_keeps_its_line(pages):
    entries = list(zip(["preface", "Tides and streams", "anchoring"], pages, strict=True))
    lines = [(50, 300 + 12 * n, f"{title} {'. ' * 60}{page}") for n, (title, page) in enumerate(entries)]
    assert read(lines) == "\n".join(f"{title} … {page}" for title, page in entries)


def test_a_numbered_line_keeps_its_line():
    lines = [f"{n} {FIRST[:80].strip()}" for n in (8, 9, 10)]
    assert read([(50, 300 + 12 * n, line) for n, line in enumerate(lines)]) == "\n".join(lines)


def test_a_caption_is_not_the_last_row_of_its_table():
    page = [*cells(LEDGER[:4]), (170, 370, "Table 2: Fees")]
    assert read(page) == f"{table(LEDGER[:4])}\n\nTable 2: Fees"
