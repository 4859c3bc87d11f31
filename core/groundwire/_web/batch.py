"""Many searches at once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import attrs

from groundwire._types.results import SearchResults
from groundwire.errors import GroundwireError

Outcome = SearchResults | GroundwireError


@attrs.frozen
class Progress:
    """One search of a batch has ended."""

    done: int
    total: int
    query: str
    outcome: Outcome


async def search_all(
    search: Callable[[str], Awaitable[SearchResults]],
    queries: Sequence[str],
    concurrency: int,
    on_progress: Callable[[Progress], object],
) -> list[Outcome]:
    """Return each query's results or error, in the order of the queries."""
    outcomes: dict[int, Outcome] = {}
    waiting = iter(enumerate(queries))

    async def work() -> None:
        for place, query in waiting:
            try:
                outcomes[place] = await search(query)
            except GroundwireError as error:
                outcomes[place] = error
            on_progress(Progress(len(outcomes), len(queries), query, outcomes[place]))

    workers = [asyncio.create_task(work()) for _ in range(min(concurrency, len(queries)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return [outcomes[place] for place in range(len(queries))]
