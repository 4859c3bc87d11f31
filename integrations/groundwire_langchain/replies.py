"""Finding a call's place in the model's reply, since LangGraph hands the calls over one by one."""

from collections.abc import Container, Iterator
from functools import partial

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig


def place_in_reply(config: RunnableConfig, call_id: str, arguments: object, web_tools: Container[str]) -> int:
    """Return how many web calls come before this one in its reply; 0 if no reply in the state made it."""
    for reply in _latest_replies(config):
        calls = [call for call in reply.tool_calls if call["name"] in web_tools]
        if places := [place for place, call in enumerate(calls) if call["id"] == call_id]:
            # Some servers give every call the same id.
            return next((place for place in places if calls[place]["args"] == arguments), places[0])
    return 0


def _latest_replies(config: RunnableConfig) -> Iterator[AIMessage]:
    # `ToolNode` reads the state in this way. Injecting it would put it into every trace of the tool's input.
    read = config.get("configurable", {}).get("__pregel_read")
    if not isinstance(read, partial) or len(read.args) < 2:
        return
    for value in read(list(read.args[1])).values():
        for message in reversed(value) if isinstance(value, list) else ():
            if isinstance(message, AIMessage):
                yield message
            if isinstance(message, AIMessage) or not isinstance(message, BaseMessage):
                break
