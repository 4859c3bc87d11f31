"""The chunks of a Chat Completions stream, and the completion that they add up to."""

import time
from collections.abc import Sequence

import attrs

from groundwire import Evidence, ToolOutput, find_citations
from groundwire.history import Citation, Json, Tokens, ToolCall
from groundwire.integration import evidence_of
from groundwire_gateway.chat.history import Transcript
from groundwire_gateway.chat.options import ChatBody
from groundwire_gateway.events import DONE, chunk, usage_chunk
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.failures import Failure
from groundwire_gateway.hosting.tools import HostedUse
from groundwire_gateway.hosting.writer import Stop, Writer
from groundwire_gateway.responses.client_tools import ClientTools
from groundwire_gateway.state.memory import HostedResult, ReplyStep, SealedState

_FINISH_REASONS = {"end": "stop", "tool_calls": "tool_calls", "refusal": "content_filter"}


class ChatWriter(Writer):
    """The protocol has one message for all that the model says, and no place for a hosted call."""

    call_prefix = "call"

    def __init__(
        self,
        exchange: Exchange,
        options: ChatBody,
        evidence: Sequence[Evidence],
        tools: ClientTools,
        transcript: Transcript,
        *,
        only_last_text: bool,
    ) -> None:
        super().__init__(exchange, evidence, stream=options.stream, previous=transcript.previous)
        self._options, self._tools, self._transcript = options, tools, transcript
        self._only_last_text = only_last_text
        self._reply_id = self._ids.of_reply("chatcmpl")
        self._head = {
            "id": self._reply_id.replace("_", "-"),
            "created": int(time.time()),
            "model": exchange.caller.masked(options.model),
        }
        self._said: dict[str, list[str]] = {"content": [], "reasoning_content": []}
        self._calls: list[Json] = []
        self._steps: list[ReplyStep] = []

    def reasoning(self, delta: str) -> None:
        self._say("reasoning_content", delta)

    def remember(self, state: SealedState) -> None:
        self._steps.append(ReplyStep(state=state))

    def text(self, delta: str) -> None:
        self._pieces.append(delta)
        if not self._only_last_text:
            self._say("content", delta)

    def end_text(self) -> None:
        if self._pieces:
            self._steps.append(ReplyStep(text="".join(self._pieces)))
        self._open, self._pieces = None, []

    def hosted_call(self, use: HostedUse) -> None:
        self._begin()

    def hosted_result(self, use: HostedUse, output: ToolOutput, result: HostedResult) -> None:
        if not output.storable:
            bare = output.for_storage()
            result = attrs.evolve(result, text=bare.text, evidence=evidence_of(bare))
        self._steps.append(ReplyStep(result=result))

    def client_call(self, call: ToolCall) -> None:
        item, call_id = self._tools.item(call), self.call_id()
        kind, field = ("custom", "input") if "input" in item else ("function", "arguments")
        shown = {"id": call_id, "type": kind, kind: {"name": call.name, field: item[field]}}
        self._delta(tool_calls=[{"index": len(self._calls), **shown}])
        self._calls.append(shown)
        self._steps.append(ReplyStep(call=call, call_id=call_id))

    async def finish(self, stop: Stop, tokens: Tokens) -> Json:
        if self._only_last_text and self._steps and (last := self._steps[-1].text):
            self._say("content", last)
        text, reasoning = map("".join, self._said.values())
        notes = list(map(_annotation, find_citations(text, self._evidence))) if self._evidence else []
        content = text or (None if self._calls else "")
        message: Json = {"role": "assistant", "content": content, "refusal": None, "annotations": notes}
        message |= {"reasoning_content": reasoning} if reasoning else {}
        message |= {"tool_calls": self._calls} if self._calls else {}
        if any(step.state or step.result for step in self._steps):
            await self._transcript.keep(self._reply_id, message, self._steps)
        # All in one chunk: OpenAI's SDK cannot join two lists whose entries have no index.
        if notes:
            self._delta(annotations=notes)
        reason, usage = _FINISH_REASONS.get(stop, "length"), _usage(tokens)
        self._delta(reason)
        if self._options.stream_options.include_usage:
            self._responder.event(usage_chunk(self._head, usage))
        if self._responder.stream:
            self._responder.write(DONE)
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": reason}
        return {**self._head, "object": "chat.completion", "choices": [choice], "usage": usage}

    def ping(self) -> None:
        self._responder.write(b": ping\n\n")

    def fail(self, failure: Failure) -> None:
        self._responder.event(failure.for_openai())

    def _say(self, field: str, delta: str) -> None:
        """Add to the answer or the reasoning, in a new paragraph for each message of the model's."""
        if self._open != field and self._said[field]:
            delta = f"\n\n{delta}"
        self._open = field
        self._said[field].append(delta)
        self._delta(None, **{field: delta})

    def _begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._delta(role="assistant", content="")

    def _delta(self, finish_reason: str | None = None, /, **delta: object) -> None:
        if self._responder.stream:
            self._begin()
            self._responder.event(chunk(self._head, delta, finish_reason=finish_reason))


def _annotation(cited: Citation) -> Json:
    fields = {"url": cited.url, "title": cited.title, "start_index": cited.start, "end_index": cited.end}
    return {"type": "url_citation", "url_citation": fields}


def _usage(tokens: Tokens) -> Json:
    return {
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
        "completion_tokens": tokens.output,
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.total,
    }
