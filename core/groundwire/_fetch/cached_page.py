"""A page as it is cached, with all that is needed to judge who may be shown it."""

import math
import os
import re
import sys
from collections.abc import Mapping
from datetime import datetime

import attrs

from groundwire._base.addresses import AddressRules, is_private
from groundwire._base.dates import parse_date
from groundwire._base.domains import DomainRules
from groundwire._net.target import Target
from groundwire._types.results import Document
from groundwire.errors import AddressRefused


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


@attrs.frozen(kw_only=True)
class CachedPage:
    """A page that has been read."""

    url: str
    title: str
    content: str
    visible_text: str | None

    published_at: str | None
    """In ISO 8601, because the cache would turn a `datetime` to UTC, and with that perhaps its day."""

    retrieved_at: datetime
    fetcher: str
    usd: float = 0.0

    hops: tuple[Hop, ...] = ()
    """The redirects and the page itself."""

    parts: tuple[Hop, ...] = ()
    """What a browser loaded for it."""

    only_for: str | None = None
    """The fingerprint of the rules that kept some of its parts from loading."""

    headers: dict[str, str] = attrs.field(factory=dict)
    """Those that govern caching."""

    storable: bool = True

    id: bytes = attrs.field(factory=lambda: os.urandom(12))
    """The same for all copies of one download."""

    @classmethod
    def of(cls, document: Document, url: str, fetcher: str, retrieved_at: datetime) -> "CachedPage":
        """Describe a document that was just read."""
        return cls(
            url=url,
            title=document.title,
            content=document.content,
            visible_text=document.visible_text,
            published_at=document.published_at.isoformat() if document.published_at else None,
            retrieved_at=retrieved_at,
            fetcher=fetcher,
        )

    @property
    def size(self) -> int:
        """The bytes that its texts take in memory."""
        return sys.getsizeof(self.content) + sys.getsizeof(self.visible_text)

    def is_from(self, url: str) -> bool:
        """Say whether it was a request for this URL that gave the page."""
        return self.url.partition("#")[0] == url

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


_KEPT = ("cache-control", "expires", "etag", "last-modified")
_DIRECTIVE = re.compile(r'([\w-]+)(?:\s*=\s*("[^"]*"|[^,\s]*))?')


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
