"""Keeping one tool loop's requests inside the model's context window, and learning how large that is."""

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import msgspec

from groundwire._models.compaction import Compaction, Compactor, digests
from groundwire._models.learnt import Capacity
from groundwire._models.pairing import without_reasoning
from groundwire._models.sizes import THRIFTY, size_of
from groundwire._types.exchange import Reply, Request, Tokens
from groundwire._types.messages import Json, Message, ToolResult
from groundwire.errors import ContextFull

if TYPE_CHECKING:
    from groundwire._models.client import ModelClient

_USUAL_REPLY_TOKENS = 16_000
_MARGIN = 0.95
"""For the error of the estimate."""


@attrs.frozen(kw_only=True)
class _Saved:
    """What a conversation keeps of one endpoint, for the next process."""

    setting: int | None = None
    capacity: Capacity = attrs.field(factory=Capacity)
    compactions: dict[str, Compaction] = attrs.field(factory=dict)
    quirks: Json = attrs.field(factory=dict)
    streams: bool = True
    opens_in_reasoning: bool = False
    binds_reasoning: bool = False


class Window:
    """Only where the loop `owns_history` may whole turns go. A gateway's client shortens its own."""

    def __init__(self, model: "ModelClient", web_tools: Container[str], *, owns_history: bool) -> None:
        self._model, self._learnt, self._setting = model, model.learnt, model.settings.context_window
        self._compactor, self._owns_history = Compactor(web_tools, owns_history=owns_history), owns_history
        self._capacity = self._learnt.capacity
        self._compaction, self._digest, self._question = Compaction(), "", 0

        self._refused: int | None = None
        """The estimate of the smallest request that was refused for a reason that the numbers do not give."""

        self._guess: int | None = None
        """It is shared only once a smaller request has passed, since the refusal may have another cause."""

    @property
    def tokens(self) -> int | None:
        """The window, as far as it is known."""
        known = self._capacity
        return min(filter(None, (self._setting, known.stated or known.guessed, self._guess)), default=None)

    def begin(self, messages: Sequence[Message], saved: Json | None = None) -> None:
        """Take up a history, with what `saved` gave when it was last used."""
        self._question = max((at for at, message in enumerate(messages) if _asks(message)), default=0)
        if saved is None:
            self._recall(messages, self._learnt.compactions)
            return
        kept = msgspec.convert(saved, _Saved)
        self._model.adopt(kept.quirks, streams=kept.streams)
        self._learnt.binds_reasoning |= kept.binds_reasoning
        self._learnt.opens_in_reasoning |= kept.opens_in_reasoning
        if kept.compactions:
            self._compaction = Compaction(length=len(messages))
        # A new setting says that the server has changed.
        if kept.setting == self._setting:
            known = self._capacity
            largest = max(known.largest, kept.capacity.largest)
            newer = known if known.stated or known.guessed else kept.capacity
            self._capacity = attrs.evolve(newer, largest=largest, rates=kept.capacity.rates)
            self._recall(messages, kept.compactions)
        if self._compaction.length and not self._digest:
            *_, self._digest = digests(messages)

    def saved(self) -> Json:
        """Return what was learnt, as JSON values."""
        state = _Saved(
            setting=self._setting,
            capacity=self._capacity,
            compactions={self._digest: self._compaction} if self._digest else {},
            quirks=self._learnt.quirks,
            streams=self._learnt.streams,
            opens_in_reasoning=self._learnt.opens_in_reasoning,
            binds_reasoning=self._learnt.binds_reasoning,
        )
        values: Json = msgspec.to_builtins(state)
        return values

    def fit(self, request: Request) -> Request:
        """Return the request as it is to be sent, compacted anew if it nears the window."""
        shown = self._shown(request)
        if not (window := self.tokens or self._refused):
            return shown
        asked = request.max_tokens or self._model.settings.max_tokens
        reply_room = min(max(asked or _USUAL_REPLY_TOKENS, window // 10), window // 5 + 1)
        limit = int(window * _MARGIN) - reply_room
        if self._refused:
            limit = min(limit, self._refused * 3 // 4)
        if self.estimate(shown) > limit:
            self._compact(request, limit)
            shown = self._shown(request)
        size = size_of(shown, self._model.origin)
        estimate = self._capacity.rates.tokens(size)
        # The server is the judge, but some drop the start of a long prompt without a word.
        if self._setting and min(estimate, THRIFTY.tokens(size)) > self._setting:
            said = f"The model {self._model.name!r} takes {self._setting} tokens, not about {estimate}."
            raise self.explained(ContextFull(said, 400, window=self._setting, tokens=estimate))
        if counted := self._capacity.reply_tokens:
            left = max(int(window * _MARGIN) - estimate, reply_room)
            if left < (asked or counted):
                return attrs.evolve(shown, max_tokens=left)
        return shown

    def accepted(self, sent: Request, reply: Reply) -> Reply:
        """Learn from a reply's counts, and return it, marked as cut off if it ran into the window's end."""
        size, known, used = size_of(sent, self._model.origin), self._capacity, reply.tokens
        rates = known.rates.fitted(size, used.input)
        largest = max(known.largest, self._learnt.capacity.largest, rates.tokens(size))
        self._learn(rates=rates, largest=largest)
        if guessed := self._guess or known.guessed:
            self._learn(guessed=max(guessed, largest))
            self._guess = None
        if known.stated and used.input > known.stated:
            self._learn(stated=None, guessed=None)
        is_short = reply.stop == "length" and used.output != (
            sent.max_tokens or self._model.settings.max_tokens
        )
        if is_short and not known.stated and used.total >= largest and _ends_a_window(used):
            self._learn(stated=used.total)
        # On Responses llama.cpp calls such a reply complete.
        is_full = any(window and 0 <= window - used.total <= 1 for window in (known.stated, self._setting))
        if is_full and reply.stop == "end" and not reply.stop_sequence:
            return attrs.evolve(reply, stop="length")
        return reply

    def refused(self, sent: Request, error: ContextFull) -> None:
        """Learn from a refusal, so that `fit` gives a smaller request."""
        size, output = size_of(sent, self._model.origin), error.output_tokens or 0
        if error.window:
            self._learn(stated=error.window)
            tokens = error.tokens or error.window
            # Some servers stop counting at the window, and such a count may only raise the rates.
            if tokens > error.window + 1 or tokens - output > self.estimate(sent):
                self._learn(rates=self._capacity.rates.fitted(size, tokens - output))
        estimate, known = self.estimate(sent), self._capacity
        if output and error.window and not known.reply_tokens:
            self._learn(reply_tokens=output)
        elif not error.window or estimate < error.window:
            self._refused = estimate
            if not error.window and not size.has_media and known.largest < estimate:
                self._guess = max(known.largest, estimate // 2)

    def explained(self, error: ContextFull) -> ContextFull:
        """Add what to set to an error that no compaction mends."""
        if self._owns_history:
            advice = (
                "This question does not fit even without the earlier ones. Shorten it or `system`, lower "
                "max_rounds or max_tokens, or give the model a larger window and set context_window in "
                f"[models.{self._model.name}] to it."
            )
            error.args = (f"{str(error).rstrip('.')}. {advice}",)
        return error

    def estimate(self, request: Request) -> int:
        """Return a request's tokens, at the rates that the server's counts have shown."""
        return self._capacity.rates.tokens(size_of(request, self._model.origin))

    def _compact(self, request: Request, limit: int) -> None:
        last, bare = self._compaction, self._unbound(request, len(request.messages))
        plan = self._compactor.plan(bare, last, question=self._question, limit=limit, tokens=self.estimate)
        shown = self._compactor.shown(bare, plan)
        # A step that gains nothing would only cost the model its reasoning.
        if shown != self._compactor.shown(bare, last) or self.estimate(shown) <= limit:
            self._compaction, (*_, self._digest) = plan, digests(request.messages)
            if not self._owns_history:
                self._learnt.keep(self._digest, plan)

    def _recall(self, messages: Sequence[Message], compactions: Mapping[str, Compaction]) -> None:
        for digest in digests(messages) if compactions else ():
            if compaction := compactions.get(digest):
                self._compaction, self._digest = compaction, digest

    def _shown(self, request: Request) -> Request:
        return self._compactor.shown(self._unbound(request, self._compaction.length), self._compaction)

    def _unbound(self, request: Request, length: int) -> Request:
        """Leave out reasoning that is bound to what the first messages were before their compaction."""
        if not length or not (self._model.adapter.binds_reasoning or self._learnt.binds_reasoning):
            return request
        messages = request.messages
        return attrs.evolve(request, messages=[*without_reasoning(messages[:length]), *messages[length:]])

    def _learn(self, **facts: Any) -> None:
        self._capacity = attrs.evolve(self._capacity, **facts)
        self._learnt.capacity = attrs.evolve(self._learnt.capacity, **facts)


def _ends_a_window(used: Tokens) -> bool:
    """Say whether a reply was cut by the window, which is a round number, and not by a cap on its length."""
    is_capped = used.output % 50 == 0 or used.output % 64 == 0
    return used.input > 0 and not is_capped and (used.total % 256 == 0 or used.total % 1000 == 0)


def _asks(message: Message) -> bool:
    return message.role == "user" and not any(isinstance(part, ToolResult) for part in message.parts)
