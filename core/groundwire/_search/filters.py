"""Making filters mean the same on every provider: send what it can apply, and enforce the rest here."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, unquote

import attrs

from groundwire._base.addresses import AddressRules, is_private, parse_address
from groundwire._base.clean import one_line, shorten, strip_invisible, tidy_lines, without_highlights
from groundwire._base.domains import DomainRules, covers
from groundwire._base.urls import canonical_url, host_of
from groundwire._contracts.provider import Capabilities, Hit, Query, SearchProvider
from groundwire._types.results import Enforcement, Source
from groundwire.errors import PolicyRefused

# How many more hits to ask for when some will be dropped here.
_SURPLUS = 4

# More names than this would drown the query's own words.
_MOST_SITES_AS_WORDS = 3


def fit(asked: Query, provider: SearchProvider[Any], can: Capabilities | None = None) -> Query:
    """Return the query that this provider can take. It never excludes a hit that `asked` would keep."""
    can = can or provider.capabilities
    allowed = asked.allowed_domains if len(asked.allowed_domains) <= can.allowed_domains else ()
    blocked = asked.blocked_domains[: can.blocked_domains] if can.both_domain_lists or not allowed else ()
    sent = provider.adapt(
        Query(
            _fitting_text(asked.text, provider),
            min(asked.count, can.max_count or asked.count),
            _window(asked.freshness_days, can),
            allowed,
            blocked,
            asked.language if can.language else None,
            asked.location if can.location else None,
            page_text=asked.page_text and can.page_text,
            sites=asked.sites if allowed and can.paths and len(asked.sites) <= can.allowed_domains else (),
        )
    )
    sifts_paths = asked.blocked_paths or (not sent.sites and "/" in "".join(asked.sites))
    if sifts_paths or _enforceable(sent) != _enforceable(asked):
        wanted = asked.count * _SURPLUS
        return attrs.evolve(sent, count=min(wanted, can.max_count or wanted))
    return sent


def with_sites_as_words(query: Query, sites: Sequence[str], can: Capabilities) -> Query:
    """Add to the text what the provider cannot filter by, or few of its hits would be on those sites."""
    takes_hosts = can.local or len(query.allowed_domains) <= can.allowed_domains
    if query.text and (can.local or (takes_hosts and can.paths) or len(sites) > _MOST_SITES_AS_WORDS):
        return query
    words = [query.text]
    for host, _, path in (site.partition("/") for site in sites):
        words += ["" if takes_hosts and query.text else host, *re.findall(r"\w[\w.-]*", unquote(path))]
    return attrs.evolve(query, text=" ".join(filter(None, dict.fromkeys(words))))


def report(asked: Query, sent: Query, can: Capabilities, kept: Sequence[Source]) -> dict[str, Enforcement]:
    """Say who applied each filter."""
    filters: dict[str, Enforcement] = {"count": "native" if can.max_count else "local"}
    if asked.freshness_days:
        has_effect = sent.freshness_days or not kept or any(source.published_at for source in kept)
        native = sent.freshness_days == asked.freshness_days
        filters["freshness_days"] = "native" if native else "local" if has_effect else "unsupported"
    for name in ("allowed_domains", "blocked_domains"):
        if wanted := getattr(asked, name):
            # Files have no domain.
            here: Enforcement = "unsupported" if can.local else "local"
            filters[name] = "native" if getattr(sent, name) == wanted else here
    for name in ("language", "location"):
        if getattr(asked, name):
            filters[name] = "native" if getattr(sent, name) else "unsupported"
    return filters


def may_be_stale(asked: Query, sent: Query, kept: Sequence[Source]) -> bool:
    """Say whether a wider window than was asked for let in hits whose age cannot be checked."""
    is_wider = sent.freshness_days not in (None, asked.freshness_days)
    return is_wider and not all(source.published_at for source in kept)


def _enforceable(query: Query) -> tuple[object, ...]:
    return query.freshness_days, query.allowed_domains, query.blocked_domains


def _window(days: int | None, can: Capabilities) -> int | None:
    if days is None or can.freshness == "days":
        return days
    return next((window for window in can.freshness if window >= days), None)


def _fitting_text(text: str, provider: SearchProvider[Any]) -> str:
    if provider.query_fits(text):
        return text
    too_long = bisect_left(range(len(text)), True, key=lambda length: not provider.query_fits(text[:length]))
    longest = max(too_long - 1, 1)
    word_end = text.rfind(" ", longest // 2, longest + 1)
    return text[: word_end if word_end > 0 else longest]


_URL = re.compile(
    r"https?://(?P<login>[^\s/@]*@)?(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[\w.-]+))[!-~]*|file:///?\w[!-~]*",
    re.IGNORECASE | re.ASCII,
)


def public_part(query: Query, rules: AddressRules) -> Query:
    """Return the query without private URLs in its text, or private hosts in its domain lists."""
    text = query.text
    if "://" in text:
        text = " ".join(_URL.sub(lambda url: "" if _is_private_url(url, rules) else url[0], text).split())
    elif not (query.allowed_domains or query.blocked_domains):
        return query
    allowed = _public_domains(query.allowed_domains, rules)
    sites = tuple(site for site in query.sites if site.partition("/")[0] in allowed)
    if not text and not sites:
        raise PolicyRefused("A private URL is not sent to a search provider. Search for words instead.")
    return attrs.evolve(
        query,
        text=text,
        sites=sites,
        allowed_domains=allowed,
        blocked_domains=_public_domains(query.blocked_domains, rules),
    )


def _is_private_url(url: re.Match[str], rules: AddressRules) -> bool:
    host = url["ipv6"] or url["host"]
    return not host or bool(url["login"]) or _is_private_host(host.lower().rstrip("."), rules)


def _public_domains(domains: tuple[str, ...], rules: AddressRules) -> tuple[str, ...]:
    return tuple(domain for domain in domains if not _is_private_host(domain, rules, may_be_suffix=True))


def _is_private_host(host: str, rules: AddressRules, *, may_be_suffix: bool = False) -> bool:
    if any(named == host for named, _ in rules.allowed):
        return True
    try:
        # In a domain list "gov" is not a machine on this network, but everything under that name.
        return is_private(f"any.{host}" if may_be_suffix and not parse_address(host) else host)
    except ValueError:
        return False


_LONGEST_URL = 2048
_LONGEST_TITLE = 300
_LONGEST_SNIPPET = 4000
_LONGEST_PAGE = 500_000

# Reciprocal rank fusion's usual constant (Cormack, Clarke and Buettcher, 2009).
_RANK_DAMPING = 60

_UNSAFE_IN_URL = re.compile(r'[\s<>"]')


@attrs.frozen(kw_only=True)
class HitFilter:
    """Applies one search's filters, whatever the provider claims to have done."""

    query: Query
    domains: DomainRules
    now: datetime
    redact: Callable[[str], str]

    def sources(self, hits: Iterable[Hit], provider: str, can: Capabilities) -> list[Source]:
        """Return up to `count` sources. A repeated page keeps the URL and the place that it had first."""
        kept: dict[str, Source] = {}
        for hit in hits:
            url = _printable(self.redact(hit.url))
            host = "localhost" if can.local else self._allowed_host(url)
            published_at = hit.published_at and _aware(hit.published_at)
            if not host or self._is_old(published_at, hit.min_age):
                continue
            source = Source(
                title=self._clean(hit.title, one_line, _LONGEST_TITLE, can),
                url=url,
                source=host,
                published_at=published_at,
                retrieved_at=self.now,
                snippet=self._clean(hit.snippet, tidy_lines, _LONGEST_SNIPPET, can),
                search_provider=provider,
            )
            identity = canonical_url(url)
            kept[identity] = kept[identity].completed_by(source) if identity in kept else source
            if len(kept) == self.query.count:
                break
        return list(kept.values())

    def _allowed_host(self, url: str) -> str | None:
        if len(url) > _LONGEST_URL or not url[:8].lower().startswith(("https://", "http://")):
            return None
        host = host_of(url)
        sites, blocked = self.query.sites, self.query.blocked_paths
        if (sites and not _lies_under(url, sites)) or (blocked and _lies_under(url, blocked)):
            return None
        return host if self.domains.allows(host) else None

    def _is_old(self, published_at: datetime | None, min_age: timedelta | None) -> bool:
        if self.query.freshness_days is None:
            return False
        if published_at is None:
            return min_age is not None and min_age > timedelta(days=self.query.freshness_days)
        # Midnight is how a bare date arrives, and it stands for any time of that day.
        slack = 1 if published_at.time() == time() else 0
        return self.now - published_at > timedelta(days=self.query.freshness_days + slack)

    def _clean(self, text: str, tidy: Callable[[str], str], longest: int, can: Capabilities) -> str:
        text = text[: longest * 2]
        return shorten(self.redact(tidy(text if can.plain_text else without_highlights(text))), longest)


