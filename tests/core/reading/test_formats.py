"""A body is read as what it is, whatever its label and its encoding."""

import gzip
import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, strategies as st

from groundwire import FetchError, UnreadablePage, UnsupportedContent, decode_text, read_document

URL = "https://example.com/file"
PROSE = "The café’s résumé costs £5 — a naïve “price”.\n\nSecond paragraph."
PAGE = (
    "<!DOCTYPE html><title>Tides</title><p>The <b>moon</b> pulls the sea twice a day, wherever you are.</p>"
)
LABELS = [
    "",
    "text/html",
    "text/plain",
    "application/json",
    "application/pdf",
    "application/xml",
    "image/png",
]


def read(body, label="", url=URL):
    return read_document(body if isinstance(body, bytes) else body.encode(), url, content_type=label)


def zipped(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, "text")
    return buffer.getvalue()


@pytest.mark.parametrize("label", LABELS)
def test_the_body_outranks_its_label(label):
    assert read(PAGE, label).title == "Tides"
    assert read("if a < b:\n    use(List<int>)", label).content == "if a < b:\n    use(List<int>)"
    assert read('{"html": "<p>kept</p>"}', label).content == '{"html": "<p>kept</p>"}'
    assert read("<rss><channel><title>News</title></channel></rss>", label).title == "News"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_text_as_people_save_it(encoding, line_end):
    assert read(PROSE.replace("\n", line_end).encode(encoding), "text/plain").content == PROSE


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("ISO-8859-1", "cp1252", "“€5”"),
        ("gb2312", "gb18030", "朱镕基𠀀"),
        ('"x-sjis"', "cp932", "①日本"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("koi8-r", "koi8-r", "Да"),
        ("utf-16le", "utf-16-le", "no mark"),
        ("no-such-charset", "utf-8", "naïve"),
        ("iso-8859-1", "utf-8-sig", "the mark wins: é"),
        ("utf-8", "utf-16", "the mark wins: é"),
    ],
)
def test_a_declared_charset_is_read_as_a_browser_would(label, codec, text):
    assert read(text.encode(codec), f"text/plain; charset={label}").content == text


def test_html_in_utf16_is_html():
    assert read(PAGE.encode("utf-16")).title == "Tides"


def test_text_that_quotes_a_format_is_still_text():
    text = 'Write <meta charset="shift_jis"> in the café.\nA PDF opens with %PDF-1.7\nand so on.'
    assert read(text, "text/plain").content == text


def test_invisible_characters_are_dropped_however_they_are_spelt():
    assert read("a\u200b\U000e0041b\x1b").content == "ab"
    assert read("a \x1b[1;32mlog\x1b[0m").content == "a log"
    assert read(json.dumps(["a\U000e0041b"])).content == '["ab"]'


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Tides #\n\nText", "Tides"),
        ("# Learn C#", "Learn C#"),
        ("Tides\n=====\n\nText", "Tides"),
        ("```sh\n# a comment\n```\n\n## Usage", "Usage"),
        ('<div align="center"></div>\n\n# [`tide`](u) [![build](b.svg)](ci)', "tide"),
        ("---\ntitle: 'It''s: here'\n---\n# Other", "It's: here"),
        ('+++\ntitle = "Hugo"\n+++\nText', "Hugo"),
        ("No heading", ""),
    ],
)
def test_the_title_of_markdown(text, title):
    assert read(text, "text/plain", "https://example.com/README.md?raw=1").title == title


def test_front_matter_gives_the_date_and_stays_findable():
    document = read(
        "---\r\ndate: 2024-03-05\r\ntags: [sea]\r\n---\r\n\r\nText".encode("utf-16"), "text/markdown"
    )
    assert (document.content, document.published_at) == ("Text", datetime(2024, 3, 5, tzinfo=UTC))
    assert "tags: [sea]" in document.visible_text


def test_prose_between_two_rules_is_no_front_matter():
    text = "---\nAn opening remark.\n---\nText"
    assert read(text, "text/markdown").content == text


def test_json_keeps_its_numbers_and_shows_its_letters():
    text = r'[{"a":1.10,"b":123456789012345678901234567890},{"c":"\u6f6e\ud83c\udf0a \\u6f6e \u0022"}]'
    assert (
        read(text).content
        == '[{"a":1.10,"b":123456789012345678901234567890},\n{"c":"潮🌊 \\\\u6f6e \\u0022"}]'
    )


@given(
    st.recursive(
        st.text('ab"\\u0{},é潮 ') | st.integers(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text('a"{},'), inner),
        max_leaves=12,
    )
)
def test_json_still_means_the_same(value):
    assert json.loads(read(json.dumps([value]), "application/json").content) == [value]


@pytest.mark.parametrize("label", ["", "application/json", "text/html"])
def test_deep_json(label):
    text = "[" * 200_000 + '"jsonfeed.org"' + "]" * 200_000
    assert read(text, label).content == text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), r"an image \(PNG\)"),
        (b'<?xml version="1.0"?><svg><title>Logo</title></svg>', r"an image \(SVG\)"),
        (gzip.compress(b"text"), r"an archive.*\(GZ\)"),
        (zipped("notes.txt"), r"an archive.*\(ZIP\)"),
        (rb"{\rtf1\ansi text}", r"an office file \(RTF\)"),
        (bytes(range(256)), "binary data"),
    ],
)
@pytest.mark.parametrize("label", ["", "text/html"])
def test_anything_else_is_named(body, words, label):
    with pytest.raises(UnsupportedContent, match=words):
        read(body, label)


