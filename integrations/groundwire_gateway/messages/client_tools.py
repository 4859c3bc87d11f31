"""The client's own tools, some of which a history may load or withdraw as it goes."""

from groundwire import ToolSpec
from groundwire.history import Json, ModelClient
from groundwire_gateway.exchange import not_carried
from groundwire_gateway.messages.options import Options, kind_of


def client_tools(options: Options, model: ModelClient) -> tuple[list[ToolSpec], frozenset[str]]:
    """Return the tools that the model may call, and the names of the strict ones.

    The blocks that load a deferred tool are rewritten as text, which any model can read.
    """
    searches = any(map(_is_tool_search, options.tools))
    declared = {tool["name"]: tool for tool in options.tools if _is_own(tool, model)}
    # The server's tool search is not needed where every tool is loaded from the start.
    loaded = {name: None for name, tool in declared.items() if searches or not tool.get("defer_loading")}
    for block in options.blocks():
        if (kind := block.get("type")) in ("tool_reference", "tool_addition", "tool_removal"):
            name = block.get("tool_name") or _changed(block["tool"], declared)
            loaded[name] = None
            if kind == "tool_removal":
                del loaded[name]
            block.clear()
            block |= {
                "type": "text",
                "text": f"The tool {name} is {'now' if name in loaded else 'not'} available.",
            }
    tools = [declared[name] for name in loaded if name in declared]
    specs = [ToolSpec(tool["name"], tool.get("description") or "", tool["input_schema"]) for tool in tools]
    return specs, frozenset(tool["name"] for tool in tools if tool.get("strict"))


def _is_own(tool: Json, model: ModelClient) -> bool:
    if tool.get("type") in (None, "custom"):
        return True
    if kind_of(tool) or _is_tool_search(tool):
        return False
    raise not_carried(f"the tool type {tool['type']!r}", model)


def _is_tool_search(tool: Json) -> bool:
    return str(tool.get("type")).startswith("tool_search_")


def _changed(tool: Json, declared: dict[str, Json]) -> str:
    if definition := tool.get("definition"):
        declared[definition["name"]] = tool = definition
    return str(tool["name"])
