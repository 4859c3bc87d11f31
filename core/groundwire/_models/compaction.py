"""What a model is shown of a history that is too long, and how that is chosen. The history stays whole."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from hashlib import blake2b
from itertools import pairwise

import attrs
import msgspec

from groundwire._models import stubs
from groundwire._types.exchange import Request
from groundwire._types.messages import Json, Message, Text, ToolCall, ToolResult

_TURNS_LEFT_OUT = "The oldest turns of this conversation were removed to save space."


@attrs.frozen(kw_only=True)
class Compaction:
    """It holds until the window is nearly full again, so the requests between begin alike."""

    length: int = 0
    """How many messages there were when it was made. Later ones are shown whole."""

    dropped: int = 0
    """So many messages are left out, apart from the system's. Of a client's history only web rounds go."""

    stubbed: int = 0
    """So many web results are stubs."""

    chars: int | None = None
    """The others are cut to this size."""


@attrs.frozen
class _WebResult:
    place: int
    call: ToolCall
    result: ToolResult


class Compactor:
    """Shortens the requests of one tool loop."""

    def __init__(self, web_tools: Container[str], *, owns_history: bool) -> None:
        self._web_tools, self._owns_history = web_tools, owns_history
        self._stub = cache(stubs.stub)

    def shown(self, request: Request, compaction: Compaction) -> Request:
        """Return the request as compacted. A result that is in view already is not shown again."""
        messages = list(request.messages)
        in_view: dict[str, list[ToolCall]] = {}
        for number, each in enumerate(self._results(messages)):
            if self._owns_history and each.place < compaction.dropped:
                continue
            text = whole = each.result.text
            if number < compaction.stubbed:
                text = self._stub(whole)
            elif compaction.chars and each.place < compaction.length:
                text = stubs.cut(whole, compaction.chars)
            if number >= compaction.stubbed:
                calls = in_view.setdefault(text, [])
                if any(_is_same(call, each.call) for call in calls):
                    text = stubs.repeated(text)
                else:
                    calls.append(each.call)
            if text is not whole:
                short = attrs.evolve(each.result, content=(Text(text),))
                parts = (short if part is each.result else part for part in messages[each.place].parts)
                messages[each.place] = Message("user", tuple(parts))
        if not compaction.dropped or not self._owns_history:
            messages[: compaction.dropped] = self._without_web_rounds(messages[: compaction.dropped])
            return attrs.evolve(request, messages=messages)
        rules = [message for message in messages[: compaction.dropped] if message.role == "system"]
        return attrs.evolve(
            request,
            system=f"{request.system}\n\n{_TURNS_LEFT_OUT}",
            messages=rules + messages[compaction.dropped :],
        )

    def plan(
        self,
        request: Request,
        last: Compaction,
        *,
        question: int,
        limit: int,
        tokens: Callable[[Request], int],
    ) -> Compaction:
        """Free much of the limit at once, giving up the oldest first. The outcome may still be too large.

        `question` is the place of the message that began the current turn.
        """
        messages, results = request.messages, list(self._results(request.messages))
        plan = Compaction(length=len(messages), dropped=last.dropped, stubbed=last.stubbed)
        fixed = tokens(attrs.evolve(request, messages=()))

        def size(**change: int) -> float:
            """Return the share that the messages take of their room."""
            used = tokens(self.shown(request, attrs.evolve(plan, **change)))
            return (used - fixed) / max(limit - fixed, 1)

        def least(field: str, steps: Sequence[int], share: float) -> Compaction:
            """Take the first step that brings the size down to a share, or else the last."""
            enough = bisect_left(steps, True, key=lambda step: size(**{field: step}) <= share)
            return attrs.evolve(plan, **{field: steps[min(enough, len(steps) - 1)]}) if steps else plan

        old = sum(each.place < question for each in results)
        plan = least("stubbed", range(plan.stubbed, old + 1), 0.4)
        turns = [at for at in _turns(messages, question) if at >= plan.dropped]
        # A follow-up needs the dialogue more than every page whole, so that keeps a part of the room.
        spared = 0.25 if self._owns_history else 0.05
        if turns and size() > 0.75 and size() - (current := size(dropped=question)) > spared + 0.15:
            plan = least("dropped", turns, current + spared)
        if size() <= 1:
            return plan

        replied = max((at for at, message in enumerate(messages) if message.role == "assistant"), default=0)
        seen = sum(each.place < replied for each in results)
        share, shortest = 0.7 if seen > old else 0.95, min(max(limit // 4, 200), 1500)
        plan = attrs.evolve(plan, chars=shortest)
        if size() > 1:
            plan = least("stubbed", range(plan.stubbed, seen + 1), share)
        if size() > 1:
            plan = least("dropped", [at for at in turns if at >= plan.dropped], share)
        longest = max((len(each.result.text) for each in results[plan.stubbed :]), default=0)
        return least("chars", range(longest, shortest, -50), share)

    def _without_web_rounds(self, messages: Sequence[Message]) -> list[Message]:
        """Leave out web calls with their results. Even as stubs they add up, where no client sees them."""
        gone: set[int] = set()
        for place, (asking, answering) in enumerate(pairwise(messages)):
            answered = {part.call_id if isinstance(part, ToolResult) else None for part in answering.parts}
            calls = asking.calls
            if calls and all(c.name in self._web_tools for c in calls) and answered == {c.id for c in calls}:
                gone |= {place, place + 1}
        return [message for place, message in enumerate(messages) if place not in gone]

    def _results(self, messages: Sequence[Message]) -> Iterator[_WebResult]:
        calls: dict[str, ToolCall] = {}
        for place, message in enumerate(messages):
            for part in message.parts:
                if isinstance(part, ToolCall):
                    calls[part.id] = part
                elif (
                    isinstance(part, ToolResult)
                    and not part.is_error
                    and len(part.content) == 1
                    and isinstance(part.content[0], Text)
                    and (call := calls.get(part.call_id))
                    # An earlier question may have given the tools other names.
                    and (
                        call.name in self._web_tools
                        or (self._owns_history and stubs.is_web_result(part.text))
                    )
                ):
                    yield _WebResult(place, call, part)


def digests(messages: Sequence[Message]) -> Iterator[str]:
    """Yield a name for each beginning of a history, made of what storing it leaves unchanged."""
    digest = blake2b(digest_size=12)
    for message in messages:
        calls = [(call.id, call.arguments) for call in message.calls]
        digest.update(ascii((message.role, message.role == "user" and message.text, calls)).encode())
        yield digest.hexdigest()


def _turns(messages: Sequence[Message], question: int) -> Iterator[int]:
    """Yield the places at which a history may begin: each question that follows an answer."""
    waiting: set[str] = set()
    answered = True
    for place, message in enumerate(messages[:question]):
        if message.role == "user" and answered and not waiting:
            yield place
        waiting |= {call.id for call in message.calls}
        waiting -= {part.call_id for part in message.parts if isinstance(part, ToolResult)}
        answered = answered if message.role == "system" else message.role == "assistant"
    yield question


def _is_same(call: ToolCall, other: ToolCall) -> bool:
    return call.name == other.name and _arguments(call) == _arguments(other)


def _arguments(call: ToolCall) -> Json:
    """Return those that are set, or nothing if they are not plain JSON."""
    try:
        given = msgspec.json.decode(call.arguments, type=Json)
    except (ValueError, RecursionError):
        return {}
    return {name.lower(): value for name, value in given.items() if value}
