"""A reply's events, as they would be if its server had read the model's markup."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs

from groundwire._contracts.adapter import HistoryAdapter
from groundwire._models.inline.calls import take_calls
from groundwire._models.inline.literals import decoded
from groundwire._models.inline.reasoning import Reasoning
from groundwire._models.inline.syntax import starts_of
from groundwire._types.exchange import ReasoningDelta, Reply, Request, StreamEvent, TextDelta
from groundwire._types.messages import Citation, HostedCall, Json, Message, Part, Text, ToolCall, ToolResult


class ParsedEvents:
    """Text passes at once up to where a call may begin. From a sure beginning on, it waits for the end."""

    def __init__(
        self,
        request: Request,
        adapter: HistoryAdapter[Any],
        known_tools: Iterable[str],
        *,
        live: bool,
        presumes_reasoning: bool,
        history: Sequence[Message] = (),
    ) -> None:
        self._request, self._adapter, self._is_live = request, adapter, live
        self._history = history or request.messages
        self._offer: dict[str, Json] = {name: {} for name in known_tools}
        self._offer |= {tool.name: tool.parameters for tool in request.tools}
        self._starts = starts_of(tuple(self._offer)) if self._offer else None
        self._presumes = presumes_reasoning
        self._reasoning = Reasoning(presumed=presumes_reasoning)
        self._opening: tuple[Part, ...] = ()
        self._thoughts_shown = 0

        self._gap = ""
        """What parts the answer from words that were shown before they turned out to be reasoning."""

        self._start_over()

    @property
    def opens_in_reasoning(self) -> bool:
        """Whether the model's next reply is likely to close reasoning that it has not opened."""
        return self._reasoning.lacked_opener or (self._presumes and not self._words)

    def of(self, event: StreamEvent) -> Iterator[StreamEvent]:
        """Yield what may be shown once this event has come."""
        reasoning = self._reasoning
        if isinstance(event, ReasoningDelta):
            reasoning.is_presumed = False
            yield event
            return
        is_last = isinstance(event, Reply)
        if isinstance(event, TextDelta):
            self._opening = self._opening or event.opening
        reasoning.feed("" if isinstance(event, Reply) else event.text, is_last=is_last)
        if reasoning.words is not self._words:
            self._gap = "\n\n" if self._shown else self._gap
            self._start_over()
        if isinstance(event, Reply) and event.stop == "length" and self._presumes and reasoning.is_presumed:
            reasoning.thoughts += self._words
            self._words.clear()
        if thought := "".join(reasoning.thoughts[self._thoughts_shown :]):
            self._thoughts_shown = len(reasoning.thoughts)
            yield ReasoningDelta(thought)
        if isinstance(event, Reply):
            reply = self._parsed(event)
            yield from self._delta(reply.message.text[self._shown :])
            yield reply
        elif self._is_live and not (reasoning.is_presumed or self._waits):
            yield from self._delta(self._released())

    def _start_over(self) -> None:
        self._words = self._reasoning.words
        self._taken = self._shown = 0
        self._waits = False
        self._blank: list[str] = []
        self._held = "\n"
        """The last character that was shown, and those that were not."""

    def _released(self) -> str:
        text, self._taken = self._held + "".join(self._words[self._taken :]), len(self._words)
        end = len(text)
        if self._starts:
            possible, certain = self._starts.possible.search(text, 1), self._starts.certain.search(text, 1)
            end, self._waits = min((m.start() for m in (possible, certain) if m), default=end), bool(certain)
        self._held = text[end - 1 :]
        if self._shown:
            return text[1:end]
        # Blank space before a call is no text.
        self._blank.append(text[1:end])
        return "".join(self._blank) if self._blank[-1].strip() else ""

    def _delta(self, text: str) -> Iterator[TextDelta]:
        if text:
            opening, self._opening = self._opening, ()
            self._shown += len(text)
            text, self._gap = self._gap + text, ""
            yield TextDelta(text, opening=opening)

    def _parsed(self, reply: Reply) -> Reply:
        text, calls = "".join(self._words), list[ToolCall]()
        if self._offer:
            is_json = bool(self._request.output_format)
            text, calls = take_calls(text, self._offer, _quotable(self._history), marked_only=is_json)
        if text == reply.message.text:
            return reply
        stop, kept = reply.stop, _with_text(reply.message.parts, text)
        if calls and stop in ("end", "tool_calls", "lost_calls"):
            kept += new_calls([call for call in calls if call.name], reply.message.calls)
            stop = "tool_calls" if any(isinstance(part, ToolCall) for part in kept) else "lost_calls"
        if stop == "tool_calls" and (thought := "".join(self._reasoning.thoughts).strip()):
            kept[:0] = self._adapter.kept_reasoning(thought)
        return attrs.evolve(reply, message=Message("assistant", tuple(kept)), stop=stop)


def new_calls(written: Iterable[ToolCall], parsed: Iterable[ToolCall]) -> list[ToolCall]:
    """Leave out the calls that the server has read as well as left in the text."""
    known = [(call.name, decoded(call.arguments)) for call in parsed]
    return [call for call in written if (call.name, decoded(call.arguments)) not in known]


def _quotable(history: Iterable[Message]) -> Iterator[str]:
    """Yield what tools have shown, and the model's own words, whose quotations can outlive their page."""
    for message in history:
        for part in message.parts:
            if isinstance(part, HostedCall):
                yield from (part.printed, *(hit.text for hit in part.hits))
            elif isinstance(part, ToolResult) or (isinstance(part, Text) and message.role == "assistant"):
                yield part.text


def _with_text(parts: tuple[Part, ...], text: str) -> list[Part]:
    """Put one text in the place of the last, with the citations whose words it still has."""
    texts = [part for part in parts if isinstance(part, Text)]
    citations: list[Citation] = []
    for part in texts:
        for cited in part.citations:
            # A cited range may be as short as a footnote's mark, so the words before it are sought too.
            for start in (max(cited.start - 40, 0), cited.start):
                if (place := text.find(part.text[start : cited.end])) >= 0:
                    shift = place - start
                    citations.append(attrs.evolve(cited, start=cited.start + shift, end=cited.end + shift))
                    break
    merged = Text(text, tuple(citations), texts[-1].extra)
    kept = (part for part in parts if not isinstance(part, Text) or (text and part is texts[-1]))
    return [merged if isinstance(part, Text) else part for part in kept]
