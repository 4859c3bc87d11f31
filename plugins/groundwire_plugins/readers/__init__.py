"""The built-in readers. Each is a fallback, so that any other for the same media type is asked before it."""

from functools import partial

from groundwire.plugin import ReaderSpec, hookimpl

_XML = ("application/rss+xml", "application/atom+xml", "application/xml")
_OOXML = "application/vnd.openxmlformats-officedocument."


@hookimpl
def groundwire_readers() -> list[ReaderSpec]:
    spec = partial(ReaderSpec, fallback=True)
    office = partial(spec, isolated=True, extra="office")
    return [
        spec(
            "html", f"{__name__}.html:Html", media_types=("text/html",), suffixes=(".html", ".htm", ".xhtml")
        ),
        spec(
            "pdf", f"{__name__}.pdf:Pdf", media_types=("application/pdf",), suffixes=(".pdf",), isolated=True
        ),
        spec(
            "markdown",
            f"{__name__}.markdown:Markdown",
            media_types=("text/markdown",),
            suffixes=(".md", ".markdown", ".mdx"),
        ),
        spec("json", f"{__name__}.json:Json", media_types=("application/json",)),
        spec("feed", f"{__name__}.feeds:Feed", media_types=_XML),
        spec(
            "text",
            f"{__name__}.markdown:PlainText",
            media_types=("text/plain", *_XML),
            suffixes=(".txt", ".text", ".rst"),
        ),
        office(
            "docx",
            f"{__name__}.office.word:WordReader",
            media_types=(f"{_OOXML}wordprocessingml.document",),
            suffixes=(".docx", ".docm"),
        ),
        office(
            "xlsx",
            f"{__name__}.office.excel:ExcelReader",
            media_types=(f"{_OOXML}spreadsheetml.sheet",),
            suffixes=(".xlsx", ".xlsm"),
        ),
        office(
            "pptx",
            f"{__name__}.office.slides:PowerPointReader",
            media_types=(f"{_OOXML}presentationml.presentation",),
            suffixes=(".pptx", ".pptm", ".ppsx"),
        ),
        office(
            "xls",
            f"{__name__}.office.legacy_excel:LegacyExcelReader",
            media_types=("application/vnd.ms-excel",),
            suffixes=(".xls",),
        ),
    ]
