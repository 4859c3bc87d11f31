"""Who is calling: API keys, and each key's own view of the web."""

import hashlib
import os
import re
from ipaddress import ip_address
from typing import TYPE_CHECKING

import attrs

from groundwire.errors import ConfigError

if TYPE_CHECKING:
    from groundwire._settings.schema import KeySettings
    from groundwire._web.access import Access, Conversation
    from groundwire._web.web import Web

_NAME = re.compile(r"[\w.@-]{1,64}")


@attrs.frozen
class KeyHolder:
    """The holder of a key, or anyone on this machine where there are no keys."""

    name: str | None

    access: "Access"
    """Spends from the key's budget."""

    is_confined: bool = False
    """In a vendor's account, it may name only what it was given."""

    def conversation(self, name: str) -> "Conversation":
        """Return one of this caller's conversations. No other key can name it."""
        return self.access.conversation(f"{self.name}/{name}" if self.name else name)


class Keyring:
    """The keys of `[server.keys]`."""

    def __init__(self, web: "Web") -> None:
        self._callers: dict[bytes, KeyHolder] = {}
        for name, entry in web.settings.server.keys.items():
            caller = KeyHolder(name, web.limited(account=name, budget=entry.budget), not entry.vendor_storage)
            web._engine.keep_secret(key := _read_key(name, entry))
            first = self._callers.setdefault(_digest(key), caller)
            if first is not caller:
                raise ConfigError(f"server.keys.{first.name} and server.keys.{name} hold the same key.")
        self.anyone = None if self._callers else KeyHolder(None, web)

    def find(self, key: str) -> KeyHolder | None:
        """Return the key's holder. Digests are compared, so the time taken says nothing of a key."""
        return self._callers.get(_digest(key))


def is_loopback(host: str) -> bool:
    """Say whether a name or an address can only mean this machine."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def check_address(web: "Web", host: str) -> None:
    """Refuse to listen beyond this machine without API keys."""
    if not is_loopback(host) and not web.settings.server.keys:
        raise ConfigError(
            f"Anyone who reaches {host or 'this machine'} could spend your budget, as there are no API keys. "
            "Add a [server.keys.NAME] table with api_key or api_key_env, or listen on 127.0.0.1."
        )


def _read_key(name: str, entry: "KeySettings") -> str:
    if not _NAME.fullmatch(name):
        raise ConfigError(f"server.keys: the name {name!r} must be 1 to 64 letters, digits or any of _.@-")
    if key := (entry.api_key or os.environ.get(entry.api_key_env or "", "")).strip():
        return key
    remedy = f"the variable {entry.api_key_env}" if entry.api_key_env else "its api_key or api_key_env"
    raise ConfigError(f"server.keys.{name} has no key. Set {remedy}.")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
