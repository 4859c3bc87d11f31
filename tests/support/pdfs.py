"""Small PDFs written by hand, honest and hostile."""

import zlib


def text_stream(text):
    """Return page content that shows each line of the text."""
    lines = b" ".join(b"<%s> Tj T*" % line.encode("cp1252").hex().encode() for line in text.split("\n"))
    return stream(b"BT /F1 10 Tf 14 TL 50 750 Td %s ET" % lines)


def stream(data, entries=b""):
    return b"<< /Length %d %s >>\nstream\n%s\nendstream" % (len(data), entries, data)


def inflating_stream(megabyte, times):
    """Return a stream that inflates to `times` copies, without ever holding them."""
    packer = zlib.compressobj(9)
    first, later = (packer.compress(megabyte) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return stream(zlib.compress(first + later * (times - 1)), b"/Filter [/FlateDecode /FlateDecode]")


def assemble(streams, pages=None, info=b"", trailer=b"", fonts=b""):
    """Return a PDF with a page for each stream, or for each index in `pages`."""
    pages = range(len(streams)) if pages is None else pages
    kids = b" ".join(b"%d 0 R" % (5 + len(streams) + number) for number in range(len(pages)))
    page = b"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F1 3 0 R %s >> >> /Contents %d 0 R >>"
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /MediaBox [0 0 612 792] /Count %d /Kids [%s] >>" % (len(pages), kids),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        b"<< %s >>" % info,
        *streams,
        *(page % (fonts, 5 + index) for index in pages),
    ]
    body, table = bytearray(b"%PDF-1.4\n"), bytearray(b"0000000000 65535 f \n")
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    ending = b"xref\n0 %d\n%strailer\n<< /Size %d /Root 1 0 R /Info 4 0 R %s >>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(body + ending % (size, table, size, trailer, len(body)))


def pdf(*pages, title="", created=""):
    info = b"/Title <%s> /CreationDate (%s)" % (
        f"\ufeff{title}".encode("utf-16-be").hex().encode(),
        created.encode(),
    )
    return assemble([text_stream(page) for page in pages], info=info)


def scanned_pdf():
    return assemble([stream(b"612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI")])


def encrypted_pdf():
    secret = b"<%s>" % (b"ab" * 32)
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O %s /U %s >> /ID [<01> <01>]" % (secret, secret)
    return assemble([text_stream("secret")], trailer=lock)


def pdf_bomb():
    """Four gigabytes in a few kilobytes."""
    return assemble([inflating_stream(b" " * (1 << 20), 4096)])


def endless_pdf():
    """Hours of work in little memory."""
    return assemble([inflating_stream(b"q Q " * (1 << 18), 20)], pages=[0] * 5000)


FONTS = {"regular": b"Helvetica", "bold": b"Helvetica-Bold", "code": b"Courier"}


def laid_out(*pages, turned=False):
    """Return a PDF of pages that draw each `(x, y, text[, size[, font]])` in turn, `y` going down."""

    def draw(x, y, text, size=10, font="regular"):
        place = b"0 1 -1 0 %f %f" % (y, x) if turned else b"1 0 0 1 %f %f" % (x, 792 - y)
        shown = text.encode("cp1252").hex().encode()
        return b"BT /%s %f Tf %s Tm <%s> Tj ET" % (font.encode(), size, place, shown)

    font = b"/%s << /Type /Font /Subtype /Type1 /BaseFont /%s /Encoding /WinAnsiEncoding >>"
    fonts = b" ".join(font % (key.encode(), name) for key, name in FONTS.items())
    return assemble([stream(b"\n".join(draw(*item) for item in page)) for page in pages], fonts=fonts)


def unembedded_pdf(text, font, encoding, ordering):
    """Each character is drawn by itself, 16 to a line, in a font that the PDF only names."""
    drawn = b"".join(
        b"BT /F2 12 Tf %d %d Td <%04x> Tj ET\n"
        % (72 + 12 * (place % 16), 700 - 16 * (place // 16), ord(character))
        for place, character in enumerate(text)
    )
    fonts = (
        f"/F2 << /Type /Font /Subtype /Type0 /BaseFont /{font} /Encoding /{encoding} /DescendantFonts [<< "
        f"/Type /Font /Subtype /CIDFontType0 /BaseFont /{font} /FontDescriptor << /Flags 6 >> "
        f"/CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) /Supplement 2 >> >>] >>"
    )
    return assemble([stream(drawn)], fonts=fonts.encode())
