"""The entry point."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from groundwire._base.values import plain
from groundwire._base.wording import ADVICE
from groundwire._contracts.stores import RecordFilter, RecordStore, copy_records
from groundwire._runtime import loop
from groundwire._runtime.budget import Caller
from groundwire._runtime.plugins import Adapters
from groundwire._runtime.registry import PluginInfo, Registry
from groundwire._settings.configuration import Recipe
from groundwire._types.messages import Json
from groundwire._types.records import Attempt, CallRecord
from groundwire._web.access import Access
from groundwire._web.engine import Engine, EngineHandle
from groundwire.errors import ConversionError, InvalidRequest

if TYPE_CHECKING:
    from groundwire._web.diagnostics import SettingOrigin

T = TypeVar("T")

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
        self._open(EngineHandle(recipe, partial(Engine, tuple(plugins), clock)))

    def _open(self, handle: EngineHandle) -> None:
        _ = handle.configuration  # A mistake in the settings is raised now.
        super().__init__(handle, Caller())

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
        if (closing := self._handle.close()) and not loop.on_loop():
            closing.result()

    async def aclose(self) -> None:
        """Like `close`."""
        if closing := self._handle.close():
            await loop.arun(_ended(closing))

    @property
    def home(self) -> Path | None:
        """The data folder, or None where the default one cannot be written."""
        return self._engine.plugins.home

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
            conversation=conversation and self._engine.secrets.redact_name(conversation),
            id=id,
            since=since and since.astimezone(UTC),
            before=before and before.astimezone(UTC),
            containing=containing,
        )

        def batch(after: str | None) -> list[CallRecord]:
            return self._with_store(
                lambda store: store.calls(which, limit=_RECORDS_AT_ONCE, after=after, newest=newest)
            )

        records = batch(None)
        while records:
            yield from records
            records = batch(records[-1].id) if len(records) == _RECORDS_AT_ONCE else []

    def prune(self, before: datetime) -> int:
        """Remove the records older than this, and return their number. Daily totals stay."""
        return self._with_store(lambda _: self._engine.records.forget(before=before.astimezone(UTC)))

    def copy_records_to(self, other: "Web") -> int:
        """Copy the whole record store into another's, and return how many records were new there."""
        return self._with_store(lambda store: copy_records(store, other._engine.records.ledger.store))

    def plugins(self) -> list[PluginInfo]:
        """List what the plugins offer, and those that would not load."""
        return self._engine.plugins.registry.describe()

    def active_providers(self) -> list[str]:
        """Name the providers that a search would use, in order."""
        return self._engine.plugins.provider_names()

    def explain_settings(self) -> list["SettingOrigin"]:
        """List the settings in force and where each came from, with secrets masked."""
        from groundwire._web.diagnostics import explain_settings

        return explain_settings(self._engine)

    def check(self) -> None:
        """Try the settings, the fetchers and the stores, and raise the first fault.

        Nothing is sent, but a ranker's model is downloaded if it is missing.
        """
        from groundwire._web.diagnostics import try_each_part

        for problem in loop.run(try_each_part(self._engine, thorough=False)):
            raise problem

    def probe(self) -> list[Attempt]:
        """Make one small, uncached search of each provider, and say how each went."""
        from groundwire._web.diagnostics import probe_providers

        return loop.run(probe_providers(self._engine))

    def _with_store(self, work: Callable[[RecordStore[Any]], Awaitable[T]]) -> T:
        async def on_loop() -> T:
            return await work(await self._engine.records.store())

        return loop.run(on_loop())


def given_or_new(web: Access | None) -> Access:
    """Return the `Web` or conversation that an integration was given, or else a new `Web`."""
    if not isinstance(web, Access | None):
        # The value is not shown: other tools take a key in this place.
        raise InvalidRequest(
            f"The first argument is a Web or a conversation, not a key or an option. {ADVICE['api_key']}"
        )
    return web or Web()


async def _ended(closing: Future[None]) -> None:
    await asyncio.wrap_future(closing)


def convert(
    history: Sequence[Any], *, source: str, target: str, web: Access | None = None, **quirks: Any
) -> list[Json]:
    """Return the messages or items, which may be SDK objects, as the target protocol takes them.

    Hosted searches become ordinary calls and results, and reasoning is left out. A history that stays
    in its protocol is only copied. `quirks` are settings of the target's adapter. With a `web`, the
    adapters of its own plugins can be named too.
    """
    adapters = web._engine.plugins.adapters if web else _installed()
    reader = adapters.for_history(source, {})
    writer = adapters.for_history(target, quirks)
    if not isinstance(history, list | tuple):
        raise ConversionError(f"The history must be a list of messages, not {type(history).__name__}.")
    messages = reader.read_history(_PlainItems(history))
    return list(plain(history)) if source == target else writer.write_history(messages)


def compact(
    history: Sequence[Any], protocol: str = "chat", max_chars: int = 100_000, *, web: Access | None = None
) -> list[Any]:
    """Return the history with its oldest searches and pages as stubs, if its JSON passes `max_chars`.

    Messages that need no change are the same objects, and the others are dicts. Claude's thinking after
    the first new stub is left out, as it would be refused. With a `web`, its own adapters can be named too.
    """
    from groundwire._models.own_history import compacted

    adapter = (web._engine.plugins.adapters if web else _installed()).get(protocol, {})
    if not isinstance(history, list | tuple):
        raise ConversionError(f"The history must be a list of messages, not {type(history).__name__}.")
    if not isinstance(max_chars, int) or isinstance(max_chars, bool) or max_chars < 1:
        raise InvalidRequest("max_chars must be a whole number above 0.")
    return compacted(history, adapter, max_chars)


class _PlainItems(Sequence[Json]):
    """Copies each item as it is read, as a copy of the whole would keep the garbage collector busy."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int | slice) -> Any:
        return plain(self._items[index])


@cache
def _installed() -> Adapters:
    return Adapters(Registry(), time.time)
