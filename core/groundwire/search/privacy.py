"""What a web provider is not told."""

import re

import attrs

from groundwire.errors import PolicyRefused
from groundwire.plugin.provider import Query
from groundwire.policy.addresses import AddressRules, is_private, parse_address

_URL = re.compile(
    r"https?://(?P<login>[^\s/@]*@)?(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[\w.-]+))[!-~]*|file:///?\w[!-~]*",
    re.IGNORECASE | re.ASCII,
)


def public_part(query: Query, rules: AddressRules) -> Query:
    """Return the query without private URLs in its text, or private hosts in its domain lists."""
    text = query.text
    if "://" in text:
        text = " ".join(_URL.sub(lambda url: "" if _is_private_url(url, rules) else url[0], text).split())
        if not text:
            raise PolicyRefused("A private URL is not sent to a search provider. Search for words instead.")
    elif not (query.allowed_domains or query.blocked_domains):
        return query
    return attrs.evolve(
        query,
        text=text,
        allowed_domains=_public_domains(query.allowed_domains, rules),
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
