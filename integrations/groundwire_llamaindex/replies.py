"""Finding a call's place in the model's reply, since an agent runs each call as a step of its own."""

import weakref
from itertools import count

from llama_index.core.llms import ChatMessage
from workflows import Context
from workflows.errors import WorkflowRuntimeError

from groundwire.integration import MAX_WEB_CALLS


class _Tally:
    def __init__(self, reply: ChatMessage) -> None:
        self.tools = {getattr(block, "tool_name", None) for block in reply.blocks} - {None}
        self.numbers = count()
        self.places: weakref.WeakKeyDictionary[Context, int] = weakref.WeakKeyDictionary()


# By the identity of a reply, while it lives. A context's own count of rounds begins anew in each run.
_tallies: dict[int, _Tally] = {}


async def place_in_reply(tool: str) -> int:
    """Return how many web calls of the agent's latest reply came before this one; 0 for a program's call."""
    try:
        step = Context.get_step_context()
    except WorkflowRuntimeError:
        return 0
    if await step.store.get("num_tool_calls", 0) <= MAX_WEB_CALLS:
        return 0
    messages = await step.store.get("scratchpad", None)
    if not (messages and isinstance(reply := messages[-1], ChatMessage)):
        return 0
    if (tally := _tallies.get(id(reply))) is None:
        tally = _tallies[id(reply)] = _Tally(reply)
        weakref.finalize(reply, _tallies.pop, id(reply), None)
    # The application's own tool may call this one as often as it likes.
    if tally.tools and tool not in tally.tools:
        return 0
    if step not in tally.places:
        tally.places[step] = next(tally.numbers)
    return tally.places[step]
