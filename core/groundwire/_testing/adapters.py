"""The tests that every protocol adapter must pass."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from groundwire._contracts.adapter import HistoryAdapter, ProtocolAdapter
from groundwire._contracts.provider import Hit
from groundwire._testing.fakes import FakeWeb
from groundwire._testing.plugins import make_plugin, offering
from groundwire._tools.runner import Tools
from groundwire._types.messages import Message, Opaque, Text, ToolCall, ToolResult
from groundwire.errors import ConversionError

_PAGE = "https://a.example/tides"
_SEARCH = ToolCall("callsrch1", "web_search", '{"query": "潮汐 \\"power\\""}')
_FETCH = ToolCall("callftch2", "web_fetch", f'{{"url": "{_PAGE}"}}')
_UNKNOWN = ToolCall("callunkn3", "no_such_tool", "{}")


class ProtocolAdapterContract(ABC):
    """The tests of a protocol adapter. Subclass it as `TestSomething`, and give it `plugin` and `reply`."""

    plugin: ClassVar[type[ProtocolAdapter[Any]]]
    settings: ClassVar[Mapping[str, Any]] = {}

    has_ids: ClassVar[bool] = True
    """False for a protocol that pairs results with calls by their order alone."""

    @abstractmethod
    def reply(self, text: str, calls: Sequence[ToolCall]) -> Any:
        """Return, as JSON values, the reply of a model that says the text and makes the calls."""

    @contextmanager
    def _tools(self, **options: Any) -> Iterator[Tools]:
        plugin = offering("groundwire_protocol_adapters", self.plugin)
        hits = [Hit(url=_PAGE, title="Tides", snippet="Twice a day.")]
        with FakeWeb(hits, {_PAGE: "A barrage holds the tide back."}, plugins=[plugin]) as web:
            yield web.tools("tested", **self.settings, **options)

    def test_definitions_are_json_with_every_name_description_and_parameter(self) -> None:
        with self._tools(search_name="look_up") as tools:
            written = _written(tools.definitions)
            for spec in tools.toolbox.specs:
                for part in (spec.name, spec.description, *spec.parameters["properties"]):
                    assert _quoted(part) in written, f"{part!r} is not in the definitions"
        assert "web_search" not in written, "A tool that was renamed kept its old name"

    def test_a_turn_without_calls_is_the_answer(self) -> None:
        with self._tools() as tools:
            turn = tools.run(self.reply("Twice a day 🌊", ()))
        assert (turn.done, turn.text) == (True, "Twice a day 🌊"), f"The turn is {turn}"
        assert "Twice a day 🌊" in _written(turn.messages), "The model's turn is not in the messages"

    def test_parallel_calls_are_answered_in_order_whichever_fails(self) -> None:
        calls = [_SEARCH, _UNKNOWN, _FETCH]
        with self._tools() as tools:
            turn = tools.run(self.reply("Let me look.", calls))
        assert not turn.done, "A turn with calls counts as done"
        assert list(map(_meaning, turn.calls)) == list(map(_meaning, calls)), f"The calls are {turn.calls}"
        assert [output.is_error for output in turn.outputs] == [False, True, False], (
            f"They gave {turn.outputs}"
        )
        written = _written(turn.messages)
        places = [written.find(_quoted(text)) for text in ("Let me look.", *(o.text for o in turn.outputs))]
        assert -1 not in places, f"The model's text or a result is missing or changed in {written}"
        assert places == sorted(places), f"The results are out of order in {written}"
        for made in calls if self.has_ids else ():
            assert written.count(made.id) >= 2, f"The id {made.id} does not stand in its call and its result"

    def test_repeated_ids_are_mended(self) -> None:
        with self._tools() as tools:
            turn = tools.run(self.reply("", [_SEARCH, ToolCall(_SEARCH.id, _FETCH.name, _FETCH.arguments)]))
        assert len({made.id for made in turn.calls}) == 2, "Two calls share an id; mend them with `CallIds`"

    def test_the_reply_is_left_unchanged(self) -> None:
        reply = self.reply("Let me look.", [_SEARCH, _SEARCH])
        before = copy.deepcopy(reply)
        make_plugin(self.plugin, **self.settings).read_turn(reply)
        assert reply == before, "`read_turn` changed its argument"

    def test_something_that_is_no_reply_is_an_error(self) -> None:
        with self._tools() as tools:
            try:
                turn = tools.run({"hello": "world"})
            except ConversionError:
                return
        raise AssertionError(f"A reply of another shape was read as {turn}")


class HistoryAdapterContract(ProtocolAdapterContract):
    """The tests of `ProtocolAdapterContract`, and further ones for a `HistoryAdapter`."""

    plugin: ClassVar[type[HistoryAdapter[Any]]]

    def test_a_history_survives_writing_and_reading(self) -> None:
        adapter = make_plugin(self.plugin, **self.settings)
        results = tuple(ToolResult(made.id, (Text(f"From {made.name}"),)) for made in (_SEARCH, _FETCH))
        history = [
            Message("user", (Text("How do tides work?"),)),
            Message("assistant", (Text("Let me look."), _SEARCH, _FETCH)),
            Message("user", results),
            Message("assistant", (Text("By the moon."),)),
        ]
        written = adapter.write_history(history)
        read = adapter.read_history(json.loads(_written(written)))
        assert _parts(read) == _parts(history), f"The history came back as {read}"
        start = adapter.write_history(history[:3])
        assert written[: len(start)] == start, "A longer history is written with another beginning"

    def test_a_reply_is_read_as_a_message(self) -> None:
        adapter = make_plugin(self.plugin, **self.settings)
        reply = adapter.read_reply(self.reply("Let me look.", [_SEARCH]))
        expected = Message("assistant", (Text("Let me look."), _SEARCH))
        assert (_parts([reply.message]), reply.stop) == (_parts([expected]), "tool_calls"), f"It is {reply}"


def _written(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    assert json.loads(text) == value, f"{value} is not made of JSON values"
    return text


def _quoted(text: str) -> str:
    return _written(text)[1:-1]


def _meaning(part: object) -> object:
    if isinstance(part, ToolCall):
        return part.name, json.loads(part.arguments)
    return part.text if isinstance(part, Text | ToolResult) else part


def _parts(history: Sequence[Message]) -> list[object]:
    parts = ((message.role, part) for message in history for part in message.parts)
    return [(role, _meaning(part)) for role, part in parts if not isinstance(part, Opaque)]
