"""One question's work: the model's turns, the tool calls and what they cost."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import attrs
import msgspec

from groundwire._ask import prompts
from groundwire._ask.answer import Action, Answer, Limit, Step, StepKind
from groundwire._ask.journal import Journal
from groundwire._ask.options import AskOptions
from groundwire._base.urls import canonical_url
from groundwire._base.values import plain
from groundwire._models.client import ModelClient
from groundwire._models.evidence import hosted_evidence
from groundwire._models.masking import without_keys
from groundwire._models.pairing import CallIds, without_reasoning
from groundwire._models.rationing import ration, with_first_calls
from groundwire._runtime.budget import Caller
from groundwire._runtime.records import ConversationRecords
from groundwire._settings.schema import Budget
from groundwire._text.clean import shorten, strip_invisible
from groundwire._text.links import urls_in
from groundwire._tools.arguments import fetch_arguments, search_arguments
from groundwire._tools.runner import call_all, failed_output
from groundwire._tools.toolbox import Toolbox
from groundwire._types.exchange import Reply, Request, TextDelta, Tokens, ToolChoice
from groundwire._types.messages import Message, Text, ToolCall, ToolResult
from groundwire._types.records import Evidence, distinct_sources
from groundwire._types.results import Page, ToolOutput
from groundwire._verify.references import find_citations
from groundwire.errors import ConfigError, ConversionError, InvalidRequest, ModelError

Emit = Callable[[Step | str], None]

_CHARS_PER_TOKEN = 3


class Research:
    """The steps that the modes are made of. It lives on the background loop."""

    def __init__(
        self,
        client: ModelClient,
        toolbox: Toolbox,
        records: ConversationRecords,
        options: AskOptions,
        emit: Emit,
    ) -> None:
        self.model, self.options, self._emit = client.name, options, emit
        self._client, self.toolbox, self._records = client, toolbox, records
        self.redact = client.secrets.redact_content
        if options.get("max_usd") and self._client.cost(Tokens()) is None:
            raise ConfigError(
                f"max_usd needs the model's prices. Set usd_per_million_input and usd_per_million_output "
                f"in [models.{client.name}], or limit the work with max_total_tokens."
            )
        self._now = datetime.fromtimestamp(client.clock(), UTC)
        own_system = self.redact(options.get("system") or "")
        self._system = prompts.system(self.toolbox.system_prompt, self._now.date(), own_system)
        setup = msgspec.json.encode([self._system, self.toolbox.specs])
        self.journal = Journal(records, blake2b(setup, digest_size=8).hexdigest())

        self._started = time.monotonic()
        self._actions: list[Action] = []
        self._shown: list[Evidence] = []
        self._rounds = self._sent = 0
        self._tokens = Tokens()
        # For the caps, these two are estimated where a server reports no tokens.
        self._used = self._last_used = Tokens()
        self._spent_before = self._tool_cost = 0.0
        self._mid_text = False

    async def begin(self, question: str) -> None:
        """Load the history, and add to it the user's own and the question."""
        await self.journal.load(self._client.adapter.binds_reasoning)
        new = [*self._own_history(), Message("user", (Text(question),))]
        if len(new) > 1:
            # What cannot be carried is refused before it is stored.
            self._client.adapter.write_history(new)
            await self._records.add_evidence(hosted_evidence(new, self._now, "hosted"), "hosted")
        await self._records.allow_urls(
            urls_in("\n".join(each.text for each in new if each.role != "assistant"))
        )
        self.journal.messages += new
        self._spent_before = (await self._records.spent()).usd
        if max_usd := self.options.get("max_usd"):
            cap = Budget(usd_per_conversation=self._spent_before + max_usd)
            self.toolbox = self.toolbox._narrowed(Caller(budgets=(("", cap),)))

    def over_budget(self, more_chars: int = 0, requests: int = 2) -> bool:
        """Estimate whether so many more requests would pass a cap: by default a round and the answer."""
        size = self._last_used + Tokens(input=_tokens_in(self.journal.messages[self._sent :], more_chars))
        ahead = sum([size] * requests, self._used)
        max_usd, max_tokens = self.options.get("max_usd"), self.options.get("max_total_tokens")
        if max_usd and (self._client.cost(ahead) or 0) + self._tool_cost > max_usd:
            return True
        return bool(max_tokens and ahead.total > max_tokens)

    def affordable_pages(self, wanted: int) -> int:
        """Return how many pages the model can be shown for its answer within the caps."""
        chars = self.options.get("fetch_chars") or 0
        return next((n for n in range(wanted) if self.over_budget((n + 1) * chars, requests=1)), wanted)

    def step(self, kind: StepKind, detail: str) -> None:
        """Report progress in words that are safe to print."""
        self._emit(Step(kind, shorten(" ".join(strip_invisible(detail).split()), 500)))

    def tell(self, instruction: str) -> None:
        """Say something to the model on the user's behalf."""
        self.journal.messages.append(Message("user", (Text(instruction),)))

    async def turn(self, tool_choice: ToolChoice = "auto") -> Reply:
        """Have the model go on with the history."""
        request = Request(messages=self.journal.messages, tools=self.toolbox.specs, tool_choice=tool_choice)
        self._sent = len(self.journal.messages)
        return await self._ask(request, shown=True)

    async def plan(self, question: str, most: int) -> list[str]:
        """Have the model write search queries, outside the history."""
        prompt = prompts.plan(question, self.journal.messages[:-1], most)
        reply = await self._ask(Request(messages=[Message("user", (Text(prompt),))]), shown=False)
        return prompts.queries_in(reply.message.text, most)

    async def call(self, name: str, each: Sequence[dict[str, Any]]) -> list[ToolOutput]:
        """Call a tool as if the model had."""
        ids = CallIds()
        calls = (
            ToolCall(ids.claim(None), name, msgspec.json.encode(arguments).decode()) for arguments in each
        )
        return await self._run(Message("assistant", tuple(calls)), [None] * len(each)) if each else []

    async def run_calls(self, message: Message) -> None:
        """Run as many of the model's calls as one reply may make."""
        refusals = ration(message.calls, [spec.name for spec in self.toolbox.specs])
        if unrun := len(message.calls) - refusals.count(None):
            self.step("error", f"{unrun} of the model's {len(message.calls)} calls are not run.")
        await self._run(with_first_calls(message, len(refusals)), refusals)

    async def _run(self, message: Message, refusals: Sequence[str | None]) -> list[ToolOutput]:
        """Run calls at once, and add the step to the history."""
        allowed = [call for call, refusal in zip(message.calls, refusals, strict=True) if not refusal]
        for call in allowed:
            self._announce(call)
        ran = await call_all(self.toolbox, allowed)
        for error in (output.error for output in ran if output.error):
            self.step("error", str(error))
        in_order = iter(ran)
        outputs = [failed_output(refusal) if refusal else next(in_order) for refusal in refusals]
        answered = list(zip(message.calls, outputs, strict=True))
        for call, output in answered:
            self._note(call, output)

        def results(text_of: Callable[[ToolOutput], str]) -> Message:
            return Message(
                "user", tuple(ToolResult(c.id, (Text(text_of(o)),), o.is_error) for c, o in answered)
            )

        stored_as = None if all(output.storable for output in outputs) else (message, results(_storable_text))
        await self.journal.append(message, results(lambda output: output.text), stored_as=stored_as)
        self._tool_cost = round((await self._records.spent()).usd - self._spent_before, 6)
        return outputs

    async def conclude(self) -> Reply:
        """Get an answer from the evidence so far."""
        self.tell(prompts.ANSWER_NOW)
        reply = await self.turn("none")
        if reply.stop in ("tool_calls", "lost_calls") or (
            reply.stop == "end" and not reply.message.text.strip()
        ):
            retold = prompts.as_text(without_reasoning(self.journal.messages))
            reply = await self._ask(Request(messages=retold), shown=True)
            reply = attrs.evolve(reply, message=Message("assistant", (Text(reply.message.text),)))
        return reply

    async def finish(self, reply: Reply, mode: str, limit: Limit | None) -> Answer:
        """Store the model's last turn and report on the whole."""
        text, name = reply.message.text, self.model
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
        model_cost = self._client.cost(self._tokens) if self._tokens == self._used else None
        return Answer(
            text=text,
            citations=tuple(citations),
            sources=tuple(distinct_sources([*self._shown, *earlier])),
            actions=tuple(self._actions),
            rounds=self._rounds,
            tokens=self._tokens,
            cost=None if model_cost is None else model_cost + self._tool_cost,
            tool_cost=self._tool_cost,
            stop=reply.stop if reply.stop == "length" or reply.stop == "refusal" else limit or "answered",
            model=name,
            mode=mode,
            conversation=self._records.id,
            seconds=time.monotonic() - self._started,
        )

    async def _ask(self, request: Request, *, shown: bool) -> Reply:
        options = self.options
        request = attrs.evolve(
            request, system=self._system, effort=options.get("effort"), max_tokens=options.get("max_tokens")
        )
        self.step("think", self.model)
        gap = "\n\n" if self._mid_text else ""
        async with aclosing(self._client.stream(request)) as events:
            async for event in events:
                if isinstance(event, Reply):
                    reply = event
                elif shown and isinstance(event, TextDelta):
                    self._emit(gap + event.text)
                    gap, self._mid_text = "", True
        self._rounds += 1
        self._last_used = reply.tokens
        if not reply.tokens.total:
            sent = _tokens_in(request.messages, len(self._system) + len(msgspec.json.encode(request.tools)))
            self._last_used = Tokens(input=sent, output=_tokens_in([reply.message]))
        self._tokens, self._used = self._tokens + reply.tokens, self._used + self._last_used
        return reply

    def _own_history(self) -> list[Message]:
        if not (history := self.options.get("history")):
            return []
        if not isinstance(history, list | tuple):
            raise ConversionError("history must be a list of messages.")
        protocol = self.options.get("history_protocol") or self._client.protocol
        adapter = self._client.adapters.for_history(protocol, {})
        return [without_keys(each, self._client.secrets) for each in adapter.read_history(plain(history))]

    def _announce(self, call: ToolCall) -> None:
        with suppress(InvalidRequest):
            if call.name == self.toolbox.search.name:
                self.step("search", search_arguments(call.arguments)["query"])
            elif call.name == self.toolbox.fetch.name:
                self.step("fetch", fetch_arguments(call.arguments)["url"])

    def _note(self, call: ToolCall, output: ToolOutput) -> None:
        tool = {self.toolbox.search.name: "search", self.toolbox.fetch.name: "fetch"}.get(
            call.name, call.name
        )
        self._actions.append(
            Action(
                tool=tool,
                arguments=output.arguments,
                urls=tuple(source.url for source in output.sources),
                error=str(output.error) if output.error else None,
                cached=output.data is not None and output.data.cached,
            )
        )
        aliases = (output.arguments["url"],) if isinstance(output.data, Page) else ()
        for source in output.sources:
            self._shown.append(
                Evidence(source=source, seen="read" if aliases else "snippet", text=None, aliases=aliases)
            )


def _tokens_in(messages: Sequence[Message], more_chars: int = 0) -> int:
    chars = sum(len(part.text) for m in messages for part in m.parts if isinstance(part, Text | ToolResult))
    return (chars + more_chars) // _CHARS_PER_TOKEN


def _storable_text(output: ToolOutput) -> str:
    if output.storable:
        return output.text
    urls = "".join(f"\nURL: {source.url}" for source in output.sources)
    return f"These results may not be stored. Search again, or read the pages, to see them.{urls}"
