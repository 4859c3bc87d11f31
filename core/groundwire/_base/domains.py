"""Lists of allowed and blocked domains."""

import re
from collections.abc import Iterable

import attrs

from groundwire._base.urls import host_of
from groundwire.errors import InvalidRequest, PolicyRefused

_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|[0-9a-f:]+")
_WRITTEN = re.compile(r"(?:https?://)?(?:\*?\.)?([^/\s@?#\\]{1,253})/?", re.IGNORECASE)


@attrs.frozen
class DomainRules:
    """Which hosts may be shown or opened. Each domain covers its subdomains, and blocking wins."""

    allowed: frozenset[str] | None = None
    """None allows any host; an empty set, none."""

    blocked: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, allowed: Iterable[str] | None, blocked: Iterable[str] | None) -> "DomainRules":
        """Read lists as people write them. An empty allowed list allows any host."""
        if not allowed and not blocked:
            return ANYWHERE
        return cls(_domains(allowed) or None, _domains(blocked))

    def narrowed(self, other: "DomainRules") -> "DomainRules":
        """Return the rules that allow only what both allow."""
        if other is ANYWHERE:
            return self
        if self.allowed is None or other.allowed is None:
            allowed = other.allowed if self.allowed is None else self.allowed
        else:
            pairs = ((self.allowed, other.allowed), (other.allowed, self.allowed))
            allowed = frozenset(domain for ours, theirs in pairs for domain in ours if covers(theirs, domain))
        return DomainRules(allowed, self.blocked | other.blocked)

    def allows(self, host: str) -> bool:
        """Judge a host as `host_of` spells it."""
        if self.blocked and covers(self.blocked, host):
            return False
        return self.allowed is None or covers(self.allowed, host)

    def check(self, url: str) -> None:
        """Raise `PolicyRefused` unless the URL's host is allowed."""
        if not self.allows(host := host_of(url)):
            why = "is blocked" if covers(self.blocked, host) else "is not among the allowed domains"
            raise PolicyRefused(f"{host} {why}.")

    def as_lists(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the shortest sorted lists that say the same, or refuse if no host is left."""
        if self.allowed is None:
            return (), tuple(sorted(self.blocked))
        allowed = frozenset(domain for domain in self.allowed if not covers(self.blocked, domain))
        if not allowed:
            raise PolicyRefused("None of the domains that were asked for is allowed here.")
        return tuple(sorted(allowed)), tuple(sorted(d for d in self.blocked if covers(allowed, d)))


ANYWHERE = DomainRules()


def covers(domains: frozenset[str], host: str) -> bool:
    """Say whether the host is one of the domains or lies under one."""
    while host:
        if host in domains:
            return True
        host = host.partition(".")[2]
    return False


def _domains(written: Iterable[str] | None) -> frozenset[str]:
    if isinstance(written, Iterable) and not isinstance(written, str):
        return frozenset(map(_domain, written))
    return frozenset([_domain(written)] if written else ())


def _domain(written: object) -> str:
    match = _WRITTEN.fullmatch(written.strip()) if isinstance(written, str) else None
    host = host_of(f"https://{match[1]}") if match else ""
    if not _HOST.fullmatch(host):
        raise InvalidRequest(
            f"{str(written)[:80]!r} is not a domain. Write it like example.com, with no path."
        )
    return host
