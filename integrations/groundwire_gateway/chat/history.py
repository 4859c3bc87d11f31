"""Giving the model back its searches, although clients return only the words of its replies.

A reply with calls is found by their ids. Any other is found by a digest of all the messages up to its end, so
whoever gets its searches already knows all that led to them. For a user whom the client names, the question
and the answer are enough, which lets the system prompt change and old messages go.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from hashlib import blake2b

import attrs
import msgspec

from groundwire import ConversionError
from groundwire.history import Json, Message, ModelClient, Part, Text, ToolCall, ToolResult
from groundwire_gateway.exchange import Exchange, objects_in
from groundwire_gateway.state.ids import is_own
from groundwire_gateway.state.memory import HostedResult, ReplyStep, SealedState, Stored
from groundwire_gateway.state.restoring import History, model_messages

_USER_FIELDS = ("user", "safety_identifier")
_USER_HEADER = "x-openwebui-user-id"

# Chat applications keep the reasoning that they showed at the head of the answer.
_SHOWN_REASONING = re.compile(r'(?s)\A(?:\s*(?:<think>.*?</think>|<details type="reasoning".*?</details>))*')


class Transcript:
    """The messages of one request, and what is stored of the replies among them."""

    def __init__(self, exchange: Exchange, body: Json) -> None:
        self._exchange, self._memory = exchange, exchange.memory
        self._messages = objects_in(body.get("messages"))
        names = [*map(body.get, _USER_FIELDS), exchange.request.headers.get(_USER_HEADER)]
        self._user = _digest(names) if any(names) else None
        self._context = self._question = ""
        self._replies: dict[int, Stored] = {}

        self.previous: str | None = None
        """The id of the last reply that was found."""

    async def find_replies(self) -> None:
        """Read what is stored."""
        names = {}
        for place, message in enumerate(self._messages):
            role, words = message.get("role"), _words(message)
            calls = [str(call.get("id")) for call in objects_in(message.get("tool_calls"))]
            if role == "assistant":
                names[place] = list(filter(is_own, calls))[:1] if calls else self._names(words)
            self._context = _digest([self._context, role, words, calls])
            if role == "user":
                self._question = _digest(words)
        ids = {}
        while names := {place: each for place, each in names.items() if each and place not in ids}:
            tried = [each.pop(0) for each in names.values()]
            pointers = await self._memory.all_stored(tried)
            tried = [(each and each.within) or name for name, each in zip(tried, pointers, strict=True)]
            for place, name, stored in zip(names, tried, await self._memory.all_stored(tried), strict=True):
                if stored and stored.steps and stored.user == self._user:
                    ids[place], self._replies[place] = name, stored
        self.previous = ids[max(ids)] if ids else None

    def history(self, model: ModelClient) -> History:
        """Return the messages as the model had them."""
        history, ids = History(), dict[str, str]()
        reader = self._exchange.upstreams.readers["chat"]
        messages = reader.read_history(self._messages)
        # What only this protocol knows goes on to a model that speaks it, as if it were passed through.
        own = reader.at(model.origin).read_history(self._messages) if model.protocol == "chat" else messages
        for place, message in enumerate(messages):
            if stored := self._replies.get(place):
                results = [step.result for step in stored.steps if step.result]
                self._memory.charge(len(msgspec.json.encode(stored.steps)))
                history.evidence += (piece for result in results for piece in result.evidence)
                history.messages += model_messages(_entries(stored.steps, message, ids))
            elif message.role != "assistant":
                parts = (
                    attrs.evolve(p, call_id=ids.get(p.call_id, p.call_id)) if isinstance(p, ToolResult) else p
                    for p in own[place].parts
                )
                history.messages.append(Message(message.role, tuple(parts)))
            else:
                is_relayed = any(not is_own(call.id) for call in message.calls)
                history.messages.append(own[place] if is_relayed else message)
        if messages[-1].calls:
            raise ConversionError("The last message's tool calls have no results. Add them.")
        return history

    async def keep(self, reply_id: str, message: Json, steps: Sequence[ReplyStep]) -> None:
        """Store the steps of the reply to this request. Its last text is left to the client to send back."""
        last = next((step for step in reversed(steps) if step.text), None)
        kept = [ReplyStep(text="") if step is last else step for step in steps]
        names = [] if message.get("tool_calls") else self._names(_words(message))
        await asyncio.gather(
            self._memory.store(reply_id, Stored(steps=kept, user=self._user)),
            *(self._memory.store(name, Stored(within=reply_id)) for name in names),
        )

    def _names(self, answer: object) -> list[str]:
        """Return the names of a reply to the messages so far, the surest first."""
        known = [self._context, self._question] if self._user else [self._context]
        return [f"chat {_digest([self._user, before, answer])}" for before in known]


def _entries(
    steps: Sequence[ReplyStep], sent: Message, ids: dict[str, str]
) -> Iterator[Part | SealedState | HostedResult]:
    """Yield a reply's steps with the client's edits, and note in `ids` what the model named each call."""
    earlier = "\n\n".join(step.text for step in steps if step.text).strip()
    text = _SHOWN_REASONING.sub("", sent.text).lstrip().removeprefix(earlier).lstrip()
    if text and all(step.text != "" for step in steps):
        yield Text(text)
    for step in steps:
        if step.text is not None:
            yield Text(step.text or text)
        elif hidden := step.state or step.result:
            yield hidden
    written = {step.call_id: step.call for step in steps if step.call}
    for call in sent.calls:
        if (own := written.get(call.id)) and _meaning(own) == _meaning(call):
            ids[call.id], call = own.id, own
        yield call


def _meaning(call: ToolCall) -> object:
    """Clients parse a call's arguments, and spell them anew."""
    try:
        return call.name, msgspec.json.decode(call.arguments)
    except (ValueError, RecursionError):
        return call.name, call.arguments


def _words(message: Json) -> list[object]:
    """Return a message's content in a form that survives a client's trimming and splitting of it."""
    content = message.get("content")
    blocks = [{"text": content}] if isinstance(content, str) else objects_in(content)
    text = "".join(str(block.get("text") or "") for block in blocks)
    if message.get("role") == "assistant":
        text, blocks = _SHOWN_REASONING.sub("", text), []
    return ["".join(text.split()), *(block for block in blocks if "text" not in block)]


def _digest(value: object) -> str:
    return blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).hexdigest()
