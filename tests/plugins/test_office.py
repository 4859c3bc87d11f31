"""Word, Excel and PowerPoint files say in Markdown what they show to a person."""

import io
import struct
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal

import docx as python_docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from hypothesis import given, strategies as st
from openpyxl.comments import Comment
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from groundwire import TooLarge, UnreadablePage, UnsupportedContent, read_document
from groundwire.plugin import Download
from groundwire.testing import FakeWeb, ReaderContract
from groundwire_plugins.readers import groundwire_readers
from groundwire_plugins.readers.office import excel, sheets
from groundwire_plugins.readers.office.number_formats import built_in_format, format_number
from groundwire_plugins.readers.office.numerals import numeral
from groundwire_plugins.readers.office.writing import Omissions
from tests.support import office
from tests.support.office import cell, docx, paragraph, run, xlsx

URL = "https://a.example/download"
SPECS = {spec.name: spec for spec in groundwire_readers()}


def read(data, **options):
    return read_document(data, URL, **options)


def saved(document):
    document.save(out := io.BytesIO())
    return out.getvalue()


def style(identity, name, properties="", base="Normal"):
    return (
        f'<w:style w:styleId="{identity}"><w:name w:val="{name}"/><w:basedOn w:val="{base}"/>'
        f"<w:pPr>{properties}</w:pPr></w:style>"
    )


def styled(identity):
    return f'<w:pStyle w:val="{identity}"/>'


def in_list(number, level=0):
    return f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>'


def field(code, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{s}"/></w:r>' for s in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{run(result)}{end}"


def word_table(*rows):
    """A cell is its content, or its properties and its content."""
    cells = ([each if isinstance(each, tuple) else ("", each) for each in row] for row in rows)
    written = (
        "".join(
            f"<w:tc><w:tcPr>{a}</w:tcPr>{b if b.startswith('<') else paragraph(b)}</w:tc>" for a, b in row
        )
        for row in cells
    )
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in written)}</w:tbl>"


LEVELS = [("decimal", "%1."), ("lowerLetter", "(%2)"), ("lowerRoman", "%1.%2.%3"), ("bullet", "o")]
NUMBERING = (
    '<w:abstractNum w:abstractNumId="0">'
    + "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate(LEVELS)
    )
    + '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
)


def test_a_file_that_python_docx_wrote():
    document = python_docx.Document()
    document.add_heading("Tides", 0)
    document.add_heading("Causes", 2)
    document.add_paragraph("Moon", "List Number")
    document.add_paragraph("Sun", "List Number")
    document.add_paragraph("Twice a day.", "Quote")
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.sections[0].footer.paragraphs[0].text = "Page 1 of 2"
    document.core_properties.created = datetime(2024, 3, 5, tzinfo=UTC)
    found = read(saved(document))
    assert found.content == "# Tides\n\n## Causes\n\n1. Moon\n2. Sun\n\n> Twice a day.\n\nPage header: Draft"
    assert (found.title, found.published_at.date(), found.note) == ("Tides", date(2024, 3, 5), None)


def test_lists_count_as_word_counts():
    places = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 3), None, (1, 0), (1, 1), (2, 0), (2, 0)]
    body = "".join(paragraph("x", in_list(*place) if place else "") for place in places)
    assert read(docx(body, numbering=NUMBERING)).content == (
        "1. x\n   - (a) x\n   - (b) x\n     - 1.b.i x\n       - x\n\nx\n\n2. x\n   - (a) x\n7. x\n8. x"
    )


def test_a_heading_is_known_by_its_style_in_any_language_and_keeps_its_number():
    styles = style("Titre1", "heading 1", in_list(1)) + style("Sub", "Clause", '<w:outlineLvl w:val="2"/>')
    styles += style("Mine", "Mine", base="Sub") + style("Loop", "Loop", base="Loop")
    body = "".join(
        paragraph(run(name, "<w:b/>"), styled(name)) for name in ("Titre1", "Mine", "Titre1", "Loop")
    )
    content = read(docx(body, styles=styles, numbering=NUMBERING)).content
    assert content == "# 1. Titre1\n\n### Mine\n\n# 2. Titre1\n\n**Loop**"


