"""Anthropic's domain lists, whose entries may have a path such as `example.com/*/news`."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated
from urllib.parse import unquote, urlsplit

import attrs
from msgspec import Meta

from groundwire import canonical_url
from groundwire.plugin import strip_invisible

Domains = Annotated[tuple[str, ...], Meta(max_length=100)]

_SCHEME = re.compile(r"\w+://")


@attrs.frozen
class Sites:
    """The core enforces the hosts. Paths are judged here."""

    allowed: Sequence[str] = ()
    blocked: Sequence[str] = ()

    @property
    def allowed_hosts(self) -> list[str]:
        return [_split(entry)[0] for entry in self.allowed]

    @property
    def blocked_hosts(self) -> list[str]:
        return [host for host, path in map(_split, self.blocked) if not path]

    @property
    def has_paths(self) -> bool:
        return any(path for _, path in map(_split, (*self.allowed, *self.blocked)))

    def allows(self, url: str) -> bool:
        """Say whether a URL passes both lists, however it is spelt."""
        url = strip_invisible(url).strip().replace("\\", "/")
        try:
            page = urlsplit(canonical_url(url if _SCHEME.match(url) else f"https://{url.lstrip('/')}"))
            # Servers differ on whether an escaped slash divides a path, so both readings must pass.
            path = unquote(_resolved(page.path))
            return all(self._passes(page.hostname or "", each) for each in (path, _resolved(path)))
        except ValueError:
            return False

    def _passes(self, host: str, path: str) -> bool:
        is_allowed = not self.allowed or any(_covers(entry, host, path) for entry in self.allowed)
        return is_allowed and not any(_covers(entry, host, path) for entry in self.blocked)


def _split(entry: str) -> tuple[str, str]:
    host, _, path = entry.strip().removeprefix("https://").removeprefix("http://").partition("/")
    return host, path.strip("/")


def _resolved(path: str) -> str:
    return posixpath.normpath(f"/{path.lstrip('/')}")


def _covers(entry: str, host: str, path: str) -> bool:
    name, pattern = _split(entry)
    site = urlsplit(canonical_url(f"https://{name.lstrip('*.')}")).hostname
    if not f".{host}".endswith(f".{site}"):
        return False
    return not pattern or fnmatchcase(f"{path}/", f"/{unquote(pattern).replace('[', '[[]')}/*")
