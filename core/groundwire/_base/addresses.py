"""Which addresses a page may be fetched from."""

import re
import socket
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from urllib.parse import urlsplit

import attrs

from groundwire._base.urls import ascii_host
from groundwire.errors import AddressRefused

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# IANA's special-purpose registries. `ipaddress.is_global` differs between Python releases, and passes
# multicast and IPv4 inside IPv6.
_NOT_PUBLIC = """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
    192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4
    ::1/128 fc00::/7 fe80::/10 2001::/23 2001:db8::/32 3fff::/20 ::/3 4000::/2 8000::/1
"""
_AZURE_HOST_AGENT = "168.63.129.16/32"
_SPECIAL = tuple(map(ip_network, (*_NOT_PUBLIC.split(), _AZURE_HOST_AGENT)))
_NAT64 = IPv6Network("64:ff9b::/96")
_ISATAP_MARKS = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")

_LOCAL_SUFFIXES = tuple(
    f".{name}"
    for name in "localhost localdomain local internal intranet lan home corp arpa svc".split()  # noqa: SIM905
)
_NUMERIC = re.compile(r"(?:0x[0-9a-f]*|[0-9]+)(?:\.(?:0x[0-9a-f]*|[0-9]+)){0,3}")
HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.){0,126}[a-z0-9_-]{1,63}")


@lru_cache(maxsize=1024)
def parse_address(host: str) -> Address | None:
    """Return the address that a lower-case host spells, such as `0x7f.1`, or None for a name."""
    if ":" in host:
        return IPv6Address(host.partition("%")[0])
    if not _NUMERIC.fullmatch(host):
        return None
    try:
        return IPv4Address(socket.inet_aton(host))
    except OSError:
        raise ValueError(f"{host} is not an IPv4 address") from None


@lru_cache(maxsize=1024)
def special_network(address: Address) -> Network | None:
    """Return the network that keeps an address from being public, or None for a public one."""
    if isinstance(address, IPv6Address):
        last = IPv4Address(address.packed[-4:])
        if address.ipv4_mapped or address in _NAT64:
            return special_network(last)
        tunnelled = last if address.packed[8:12] in _ISATAP_MARKS else None
        for inner in (address.sixtofour, tunnelled):
            if inner and (network := special_network(inner)):
                return network
    return next((network for network in _SPECIAL if address in network), None)


def is_private(host: str, addresses: Iterable[str] = ()) -> bool:
    """Say whether a host, or anything that it resolves to, belongs to a local network."""
    spelt = [parse_address(each) for each in (host, *addresses)]
    is_local_name = spelt[0] is None and ("." not in host or host.endswith(_LOCAL_SUFFIXES))
    return is_local_name or any(address and special_network(address) for address in spelt)


@attrs.frozen
class AddressRules:
    """Public addresses, and those of `fetch.allow_private`."""

    allowed: tuple[tuple[str | Network, int | None], ...] = ()
    """Names and networks, each with its one port or None for all."""

    @classmethod
    def parse(cls, entries: Iterable[str]) -> "AddressRules":
        """Read hosts, `host:port` pairs and networks."""
        return cls(tuple(map(_parse_entry, entries)))

    def permits(self, host: str, port: int, address: str) -> bool:
        """Judge one address to which a host leads."""
        parsed = parse_address(address)
        return parsed is not None and (not special_network(parsed) or self.lists(host, port, parsed))

    def check(self, host: str, port: int, addresses: Iterable[str] = ()) -> None:
        """Raise `AddressRefused` unless every address is permitted. With none, judge the host alone."""
        addresses = tuple(addresses) or ((host,) if parse_address(host) else ())
        for address in addresses:
            if not self.permits(host, port, address):
                raise _refusal(host, port, special_network(parse_address(address)))
        if not addresses and is_private(host) and not self.lists(host, port):
            raise _refusal(host, port, None)

    def lists(self, host: str, port: int, address: Address | None = None) -> bool:
        """Say whether an entry names the host or covers the address."""
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return any(
            where == host if isinstance(where, str) else address is not None and address in where
            for where, only_port in self.allowed
            if only_port in (None, port)
        )


def _refusal(host: str, port: int, network: Network | None) -> AddressRefused:
    where = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    why = f"it is in {network}" if network else "its name is a local one"
    hint = f"The operator can add {where!r} to fetch.allow_private."
    if str(network) == "198.18.0.0/15" and not parse_address(host):
        hint = f"Behind a proxy whose DNS gives out such addresses, add '{network}' to fetch.allow_private."
    return AddressRefused(f"{host} is not a public address: {why}. {hint}")


def _parse_entry(entry: str) -> tuple[str | Network, int | None]:
    written = entry.strip()
    try:
        if "/" in written or (written.count(":") > 1 and "[" not in written):
            return ip_network(written, strict=False), None
        parts = urlsplit(f"//{written}")
        host = ascii_host(parts.hostname or "")
        if address := parse_address(host):
            return ip_network(address), parts.port
        if HOST_NAME.fullmatch(host):
            return host, parts.port
    except ValueError:
        pass
    raise ValueError(
        f"allow_private has {entry!r}, which is not a host, a host:port pair or a network such as 10.0.0.0/8."
    )