def test_tracked_changes_are_read_as_accepted():
    gone = "<w:del><w:r><w:delText>ten</w:delText></w:r></w:del>"
    body = paragraph(f"{run('Pay ')}{gone}<w:ins>{run('five')}</w:ins>", in_list(1))
    body += paragraph(f"<w:moveFrom>{run('Moved')}</w:moveFrom>", f"{in_list(1)}<w:rPr><w:del/></w:rPr>")
    body += paragraph(f"<w:moveTo>{run('Moved')}</w:moveTo>", in_list(1))
    body += word_table(["a", "b"], ["c", "d"]).replace(
        "</w:tr><w:tr>", "</w:tr><w:tr><w:trPr><w:del/></w:trPr>"
    )
    assert (
        read(docx(body, numbering=NUMBERING)).content == "1. Pay five\n2. Moved\n\n| a | b |\n| --- | --- |"
    )


def test_each_cell_of_a_word_table_stays_in_its_column():
    body = word_table(
        ["Port", ('<w:gridSpan w:val="2"/>', "Tide")],
        [('<w:vMerge w:val="restart"/>', "Hull"), "", "a|b"],
        [("<w:vMerge/>", ""), paragraph("one") + paragraph("two"), word_table(["x", "y"], ["z", "w"])],
        [('<w:gridSpan w:val="3"/>', "Source")],
    )
    assert read(docx(body)).content.splitlines() == [
        "| Port | Tide | Tide |",
        "| --- | --- | --- |",
        r"| Hull |  | a\|b |",
        "| Hull | one<br>two | x; y<br>z; w |",
        "| Source |  |  |",
    ]


BOX = f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent>"
HALF = "<m:f><m:num><m:r><m:t>a+1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            f'<w:hyperlink r:id="r1">{run("the ")}{run("sea")}</w:hyperlink>',
            "[the sea](https://sea.example/a%20%28b%29)",
        ),
        (
            field(r' HYPERLINK "https://b.example/" \l "x" ', "there") + run("."),
            "[there](https://b.example/#x).",
        ),
        (field('HYPERLINK "javascript:go()"', "there"), "there"),
        (field("SEQ Figure", "3"), "3"),
        (run("hi", "<w:b/>") + run("gh ", "<w:b/>") + run("ti", "<w:i/>") + run("de"), "**high** tide"),
        (
            run("10") + run("3", '<w:vertAlign w:val="superscript"/>') + run(" old", "<w:strike/>"),
            "10³ ~~old~~",
        ),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μg"),
        (f"<w:sdt><w:sdtPr/><w:sdtContent>{run('Chosen')}</w:sdtContent></w:sdt>", "Chosen"),
        (f"<m:oMath>{HALF}</m:oMath>", "((a+1)/2)"),
        (run("# of ships"), r"\# of ships"),
        (
            f"{run('Before')}<w:r><mc:AlternateContent><mc:Choice><w:drawing>{BOX}</w:drawing></mc:Choice>"
            f"<mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback></mc:AlternateContent></w:r>",
            "Before\n\nIn a box",
        ),
    ],
)
def test_the_text_of_a_paragraph(content, expected):
    assert read(docx(paragraph(content))).content == expected


def test_notes_are_numbered_as_they_appear():
    marks = '<w:r><w:footnoteReference w:id="9"/><w:footnoteReference w:id="4"/>'
    marks += '<w:endnoteReference w:id="4"/></w:r>'
    notes = "".join(f'<w:footnote w:id="{n}">{paragraph(f"Note {n}")}</w:footnote>' for n in (4, 5, 9))
    last = f'<w:endnote w:id="4">{paragraph("Last")}</w:endnote>'
    content = read(docx(paragraph(run("Text") + marks), footnotes=notes, endnotes=last)).content
    assert content == "Text[^1][^2][^e1]\n\n[^1]: Note 9\n\n[^2]: Note 4\n\n[^e1]: Last"


def test_what_word_hides_or_only_pictures_is_in_the_note():
    picture = '<w:r><w:drawing><w:docPr descr="A pier"/><w:pic/></w:drawing></w:r>'
    found = read(docx(paragraph(run("Seen") + run("secret", "<w:vanish/>") + picture)), full=True)
    assert found.content == "Seen\n\nImage: A pier"
    assert found.note == "Left out: 1 image. Hidden text is left out."


def test_the_strict_dialect_is_read():
    parts = office.parts_of(docx(paragraph("Strict")))
    for family in (b"wordprocessingml", b"officeDocument"):
        old, new = b"schemas.openxmlformats.org/%b/2006" % family, b"purl.oclc.org/ooxml/%b" % family
        parts = {name: xml.replace(old, new) for name, xml in parts.items()}
    assert read(office.zipped(parts)).content == "Strict"


