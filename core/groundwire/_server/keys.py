"""Who is calling: API keys, and each key's own view of the web."""

import hashlib
from collections.abc import Iterable
from ipaddress import ip_address
from typing import Any, TypeVar, cast

import attrs

from groundwire._models.storage import scrubbed
from groundwire._runtime import loop
from groundwire._settings.configuration import read_client_keys
from groundwire._types.messages import with_strings
from groundwire._web.access import Access, Conversation
from groundwire._web.web import Web
from groundwire.errors import ConfigError

T = TypeVar("T")


@attrs.frozen
class KeyHolder:
    """The holder of a key, or anyone on this machine where there are no keys."""

    name: str | None

    access: Access
    """Spends from the key's budget."""

    is_confined: bool = False
    """In a vendor's account, it may name only what it was given."""

    async def append(self, conversation: str, journal: str, entry: object) -> None:
        """Keep an entry, without its secrets, in one of this caller's conversations."""
        await self.conversation(conversation).aappend(journal, scrubbed(entry, self.access._engine.secrets))

    def masked(self, value: T) -> T:
        """Return what a reply repeats of its request, without keys."""
        return cast("T", with_strings(value, self.access._engine.secrets.redact_content))

    async def last_entries(self, names: Iterable[tuple[str, str]]) -> list[Any]:
        """Return the last entry, or None, for each pair of one of its conversations and a journal."""
        own = [(self.conversation(name).id, journal) for name, journal in names]

        async def on_loop() -> list[Any]:
            return await self.access._engine.records.last_entries(own)

        return await loop.arun(on_loop())

    def conversation(self, name: str) -> Conversation:
        """Return one of this caller's conversations. No other key can name it."""
        return self.access.conversation(f"{self.name}/{name}" if self.name else name)


def key_holders(web: Web) -> dict[bytes, KeyHolder]:
    """Return the holders of `[server.keys]` by digest, so that the time of a lookup says nothing of a key."""
    holders = {}
    for key, name in read_client_keys(web.settings.server).items():
        entry = web.settings.server.keys[name]
        view = web.limited(account=name, budget=entry.budget)
        holders[digest(key)] = KeyHolder(name, view, not entry.vendor_storage)
    return holders


def is_loopback(host: str) -> bool:
    """Say whether a name or an address can only mean this machine."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def check_address(web: Web, host: str) -> None:
    """Refuse to listen beyond this machine without API keys."""
    if not is_loopback(host) and not web.settings.server.keys:
        raise ConfigError(
            f"Anyone who reaches {host or 'this machine'} could spend your budget, as there are no API keys. "
            "Add a [server.keys.NAME] table with api_key or api_key_env, or listen on 127.0.0.1."
        )


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
