"""Open the ZIP of XML parts that a Word, Excel or PowerPoint file is, within limits."""

import posixpath
import re
import shutil
from abc import abstractmethod
from collections.abc import Container, Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO, Any, ClassVar, TypeAlias
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree  # type: ignore[import-untyped]

from groundwire import Document, GroundwireError, TooLarge, UnreadablePage, UnsupportedContent
from groundwire.plugin import Body, Reader, parse_date
from groundwire_plugins.readers.office.writing import Omissions

Element: TypeAlias = Any
"""Of lxml."""

Part: TypeAlias = Any
"""Of python-docx or python-pptx, which have the same shape."""

R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
TRUE = ("1", "true", "on")

_CORE_PROPERTIES = "http://schemas.openxmlformats.org/package/2006/relationships/metadata/core-properties"
_MOST_XML = 200_000_000
_MOST_PARTS = 50_000
_MOST_CHARS = 30_000_000
_HEAD = 65_536
_DOCTYPE = re.compile(rb"[^<]*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+)*+<!", re.S)
_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
_STOCK_TITLE = re.compile(
    r"(?i)powerpoint presentation|word document|presentation\d*|slide \d+|untitled|title"
)


class OfficeReader(Reader):
    """Gives the office formats the same errors and notes."""

    kind: ClassVar[str]
    signature: ClassVar[bytes] = b"PK"
    max_memory = 600 << 20

    @abstractmethod
    def convert(self, data: bytes, omissions: Omissions) -> Document:
        """Return the content, and count what it lacks."""

    def read(self, body: Body) -> Document | None:
        if not body.data.startswith(self.signature):
            return None  # Servers give these labels to CSV, and to error messages.
        omissions = Omissions(body.full)
        try:
            document = self.convert(body.data, omissions)
        except (GroundwireError, MemoryError):
            raise
        except Exception as error:  # The libraries raise whatever a damaged file happens to cause.
            if getattr(error, "code", None) == etree.ErrorTypes.ERR_NO_MEMORY:
                raise MemoryError from None
            raise UnreadablePage(f"The {self.kind} file is damaged, and cannot be read.") from error
        if len(document.content) > _MOST_CHARS:
            raise TooLarge(f"The {self.kind} file holds more than {_MOST_CHARS:,} characters.")
        if not document.content.strip():
            raise UnsupportedContent(f"The {self.kind} file has no text. {omissions.note() or ''}".strip())
        return omissions.added_to(document)


def xml_parts(data: bytes) -> IO[bytes]:
    """Return the package as the libraries can open it: only its XML, and no link to a part that it lacks."""
    with ZipFile(BytesIO(data)) as source, ZipFile(copy := BytesIO(), "w") as target:
        kept = {
            entry.filename.replace("\\", "/").lower(): entry
            for entry in source.infolist()
            if entry.filename.lower().endswith((".xml", ".rels"))
        }
        # zipfile inflates no more than an entry declares.
        if len(kept) > _MOST_PARTS or sum(entry.file_size for entry in kept.values()) > _MOST_XML:
            raise TooLarge(
                f"The file inflates to more than {_MOST_XML // 10**6} MB or {_MOST_PARTS:,} parts."
            )
        if any(entry.flag_bits & 1 for entry in kept.values()):
            raise UnsupportedContent("This office file is locked with a password.")
        for name, entry in kept.items():
            spelt = "[Content_Types].xml" if name == "[content_types].xml" else name
            with source.open(entry) as part, target.open(spelt, "w") as out:
                head = part.read(_HEAD)
                if _DOCTYPE.match(head.replace(b"\0", b"")):
                    raise UnreadablePage("The file declares XML entities, which no office program writes.")
                if name.endswith(".rels") or _STRICT.search(head):
                    head = _STRICT.sub(
                        rb"http://schemas.openxmlformats.org/\1/2006/", head + part.read(_MOST_XML)
                    )
                out.write(_living_links(head, name, kept) if name.endswith(".rels") else head)
                shutil.copyfileobj(part, out)
    return copy


def _living_links(xml: bytes, name: str, parts: Container[str]) -> bytes:
    links, folder = etree.fromstring(xml, _PARSER), posixpath.dirname(posixpath.dirname(f"/{name}"))
    for link in list(links):
        if link.get("TargetMode") != "External":
            path = posixpath.normpath(
                posixpath.join(folder, link.get("Target", "").replace("\\", "/"))
            ).lower()
            if found := next((each for each in (path, unquote(path)) if each[1:] in parts), None):
                link.set("Target", found)
            else:
                links.remove(link)
    return bytes(etree.tostring(links))


def name_of(element: Element) -> str:
    """Return the tag without its namespace."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def xml_of(part: Part) -> Element:
    """Return a part's root, with one version of whatever it holds twice for the sake of older programs."""
    root = part.element if hasattr(part, "element") else etree.fromstring(part.blob, _PARSER)
    return choose_alternatives(root)


def choose_alternatives(root: Element) -> Element:
    """Keep the first version that has text, or else the first."""
    for versions in reversed(list(root.iter("{*}AlternateContent"))):
        chosen = next((each for each in versions if each.find(".//{*}t") is not None), None)
        for child in list(versions[:1] and versions[0] if chosen is None else chosen):
            versions.addprevious(child)
        versions.getparent().remove(versions)
    return root


def related(part: Part, kind: str) -> Iterator[Part]:
    """Yield the parts to which one has a relationship whose type ends in this word."""
    for link in part.rels.values():
        if link.reltype.endswith(f"/{kind}") and not link.is_external:
            yield link.target_part


def elements_in(part: Part, kind: str, path: str) -> list[Element]:
    """Return what a path finds in the related parts of a kind."""
    return [element for each in related(part, kind) for element in xml_of(each).iterfind(path)]


def link_target(part: Part, element: Element | None) -> str:
    """Return the address outside the file that an element refers to, if any."""
    link = None if element is None else part.rels.get(element.get(f"{R}id"))
    return link.target_ref if link and link.is_external else ""


def described(package: Part, content: str, heading: str = "") -> Document:
    """Add the title and the date of creation. A heading comes first, as templates hand their titles down."""
    stated = {}
    with suppress(KeyError, ValueError):
        root = xml_of(package.part_related_by(_CORE_PROPERTIES))
        stated = {name_of(each): (each.text or "").strip() for each in root}
    title = "" if _STOCK_TITLE.fullmatch(stated.get("title", "")) else stated.get("title", "")
    return Document(content=content, title=heading or title, published_at=parse_date(stated.get("created")))
