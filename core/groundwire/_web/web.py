"""The entry point."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from groundwire._base.suggestions import ADVICE
from groundwire._contracts.stores import RecordFilter
from groundwire._runtime import loop
from groundwire._runtime.budget import Caller
from groundwire._runtime.records import forget
from groundwire._runtime.registry import PluginInfo
from groundwire._search.service import provider_names
from groundwire._settings.configuration import Recipe
from groundwire._types.records import Attempt, CallRecord, Usage
from groundwire._web.access import Access
from groundwire._web.engine import Engine, EngineHandle
from groundwire.errors import InvalidRequest

if TYPE_CHECKING:
    from groundwire._web.diagnostics import SettingOrigin

_RECORDS_AT_ONCE = 500


class Web(Access):
    """Search and fetch, with one cache, one budget and one record of sources.

    Args:
        config: The settings file; by default `$GROUNDWIRE_CONFIG`, or else the user's `config.toml`.
        providers: Names in order of preference, or a mapping from each name to its settings.
        plugins: Modules or objects with hooks, besides those that are installed.
        clock: Seconds since the epoch, for tests.
        settings: Anything that the file can hold, such as `home="data"` or `budget={"usd_per_day": 5}`.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        providers: Iterable[str] | Mapping[str, Mapping[str, Any]] | None = None,
        plugins: Iterable[object] = (),
        clock: Callable[[], float] = time.time,
        **settings: Any,
    ) -> None:
        recipe = Recipe.of(config, {"providers": providers, **settings})
        super().__init__(EngineHandle(recipe, partial(Engine, tuple(plugins), clock)), Caller())
        _ = self._lifetime.configuration

    @classmethod
    def unless_given(cls, web: Access | None) -> Access:
        """Return the `Web` or conversation that an integration was given, or else a new `Web`."""
        if not isinstance(web, Access | None):
            # The value is not shown: other tools take a key in this place.
            raise InvalidRequest(
                f"The first argument is a Web or a conversation, not a key or an option. {ADVICE['api_key']}"
            )
        return web or cls()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def close(self) -> None:
        """Wait for running calls, then release connections and files. A later call opens them again."""
        if (closing := self._lifetime.close()) and not loop.on_loop():
            closing.result()

    async def aclose(self) -> None:
        """Like `close`."""
        if closing := self._lifetime.close():
            await loop.arun(_ended(closing))

    @property
    def home(self) -> Path | None:
        """The data folder, or None where the default one cannot be written."""
        return self._engine.home

    def records(
        self,
        *,
        conversation: str | None = None,
        id: str | None = None,  # noqa: A002
        since: datetime | None = None,
        before: datetime | None = None,
        containing: str | None = None,
        newest: bool = True,
    ) -> Iterator[CallRecord]:
        """Yield the namespace's records, a batch at a time, the newest first unless `newest` is false."""
        which = RecordFilter(
            namespace=self.settings.namespace,
            conversation=conversation,
            id=id,
            since=since and since.astimezone(UTC),
            before=before and before.astimezone(UTC),
            containing=containing,
        )

        def batch(after: str | None) -> list[CallRecord]:
            return loop.run(
                self._with_records(
                    lambda store: store.calls(which, limit=_RECORDS_AT_ONCE, after=after, newest=newest)
                )
            )

        records = batch(None)
        while records:
            yield from records
            records = batch(records[-1].id) if len(records) == _RECORDS_AT_ONCE else []

    def usage(self, since: date | None = None) -> list[Usage]:
        """Return spend, cache hits and latency by provider, from a UTC day on."""
        return loop.run(self._with_records(lambda store: store.usage(self.settings.namespace, since)))

    def prune(self, before: datetime) -> int:
        """Remove the records older than this, and return their number. Daily totals stay."""
        moment = before.astimezone(UTC)
        return loop.run(
            self._with_records(lambda store: forget(store, self.settings.namespace, before=moment))
        )

    def copy_records_to(self, other: "Web") -> int:
        """Copy the whole record store into another's, and return how many records were new there."""
        from groundwire._contracts.stores import copy_records

        return loop.run(self._with_records(lambda store: copy_records(store, other._engine.records)))

    def plugins(self) -> list[PluginInfo]:
        """List what the plugins offer, and those that would not load."""
        return self._engine.registry.describe()

    def active_providers(self) -> list[str]:
        """Name the providers that a search would use, in order."""
        return provider_names(self._engine.configuration, self._engine.registry)

    def explain_settings(self) -> list["SettingOrigin"]:
        """List the settings in force and where each came from, with secrets masked."""
        from groundwire._web.diagnostics import explain_engine

        return explain_engine(self._engine, self.active_providers())

    def check(self) -> None:
        """Try the settings, the fetchers and the stores, and raise the first fault. Nothing is sent."""
        from groundwire._web.diagnostics import check_start

        check_start(self)

    def probe(self) -> list[Attempt]:
        """Make one small, uncached search of each provider, and say how each went."""

        async def probe_all() -> list[Attempt]:
            searcher = self._engine.searcher
            return await asyncio.gather(*map(searcher.probe, searcher.routes))

        return loop.run(probe_all())


async def _ended(closing: Future[None]) -> None:
    await asyncio.wrap_future(closing)
