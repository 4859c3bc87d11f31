"""What the adapters share."""

import json
import re
from abc import abstractmethod
from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import attrs
import msgspec

import groundwire
from groundwire import ConversionError, ModelError, ToolSpec
from groundwire.history import (
    Citation,
    HostedHit,
    Json,
    Media,
    Message,
    Opaque,
    Part,
    Reply,
    Request,
    StopReason,
    Text,
    Tokens,
    ToolCall,
    ToolResult,
)
from groundwire.plugin import HistoryAdapter, dig, model_error

T = TypeVar("T")

_ENCODER = json.JSONEncoder(ensure_ascii=False)
_DECODER = msgspec.json.Decoder(Json)
_NOT_IN_A_NAME = re.compile(r"[^\w.:/-]")
_TEXT_TYPE = re.compile(r"text/.*|application/(.*\+)?(json|xml|(x-)?yaml|toml|javascript|x-sh|sql)")


@attrs.frozen(kw_only=True)
class Quirks:
    """What a server may not accept. Where one is false, that part of a request is left out."""

    tool_choice: bool = True
    forced_tool_choice: bool = True
    sampling: bool = True
    effort: bool = True

    def choice(self, request: Request, named: Callable[[str], Json]) -> str | Json | None:
        """Return the tool choice to send, where `named` spells that of one tool. `auto` need not be sent."""
        choice = request.tool_choice
        allowed = self.tool_choice and (self.forced_tool_choice or choice == "none")
        if not allowed or not request.tools or choice == "auto":
            return None
        return choice if isinstance(choice, str) else named(choice.name)


Q = TypeVar("Q", bound=Quirks)


class ModelProtocol(HistoryAdapter[Q]):
    """The parts of requests and replies that the protocols spell alike."""

    @abstractmethod
    def request_fields(self, request: Request, stream: bool) -> Json:
        """Return the protocol's own fields of a request. Those that are None are left out."""

    @abstractmethod
    def tokens(self, usage: Any) -> Tokens:
        """Read a reply's `usage`."""

    def write_request(self, request: Request, *, model: str, stream: bool) -> Json:
        body = {"model": model, **self.request_fields(request, stream), "stream": stream or None}
        if self.settings.sampling:
            body.update(temperature=request.temperature, top_p=request.top_p)
        return present(body)

    def read_reply(self, reply: Json) -> Reply:
        """Leave out the calls that must not be run."""
        if reply.get("error") or reply.get("object") == "error":
            raise model_error(reply)
        turn = self.read_turn(reply)
        if turn.stop == "failed":
            raise cut_short()
        # The turn's messages are mended for their way back, but a tool gets a call as the model wrote it.
        written = {call.id: call for call in turn.calls}
        kept = tuple(
            attrs.evolve(written[part.id], extra=part.extra) if isinstance(part, ToolCall) else part
            for message in self.read_history(turn.messages)
            for part in message.parts
            if turn.stop == "tool_calls" or not isinstance(part, ToolCall)
        )
        tokens = self.tokens(reply.get("usage"))
        return Reply(message=Message("assistant", kept), stop=turn.stop, tokens=tokens)


def declared(tool: ToolSpec, schema_field: str = "parameters") -> Json:
    """Describe a tool. The protocols differ only in what they call its schema."""
    return {"name": tool.name, "description": tool.description, schema_field: tool.parameters}


def unsupported(field: str) -> str:
    """Return a pattern for a refusal of the field itself, as opposed to one of a bad value."""
    words = (
        "support|not allowed|not permitted|may not|cannot be|deprecated|unknown (field|param)|unrecognized"
    )
    return f"^(?=.*({field}))(?=.*({words}))"


REFUSALS: Mapping[str, Json] = {
    unsupported("tool_choice"): {"forced_tool_choice": False},
    unsupported("tool.choice"): {"tool_choice": False},
    unsupported("temperature|top_p"): {"sampling": False},
    unsupported("effort"): {"effort": False},
}


def present(fields: Json) -> Json:
    """Leave out what is None."""
    return {name: value for name, value in fields.items() if value is not None}


def arguments_text(value: object) -> str:
    """Return a call's arguments as JSON text, whether they came as text, as an object or not at all."""
    if isinstance(value, str) or value is None:
        return value if value and not value.isspace() else "{}"
    # Unlike msgspec, this does not refuse half of a surrogate pair, which a model can write.
    return _ENCODER.encode(value)


def arguments_object(text: str) -> Json:
    """Return a call's arguments as an object. Broken ones are wrapped, as servers refuse their replay."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return {"invalid_json": text}


def sendable(name: str, arguments: str) -> Json:
    """Return a call's fields as servers take them back. One broken call would fail every later request."""
    understood = arguments_object(arguments)
    is_broken = "invalid_json" in understood
    return {"name": sendable_name(name), "arguments": arguments_text(understood) if is_broken else arguments}