def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Ports"
    for row in (["Tides of 2024"], ["Port", "Day", "Share", "Key"], ["Hull", date(2024, 3, 5), 0.256, "k"]):
        sheet.append(row)
    sheet.append([None, True, "=C3*2"])
    sheet.append(["Filtered"])
    sheet["C3"].number_format = "0.0%"
    sheet["A3"].hyperlink = "https://hull.example/"
    sheet["B2"].comment = Comment("local time", "Ann")
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    sheet.column_dimensions["D"].hidden = sheet.row_dimensions[5].hidden = True
    book.create_sheet("Workings").append(["scratch"])
    book["Workings"].sheet_state = "hidden"
    return saved(book)


def test_a_sheet_shows_what_a_person_sees_and_says_what_it_does_not():
    found, hull = read(workbook()), "[Hull](https://hull.example/)"
    assert found.content == (
        "## Ports\n\nTides of 2024\n\n| Port | Day (comment: local time) | Share |\n| --- | --- | --- |\n"
        f"| {hull} | 2024-03-05 | 25.6% |\n| {hull} | TRUE | =C3*2 |"
    )
    assert found.note.startswith("Left out: 1 hidden row, 1 hidden column, 1 hidden sheet. Formulas")


def test_what_is_hidden_is_in_the_full_text():
    with FakeWeb(pages={URL: Download(url=URL, body=workbook())}) as web:
        assert "full=true" in web.fetch(URL).note
        full = web.fetch(URL, full=True).content
    assert all(words in full for words in ("| Key |", "Filtered", "## Workings (hidden)", "scratch"))


