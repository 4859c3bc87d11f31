"""What masking a reply as mere text would miss or spoil: split keys, citations and signed reasoning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import attrs

from groundwire.history import Json, ModelClient
from groundwire.integration import RESTORABLE, StreamMask, shifted
from groundwire_gateway.delivery import framed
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
_ANSWER = "answer"
_CHAT_FIELDS = frozenset(
    {
        "arguments",
        "content",
        "input",
        "reasoning",
        "reasoning_content",
        "refusal",
        "summary",
        "text",
        "transcript",
    }
)

_HARMLESS_BEGINNING = 3
"""So many characters of what may be a key do not hold up a tool call that follows them."""

_Place = tuple[int, int]
"""Of a part of a Responses answer: the index of its item, and its own."""


def mask_whole(value: Json, model: ModelClient, before: str = "", after: str = "") -> bool:
    """Mask the texts and the thinking of a reply, or of an event that holds a part of one. Say if any was.

    `before` and `after` are the answer's text around that part.
    """
    if model.protocol == "chat":
        return _mask_completion(value, model)
    secrets, changed = model.secrets, False
    holders = list(_holders(value))
    texts = [holder for holder in holders if isinstance(holder.get("text"), str)]
    # Clients join the answer's parts, whatever reasoning lies between them.
    for group in ([t for t in texts if _is_answer(t)], [t for t in texts if not _is_answer(t)]):
        pieces = [before, *(holder["text"] for holder in group), after]
        if spans := secrets.find("".join(pieces)):
            origins, changed = accumulate(map(len, pieces)), True
            for holder, text, origin in zip(group, secrets.redact_pieces(pieces)[1:], origins, strict=False):
                for note in objects_in(holder.get("annotations")):
                    _move(note, spans, origin)
                _retell(holder, "text", text)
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
class _Waiting:
    """An event that was not sent yet."""

    frame: bytes
    event: Json
    is_delta: bool
    is_changed: bool = False


@attrs.define
class _StreamedText:
    """One text that comes in deltas."""

    mask: StreamMask
    field: str
    item: object

    pieces: list[tuple[_Waiting, Json, str]] = attrs.field(factory=list)
    """Each event, with the object and the field that it filled, since no key could last be under way."""


class MaskedStream:
    """Edits the events of one stream. While a text ends in what could begin a key, all events wait.

    The answer is one text, over however many blocks, parts and items it is spread.
    """

    def __init__(self, model: ModelClient) -> None:
        self._model = model
        self._texts: dict[str, _StreamedText] = {}
        self._waiting: list[_Waiting] = []
        self._parts: dict[_Place, list[str]] = {}
        self._found_a_key = False

    def take(self, frame: bytes, event: Json) -> list[bytes]:
        """Return the frames that may be sent now. One without a key goes as it was written."""
        kind, slots = str(event.get("type")), list(_slots(event))
        self._waiting.append(waiting := _Waiting(frame, event, is_delta=bool(slots)))
        if kind in _ENDINGS:
            return self.rest()
        for holder, field in slots:
            if kind == "response.output_text.delta":
                self._parts.setdefault(_place(event), []).append(holder[field])
            self._feed(_name(event, field), waiting, holder, field)
        if kind.endswith((".done", "_stop")):
            for place, part in _answer_parts(event):
                if place not in self._parts:  # It came without deltas.
                    self._parts[place] = [part["text"]]
                    self._feed(_ANSWER, waiting, {"text": part["text"]}, "text")
            for name, text in list(self._texts.items()):
                if name != _ANSWER and _item(event) in (text.item, None):
                    self._settle(self._texts.pop(name))
        answer = self._texts.get(_ANSWER)
        if answer and 0 < answer.mask.held <= _HARMLESS_BEGINNING and _is_other_item(event):
            self._settle(answer)
            answer.mask.flush()
        return [] if any(text.mask.held for text in self._texts.values()) else self._release()

    def rest(self) -> list[bytes]:
        """Return the frames that still wait when the reply ends."""
        while self._texts:
            self._settle(self._texts.popitem()[1])
        return self._release()

    def _feed(self, name: str, waiting: _Waiting, holder: Json, field: str) -> None:
        if (text := self._texts.get(name)) is None:
            text = self._texts[name] = _StreamedText(
                self._model.secrets.stream(), field, _item(waiting.event)
            )
        shown = text.mask.feed(given := holder[field])
        if shown != given or text.pieces:
            text.pieces.append((waiting, holder, field))
            if given and not text.mask.held:
                self._settle(text)
                text.pieces.clear()

    def _settle(self, text: _StreamedText) -> None:
        origin = self._model.origin if text.field == "thinking" else None
        masked = self._model.secrets.redact_pieces(
            [holder[field] for _, holder, field in text.pieces], origin
        )
        for (waiting, holder, field), piece in zip(text.pieces, masked, strict=True):
            if _retell(holder, field, piece):
                waiting.is_changed = self._found_a_key = True

    def _release(self) -> list[bytes]:
        released, self._waiting = self._waiting, []
        for each in released:
            each.is_changed |= not each.is_delta and self._mask_repetition(each.event)
        return [framed(each.event) if each.is_changed else each.frame for each in released]

    def _mask_repetition(self, event: Json) -> bool:
        """Mask an event that says again, or points into, what deltas have spelled."""
        note = event.get("annotation")
        places = [_place(event)] if isinstance(note, dict) else [place for place, _ in _answer_parts(event)]
        if not (self._found_a_key and places):
            return mask_whole(event, self._model)
        parts = {place: "".join(deltas) for place, deltas in self._parts.items()}
        before = "".join(text for place, text in parts.items() if place < places[0])
        if isinstance(note, dict):
            _move(note, self._model.secrets.find("".join(parts.values())), len(before))
            return True
        after = "".join(text for place, text in parts.items() if place > places[-1])
        return mask_whole(event, self._model, before, after)


class MaskedChunks(MaskedStream):
    """The same for Chat Completions, where no event says that a text has ended."""

    def __init__(self, model: ModelClient) -> None:
        super().__init__(model)
        self._answers: defaultdict[str, list[str]] = defaultdict(list)

    def take(self, frame: bytes, event: Json) -> list[bytes]:
        self._waiting.append(waiting := _Waiting(frame, event, is_delta=False))
        for choice in objects_in(event.get("choices")):
            index = f"{choice.get('index')} "
            slots = list(_chat_slots(choice.get("delta"), index))
            for name, holder, field in slots:
                if name == f"{index}content":
                    self._answers[index].append(holder[field])
                self._feed(name, waiting, holder, field)
            going_on = {name for name, _, _ in slots}
            for name, text in self._texts.items() if slots else ():
                if (
                    0 < text.mask.held <= _HARMLESS_BEGINNING
                    and name.startswith(index)
                    and name not in going_on
                ):
                    self._settle(text)
                    text.mask.flush()
        return [] if any(text.mask.held for text in self._texts.values()) else self._release()

    def _release(self) -> list[bytes]:
        for each in self._waiting:
            for choice in objects_in(each.event.get("choices")) if each.is_changed else ():
                _drop_logprobs(choice)
        return super()._release()

    def _mask_repetition(self, event: Json) -> bool:
        changed = False
        for choice in objects_in(event.get("choices")) if self._found_a_key else ():
            if cited := _citations(choice.get("delta")):
                spans, changed = (
                    self._model.secrets.find("".join(self._answers[f"{choice.get('index')} "])),
                    True,
                )
                for note in cited:
                    _move(note, spans, 0)
        return changed


def _mask_completion(completion: Json, model: ModelClient) -> bool:
    changed = False
    for choice in objects_in(completion.get("choices")):
        texts = defaultdict(list)
        for name, holder, field in _chat_slots(choice.get("message"), ""):
            texts[name].append((holder, field))
        for name, slots in texts.items():
            pieces = [holder[field] for holder, field in slots]
            if spans := model.secrets.find("".join(pieces)):
                changed = True
                _drop_logprobs(choice)
                for (holder, field), piece in zip(slots, model.secrets.redact_pieces(pieces), strict=True):
                    holder[field] = piece
                for note in _citations(choice["message"]) if name == "content" else ():
                    _move(note, spans, 0)
    return changed


def _chat_slots(holder: object, path: str) -> Iterator[tuple[str, Json, str]]:
    """Yield each piece of text in a message or a delta: the name of its text, its object and its field."""
    if not isinstance(holder, dict):
        return
    for field, value in holder.items():
        if isinstance(value, str):
            if value and field in _CHAT_FIELDS:
                is_answer = field == "text" and path.endswith("content ")
                yield path.rstrip() if is_answer else path + field, holder, field
        elif field != "annotations":
            for inner in objects_in([value] if isinstance(value, dict) else value):
                yield from _chat_slots(inner, f"{path}{field}{inner.get('index', '')} ")


def _citations(message: object) -> list[Json]:
    notes = objects_in(message.get("annotations")) if isinstance(message, dict) else []
    return objects_in([note.get("url_citation") for note in notes])


def _drop_logprobs(choice: Json) -> None:
    if choice.get("logprobs"):
        choice["logprobs"] = None


def _slots(event: Json) -> Iterator[tuple[Json, str]]:
    """Yield each object and field in which an event adds to a text."""
    delta = event.get("delta", event.get("content_block"))
    if isinstance(delta, dict):
        yield from ((delta, name) for name in _DELTA_FIELDS if isinstance(delta.get(name), str))
    # Audio is base64, whose pieces cannot be cut anew.
    elif isinstance(delta, str) and event.get("type") != "response.audio.delta":
        yield event, "delta"


def _is_answer(holder: Json) -> bool:
    return holder.get("type") in ("text", "output_text", "response.output_text.done")


def _is_other_item(event: Json) -> bool:
    item = event.get("item", event.get("content_block"))
    return isinstance(item, dict) and item.get("type") not in ("message", "text")


def _answer_parts(event: Json) -> Iterator[tuple[_Place, Json]]:
    """Yield the parts of the answer that an event about one Responses item holds whole."""
    item, first = _place(event)
    inner = event.get("item")
    parts = inner.get("content") if isinstance(inner, dict) else [event.get("part", event)]
    for index, part in enumerate(objects_in(parts), first):
        if _is_answer(part) and isinstance(part.get("text"), str) and part["text"]:
            yield (item, index), part


def _place(event: Json) -> _Place:
    item, part = event.get("output_index"), event.get("content_index")
    return item if isinstance(item, int) else 0, part if isinstance(part, int) else 0


def _name(event: Json, field: str) -> str:
    if field == "text" or event.get("type") == "response.output_text.delta":
        return _ANSWER
    if "index" in event:
        return f"{field} {event['index']}"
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


def _retell(holder: Json, field: str, text: str) -> bool:
    if is_changed := bool(holder[field] != text):
        # Logprobs spell the text token by token.
        holder |= {field: text, **({"logprobs": []} if holder.get("logprobs") else {})}
    return is_changed


def _move(note: Json, spans: Sequence[tuple[int, int]], origin: int) -> None:
    note |= {name: shifted(note[name], spans, origin) for name in _OFFSETS if isinstance(note.get(name), int)}
