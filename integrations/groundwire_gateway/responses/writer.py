"""The events of a Responses stream, and the response that they add up to."""

import time
from collections.abc import Sequence
from itertools import count

import attrs

from groundwire import Evidence, SearchResults, ToolOutput, find_citations
from groundwire.history import Citation, Json, Tokens, ToolCall
from groundwire.integration import evidence_of
from groundwire_gateway.events import emptied, filling
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.failures import Failure
from groundwire_gateway.hosting.tools import HostedUse
from groundwire_gateway.hosting.writer import Stop, Writer
from groundwire_gateway.responses.client_tools import ClientTools
from groundwire_gateway.responses.options import ResponsesBody
from groundwire_gateway.state.memory import HostedResult, SealedState, Stored

_INCOMPLETE = {
    "length": "max_output_tokens",
    "paused": "max_messages",
    "refusal": "content_filter",
    "gave_up": "max_messages",
}

# Codex gives up after 300 s without an event, and a comment is not one.
_SECONDS_WITHOUT_EVENT = 30

_CALL_PREFIXES = {"function_call": "fc", "custom_tool_call": "ctc", "tool_search_call": "tsc"}


class ResponseWriter(Writer):
    """One item is open at a time: the last of the output."""

    call_prefix = "ws"

    def __init__(
        self, exchange: Exchange, options: ResponsesBody, evidence: Sequence[Evidence], tools: ClientTools
    ) -> None:
        super().__init__(exchange, evidence, stream=options.stream, previous=options.previous_response_id)
        self._options, self._tools = options, tools
        self._output: list[Json] = []
        self._response: Json = {
            "id": self._ids.of_reply("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            **options.echoed(),
            "output": [],
            "usage": None,
        }
        self._numbers = count()
        self._last_event_at = 0.0
        self._results: dict[str, HostedResult] = {}
        self._withheld: dict[str, HostedResult] = {}

    def reasoning(self, delta: str) -> None:
        if not self._options.reasoning.get("summary"):
            return
        if self._open is None:
            self._add("rs", {"type": "reasoning", "summary": []})
            part = {"type": "summary_text", "text": ""}
            self._item_event("reasoning_summary_part.added", summary_index=0, part=part)
        self._pieces.append(delta)
        self._item_event("reasoning_summary_text.delta", summary_index=0, delta=delta)

    def remember(self, state: SealedState) -> None:
        if self._open is None:
            self._add("rs", {"type": "reasoning", "summary": []})
        self._end_reasoning(encrypted_content=self._memory.seal(state))

    def text(self, delta: str) -> None:
        if self._open != "message":
            self.end_text()
            self._add("msg", {"type": "message", "status": "in_progress", "role": "assistant", "content": []})
            self._item_event("content_part.added", content_index=0, part=_text_part("", []))
        self._pieces.append(delta)
        if self._responder.stream:
            self._item_event("output_text.delta", content_index=0, delta=delta, logprobs=())

    def end_text(self) -> None:
        if self._open == "reasoning":
            self._end_reasoning()
        elif self._open == "message":
            text = "".join(self._pieces)
            notes = list(map(_annotation, find_citations(text, self._evidence))) if self._evidence else []
            for place, note in enumerate(notes):
                self._item_event(
                    "output_text.annotation.added", content_index=0, annotation_index=place, annotation=note
                )
            part = _text_part(text, notes)
            self._item_event("output_text.done", content_index=0, text=text, logprobs=())
            self._item_event("content_part.done", content_index=0, part=part)
            self._done(status="completed", content=[part])

    def hosted_call(self, use: HostedUse) -> None:
        item = {"id": use.id, "type": "web_search_call", "status": "in_progress", "action": _action(use)}
        self._add(None, item)
        self._item_event("web_search_call.in_progress")
        self._item_event("web_search_call.searching")

    def hosted_result(self, use: HostedUse, output: ToolOutput, result: HostedResult) -> None:
        self._results[use.id] = result
        if not output.storable:
            bare = output.for_storage()
            self._withheld[use.id] = attrs.evolve(result, text=bare.text, evidence=evidence_of(bare))
        fields, include = {"action": self._output[-1]["action"]}, self._options.include
        if isinstance(output.data, SearchResults) and "web_search_call.action.sources" in include:
            sources = [{"type": "url", "url": source.url} for source in output.sources]
            fields["action"] = {**fields["action"], "sources": sources}
        if "web_search_call.results" in include:
            fields["results"] = [
                {
                    "type": "text_result",
                    "url": source.url,
                    "title": source.title,
                    "snippet": "\n\n".join(filter(None, (source.snippet, source.passages))),
                }
                for source in output.sources
            ]
        if not output.is_error:
            self._succeeded[use.kind] += sum(not part.is_error for part in output.parts or [output])
            self._item_event("web_search_call.completed")
        self._done(status="failed" if output.is_error else "completed", **fields)

    def end_hosted(self) -> None:
        # Clients such as Codex send a search back without its results, but a reasoning item whole.
        if not self._options.store:
            self.remember(SealedState(results=self._results))
            self._results = {}

    def client_call(self, call: ToolCall) -> None:
        item = self._tools.item(call)
        self._add(_CALL_PREFIXES[item["type"]], {**emptied(item), "status": "in_progress"})
        for event in filling(item, {}):
            self._item_event(event.pop("type").removeprefix("response."), **event)
        self._done(**item, status="completed")

    async def finish(self, stop: Stop, tokens: Tokens) -> Json:
        self._begin()
        reason = _INCOMPLETE.get(stop)
        response: Json = self._response | {
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "completed_at": None if reason else int(time.time()),
            "output": self._output,
            "usage": _usage(tokens),
            "tool_usage": _tool_usage(self._succeeded["web_search"]),
        }
        if self._options.store:
            await self._memory.store(response["id"], self._stored(response))
        self._event(response["status"], response=response)
        return response

    def ping(self) -> None:
        self._begin()
        self._responder.write(b": ping\n\n")
        if time.monotonic() - self._last_event_at >= _SECONDS_WITHOUT_EVENT:
            self._event("in_progress", response=self._response)

    def must_carry(self, failure: Failure) -> bool:
        return failure.ends_the_work

    def fail(self, failure: Failure) -> None:
        self._begin()
        error = failure.in_response()
        self._responder.event(failure.as_openai_event(next(self._numbers)))
        self._event(
            "failed", response=self._response | {"status": "failed", "error": error, "output": self._output}
        )

    def _stored(self, response: Json) -> Stored:
        output = [item | {"results": None} if item["id"] in self._withheld else item for item in self._output]
        return Stored(
            results=self._results | self._withheld,
            input=self._options.items,
            response=response | {"output": output},
            previous=self._options.previous_response_id,
        )

    def _end_reasoning(self, **fields: object) -> None:
        summary = [{"type": "summary_text", "text": "".join(self._pieces)}] if self._pieces else []
        for part in summary:
            self._item_event("reasoning_summary_text.done", summary_index=0, text=part["text"])
            self._item_event("reasoning_summary_part.done", summary_index=0, part=part)
        self._done(summary=summary, **fields)

    def _add(self, prefix: str | None, item: Json) -> None:
        self._begin()
        self._open = item["type"]
        self._output.append({"id": self._ids.of_item(prefix), **item} if prefix else item)
        self._event("output_item.added", output_index=len(self._output) - 1, item=self._output[-1])

    def _done(self, **fields: object) -> None:
        self._output[-1] |= fields
        self._open, self._pieces = None, []
        self._event("output_item.done", output_index=len(self._output) - 1, item=self._output[-1])

    def _begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._event("created", response=self._response)
            self._event("in_progress", response=self._response)

    def _item_event(self, kind: str, /, **fields: object) -> None:
        self._event(kind, item_id=self._output[-1]["id"], output_index=len(self._output) - 1, **fields)

    def _event(self, kind: str, /, **fields: object) -> None:
        self._last_event_at = time.monotonic()
        self._responder.event({"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields})


def _text_part(text: str, annotations: Sequence[object]) -> Json:
    return {"type": "output_text", "text": text, "annotations": annotations, "logprobs": []}


def _annotation(cited: Citation) -> Json:
    place = {"start_index": cited.start, "end_index": cited.end}
    return {"type": "url_citation", "url": cited.url, "title": cited.title, **place}


def _action(use: HostedUse) -> Json:
    asked = use.arguments
    if use.kind == "web_search":
        return {
            "type": "search",
            "query": asked.get("query", ""),
            "queries": asked.get("queries", [asked.get("query", "")]),
        }
    if "find" in asked:
        return {"type": "find_in_page", "url": asked["url"], "pattern": asked["find"]}
    return {"type": "open_page", "url": asked.get("url")}


def _usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.input,
        "input_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.total,
    }


def _tool_usage(searches: int) -> Json:
    # The SDK's type demands the image counts too.
    images = dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 0)
    details = {"input_tokens_details": {"image_tokens": 0, "text_tokens": 0}}
    return {"web_search": {"num_requests": searches}, "image_gen": images | details}
