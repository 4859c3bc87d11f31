"""The client's own tools. Namespaces, free-form tools and tool search all become plain functions."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Literal

import attrs
import msgspec

from groundwire import InvalidRequest, ToolSpec
from groundwire.history import Json, ModelClient, NamedTool, ToolCall, ToolChoice
from groundwire_gateway.exchange import not_carried, present
from groundwire_gateway.responses.options import is_search

_NO_PARAMETERS = {"type": "object", "properties": {}}
_LONGEST_NAME = 64


@attrs.frozen
class _Declared:
    spec: ToolSpec
    type: str
    name: str
    namespace: str | None
    strict: bool


class ClientTools:
    """Those that a request declares, in `tools` or in its input."""

    def __init__(self, tools: Iterable[Json], model: ModelClient) -> None:
        self._model = model
        self._declared: dict[str, _Declared] = {}
        self._declare(tools)

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self._declared.values()]

    @property
    def strict(self) -> frozenset[str]:
        return frozenset(name for name, tool in self._declared.items() if tool.strict)

    def as_functions(self, items: Iterable[Json]) -> Iterator[Json]:
        """Yield the input as if all its calls were of plain functions, and take up the tools that it adds."""
        for item in items:
            match item.get("type"):
                case "additional_tools":
                    self._declare(item["tools"])
                # The vendor's own search only loaded tools, and here all are loaded.
                case "tool_search_call" | "tool_search_output" if item.get("execution") == "server":
                    self._declare(item.get("tools") or ())
                case "function_call":
                    yield _call(item, item["name"], item.get("arguments"))
                case "custom_tool_call":
                    yield _call(item, item["name"], {"input": item["input"]})
                case "tool_search_call" if item.get("call_id"):
                    yield _call(item, "tool_search", item["arguments"])
                case "custom_tool_call_output":
                    yield {**item, "type": "function_call_output"}
                case "tool_search_output" if item.get("call_id"):
                    found = ", ".join(self._declare(item["tools"])) or "none"
                    output = f"Tools that you can now call: {found}."
                    yield {"type": "function_call_output", "call_id": item["call_id"], "output": output}
                case _:
                    yield item

    def item(self, call: ToolCall) -> Json:
        """Return a call as its client declared the tool, without an id or a status."""
        tool = self._declared.get(call.name)
        named = present({"name": tool.name if tool else call.name, "namespace": tool and tool.namespace})
        if tool is None or tool.type == "function":
            return {"type": "function_call", "call_id": call.id, **named, "arguments": call.arguments}
        try:
            arguments = msgspec.json.decode(call.arguments, type=Json)
        except (ValueError, RecursionError):
            arguments = {"input": call.arguments}
        if tool.type == "custom":
            return {
                "type": "custom_tool_call",
                "call_id": call.id,
                **named,
                "input": str(arguments.get("input", "")),
            }
        return {"type": "tool_search_call", "call_id": call.id, "execution": "client", "arguments": arguments}

    def choose(
        self, choice: Literal["auto", "none", "required"] | Json, search_name: str | None
    ) -> ToolChoice:
        """Return a `tool_choice` in neutral terms. `allowed_tools` removes the client's other tools."""
        if isinstance(choice, str):
            return choice
        if choice["type"] == "allowed_tools":
            names = set(map(_chosen_name, choice["tools"]))
            self._declared = {name: tool for name, tool in self._declared.items() if name in names}
            return "required" if choice["mode"] == "required" else "auto"
        name = search_name if is_search(choice) else _chosen_name(choice)
        if name is None or not (is_search(choice) or name in self._declared):
            raise InvalidRequest("tool_choice names a tool that is not among the tools.")
        return NamedTool(name)

    def _declare(self, tools: Iterable[Json], namespace: str | None = None) -> list[str]:
        names = []
        for tool in tools:
            if tool["type"] == "namespace" and namespace is None:
                names += self._declare(tool["tools"], tool["name"])
            elif tool["type"] in ("function", "custom") or tool.get("execution") == "client":
                name = tool.get("name") or {"tool_search": "tool_search"}[tool["type"]]
                names.append(flat := _flat_name(name, namespace))
                spec = ToolSpec(flat, _description(tool), _parameters(tool))
                self._declared[flat] = _Declared(
                    spec, tool["type"], name, namespace, tool.get("strict") is True
                )
            # The server's tool search is not needed, as deferred tools are loaded from the start.
            elif not is_search(tool) and tool["type"] != "tool_search":
                raise not_carried(f"the tool type {tool['type']!r}", self._model)
        return names


def _call(item: Json, name: str, arguments: object) -> Json:
    flat = _flat_name(name, item.get("namespace"))
    return {"type": "function_call", "call_id": item["call_id"], "name": flat, "arguments": arguments}


def _chosen_name(choice: Json) -> str:
    return _flat_name(choice.get("name") or choice["type"], choice.get("namespace"))


def _flat_name(name: str, namespace: str | None) -> str:
    if namespace in (None, "", "functions"):
        return name
    flat = re.sub(r"[^\w-]", "_", f"{namespace}__{name}", flags=re.ASCII)
    if len(flat) <= _LONGEST_NAME:
        return flat
    return f"{flat[: _LONGEST_NAME - 9]}_{blake2b(flat.encode(), digest_size=4).hexdigest()}"


def _description(tool: Json) -> str:
    text = tool.get("description") or ""
    if tool["type"] != "custom":
        return text
    text += "\n\nPass the tool's raw text as the string `input`."
    if grammar := (tool.get("format") or {}).get("definition"):
        text += f" It must follow this {tool['format'].get('syntax', '')} grammar:\n{grammar}"
    return text


def _parameters(tool: Json) -> Json:
    if tool["type"] == "custom":
        return {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    return tool.get("parameters") or _NO_PARAMETERS