def _lies_under(url: str, sites: Iterable[str]) -> bool:
    """Say whether a page is on one of these hosts or their subdomains, and under the path that follows it."""
    host, path = host_of(url), unquote(canonical_url(url).split("/", 2)[-1].partition("/")[2]).lower()
    for name, _, start in (site.partition("/") for site in sites):
        pattern = f"{unquote(start).lower()}[!a-z0-9_-]*" if start else "*"
        if covers(frozenset([name]), host) and fnmatchcase(f"{path}/", pattern):
            return True
    return False


def page_texts(hits: Iterable[Hit], kept: Iterable[Source], redact: Callable[[str], str]) -> dict[str, str]:
    """Return the text of each source that came with its page, by URL. A huge one is left to be fetched."""
    given: dict[str, str] = {}
    for hit in hits:
        if hit.text and len(hit.text) <= _LONGEST_PAGE:
            given.setdefault(canonical_url(_printable(redact(hit.url))), hit.text)
    texts = {source.url: strip_invisible(given.get(canonical_url(source.url), "")) for source in kept}
    return {url: redact(text) for url, text in texts.items() if text.strip()}


def fused(rankings: Iterable[Sequence[Source]], count: int) -> list[Source]:
    """Merge rankings so that pages which several providers place high come first."""
    scores: defaultdict[str, float] = defaultdict(float)
    sources: dict[str, Source] = {}
    for ranking in rankings:
        for rank, source in enumerate(ranking, start=1):
            identity = canonical_url(source.url)
            scores[identity] += 1 / (_RANK_DAMPING + rank)
            sources[identity] = sources[identity].completed_by(source) if identity in sources else source
    return [sources[identity] for identity in sorted(scores, key=scores.__getitem__, reverse=True)[:count]]


def _printable(url: str) -> str:
    if url.isascii() and url.isprintable() and not _UNSAFE_IN_URL.search(url):
        return url
    return _UNSAFE_IN_URL.sub(lambda match: quote(match[0]), strip_invisible(url).strip())


def _aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment
