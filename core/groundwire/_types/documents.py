"""A page on its way: as a fetcher got it, and as a reader made it into text."""

from collections.abc import Mapping
from datetime import datetime
from urllib.parse import urljoin

import attrs


@attrs.frozen
class Lead:
    """An address that a page gives for its content."""

    kind: str
    """`redirect`, `markdown`, `frame`, or `noscript` for where a client without scripts is sent."""

    url: str

    markup: str = ""
    """What a frame holds, if that came with the page."""

    @classmethod
    def to(cls, kind: str, target: str, base: str, page: str) -> "Lead | None":
        """Return the lead, unless it is to the page itself or to no page."""
        try:
            url = urljoin(base, target.strip())
        except ValueError:
            return None
        is_other = url.partition("#")[0] != page.partition("#")[0]
        return cls(kind, url) if is_other and url.lower().startswith(("http://", "https://")) else None


@attrs.frozen(kw_only=True)
class Document:
    """A page as text."""

    content: str
    """The main content, as Markdown."""

    title: str = ""
    published_at: datetime | None = None

    visible_text: str | None = None
    """The whole text, where a format has more than `content` and gives it at no cost."""

    abridged: bool = False
    """Whether reading with `full=True` may give more text or more links."""

    note: str | None = None
    """A sentence of the reader's own, when much text that may matter was left out."""

    missing: str | None = None
    """A sentence of the reader's own on what even the full text lacks, such as comments that load later."""

    anchors: Mapping[str, int] = attrs.field(factory=dict, hash=False)
    """For each name that a `#fragment` could give, the offset of the line in `content` where it leads."""

    terms: tuple[tuple[int, int, int], ...] = ()
    """For each defined term, the offsets in `content` of its start, its end and its definition's end."""

    partial: bool = False
    """The reply lacks content that a browser may get, as `note` says, so the next fetcher is asked too."""

    leads: tuple[Lead, ...] = ()
    """Where the HTML reader saw that the content may be. `web_fetch` follows them."""


@attrs.frozen(kw_only=True)
class Download:
    """The HTTP response that a fetcher returns, for the core to read."""

    url: str
    body: bytes = b""
    status: int = 200

    headers: Mapping[str, str] = attrs.field(factory=dict)
    """With lower-case names. `content-type` guides the reading, and the caching headers the cache.
    Repeats are joined by commas, and those of `set-cookie` by line breaks.
    """

    document: Document | None = None
    """Given instead of a body by a fetcher that has read the page itself."""

    usd: float | None = None
    """What the service says that the request cost."""

    @property
    def size(self) -> int:
        """The length of the document, or else of the body."""
        return len(self.document.content if self.document else self.body)

    @property
    def redirect(self) -> str | None:
        """Where the reply points, if it is a redirect."""
        return self.headers.get("location") if self.status in (301, 302, 303, 307, 308) else None
