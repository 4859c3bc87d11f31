"""Many searches at once."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any

import attrs

from groundwire._types.options import SearchOptions, checked, whole_number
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


def batch(
    search: Callable[..., Awaitable[SearchResults]],
    queries: Iterable[str],
    concurrency: int,
    options: SearchOptions,
) -> Callable[[Callable[[Progress], None]], Coroutine[Any, Any, list[Outcome]]]:
    """Check the arguments now, and return the work, which gives each query's results or error in order."""
    listed, workers = (
        [queries] if isinstance(queries, str) else list(queries),
        whole_number("concurrency", concurrency, 1),
    )
    return partial(_search_all, partial(search, **checked(SearchOptions, options)), listed, workers)


async def _search_all(
    search: Callable[[str], Awaitable[SearchResults]],
    queries: list[str],
    concurrency: int,
    on_progress: Callable[[Progress], None],
) -> list[Outcome]:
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
