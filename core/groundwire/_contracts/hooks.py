"""The hooks."""

from collections.abc import Iterable
from typing import TypeAlias

import pluggy

from groundwire._contracts.plugin import Spec
from groundwire._contracts.reader import ReaderSpec
from groundwire._types.records import Attempt, CallRecord

Event: TypeAlias = Attempt | CallRecord
"""What `groundwire_on_event` is given: each attempt as it ends, then the record of its call."""

hookspec = pluggy.HookspecMarker("groundwire")

hookimpl = pluggy.HookimplMarker("groundwire")
"""The decorator that marks a function or a method as one of groundwire's hooks."""


@hookspec
def groundwire_search_providers() -> Iterable[Spec] | None:
    """Offer `SearchProvider`s."""


@hookspec
def groundwire_fetchers() -> Iterable[Spec] | None:
    """Offer `Fetcher`s."""


@hookspec
def groundwire_readers() -> Iterable[ReaderSpec] | None:
    """Offer `Reader`s."""


@hookspec
def groundwire_rankers() -> Iterable[Spec] | None:
    """Offer `Ranker`s."""


@hookspec
def groundwire_cache_backends() -> Iterable[Spec] | None:
    """Offer `CacheBackend`s."""


@hookspec
def groundwire_protocol_adapters() -> Iterable[Spec] | None:
    """Offer `ProtocolAdapter`s."""


@hookspec
def groundwire_record_stores() -> Iterable[Spec] | None:
    """Offer `RecordStore`s."""


@hookspec
def groundwire_on_event(event: Event) -> None:
    """Observe each `Attempt` as it ends, then its call's `CallRecord`.

    It runs on groundwire's event loop with the caller's context variables, so it must be quick.
    What it raises is logged and never fails the call.
    """
