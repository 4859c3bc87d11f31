"""What masking a reply as mere text would miss or spoil: split keys, citations and signed reasoning."""

from collections.abc import Iterator, Sequence

import attrs

from groundwire.history import Json, ModelClient
from groundwire.integration import RESTORABLE, StreamMask, shifted
from groundwire_gateway.exchange import objects_in

_DELTA_FIELDS = ("text", "thinking", "partial_json", "stdout", "stderr")
_OFFSETS = ("start_index", "end_index", "index")
_ENDINGS = (
    "error",
    "message_delta",
    "message_stop",
    "response.completed",
    "response.incomplete",
    "response.failed",
)


def mask_whole(value: Json, model: ModelClient) -> bool:
    """Mask the texts and the thinking of a reply, or of an event that holds a part of one. Say if any was."""
    secrets, changed = model.secrets, False
    holders = list(_holders(value))
    texts = [holder for holder in holders if isinstance(holder.get("text"), str)]
    for holder, text in zip(texts, secrets.redact_pieces([each["text"] for each in texts]), strict=True):
        if text != holder["text"]:
            for note in objects_in(holder.get("annotations")):
                _move(note, secrets.find(holder["text"]))
            # These spell the text token by token.
            holder |= {"text": text, **({"logprobs": []} if holder.get("logprobs") else {})}
            changed = True
    for holder in holders:
        if isinstance(thinking := holder.get("thinking"), str):
            holder["thinking"] = secrets.redact_content(thinking, model.origin)
            changed |= holder["thinking"] != thinking
    return changed


def restore_thinking(raw: bytes, body: Json, model: ModelClient) -> bool:
    """Make a request's thinking what the model signed. Say if any may have been masked."""
    if RESTORABLE.encode() not in raw:
        return False
    for message in objects_in(body.get("messages")):
        for block in objects_in(message.get("content")):
            if block.get("signature") and isinstance(block.get("thinking"), str):
                block["thinking"] = model.secrets.restore(block["thinking"], model.origin)
    return True


@attrs.define
class _StreamedText:
    """One text that comes in deltas."""

    mask: StreamMask
    field: str

    last: Json = attrs.field(factory=dict)
    """Its latest event, on which to model one for the tail."""

    logprobs: list[object] = attrs.field(factory=list)

    def tail(self) -> Json:
        text, event = self.mask.flush(), self.last
        if "content_block" in event:
            delta = {"type": f"{self.field}_delta", self.field: text}
            return {"type": "content_block_delta", "index": event.get("index"), "delta": delta}
        if self.field == "delta":
            return event | {"delta": text} | self.released_logprobs()
        blank = {name: "" if name in _DELTA_FIELDS else value for name, value in event["delta"].items()}
        return event | {"delta": blank | {self.field: text}}

    def released_logprobs(self) -> Json:
        """They wait with the tail, as they spell it out."""
        if self.mask.is_holding or not self.logprobs:
            return {"logprobs": []} if self.last.get("logprobs") else {}
        released, self.logprobs = self.logprobs, []
        return {"logprobs": released}


class MaskedStream:
    """Edits the events of one stream. A tail that could begin a key moves to the next delta of its text."""

    def __init__(self, model: ModelClient) -> None:
        self._model = model
        self._texts: dict[str, _StreamedText] = {}
        self._added = 0

    def edit(self, event: Json) -> list[Json] | None:
        """Return the events to send in place of this one, or None if it may go as it was written."""
        kind, before = str(event.get("type")), []
        if slots := list(_slots(event)):
            changed = any([self._feed(event, *slot) for slot in slots])  # noqa: C419 - each must be fed
        else:
            changed = mask_whole(event, self._model)
            if kind in _ENDINGS:
                before = self.held()
            elif kind.endswith((".done", "_stop")) or _is_signature(event):
                before = self.held(event)
            elif isinstance(note := event.get("annotation"), dict):
                text = self._texts.get(_name(event | {"type": "response.output_text.delta"}, "delta"))
                if text and text.mask.spans:
                    _move(note, text.mask.spans)
                    changed = True
        if isinstance(number := event.get("sequence_number"), int) and (before or self._added):
            for added, each in enumerate([*before, event], self._added):
                each["sequence_number"] = number + added
            self._added, changed = self._added + len(before), True
        return [*before, event] if changed or before else None

    def held(self, ending: Json | None = None) -> list[Json]:
        """Return events for the tails of the item or block that ends, or of all."""
        texts = (text for text in self._texts.values() if text.mask.is_holding)
        return [text.tail() for text in texts if ending is None or _item(ending) in (_item(text.last), None)]

    def _feed(self, event: Json, holder: Json, field: str) -> bool:
        if (text := self._texts.get(name := _name(event, field))) is None:
            mask = self._model.secrets.stream(self._model.origin if field == "thinking" else None)
            text = self._texts[name] = _StreamedText(mask, field)
        given, masked_before, text.last = holder[field], len(text.mask.spans), event
        holder[field] = text.mask.feed(given)
        if isinstance(logprobs := event.get("logprobs"), list) and (holder[field] != given or text.logprobs):
            text.logprobs = [*text.logprobs, *logprobs] if len(text.mask.spans) == masked_before else []
            event |= text.released_logprobs()
            return True
        return bool(holder[field] != given)


def _slots(event: Json) -> Iterator[tuple[Json, str]]:
    """Yield each object and field in which an event adds to a text."""
    delta = event.get("delta", event.get("content_block"))
    if isinstance(delta, dict):
        yield from ((delta, name) for name in _DELTA_FIELDS if isinstance(delta.get(name), str))
    # Audio is base64, whose pieces cannot be cut anew.
    elif isinstance(delta, str) and event.get("type") != "response.audio.delta":
        yield event, "delta"


def _is_signature(event: Json) -> bool:
    return isinstance(delta := event.get("delta"), dict) and "signature" in delta


def _name(event: Json, field: str) -> str:
    if "index" in event:
        # Anthropic cuts one text into blocks wherever a citation begins or ends.
        return field if field == "text" else f"{field} {event['index']}"
    parts = (event.get("content_index"), event.get("summary_index"), event.get("command_index"))
    return f"{field} {event.get('type')} {_item(event)} {parts}"


def _item(event: Json) -> object:
    return event.get("index", event.get("output_index", event.get("item_id")))


def _holders(value: Json) -> Iterator[Json]:
    """Yield a reply or event, and its items, blocks and parts."""
    yield value
    for name in ("response", "message", "output", "item", "summary", "content", "part"):
        inner = value.get(name)
        for each in objects_in([inner] if isinstance(inner, dict) else inner):
            yield from _holders(each)


def _move(note: Json, spans: Sequence[tuple[int, int]]) -> None:
    note |= {name: shifted(note[name], spans) for name in _OFFSETS if isinstance(note.get(name), int)}
