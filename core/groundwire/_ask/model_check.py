"""The smallest tool round trip, to tell which layer fails."""

import os
import re
from collections.abc import Callable
from typing import Any, Literal

import attrs

from groundwire._models.client import ModelClient
from groundwire._tools.toolbox import search_arguments
from groundwire._types.exchange import Reply, Request
from groundwire._types.messages import Message, Text, ToolResult
from groundwire._types.tools import ToolSpec
from groundwire.errors import ConfigError, InvalidRequest, ModelError

Layer = Literal["settings", "api", "gateway", "model"]

_QUESTION = "What is today's groundwire check word? You cannot know it: use the search tool, then tell me."
_STAGES = ("", "With tools: ", "Streamed: ", "With a result: ")
_CALL_AS_TEXT = re.compile(r'<[^<>]{0,20}(tool_call|function|invoke)|\[TOOL_CALLS\]|"name":\s?"web_search"')


@attrs.frozen(kw_only=True)
class ModelCheck:
    """The result of `check_model`: which of its checks passed, and where the first failure lies."""

    model: str

    passed: tuple[str, ...]
    """The checks that passed, out of `reply`, `call`, `streamed call` and `result`."""

    layer: Layer | None
    """What fails: the settings, the API, a gateway or server in front of the model, or the model itself."""

    message: str

    @property
    def ok(self) -> bool:
        return self.layer is None

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return {**attrs.asdict(self), "passed": list(self.passed), "ok": self.ok}


class _Fault(Exception):
    """Takes the layer and the message."""


async def round_trip(name: str, client_for: Callable[[str], ModelClient], search: ToolSpec) -> ModelCheck:
    """Say how far a model gets with a call of this tool."""
    passed: list[str] = []
    layer: Layer | None = None
    message = "The model calls tools and reads their results."
    try:
        await _try_each(client_for(name), search, passed)
    except ConfigError as error:
        layer, message = "settings", str(error)
    except ModelError as error:
        layer, message = "api", f"{_STAGES[len(passed)]}{error}"
    except _Fault as fault:
        layer, message = fault.args
    return ModelCheck(model=name, passed=tuple(passed), layer=layer, message=message)


async def _try_each(client: ModelClient, search: ToolSpec, passed: list[str]) -> None:
    greeting = await client.complete(Request(messages=[Message("user", (Text("Say OK."),))]))
    passed.append("reply")

    request = Request(messages=[Message("user", (Text(_QUESTION),))], tools=[search])
    reply = await client.complete(request)
    if not reply.message.calls:
        raise await _no_call(client, request, reply, greeting)
    if problem := _bad_call(reply):
        raise _Fault("model", f"The model's call is unusable: {problem}")
    passed.append("call")

    [streamed] = [event async for event in client.stream(request) if isinstance(event, Reply)]
    if not streamed.message.calls or _bad_call(streamed):
        advice = f"Set stream = false in [models.{client.name}]."
        raise _Fault("gateway", f"Calls arrive in whole replies, but not intact in streamed ones. {advice}")
    passed.append("streamed call")

    word = os.urandom(4).hex()
    result = Text(
        f"Title: Check word\nURL: https://example.com/{word}\nSnippet: Today's check word is {word}."
    )
    results = Message("user", tuple(ToolResult(call.id, (result,)) for call in reply.message.calls))
    answer = await client.complete(
        attrs.evolve(request, messages=[*request.messages, reply.message, results])
    )
    if word not in answer.message.text:
        raise _Fault(
            "model", "The answer does not use the tool's result: the model ignored it, or never got it."
        )
    passed.append("result")


async def _no_call(client: ModelClient, request: Request, reply: Reply, greeting: Reply) -> _Fault:
    if reply.stop == "lost_calls":
        return _Fault("gateway", "The model called a tool, but the call was dropped on the way.")
    if _CALL_AS_TEXT.search(reply.message.text):
        return _Fault(
            "gateway",
            "The model's call came as text that cannot be read. Turn on the server's tool-call parser.",
        )
    # Definitions cost tokens. Where the count follows the prompt but not the tools, they never got there.
    bare = await client.complete(attrs.evolve(request, tools=()))
    if greeting.tokens.input < bare.tokens.input == reply.tokens.input:
        return _Fault("gateway", "The tools do not reach the model: its input is no longer with them.")
    return _Fault(
        "model", "The model answered without calling the tool. Choose one that is trained to call tools."
    )


def _bad_call(reply: Reply) -> str | None:
    for call in reply.message.calls:
        if call.name != "web_search":
            return f"it names the tool {call.name[:80]!r}."
        try:
            search_arguments(call.arguments)
        except InvalidRequest as error:
            return str(error)
    return None