def test_a_formula_shows_its_result_unless_that_is_a_stand_in():
    with xlsxwriter.Workbook(out := io.BytesIO(), {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_formula("A1", "=6*7", None, 42)
        sheet.write_formula("B1", "=1+1")
        sheet.write_datetime("C1", date(2024, 3, 5), book.add_format({"num_format": 14}))
        sheet.insert_textbox("E5", "Provisional")
    assert read(out.getvalue()).content.endswith(
        "| 42 | =1+1 | 2024-03-05 |\n| --- | --- | --- |\n\nProvisional"
    )
    assert read(xlsx('<row><c><f>1-1</f><v>0</v></c><c t="str"><f>""</f><v/></c></row>')).note is None


def test_cells_as_other_programs_store_them():
    first = '<c r="A1"><f t="shared" si="0" ref="A1:A2">B1+1</f></c><c t="d"><v>2024-03-05T06:30:00</v></c>'
    guided = "<is><r><t>潮_x000D_</t></r><r><t>汐</t></r><rPh><t>ちょうせき</t></rPh></is>"
    second = f'<c r="A2"><f t="shared" si="0"/></c><c t="inlineStr">{guided}</c>'
    lines = read(xlsx(f"<row>{first}</row><row>{second}</row>")).content.splitlines()
    assert lines[2::2] == ["| =B1+1 | 2024-03-05 6:30 |", "| =B2+1 | 潮<br>汐 |"]


def test_the_distance_between_cells_costs_nothing():
    assert read(office.far_corner("Far")).content == "## Data\n\nNear\n\n|  |  | Far |\n| --- | --- | --- |"
    everything = '<mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>'
    assert "| All |" in read(xlsx(f"<row>{cell('A1', 'All')}</row>", everything)).content


def test_a_workbook_past_the_limit_is_cut_after_a_row_and_says_so(monkeypatch):
    monkeypatch.setattr(excel, "MOST_CELLS", 25)
    content = excel.ExcelReader.convert(
        None, office.long_sheet(5), omissions := Omissions(full=False)
    ).content
    assert (content.count("1.5"), content.count("2.5")) == (10, 0)
    assert f"first {sheets.MOST_CELLS:,} cells" in omissions.note()


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (123456789012345, "General", "123456789012345"),
        (0.00004, "General", "0.00004"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.0", "0.0"),
        (-1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "($1,234.50)"),
        (-1234.5, "#,##0.00\\ [$€-407]", "-1,234.50 €"),
        (0, built_in_format(43), "-"),
        (1234567, '0.0,,"M"', "1.2M"),
        (0.5, '0.0"%"', "0.5%"),
        (501, "00000", "00501"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (99999, "0.00E+00", "1.00E+05"),
        (1.75, "# ?/?", "1 3/4"),
        (7, ";;;", ""),
        (45356.75, "dddd d mmm yy, h:mm AM/PM", "Tuesday 5 Mar 24, 6:00 PM"),
        (45356.9999999, "yyyy-mm-dd hh:mm:ss", "2024-03-06 00:00:00"),
        (45356, built_in_format(31), "2024-03-05"),
        (1.5, "[h]:mm", "36:00"),
        (61.25 / 86400, "mm:ss.00", "01:01.25"),
        (-3, "yyyy", "-3"),
    ],
)
def test_number_formats(number, code, shown):
    assert format_number(number, code) == shown


@given(st.floats(), st.text('0#?,.%/E+-;"\\[]<>=$ymdhs@_*1 ', max_size=12))
def test_any_number_format_gives_text(number, code):
    assert isinstance(format_number(number, code), str)


@given(st.decimals("0.01", "1e9", places=4))
def test_grouped_digits_keep_the_value(number):
    assert format_number(float(number), "#,##0.00") == f"{number.quantize(Decimal('.01'), ROUND_HALF_UP):,}"


def test_numerals():
    styles = {"upperRoman": 1994, "alphaUcPeriod": 28, "chineseCounting": 21, "ordinal": 12, "other": 3}
    assert [numeral(n, name) for name, n in styles.items()] == ["MCMXCIV", "BB", "二十一", "12th", "3"]


def deck():
    show = pptx.Presentation()
    first, hidden, last = (show.slides.add_slide(show.slide_layouts[layout]) for layout in (1, 5, 6))
    first.shapes.title.text, first.placeholders[1].text = "Tides", "Moon\nNear side\nSun\nStars"
    paragraphs = first.placeholders[1].text_frame.paragraphs
    paragraphs[1].level = 1
    for each in paragraphs[2:]:
        look = each._p.get_or_add_pPr()
        look.append(look.makeelement(look.tag.replace("pPr", "buAutoNum"), type="arabicPeriod", startAt="3"))
    first.notes_slide.notes_text_frame.text = "Speak slowly."
    hidden.shapes.title.text = "Backup"
    hidden.element.set("show", "0")
    group = last.shapes.add_group_shape()
    for text, left, top in (
        ("Right body", 900, 110),
        ("Left body", 0, 110),
        ("Right", 900, 0),
        ("Left", 0, 0),
    ):
        group.shapes.add_textbox(left, top, 500, 100).text = text
    table = last.shapes.add_table(3, 2, 0, 1000, 1400, 300).table
    table.cell(1, 0).merge(table.cell(2, 0))
    for place, text in {(0, 0): "Port", (0, 1): "Rise", (1, 0): "Hull", (2, 1): "7 m"}.items():
        table.cell(*place).text = text
    data = CategoryChartData(number_format="0%")
    data.categories = ["Ebb", "Flood"]
    data.add_series("Share", [0.4, 0.6])
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 2000, 1400, 300, data)
    return saved(show)


def test_slides():
    found = read(deck())
    assert found.content.split("\n\n") == [
        "## Slide 1: Tides",
        "- Moon\n  - Near side\n3. Sun\n4. Stars",
        "### Speaker notes",
        "Speak slowly.",
        "## Slide 3",
        *("Left", "Left body", "Right", "Right body"),
        "| Port | Rise |\n| --- | --- |\n| Hull |  |\n| Hull | 7 m |",
        "Chart:",
        "|  | Share |\n| --- | --- |\n| Ebb | 40% |\n| Flood | 60% |",
    ]
    assert (found.title, found.note) == ("Tides", "Left out: 1 hidden slide.")
    assert "## Slide 2 (hidden): Backup" in read(deck(), full=True).content


def legacy_workbook():
    """A compound file with one stream, whose records give a sheet with a text, a date and a percentage."""

    def record(kind, layout="", *values):
        return struct.pack(f"<HH{layout}", kind, struct.calcsize(f"<{layout}"), *values)

    def book(sheet_at):
        styles = b"".join(record(0xE0, "HH16x", 0, number) for number in (0, 14, 9))
        return (
            record(0x809, "HH12x", 0x600, 5)
            + styles
            + record(0x85, "IHBB3s", sheet_at, 0, 3, 0, b"Old")
            + record(10)
        )

    sheet = record(0x809, "HH12x", 0x600, 16) + record(0x204, "HHHHB4s", 0, 0, 0, 4, 0, b"Hull")
    sheet += record(0x203, "HHHd", 0, 1, 1, 45356) + record(0x203, "HHHd", 0, 2, 2, 0.25) + record(10)
    header = struct.pack(
        "<8s16xHHHHH10xiiIIiIiIi",
        office.compound_file()[:8],
        62,
        3,
        0xFFFE,
        9,
        6,
        1,
        1,
        0,
        4096,
        -2,
        0,
        -2,
        0,
        0,
    )
    sectors = struct.pack("<10i", -3, -2, *range(3, 10), -2).ljust(512, b"\xff")
    directory = b"".join(
        struct.pack(
            "<64sHBBiii36xii4x",
            name.encode("utf-16-le"),
            2 * len(name) + 2,
            kind,
            1,
            -1,
            -1,
            child,
            start,
            size,
        )
        for name, kind, child, start, size in (("Root Entry", 5, 1, -2, 0), ("Workbook", 2, -1, 2, 4096))
    )
    stream = book(len(book(0))) + sheet
    return header.ljust(512, b"\xff") + sectors + directory.ljust(512, b"\0") + stream.ljust(4096, b"\0")


FILES = {
    "a.docx": (docx(paragraph("Estuary")), "Estuary"),
    "b.xlsx": (workbook(), "25.6%"),
    "c.pptx": (deck(), "slowly"),
    "d.xls": (legacy_workbook(), "| Hull | 2024-03-05 | 25% |"),
}


@pytest.mark.parametrize("label", ["", "application/octet-stream", "application/zip", "application/msword"])
@pytest.mark.parametrize("name", FILES)
def test_the_bytes_decide(name, label):
    assert FILES[name][1] in read(FILES[name][0], content_type=label).content


def test_text_under_an_office_label_is_text_and_an_archive_of_office_files_is_an_archive():
    assert read(b"a,b\n1,2", content_type="application/vnd.ms-excel").content == "a,b\n1,2"
    with pytest.raises(UnsupportedContent, match="archive"):
        read(office.zipped({"a.docx": FILES["a.docx"][0]}))


def test_a_folder_searches_and_opens_them(tmp_path):
    for name, (data, _) in FILES.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "~$a.docx").write_bytes(bytes(162))
    with FakeWeb(providers={"folder": {"path": tmp_path, "wait": 100}}) as web:
        for name, query in zip(FILES, ("estuary", "local time", "speak slowly", "old"), strict=True):
            results = web.search(query)
            assert results[0].url.endswith(name)
            assert FILES[name][1] in web.fetch(results[0].url).content
            assert "Could not be read" not in results.text


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: office.compound_file("WordDocument", "Workbook"), UnsupportedContent, r"Word.*\(DOC\)"),
        (lambda: office.compound_file("PowerPoint Document"), UnsupportedContent, r"PowerPoint.*\(PPT\)"),
        (lambda: office.compound_file("WordDocument", "EncryptedPackage"), UnsupportedContent, "password"),
        (lambda: office.compound_file("Workbook"), UnreadablePage, "Excel file is damaged"),
        (lambda: docx(paragraph("Cut"))[:-30], UnreadablePage, "Word file is damaged"),
        (lambda: docx("<w:p>"), UnreadablePage, "Word file is damaged"),
        (lambda: docx(""), UnsupportedContent, "no text"),
        (office.entity_bomb, UnreadablePage, "entities"),
        (office.diagonal, TooLarge, "15,999 rows"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(make, error, words):
    with pytest.raises(error, match=words):
        read_document(make(), f"{URL}.docx")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit of address space")
@pytest.mark.parametrize(("make", "words"), [(office.zip_bomb, "inflates"), (office.tag_flood, "memory")])
def test_a_bomb_is_stopped(make, words):
    with pytest.raises(TooLarge, match=words):
        read(make())
    assert read(FILES["a.docx"][0]).content == "Estuary"


def test_without_the_extra_the_message_names_it(tmp_path):
    (tmp_path / "docx.py").write_text("raise ModuleNotFoundError(name='docx')")
    program = "import sys, groundwire; groundwire.read_document(sys.stdin.buffer.read(), '')"
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[0] = {str(tmp_path)!r}; {program}"],
        input=FILES["a.docx"][0],
        capture_output=True,
    )
    assert b"MissingExtra: docx is not installed. Install groundwire with its 'office' extra" in done.stderr


class TestWord(ReaderContract):
    spec, samples = SPECS["docx"], {FILES["a.docx"][0]: ["Estuary"]}


class TestExcel(ReaderContract):
    spec, samples = SPECS["xlsx"], {FILES["b.xlsx"][0]: ["## Ports", "25.6%"]}


class TestPowerPoint(ReaderContract):
    spec, samples = SPECS["pptx"], {FILES["c.pptx"][0]: ["Tides", "slowly"]}


class TestLegacyExcel(ReaderContract):
    spec, samples = SPECS["xls"], {FILES["d.xls"][0]: ["## Old", "25%"]}
