"""Small office files, written as XML so that a test can hold what the libraries would never write."""

import io
import zipfile
from functools import cache

OOXML = "http://schemas.openxmlformats.org"
NAMESPACES = " ".join(
    f'xmlns:{prefix}="{OOXML}/{path}"'
    for prefix, path in {
        "w": "wordprocessingml/2006/main",
        "r": "officeDocument/2006/relationships",
        "m": "officeDocument/2006/math",
        "mc": "markup-compatibility/2006",
    }.items()
)
SHEET = f'xmlns="{OOXML}/spreadsheetml/2006/main" {NAMESPACES}'
TYPES = "application/vnd.openxmlformats-officedocument"


def links(*targets):
    """Each is a kind and a target. Their ids are r1, r2 and so on."""
    written = "".join(
        f'<Relationship Id="r{number}" Type="{OOXML}/officeDocument/2006/relationships/{kind}"'
        f' Target="{target}"' + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{written}</Relationships>'


def package(main, kind, parts):
    types = (
        f'<Types xmlns="{OOXML}/package/2006/content-types">'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/{main}" ContentType="{TYPES}.{kind}.main+xml"/></Types>'
    )
    return zipped({"[Content_Types].xml": types, "_rels/.rels": links(("officeDocument", main))} | parts)


def zipped(parts):
    """A part is text, bytes, or an iterable of bytes."""
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            with archive.open(name, "w") as part:
                content = content.encode() if isinstance(content, str) else content
                part.writelines([content] if isinstance(content, bytes) else content)
    return out.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def docx(body, *, link="https://sea.example/a (b)", prolog="", **others):
    """`others` holds parts such as `styles` and `footnotes`. The link has the id r1."""
    parts = {f"word/{name}.xml": f"<w:{name} {NAMESPACES}>{xml}</w:{name}>" for name, xml in others.items()}
    parts["word/_rels/document.xml.rels"] = links(
        ("hyperlink", link), ("image", "NULL"), *((name, f"{name}.xml") for name in others)
    )
    parts["word/document.xml"] = f"{prolog}<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>"
    return package("word/document.xml", "wordprocessingml.document", parts)


def cell(place, text):
    return f'<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>'


def xlsx(rows, after=""):
    return package(
        "xl/workbook.xml",
        "spreadsheetml.sheet",
        {
            "xl/workbook.xml": f'<workbook {SHEET}><sheets><sheet name="Data" r:id="r1"/></sheets>'
            "</workbook>",
            "xl/_rels/workbook.xml.rels": links(("worksheet", "sheet.xml")),
            "xl/sheet.xml": f"<worksheet {SHEET}><sheetData>{rows}</sheetData>{after}</worksheet>",
        },
    )


def compound_file(*streams):
    """Only the header and the names in the directory, by which such files are told apart."""
    entries = (name.encode("utf-16-le").ljust(128, b"\0") for name in ("Root Entry", *streams))
    return b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0") + b"".join(entries)


@cache
def zip_bomb():
    """1.2 GB in 5 MB."""
    return zipped(parts_of(docx("")) | {"word/document.xml": [b" " * 1_000_000] * 1200})


def tag_flood():
    """It is within the limit on inflation, but its tree is not within that on memory."""
    return docx("<w:p/>" * 20_000_000)


def entity_bomb():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    return docx(paragraph("&e9;"), prolog=f'<!DOCTYPE d [<!ENTITY e0 "ha">{entities}]>')


def far_corner(text):
    return xlsx(f'<row r="1">{cell("A1", "Near")}</row><row r="1048576">{cell("XFD1048576", text)}</row>')


def diagonal():
    """Few cells, but each in a row and a column of its own."""
    from openpyxl.utils import get_column_letter

    return xlsx("".join(f"<row>{cell(f'{get_column_letter(n)}{n}', 'x')}</row>" for n in range(1, 16_000)))


def long_sheet(rows):
    return xlsx("".join(f"<row>{f'<c><v>{row}.5</v></c>' * 10}</row>" for row in range(rows)))
