"""Stop sequences, for a protocol that has none."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

import attrs

from groundwire._types.exchange import Reply, StreamEvent, TextDelta
from groundwire._types.messages import Message, Text


async def until_stop(
    events: AsyncGenerator[StreamEvent, None], stops: Sequence[str]
) -> AsyncGenerator[StreamEvent, None]:
    """End the text before the first stop sequence. The reply is read on, as its end counts the tokens."""
    held, met = "", None
    shown: list[str] = []
    reach = max(map(len, stops)) - 1
    async with aclosing(events):
        async for event in events:
            if isinstance(event, Reply):
                if met:
                    message = Message("assistant", (Text("".join(shown)),))
                    event = attrs.evolve(event, message=message, stop="end", stop_sequence=met)
                elif held:
                    yield TextDelta(held)
            elif met:
                continue
            elif isinstance(event, TextDelta):
                held += event.text
                found = [(place, stop) for stop in stops if (place := held.find(stop)) >= 0]
                cut, met = min(found, default=(max(len(held) - reach, 0), None))
                shown.append(held[:cut])
                event, held = attrs.evolve(event, text=held[:cut]), held[cut:]
            yield event