def sendable_name(name: str) -> str:
    """Mend a name that no tool can have, such as none or one with the model's markup in it."""
    return _NOT_IN_A_NAME.sub("_", name[:128]) or "unnamed"


def inline_data(media: Media) -> tuple[str, str] | None:
    """Return the media type and the base64 of a `data:` URL."""
    header, found, data = media.url.partition(";base64,")
    return (header.removeprefix("data:").partition(";")[0].lower(), data) if found else None


def text_of_document(media: Media) -> str | None:
    """Return the words of a document of plain text, which few servers take as a file."""
    kind, data = inline_data(media) or ("", "")
    if media.kind != "document" or not _TEXT_TYPE.fullmatch(kind):
        return None
    try:
        return groundwire.decode_text(b64decode(data))
    except ValueError:
        raise ConversionError("The document's data: URL is not valid base64.") from None


def string(value: object) -> str:
    """Return the value if it is a string."""
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {type(value).__name__}")
    return value


def blocks_of(content: Any, text_type: str = "text") -> list[Json]:
    """Return a message's content as a list, however it was abbreviated."""
    return [{"type": text_type, "text": content}] if isinstance(content, str) else list(content or ())


def texts_at(place: int, holder: Json, key: str) -> list[tuple[int, Json, str]]:
    """Say where the text is in a result's content, which is a string or a list of blocks."""
    if isinstance(content := holder.get(key), list):
        return [(place, block, "text") for block in content if isinstance(block, dict) and "text" in block]
    return [(place, holder, key)] if isinstance(content, str) else []


def is_signed_thinking(block: object) -> bool:
    """Say whether this is a block of Claude's reasoning, which is bound to all that came before it."""
    kind = dig(block, "type")
    return kind == "redacted_thinking" or (kind == "thinking" and bool(dig(block, "signature")))


def url_citation(annotation: Json, shift: int = 0) -> Citation:
    """Read one of OpenAI's citations."""
    return Citation(
        url=string(annotation["url"]),
        title=string(annotation.get("title") or ""),
        start=shift + int(annotation.get("start_index") or 0),
        end=shift + int(annotation.get("end_index") or 0),
    )


def hosted_hit(page: Json, text: object) -> HostedHit:
    """Read a page that a hosted tool listed or opened."""
    return HostedHit(url=string(page["url"]), title=string(page.get("title") or ""), text=string(text or ""))


def output_format(request: Request, wrap: Callable[[Json], Json] = dict) -> Json | None:
    """Ask for JSON as OpenAI's protocols do, which differ in how they wrap the schema."""
    if (wanted := request.output_format) and wanted.schema is not None:
        return {"type": "json_schema", **wrap(attrs.asdict(wanted))}
    return {"type": "json_object"} if wanted else None


def unflagged_result(call_id: object, content: tuple[Text | Media | Opaque, ...]) -> ToolResult:
    """Read a result in a protocol that has no error flag."""
    failed = any(isinstance(part, Text) and part.text.startswith("Error:") for part in content[:1])
    return ToolResult(string(call_id), content, failed)


def flagged_text(result: ToolResult) -> str:
    """Return a result's text for a protocol that has no error flag."""
    text = result.text
    return f"Error: {text}" if result.is_error and not text.startswith("Error") else text


def read_each(items: Sequence[Json], protocol: str, read: Callable[[Json], T]) -> list[T]:
    """Read a history, naming the place of what is malformed."""
    done: list[T] = []
    try:
        for item in items:
            done.append(read(item))  # noqa: PERF401 (the length tells the place)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ConversionError(
            f"Entry {len(done)} is not valid in the {protocol} protocol: {problem}."
        ) from None
    return done


def misplaced(part: Part, where: str) -> ConversionError:
    """Return the error for a part that the protocol has no place for."""
    return ConversionError(
        f"{getattr(part, 'kind', type(part).__name__).title()} content cannot stand in {where}."
    )


def stop_reason(stated: StopReason, has_calls: bool) -> StopReason:
    """Trust the calls over the stated reason: servers get it wrong both ways."""
    if stated in ("end", "tool_calls", "paused") and has_calls:
        return "tool_calls"
    return "lost_calls" if stated == "tool_calls" or (stated == "failed" and has_calls) else stated


def count(usage: Any, path: str) -> int:
    """Return the token count at a dotted path, or 0 where a server leaves it out."""
    return int(dig(usage, path) or 0)


def cut_short() -> ModelError:
    """Return the error for a reply that its server did not finish."""
    return ModelError("broke off its reply.", 502)
