"""Keeping the hits and whole pages that results are cut from, so that every part comes from one download."""

import asyncio
import json
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from groundwire._base.secrets import Secrets
from groundwire._base.urls import MASKED, mask_credentials
from groundwire._contracts.stores import Pin, PinningBackend
from groundwire._fetch.cached_page import CachedPage
from groundwire._runtime.cache import Produced, Producer, SharedCache, TolerantBackend, cache_key
from groundwire._search.provider_client import SearchAnswer
from groundwire.errors import StoreError

T = TypeVar("T")


class PinnedMaterial(SharedCache):
    """Hits and pages go to the pins whatever their lifetime. Leases and all else go to the expiring keys."""

    def __init__(
        self,
        expiring: TolerantBackend,
        clock: Callable[[], float],
        pins: PinningBackend[Any],
        secrets: Secrets,
    ) -> None:
        super().__init__(expiring, clock)
        self._pins, self._secrets = pins, secrets

    def page_key(self, key: str, url: str) -> str:
        return f"{key} {url}"

    async def peek(self, key: str, kind: type[T]) -> T | None:
        if kind not in (SearchAnswer, CachedPage):
            return await super().peek(key, kind)
        for name in _names(key):
            for pin in await self._pins.pins(name):
                try:
                    return await asyncio.to_thread(msgspec.json.decode, pin.value, type=kind)
                except msgspec.DecodeError:
                    raise StoreError(f"An entry of {self._pins.place} is damaged.") from None
        return None

    async def obtain(
        self,
        key: str,
        kind: type[T],
        produce: Producer[T],
        *,
        max_age: float,
        deadline: float,
        fresh: bool = False,
    ) -> tuple[T, bool]:
        if fresh or kind not in (SearchAnswer, CachedPage):  # Only a probe of the providers is fresh here.
            return await super().obtain(key, kind, produce, max_age=max_age, deadline=deadline, fresh=fresh)
        name, was_held = _names(key)[0], False

        async def first(_stale: T | None) -> Produced[T]:
            nonlocal was_held
            if held := await self.peek(key, kind):
                was_held = True
                return Produced(held, 0)
            made = await produce(None)
            if made.personal or not (value := await asyncio.to_thread(self._fit_to_keep, key, made.value)):
                return Produced(made.value, 0, personal=made.personal)
            await self._pins.pin(Pin(name, value))
            return Produced(await self.peek(key, kind) or made.value, 0)

        # With no lifetime the key only ever holds the lease, and whoever gets it next finds the pin.
        value, shared = await super().obtain(
            cache_key("pinning", name), kind, first, max_age=1, deadline=deadline
        )
        return value, shared or was_held

    def _fit_to_keep(self, key: str, made: Any) -> str | None:
        """Return it as JSON, unless it may not be stored or could hold a key or a URL's credential."""
        texts = [value := msgspec.json.encode(made).decode()]
        if isinstance(made, SearchAnswer) and not made.storable:
            return None
        if isinstance(made, CachedPage) and made.body:
            download, parts = made.body.unpacked(made.url)
            texts += (body.decode(errors="replace") for body in (download.body, *parts.values()) if body)
        is_signed = isinstance(made, CachedPage) and MASKED.search(mask_credentials(key) + made.url)
        return None if is_signed or any(map(self._secrets.find, texts)) else value


def _names(key: str) -> list[str]:
    """A page goes by its URL. Hits go by their providers' settings too, as only a recording needs them."""
    entry, _, url = key.partition(" ")
    names = [{"download": url}] * bool(url) + [{"entry": entry.rpartition(":")[0]}]
    return list(map(json.dumps, names))
