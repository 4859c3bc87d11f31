"""A page as it is kept: who may be shown it, for how long, and the copies held for paging."""

import math
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from datetime import datetime
from weakref import WeakValueDictionary

import attrs

from groundwire._base.addresses import AddressRules, is_private
from groundwire._base.dates import parse_date
from groundwire._base.domains import DomainRules
from groundwire._base.urls import mask_credentials, unmasked
from groundwire._base.zstd import zstd
from groundwire._net.target import Target
from groundwire._types.documents import Document, Download
from groundwire.errors import AddressRefused

PAGING_SECONDS = 900
_MOST_BYTES = 50_000_000
_MOST_KEYS = 8000
_BYTES_A_PLACE = 150
_KEPT = ("cache-control", "expires", "etag", "last-modified")
_DIRECTIVE = re.compile(r'([\w-]+)(?:\s*=\s*("[^"]*"|[^,\s]*))?')


@attrs.frozen
class Hop:
    """A place that was asked on the way to a page."""

    origin: str
    host: str
    port: int

    addresses: tuple[str, ...] = ()
    """The peer of the connection, or what the name resolved to where someone else connected."""

    @classmethod
    def to(cls, target: Target, addresses: tuple[str, ...]) -> "Hop":
        return cls(target.origin, target.host, target.port, addresses)

    @property
    def is_private(self) -> bool:
        return is_private(self.host, self.addresses)


@attrs.frozen
class FetchRules:
    """Where one caller may go."""

    domains: DomainRules
    addresses: AddressRules

    @property
    def fingerprint(self) -> str:
        """The same text for the same rules, in any process."""
        allowed = None if self.domains.allowed is None else sorted(self.domains.allowed)
        return repr((allowed, sorted(self.domains.blocked), self.addresses.allowed))


@attrs.frozen
class PackedBody:
    """What a page was read from, kept so that its full text needs no second request."""

    data: bytes
    content_type: str
    parts: dict[str, bytes] = attrs.field(factory=dict)

    @classmethod
    def of(cls, download: Download, parts: Mapping[str, bytes | None]) -> "PackedBody":
        packed = {url: zstd.compress(part, 1) for url, part in parts.items() if part is not None}
        return cls(zstd.compress(download.body, 1), download.headers.get("content-type", ""), packed)

    def unpacked(self, url: str) -> tuple[Download, dict[str, bytes | None]]:
        download = Download(
            url=url, body=zstd.decompress(self.data), headers={"content-type": self.content_type}
        )
        return download, {name: zstd.decompress(part) for name, part in self.parts.items()}


@attrs.frozen(kw_only=True)
class CachedPage:
    """A page that has been read."""

    url: str
    """In the cache, with a mask for each credential that the URL asked for has too."""

    fragment: str = ""
    """The one that a redirect to it named."""

    title: str
    content: str
    note: str | None = None
    partial: bool = False
    missing: str | None = None
    anchors: dict[str, int] = attrs.field(factory=dict)
    terms: tuple[tuple[int, int, int], ...] = ()

    body: PackedBody | None = None
    """Only where a second reading would give more."""

    visible_text: str | None = None
    """The full text, where a fetcher or a format gave it with the content."""

    has_html: bool = False
    """It is the Markdown that the site gave for `Accept`. The HTML is cached under another key."""

    published_at: str | None
    """In ISO 8601, because the cache would turn a `datetime` to UTC, and with that perhaps its day."""

    retrieved_at: datetime
    fetcher: str
    usd: float = 0.0

    hops: tuple[Hop, ...] = ()
    """The redirects and the page itself."""

    parts: tuple[Hop, ...] = ()
    """What a browser loaded for it, or a fetcher that claimed it. Without them there is still a page."""

    only_for: str | None = None
    """The fingerprint of the rules that kept some of its requests from being made."""

    headers: dict[str, str] = attrs.field(factory=dict)
    """Those that govern caching."""

    storable: bool = True

    id: bytes = attrs.field(factory=lambda: os.urandom(12))
    """The same for all copies of one download."""

    @classmethod
    def of(
        cls,
        document: Document,
        url: str,
        fetcher: str,
        retrieved_at: datetime,
        body: PackedBody | None = None,
    ) -> "CachedPage":
        """Describe a document that was just read."""
        return cls(
            url=url,
            title=document.title,
            content=document.content,
            visible_text=document.visible_text,
            note=document.note,
            partial=document.partial,
            missing=document.missing,
            anchors=dict(document.anchors),
            terms=document.terms,
            body=body,
            published_at=document.published_at.isoformat() if document.published_at else None,
            retrieved_at=retrieved_at,
            fetcher=fetcher,
        )

    @property
    def date(self) -> datetime | None:
        return datetime.fromisoformat(self.published_at) if self.published_at else None

    @property
    def size(self) -> int:
        """The bytes that it takes in memory."""
        places = _BYTES_A_PLACE * (len(self.anchors) + len(self.terms))
        packed = (self.body.data, *self.body.parts.values()) if self.body else ()
        return places + sum(map(sys.getsizeof, (self.content, self.visible_text, *packed)))

    def is_from(self, url: str) -> bool:
        """Say whether it was a request for this URL that gave the page."""
        return unmasked(self.url, url).partition("#")[0] == url

    def serves(self, rules: FetchRules) -> bool:
        """Say whether a caller with these rules would have been given the same page."""
        if self.only_for is not None and self.only_for != rules.fingerprint:
            return False
        try:
            for hop in (*self.hops, *self.parts):
                rules.addresses.check(hop.host, hop.port, hop.addresses)
                if not rules.domains.allows(hop.host):
                    return False
        except AddressRefused:
            return False
        return True


