"""Stop sequences for a model whose protocol has none."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

import attrs

from groundwire.history import Message, Reply, StreamEvent, Text, TextDelta


async def until_stop(
    events: AsyncGenerator[StreamEvent, None], stops: Sequence[str]
) -> AsyncGenerator[StreamEvent, None]:
    """End the text before the first of them. The reply is read to its end, where its tokens are counted."""
    held, has_stopped = "", False
    shown: list[str] = []
    reach = max(map(len, stops)) - 1
    async with aclosing(events):
        async for event in events:
            if isinstance(event, Reply):
                if has_stopped:
                    event = attrs.evolve(
                        event, message=Message("assistant", (Text("".join(shown)),)), stop="end"
                    )
                elif held:
                    yield TextDelta(held)
            elif has_stopped:
                continue
            elif isinstance(event, TextDelta):
                held += event.text
                found = [place for stop in stops if (place := held.find(stop)) >= 0]
                cut, has_stopped = min(found, default=max(len(held) - reach, 0)), bool(found)
                shown.append(held[:cut])
                event, held = attrs.evolve(event, text=held[:cut]), held[cut:]
            yield event