@pytest.mark.parametrize("body", [b"", b" \r\n", b"\xef\xbb\xbf"])
def test_an_empty_body_is_no_page(body):
    with pytest.raises(UnreadablePage, match="empty"):
        read(body, "text/plain")


@pytest.mark.parametrize("body", [b"", b"%PDF-1.4 broken", bytes(range(256))])
def test_under_an_error_status_the_format_is_no_error(body):
    assert read_document(body, URL, status=404).content == ""


@given(
    st.sampled_from([b"", b"<rss>", b"{", b"---\n", b"\xff\xfe", b"<?xml "]),
    st.binary() | st.text().map(str.encode),
    st.sampled_from(LABELS) | st.text().map("text/markdown; charset".__add__),
)
def test_any_body_and_label_give_text_or_a_fetch_error(start, rest, label):
    with suppress(FetchError):
        assert read(start + rest, label).content.encode()


@pytest.mark.parametrize(("start", "label"), [(b"\xff\xd8\xff\xe0", "image/jpeg"), (b"GIF89a", "image/gif")])
def test_a_signature_that_agrees_with_the_label_needs_no_control_bytes(start, label):
    with pytest.raises(UnsupportedContent, match="an image"):
        read(start + b"x" * 200, label)
    assert read("GIF is a format.", "text/plain").content == "GIF is a format."


@pytest.mark.parametrize("hidden", ["<!-- secret -->", '<font style="display:none">secret</font>'])
def test_html_that_opens_with_text_still_hides(hidden):
    assert read(f"Open daily.{hidden}", "text/html").content == "Open daily."


def test_text_that_opens_by_naming_a_tag_loses_nothing():
    text = "<b> is a tag.\n\nif a<b and\n   c>d"
    assert read(text, "text/plain").content == text


def test_xhtml_declares_its_charset_as_xml_does():
    page = '<?xml version="1.0" encoding="iso-8859-15"?><html><body><p>Un œuf, 3 €</p></body></html>'
    assert read(page.encode("iso-8859-15"), "application/xhtml+xml").content == "Un œuf, 3 €"


BEYOND_BROWSERS = [
    ("cp437", "cp437", "╔══╗ Café ½ ╚══╝"),
    ("IBM850", "cp850", "Größe à la carte"),
    ("ISO-2022-KR", "iso2022_kr", "오늘 날씨가 좋습니다. 공원에 갑시다."),
    ("hz-gb-2312", "hz", "今天天气很好"),
    ("utf-7", "utf-7", "Café 3 €"),
    ("latin-1", "cp1252", "“Café”"),
]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        *BEYOND_BROWSERS,
        ("cp037", "cp037", "Mainframe café"),
        ("utf-32", "utf-32", "潮汐 tides"),
        ("utf-32", "utf-32-be", "The tide rises twice a day."),
        ("utf-32be", "utf-32-be", "潮汐 tides"),
        ("utf-16", "utf-16-be", "The tide rises twice a day."),
    ],
)
def test_a_charset_that_only_python_knows_is_honoured(label, codec, text):
    assert read(text.encode(codec), f"text/plain; charset={label}").content == text
    assert read(f"<html><p>{text}</p>".encode(codec), f"text/html; charset={label}").content == text
    assert decode_text(text.encode(codec), label) == text


@pytest.mark.parametrize(("label", "codec", "text"), BEYOND_BROWSERS)
@pytest.mark.parametrize(
    "start",
    [
        '<html><meta charset="{}">',
        '<html><meta http-equiv="Content-Type" content="text/html; charset={}">',
        '<?xml version="1.0" encoding="{}"?><html>',
    ],
)
def test_such_a_charset_may_be_declared_in_the_page(start, label, codec, text):
    body = start.format(label).encode() + f"<p>{text}</p>".encode(codec)
    assert read(body, "application/xhtml+xml").content == text


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    "text",
    ["The café opens at nine.", "Прилив бывает дважды в день.", "今天天气很好，我们去公园散步吧。一起走。"],
)
@pytest.mark.parametrize("times", [1, 400])
def test_wide_encodings_need_no_label(codec, text, times):
    text *= times
    assert read(text.encode(codec), "text/plain").content == text
    assert read(f"<html><p>{text}</p>".encode(codec), "text/html; charset=utf-8").content == text


@pytest.mark.parametrize(
    "label", ["zlib", "base64", "rot13", "unicode_escape", "punycode", "idna", "undefined"]
)
def test_a_codec_that_is_no_charset_is_passed_over(label):
    assert read(r"Café \x41", f"text/plain; charset={label}").content == r"Café \x41"


def test_a_declaration_that_its_own_bytes_disprove_is_passed_over():
    assert read('<html><meta charset="utf-32"><p>Café au lait</p>').content == "Café au lait"


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ("Прилив бывает дважды в день.".encode("cp1251"), "text/plain; charset=utf-8"),
        (b'<html><meta charset="iso-2022-cn"><p>text</p>', "text/html"),
    ],
)
def test_what_cannot_be_decoded_is_an_error(body, label):
    with pytest.raises(UnreadablePage, match="charset"):
        read(body, label)