def url_to_keep(url: str, asked: str) -> str:
    """Return a page's URL without its credentials, if the URL that was asked for can restore them."""
    masked = mask_credentials(url)
    return masked if unmasked(masked, asked) == url else url


def seconds_fresh(headers: Mapping[str, str], now: float) -> float | None:
    """Return how long the reply stays fresh: infinity if it does not say, None if it may not be stored."""
    stated = headers.get("cache-control") or headers.get("pragma", "")
    directives = {name: value.strip('"') for name, value in reversed(_DIRECTIVE.findall(stated.lower()))}
    # With a list of fields, `private` and `no-cache` restrict only those headers, which are not kept.
    if "no-store" in directives or directives.get("private") == "":
        return None
    if directives.get("no-cache") == "" or "*" in headers.get("vary", ""):
        return 0
    if (limit := directives.get("s-maxage", directives.get("max-age"))) is not None:
        lifetime = _seconds(limit)
    elif "expires" in headers:
        expires, sent = parse_date(headers["expires"]), parse_date(headers.get("date"))
        lifetime = expires.timestamp() - (sent.timestamp() if sent else now) if expires else 0
    else:
        return math.inf
    return max(0, lifetime - _seconds(headers.get("age", "")))


def worth_keeping(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that a later revalidation needs."""
    return {name: headers[name] for name in _KEPT if name in headers and headers[name].isascii()}


def conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that ask whether a reply with these has changed."""
    pairs = (("if-none-match", "etag"), ("if-modified-since", "last-modified"))
    return {condition: headers[validator] for condition, validator in pairs if validator in headers}


def _seconds(text: str) -> float:
    return float(text) if text.isascii() and text.isdigit() else 0


class RecentPages:
    """Lets a caller go on in the very download that was cut, even one that the cache does not hold."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._held: dict[Hashable, tuple[CachedPage, float]] = {}
        self._keys_of: Counter[int] = Counter()
        self._bytes = 0
        self._in_use: WeakValueDictionary[tuple[bytes, object], CachedPage] = WeakValueDictionary()

    def get(self, key: Hashable) -> CachedPage | None:
        """Return the page, unless its time is up."""
        self._evict()
        entry, until = self._held.get(key, (None, 0))
        return entry if self._clock() < until else None

    def put(self, key: Hashable, entry: CachedPage, seconds: float = PAGING_SECONDS) -> None:
        """Hold a page, at the expense of those least recently put. Under several keys it counts once."""
        if key in self._held:
            self._drop(key)
        if seconds:
            self._held[key] = entry, self._clock() + min(seconds, PAGING_SECONDS)
            self._bytes += 0 if id(entry) in self._keys_of else entry.size
            self._keys_of[id(entry)] += 1
            self._evict()

    def single(self, entry: CachedPage) -> CachedPage:
        """Return the copy that other calls hold, if any, so that many hits on a big page keep only one."""
        return self._in_use.setdefault((entry.id, entry.retrieved_at), entry)

    def _evict(self) -> None:
        while self._held:
            key, (_, until) = next(iter(self._held.items()))
            is_full = len(self._held) > _MOST_KEYS or (self._bytes > _MOST_BYTES and len(self._keys_of) > 1)
            if not is_full and self._clock() < until:
                return
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        entry, _ = self._held.pop(key)
        self._keys_of[id(entry)] -= 1
        if not self._keys_of[id(entry)]:
            del self._keys_of[id(entry)]
            self._bytes -= entry.size
