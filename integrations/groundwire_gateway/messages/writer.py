"""The events of a Messages stream, and the message that they add up to."""

from collections.abc import Sequence
from functools import cached_property

import msgspec

from groundwire import Evidence, Page, ToolOutput, canonical_url
from groundwire.history import Json, Tokens, ToolCall
from groundwire.integration import best_sentence
from groundwire_gateway.events import block_events
from groundwire_gateway.exchange import Exchange
from groundwire_gateway.failures import Failure
from groundwire_gateway.hosting.tools import HostedUse
from groundwire_gateway.hosting.writer import Stop, Writer
from groundwire_gateway.messages.citing import BlockCutter, Cut
from groundwire_gateway.messages.options import MessagesBody
from groundwire_gateway.messages.results import error_content, hit_content, page_content
from groundwire_gateway.state.memory import HostedResult, SealedState, Stored

_CITED_CHARS = 150
_STOPS: dict[Stop, str] = {
    "end": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "refusal": "refusal",
    "paused": "pause_turn",
    "gave_up": "pause_turn",
}


class MessageWriter(Writer):
    """One block is open at a time: the last of the content.

    With `cites_pages`, fetched pages are cited as documents. With `spells_results`, each search's text
    follows it as a block of its own.
    """

    call_prefix = "srvtoolu"

    def __init__(
        self,
        exchange: Exchange,
        options: MessagesBody,
        evidence: Sequence[Evidence],
        *,
        cites_pages: bool,
        spells_results: bool,
    ) -> None:
        super().__init__(exchange, evidence, stream=options.stream)
        self._options, self._cites_pages, self._spells_results = options, cites_pages, spells_results
        self._message: Json = {
            "id": self._ids.of_reply("msg"),
            "type": "message",
            "role": "assistant",
            "model": options.model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
        self._content: list[Json] = []
        self._cutter = BlockCutter()
        self._uncarried: dict[str, HostedResult] = {}

    def reasoning(self, delta: str) -> None:
        if self._options.thinks and self._options.thinking.get("display") != "omitted":
            self._extend({"type": "thinking", "thinking": "", "signature": ""}, delta)

    def remember(self, state: SealedState) -> None:
        token = self._memory.seal(state)
        if not self._options.thinks:
            self._whole({"type": "redacted_thinking", "data": token})
            return
        if self._open is None:
            self._start({"type": "thinking", "thinking": "", "signature": ""})
        self._end_thinking(token)

    def text(self, delta: str) -> None:
        if self._open == "thinking":
            self._end_thinking(self._blank_token)
        # Structured output must stay in one block, and takes no citations.
        is_cut = self._evidence and not self._options.output_config.format
        for piece in self._cutter.feed(delta, self._evidence) if is_cut else (delta,):
            if isinstance(piece, Cut):
                self._end_text(piece)
            else:
                self._extend({"type": "text", "text": ""}, piece)

    def end_text(self) -> None:
        if self._open == "thinking":
            self._end_thinking(self._blank_token)
        elif self._open == "text":
            self._end_text(self._cutter.finish(self._evidence))

    def hosted_call(self, use: HostedUse) -> None:
        self._whole({"type": "server_tool_use", "id": use.id, "name": use.kind, "input": use.arguments})

    def hosted_result(self, use: HostedUse, output: ToolOutput, result: HostedResult) -> None:
        content: Json | list[Json]
        if output.error:
            content = error_content(use.kind, output.error)
        elif isinstance(output.data, Page):
            content = page_content(output.data, self._cites_pages)
        else:
            content = [hit_content(source, self._blank_token) for source in output.sources]
        if content and isinstance(content, list):
            content[0]["encrypted_content"] = self._memory.seal(SealedState(results={use.id: result}))
        else:
            self._uncarried[use.id] = result
        self._succeeded[use.kind] += sum(not part.is_error for part in output.parts or [output])
        self._whole({"type": f"{use.kind}_tool_result", "tool_use_id": use.id, "content": content})
        if self._spells_results:
            self._whole({"type": "text", "text": f"{output.text}\n\n"})

    def client_call(self, call: ToolCall) -> None:
        try:
            arguments = msgspec.json.decode(call.arguments, type=Json)
        except (ValueError, RecursionError):
            arguments = {"invalid_json": call.arguments}
        self._whole({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})

    async def finish(self, stop: Stop, tokens: Tokens) -> Json:
        self._begin()
        # Only a search hit has a field in which a client carries state.
        if self._uncarried:
            await self._memory.store(self._message["id"], Stored(results=self._uncarried))
        met = self.stop_sequence if stop == "end" else None
        ending = {"stop_reason": "stop_sequence" if met else _STOPS[stop], "stop_sequence": met}
        usage = {
            "input_tokens": tokens.input - tokens.cached - tokens.cache_write,
            "cache_creation_input_tokens": tokens.cache_write,
            "cache_read_input_tokens": tokens.cached,
            "output_tokens": tokens.output,
            "server_tool_use": {
                "web_search_requests": self._succeeded["web_search"],
                "web_fetch_requests": self._succeeded["web_fetch"],
            },
        }
        self._responder.event({"type": "message_delta", "delta": ending, "usage": usage})
        self._responder.event({"type": "message_stop"})
        return self._message | {"content": self._content, **ending, "usage": usage}

    def ping(self) -> None:
        self._begin()
        self._responder.event({"type": "ping"})

    def fail(self, failure: Failure) -> None:
        self._responder.event(failure.for_anthropic())

    @cached_property
    def _blank_token(self) -> str:
        return self._memory.seal(SealedState())

    def _end_thinking(self, token: str) -> None:
        self._delta(type="signature_delta", signature=token)
        self._stop(thinking="".join(self._pieces), signature=token)

    def _end_text(self, cut: Cut) -> None:
        found = (self._citation(citation.url, cut.claim) for citation in cut.citations)
        citations = list(filter(None, found))
        for citation in citations:
            self._delta(type="citations_delta", citation=citation)
        self._stop(text="".join(self._pieces), **({"citations": citations} if citations else {}))

    def _citation(self, url: str, claim: str) -> Json | None:
        page = canonical_url(url)
        for index, (address, document) in reversed(self._documents()) if self._cites_pages else ():
            if address == page:
                start, end = best_sentence(text := document["source"]["data"], claim, _CITED_CHARS)
                return {
                    "type": "char_location",
                    "cited_text": text[start:end],
                    "document_index": index,
                    "document_title": document.get("title"),
                    "start_char_index": start,
                    "end_char_index": end,
                }
        shown = [each for each in self._evidence if canonical_url(each.source.url) == page]
        # Of several pages that one call opened, only the first is a document.
        if not any(each.seen != "read" or (self._cites_pages and each.text) for each in shown):
            return None
        text = "\n".join(each.text or each.source.snippet for each in shown)
        start, end = best_sentence(text, claim, _CITED_CHARS)
        return {
            "type": "web_search_result_location",
            "url": url,
            "title": shown[0].source.title,
            "cited_text": text[start:end],
            "encrypted_index": self._blank_token,
        }

    def _documents(self) -> list[tuple[int, tuple[str | None, Json]]]:
        """Number every document of the conversation, and give the URL of those that were fetched as text."""
        documents: list[tuple[str | None, Json]] = []
        for block in (*self._options.blocks(), *self._content):
            if block["type"] == "document":
                documents.append((None, block))
            elif block["type"] == "web_fetch_tool_result" and "content" in block["content"]:
                page = block["content"]["content"]
                is_text = page["source"]["type"] == "text"
                documents.append((canonical_url(block["content"]["url"]) if is_text else None, page))
        return list(enumerate(documents))

    def _whole(self, block: Json) -> None:
        self._begin()
        for event in block_events(block, len(self._content)):
            self._responder.event(event)
        self._content.append(block)

    def _extend(self, blank: Json, delta: str) -> None:
        kind = blank["type"]
        if self._open != kind:
            self._start(blank)
        self._pieces.append(delta)
        if self._responder.stream:
            self._delta(type=f"{kind}_delta", **{kind: delta})

    def _start(self, block: Json) -> None:
        self._begin()
        self._open = block["type"]
        self._responder.event(
            {"type": "content_block_start", "index": len(self._content), "content_block": block}
        )
        self._content.append(block)

    def _delta(self, **delta: object) -> None:
        self._responder.event(
            {"type": "content_block_delta", "index": len(self._content) - 1, "delta": delta}
        )

    def _stop(self, **fields: object) -> None:
        self._content[-1] |= fields
        self._open, self._pieces = None, []
        self._responder.event({"type": "content_block_stop", "index": len(self._content) - 1})

    def _begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._responder.event({"type": "message_start", "message": self._message})
