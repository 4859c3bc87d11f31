"""Anthropic's domain lists, whose entries may have a path such as `example.com/*/news`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated
from urllib.parse import unquote, urlsplit

import attrs
from msgspec import Meta

from groundwire import canonical_url

Domains = Annotated[tuple[str, ...], Meta(max_length=100)]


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
        """Say whether a URL passes both lists."""
        is_allowed = not self.allowed or any(_covers(entry, url) for entry in self.allowed)
        return is_allowed and not any(_covers(entry, url) for entry in self.blocked)


def _split(entry: str) -> tuple[str, str]:
    host, _, path = entry.strip().removeprefix("https://").removeprefix("http://").partition("/")
    return host, path.strip("/")


def _covers(entry: str, url: str) -> bool:
    host, path = _split(entry)
    site, page = urlsplit(canonical_url(f"https://{host.lstrip('*.')}")), urlsplit(canonical_url(url))
    if not f".{page.hostname}".endswith(f".{site.hostname}"):
        return False
    return not path or fnmatchcase(f"{unquote(page.path)}/", f"/{unquote(path).replace('[', '[[]')}/*")
