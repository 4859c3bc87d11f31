"""Many searches at once."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

import attrs

from groundwire._runtime.loop import Send
from groundwire._types.options import SearchOptions, checked, whole_number
from groundwire._types.results import SearchResults
from groundwire.errors import GroundwireError

T = TypeVar("T")
Relayed = Callable[[Send], Coroutine[Any, Any, T]]

Outcome = SearchResults | GroundwireError
"""What `search_many` gives for one query: its results, or its error."""


@attrs.frozen
class Progress:
    """What `search_many` passes to `on_progress` each time a search ends."""

    done: int
    total: int
    query: str
    outcome: Outcome


def batch(
    search: Callable[..., Awaitable[SearchResults]],
    queries: Iterable[str],
    concurrency: int,
    options: SearchOptions,
) -> Relayed[list[Outcome]]:
    """Check the arguments now, and return the work, which gives each query's results or error in order."""
    listed = [queries] if isinstance(queries, str) else list(queries)
    at_once = min(whole_number("concurrency", concurrency, 1), len(listed))
    options, waiting = checked(SearchOptions, options), enumerate(listed)
    outcomes: dict[int, Outcome] = {}

    async def search_next(send: Send) -> None:
        for place, query in waiting:
            try:
                outcomes[place] = await search(query, **options)
            except GroundwireError as error:
                outcomes[place] = error
            send(Progress(len(outcomes), len(listed), query, outcomes[place]))

    async def search_all(send: Send) -> list[Outcome]:
        workers = [asyncio.create_task(search_next(send)) for _ in range(at_once)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return [outcomes[place] for place in range(len(listed))]

    return search_all
