"""A history is a sequence of messages, each made of typed parts."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import attrs

Json: TypeAlias = dict[str, Any]
"""A JSON object."""

Role: TypeAlias = Literal["system", "user", "assistant"]
"""Who wrote a message."""


@attrs.frozen
class Opaque:
    """Vendor data that is replayed only where it came from."""

    origin: str
    """A protocol's name in a history that was read, or a `ModelClient.origin` in that client's replies."""

    data: Json
    """The block or item as it was on the wire, such as `{"type": "reasoning", "encrypted_content": ...}`."""

    essential: bool = False
    """Elsewhere, reasoning is left out, but something essential is a `ConversionError`."""


@attrs.frozen(kw_only=True)
class Citation:
    """A source that a text cites, and where. `start` and `end` can be used to slice the text."""

    url: str
    title: str
    start: int
    end: int
    cited_text: str = ""


@attrs.frozen
class Text:
    """Words of the user, the operator, the model or a tool."""

    text: str
    citations: tuple[Citation, ...] = ()

    extra: Opaque | None = None
    """Fields that only their origin understands, such as an item's id and phase."""


@attrs.frozen(kw_only=True)
class Media:
    """An image or a document. A document of plain text is read as `Text`."""

    kind: Literal["image", "document"]

    url: str
    """An address, or a `data:` URL that holds the content in base64."""

    name: str | None = None


@attrs.frozen
class ToolCall:
    """The model asks its client to run a tool."""

    id: str
    name: str

    arguments: str
    """JSON text as the model wrote it, which may be broken."""

    namespace: str | None = None
    """Only the Responses protocol groups tools."""

    extra: Opaque | None = None


@attrs.frozen
class ToolResult:
    """The answer to a `ToolCall`. It stands in a user message."""

    call_id: str
    content: tuple[Text | Media | Opaque, ...]
    is_error: bool = False

    @property
    def text(self) -> str:
        return "\n\n".join([part.text for part in self.content if isinstance(part, Text)])


@attrs.frozen(kw_only=True)
class HostedHit:
    """A page that a hosted tool listed or opened."""

    url: str
    title: str = ""

    text: str = ""
    """As much of it as the history reveals: a snippet, the cited passages or the page."""


@attrs.frozen(kw_only=True)
class HostedCall:
    """A search or fetch that the model's server ran itself, with its result.

    It is written out as an ordinary call and result, so nothing sealed by one server reaches another.
    """

    id: str
    tool: Literal["web_search", "web_fetch"]

    arguments: Json
    """Those of groundwire's tool of that name: `query`, or `url` and perhaps `find`."""

    hits: tuple[HostedHit, ...] = ()
    error: str | None = None

    printed: str = ""
    """Where the model ran it from code, what that code made of the result."""

    raw: tuple[Json, ...] = ()
    """The `web_search_call` item, or the `server_tool_use` block and then its result block if it has one."""


Part: TypeAlias = Text | Media | ToolCall | ToolResult | HostedCall | Opaque
"""One piece of a message."""


@attrs.frozen
class Message:
    """One speaker's parts, in order. A developer's message counts as `system`."""

    role: Role
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple([part for part in self.parts if isinstance(part, ToolCall)])


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Change each string in JSON values, parts and other attrs classes."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(name): with_strings(member, change) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_strings(member, change) for member in value)
    if isinstance(value, Opaque):
        return attrs.evolve(value, data=with_strings(value.data, change))
    if attrs.has(type(value)):
        return type(value)(**with_strings(attrs.asdict(value, recurse=False), change))
    return value
