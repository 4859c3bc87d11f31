"""One question's work: the model's turns, the tool calls and what they cost."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from typing import Any, Literal

import attrs
import msgspec

from groundwire._ask import prompts
from groundwire._ask.answer import Action, Answer, AskOptions, Limit, Step, StepKind
from groundwire._ask.journal import Journal
from groundwire._base.clean import one_line, shorten
from groundwire._base.urls import canonical_url
from groundwire._base.values import plain
from groundwire._models.client import ModelClient
from groundwire._models.masking import without_keys
from groundwire._models.pairing import CallIds
from groundwire._models.rationing import Refusals
from groundwire._models.sizes import Rates, Size
from groundwire._models.tool_loop import ToolLoop, results_of
from groundwire._runtime.budget import Caller
from groundwire._runtime.loop import Send
from groundwire._runtime.records import ConversationRecords
from groundwire._settings.schema import Budget
from groundwire._text.links import urls_in
from groundwire._tools.toolbox import Toolbox, fetch_arguments, search_arguments
from groundwire._types.exchange import Reply, Request, StopReason, StreamEvent, TextDelta, Tokens
from groundwire._types.messages import Message, Text, ToolCall
from groundwire._types.records import Evidence, distinct_sources, evidence_of, hosted_evidence
from groundwire._types.results import ToolOutput
from groundwire._verify.references import find_citations
from groundwire.errors import ConfigError, ConversionError, InvalidRequest, ModelError

_UNFINISHED: dict[StopReason, Literal["length", "refusal"]] = {
    "length": "length",
    "paused": "length",
    "refusal": "refusal",
}


class Research(ToolLoop):
    """The steps that the modes are made of. They run on the background loop, and send back the callbacks."""

    def __init__(
        self,
        client: ModelClient,
        toolbox: Toolbox,
        records: ConversationRecords,
        options: AskOptions,
        send: Send,
    ) -> None:
        super().__init__(client, toolbox.names, owns_history=True)
        self.options, self.toolbox, self._records, self._send = options, toolbox, records, send
        if options.get("max_usd") and self.model.cost(Tokens()) is None:
            raise ConfigError(
                f"max_usd needs the model's prices. Set usd_per_million_input and usd_per_million_output "
                f"in [models.{client.name}], or limit the work with max_total_tokens."
            )
        self._now = datetime.fromtimestamp(client.clock(), UTC)
        self._system = prompts.system(self.toolbox.system_prompt, self._now.date(), options.get("system"))
        self._specs = toolbox.specs  # Their date must not change in the middle of a question.
        setup = msgspec.json.encode([self._system, self._specs])
        self.journal = Journal(records, client, blake2b(setup, digest_size=8).hexdigest(), self.window.saved)

        self._started = time.monotonic()
        self._actions: list[Action] = []
        self._shown: list[Evidence] = []
        self._outputs: dict[tuple[str, str], ToolOutput] = {}
        self._rounds = self._sent = 0
        # For the caps, these two are estimated where a server reports no tokens.
        self._used = self._last_used = Tokens()
        self._spent_before = self._tool_cost = 0.0
        self._gap, self._has_spoken = "", False

    async def begin(self, question: str) -> None:
        """Load the history, and add to it the user's own and the question."""
        learnt = await self.journal.load()
        new = [*self._own_history(), Message("user", (Text(question),))]
        if len(new) > 1:
            # What cannot be carried is refused before it is stored.
            self.model.adapter.write_history(new)
            await self._records.add_evidence(hosted_evidence(new, self._now, "hosted"), "hosted")
        await self._records.allow_urls(
            urls_in("\n".join(each.text for each in new if each.role != "assistant"))
        )
        self.journal.messages += new
        self.window.begin(self.journal.messages, learnt)
        self._spent_before = (await self._records.spent()).usd
        if max_usd := self.options.get("max_usd"):
            cap = Budget(usd_per_conversation=self._spent_before + max_usd)
            self.toolbox = self.toolbox._narrowed(Caller(budgets=(("", cap),)))

    def over_budget(self, more_chars: int = 0, requests: int = 2) -> bool:
        """Estimate whether so many more requests would pass a cap: by default a round and the answer."""
        unsent = self.window.estimate(Request(messages=self.journal.messages[self._sent :]))
        size = self._last_used + Tokens(input=unsent + Rates().tokens(Size(more_chars, 0)))
        ahead = sum([size] * requests, self._used)
        max_usd, max_tokens = self.options.get("max_usd"), self.options.get("max_total_tokens")
        if max_usd and (self.model.cost(ahead) or 0) + self._tool_cost > max_usd:
            return True
        return bool(max_tokens and ahead.total > max_tokens)

    def affordable(self, wanted: int, usual_chars: int) -> int:
        """Return how many searches that read the model can be shown for its answer within the caps."""
        chars = self.options.get("search_chars") or usual_chars
        return next((n for n in range(wanted) if self.over_budget((n + 1) * chars, requests=1)), wanted)

    def step(self, kind: StepKind, detail: str) -> None:
        """Report progress in words that are safe to print."""
        if (on_event := self.options.get("on_event")) is not None:
            self._send(partial(on_event, Step(kind, shorten(one_line(detail), 500))))

    def tell(self, instruction: str) -> None:
        """Say something to the model on the user's behalf."""
        self.journal.messages.append(Message("user", (Text(instruction),)))

    def next_request(self) -> Request:
        self._sent = len(self.journal.messages)
        return attrs.evolve(self._request(self.journal.messages), tools=self._specs)

    def show(self, event: StreamEvent) -> None:
        if isinstance(event, TextDelta) and (on_text := self.options.get("on_text")) is not None:
            self._send(partial(on_text, self._gap + event.text))
            self._gap, self._has_spoken = "", True

    async def plan(self, question: str, most: int) -> list[str]:
        """Have the model write search queries, outside the history."""

        def request() -> Request:
            prompt = prompts.plan(question, self.journal.messages[:-1], most, self.window.tokens)
            return self._request([Message("user", (Text(prompt),))])

        reply = await self.send_fitting(request, shown=False)
        return prompts.queries_in(self.model.adapter.answer_in(reply.message), most)

    async def call(self, name: str, each: Sequence[dict[str, Any]]) -> list[ToolOutput]:
        """Call a tool as if the model had."""
        ids = CallIds()
        calls = (
            ToolCall(ids.claim(None), name, msgspec.json.encode(arguments).decode()) for arguments in each
        )
        return await self.take_calls(Message("assistant", tuple(calls)), [None] * len(each)) if each else []

    async def run_call(self, call: ToolCall) -> ToolOutput:
        # The window tells the model that this is a repeat, if it can still see the first result.
        if earlier := self._outputs.get((call.name, call.arguments)):
            return earlier
        with suppress(InvalidRequest):
            if call.name == self.toolbox.search.name:
                asked = search_arguments(call.arguments)
                self.step("search", "; ".join(asked.get("queries", [asked["query"]])))
            elif call.name == self.toolbox.fetch.name:
                asked = fetch_arguments(call.arguments)
                self.step("fetch", " ".join(asked.get("urls", [asked["url"]])))
        output = await self.toolbox.acall(call.name, call.arguments)
        if output.data is not None and not any(part.error for part in output.parts):
            again = attrs.evolve(output, data=attrs.evolve(output.data, cached=True))
            self._outputs[call.name, call.arguments] = again
        return output

    async def take_calls(self, message: Message, refusals: Refusals) -> list[ToolOutput]:
        outputs = await self.run_calls(calls := message.calls, refusals)
        for error in dict.fromkeys(str(output.error) for output in outputs if output.error):
            self.step("error", error)
        for call, output in zip(calls, outputs, strict=True):
            self._note(call, output)
        stored_as = (message, results_of(calls, map(ToolOutput.for_storage, outputs)))
        await self.journal.append(message, results_of(calls, outputs), stored_as=stored_as)
        self._tool_cost = round((await self._records.spent()).usd - self._spent_before, 6)
        return outputs

    async def conclude(self) -> Reply:
        """Get an answer from the evidence so far."""
        self.tell(prompts.ANSWER_NOW)
        return await self.force_answer()

    async def finish(self, reply: Reply, mode: str, limit: Limit | None) -> Answer:
        """Store the model's last turn and report on the whole."""
        text, name = self.model.adapter.answer_in(reply.message), self.model.name
        if not text.strip() and reply.stop != "refusal":
            advice = (
                "Raise max_tokens." if reply.stop == "length" else f"Try `groundwire doctor --model {name}`."
            )
            raise ModelError(f"The model {name!r} ended without an answer. {advice}")
        await self.journal.append(reply.message)
        evidence = await self._records.evidence()
        citations = await asyncio.to_thread(find_citations, text, [*self._shown, *evidence])
        cited = {canonical_url(citation.url) for citation in citations}
        earlier = [piece for piece in evidence if canonical_url(piece.source.url) in cited]
        model_cost = self.model.cost(self.tokens) if self.tokens == self._used else None
        return Answer(
            text=text,
            citations=tuple(citations),
            sources=tuple(distinct_sources([*self._shown, *earlier])),
            actions=tuple(self._actions),
            rounds=self._rounds,
            tokens=self.tokens,
            cost=None if model_cost is None else model_cost + self._tool_cost,
            tool_cost=self._tool_cost,
            stop=_UNFINISHED.get(reply.stop) or limit or "answered",
            model=name,
            mode=mode,
            conversation=self._records.id,
            seconds=time.monotonic() - self._started,
        )

    async def send(self, request: Request, *, shown: bool = True) -> Reply:
        self.step("think", self.model.name)
        self._gap = "\n\n" if self._has_spoken else ""
        reply = await super().send(request, shown=shown)
        self._rounds += 1
        self._last_used = reply.tokens
        if not reply.tokens.total:
            written = self.window.estimate(Request(messages=[reply.message]))
            self._last_used = Tokens(input=self.window.estimate(request), output=written)
        self._used += self._last_used
        return reply

    def _request(self, messages: Sequence[Message]) -> Request:
        effort, max_tokens = self.options.get("effort"), self.options.get("max_tokens")
        return Request(messages=messages, system=self._system, effort=effort, max_tokens=max_tokens)

    def _own_history(self) -> list[Message]:
        if not (history := self.options.get("history")):
            return []
        if not isinstance(history, list | tuple):
            raise ConversionError("history must be a list of messages.")
        protocol = self.options.get("history_protocol") or self.model.protocol
        adapter = self.model.adapters.for_history(protocol, {})
        return [without_keys(each, self.model.secrets) for each in adapter.read_history(plain(history))]

    def _note(self, call: ToolCall, output: ToolOutput) -> None:
        kinds = {self.toolbox.search.name: "search", self.toolbox.fetch.name: "fetch"}
        self._actions.append(
            Action(
                tool=kinds.get(call.name, call.name),
                arguments=output.arguments,
                urls=tuple(source.url for source in output.sources),
                error=str(output.error) if output.error else None,
                cached=output.data is not None and output.data.cached,
            )
        )
        self._shown += evidence_of(output)
