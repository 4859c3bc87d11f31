"""Finding the stretches of a text that have the form of calls."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import attrs

from groundwire._models.inline import markups
from groundwire._models.inline.literals import decoded, read_literal
from groundwire._models.inline.patterns import Code, any_of, unfinished
from groundwire._types.messages import Json

Offer: TypeAlias = Mapping[str, Json]
"""The schema of each tool's arguments, by its name. It is empty where it is not known."""

Call: TypeAlias = tuple[str, Json | str]
"""A name, with arguments or the text that should have held them."""

_GAP, _QUOTE = r"\s{0,40}", "[\"']"
_FENCE = r"```(?:json|xml|python|tool_code|tool_calls?|text)?"
_BLANK = re.compile(r"\s+")
_OPENER = re.compile(rf"\s*+{any_of(markups.OPENERS)}")
_CLOSER = re.compile(any_of(markups.CLOSERS))
_BETWEEN = re.compile(rf"\s*+(?:{_CLOSER.pattern}|[;,](?=\s*\{{))")
_WORDS_TO_CLOSER = re.compile(rf" \w[^<>]{{0,500}}+(?={_CLOSER.pattern})")
_END_OF_BARE = re.compile(r"\n\n|(?=\s{0,40}```)")
_INNER_FENCE = re.compile(rf"\s*+(?P<fence>{_FENCE})?\s*+(?:print\()?")
_END_OF_FENCE = re.compile(r"\)?\s*+(?:```|\Z)")
_NAME = re.compile(rf"{any_of(markups.BEFORE_NAME)}*+(?P<name>[\w.-]{{0,128}})", re.ASCII)
_AFTER_NAME = re.compile(rf"(?:\s*+{any_of(markups.AFTER_NAME)})*+\s*+")
_NAMED = re.compile(
    rf"{_QUOTE}{any_of(markups.NAME_KEYS)}{_QUOTE}\s*:\s*{_QUOTE}([\w.-]+){_QUOTE}|^\[\s*(\w+)\("
)
_PARAMETERS = [(re.compile(rf"\s*+{head}\n?"), re.compile(end)) for head, end in markups.PARAMETERS]
_LABELS = frozenset({"type", "id", "index", "tool_call_id"})


@attrs.frozen(kw_only=True)
class Stretch:
    """Calls that follow each other, with their markup."""

    start: int
    end: int

    calls: list[Call]
    """Of tools on offer. A broken call whose name cannot be read has an empty one."""

    is_marked: bool
    """It has a model's tags or tokens, and is not just JSON or Python."""

    is_fenced: bool
    """It is all that a code block holds, and includes the block's fences."""

    is_in_code: bool
    """It stands in inline code, or among other things in a code block."""


class Starts:
    """Where calls of some tools may begin."""

    def __init__(self, names: tuple[str, ...]) -> None:
        name = any_of(map(re.escape, names))

        def key(*words: str) -> str:
            return f"{_QUOTE}{any_of(words)}{_QUOTE}{_GAP}:{_GAP}"

        label = rf"{key(*sorted(_LABELS))}[\w\"'-]{{1,66}},{_GAP}"
        nesting = rf"{key('function', 'tool_calls?', 'function_call')}\[?{_GAP}\{{{_GAP}"
        named = rf"{key(*markups.NAME_KEYS)}{_QUOTE}(?:functions\.)?{name}{_QUOTE}"
        an_object = rf"\{{{_GAP}(?:{label}|{nesting}){{0,5}}(?:{named}|{key('arguments', 'parameters')}\{{)"
        bare = rf"(?:\[{_GAP}|functools\[)?{an_object}|\[{_GAP}{name}\(|^(?:print\()?{name}\("
        self._pattern = rf"(?:(?P<fence>{_FENCE}{_GAP})|(?<!`))(?:(?P<mark>{any_of(markups.OPENERS)})|{bare})"
        self.certain = re.compile(self._pattern, re.MULTILINE)

    @cached_property
    def possible(self) -> re.Pattern[str]:
        """At the end of a text that goes on."""
        return unfinished(self._pattern)


starts_of = lru_cache(64)(Starts)


def stretches(text: str, offer: Offer) -> Iterator[Stretch]:
    """Yield them in order, whether they are meant as calls or not."""
    starts, code = starts_of(tuple(offer)).certain, Code()
    at = read = 0
    while found := starts.search(text, at):
        reader = _CallParser(text, start := found.end("fence") if found["fence"] else found.start(), offer)
        if calls := reader.calls(starts):
            was_in_code = code.is_open_after(text[read : found.start()])
            closed = found["fence"] and not was_in_code and _END_OF_FENCE.match(text, reader.at)
            if closed:
                start, reader.at = found.start(), closed.end()
            is_in_code = not closed and code.is_open_after(text[found.start() : start])
            read = start if is_in_code else reader.at
            yield Stretch(
                start=start,
                end=reader.at,
                calls=calls,
                is_marked=bool(found["mark"]),
                is_fenced=bool(closed),
                is_in_code=is_in_code,
            )
        at = max(reader.at, found.end())


class _CallParser:
    """Never goes back, so that no text takes more than linear time."""

    def __init__(self, text: str, at: int, offer: Offer) -> None:
        self._text, self.at, self._offer = text, at, offer

    def calls(self, starts: re.Pattern[str]) -> list[Call]:
        """Read as many as follow each other."""
        calls: list[Call] = []
        while True:
            is_marked = False
            while self._take(_OPENER):
                is_marked = True
            if (more := self._body(is_marked)) is None:
                return calls
            calls += [call for call in more if call[0] in self._offer or (is_marked and not call[0])]
            while self._take(_BETWEEN):
                pass
            found = starts.match(self._text, self._after_blanks())
            if not found or found["fence"]:
                return calls
            self.at = found.start()

    def _body(self, is_marked: bool) -> list[Call] | None:
        """Read what follows an opener, or return None if that is nothing like a call."""
        before, lead = self.at, self._take(_INNER_FENCE)
        self.at += len("functools") * self._text.startswith("functools[", self.at)
        if self._text.startswith(("{", "["), self.at):
            value = self._literal(is_marked)
            if isinstance(value, str):
                named = _NAMED.search(value)
                calls: list[Call] = [(named[1] or named[2] if named else "", value)]
            else:
                calls = list(self._in_value(value, is_marked))
                calls = calls if calls or _NAMED.search(self._text[before : self.at]) else [("", "{}")]
        elif self.at == len(self._text) or _CLOSER.match(self._text, self.at):
            calls = [("", "{}")]
        elif (named := self._take(_NAME)) and (name := self._tool(named["name"])):
            calls = [(name, self._arguments(name, is_marked))]
        elif named and (self._is_cut_name(named["name"]) or (is_marked and self._take(_WORDS_TO_CLOSER))):
            calls = [("", "{}")]
        else:
            self.at = before
            return None
        if lead and lead["fence"]:
            self._take(_END_OF_FENCE)
        elif lead and lead[0].endswith("("):
            self.at += self._text.startswith(")", self.at)
        return calls

    def _tool(self, written: str) -> str | None:
        # Llama adds a method to the name, and Harmony's format is glued to it where tokens are dropped.
        spellings = (written, written.removesuffix(".call"), written.removesuffix("json"))
        return next((name for name in spellings if name in self._offer), None)

    def _is_cut_name(self, written: str) -> bool:
        return self.at == len(self._text) and any(f"{name}.call".startswith(written) for name in self._offer)

    def _arguments(self, name: str, is_marked: bool) -> Json | str:
        self._take(_AFTER_NAME)
        if self._text.startswith(("{", "("), self.at):
            value = self._literal(is_marked)
            return self._with_keywords(name, value) if isinstance(value, dict) else str(value)
        start, arguments = self.at, {}
        while parameter := next(((m, end) for head, end in _PARAMETERS if (m := self._take(head))), None):
            head, value_start = parameter[0], self.at
            if not (end := parameter[1].search(self._text, self.at)):
                self.at = len(self._text)
                return self._text[start:]
            self.at = end.end()
            arguments[head["key"]] = self._typed(name, head, self._text[value_start : end.start()])
        if _BETWEEN.match(self._text, self.at):
            return arguments
        if arguments and not self._text.startswith("<", self._after_blanks()):
            return arguments
        return self._broken(start, is_marked)

    def _typed(self, name: str, head: re.Match[str], value: str) -> Any:
        """Such markup quotes nothing, so only the schema tells the text `1` from the number."""
        value = value.removesuffix("\n")
        kind = self._properties(name).get(head["key"])
        kind = kind.get("type") if isinstance(kind, dict) else None
        kinds = kind if isinstance(kind, list) else [kind]
        if "string" in kinds or (not kind and 'string="true"' in head[0]):
            return value
        return decoded(value.lower() if value in ("True", "False") else value, value)

    def _in_value(self, value: Any, is_marked: bool) -> Iterator[Call]:
        for each in value if isinstance(value, list) else [value]:
            if not isinstance(each, dict):
                continue
            inner = (each.get(key) for key in ("tool_calls", "tool_call", "function_call", "function"))
            if nested := next((one for one in inner if isinstance(one, dict | list)), None):
                yield from self._in_value(nested, is_marked)
            elif key := next((key for key in markups.NAME_KEYS if isinstance(each.get(key), str)), None):
                rest = {k: v for k, v in each.items() if k != key and k not in _LABELS}
                yield from self._in_members(each[key].removeprefix("functions."), rest, is_marked)

    def _in_members(self, name: str, members: Json, is_marked: bool) -> Iterator[Call]:
        """Any record may have a name, and a tool's definition has parameters too."""
        if key := next((key for key in markups.ARGUMENT_KEYS if key in members), None):
            given = decoded(members[key], members[key]) if isinstance(members[key], str) else members[key]
            if not (key == "parameters" and "description" in members):
                yield name, self._with_keywords(name, given) if isinstance(given, dict) else str(given or "")
        elif is_marked or (members and members.keys() <= self._properties(name).keys()):
            yield name, members

    def _with_keywords(self, name: str, arguments: Json) -> Json:
        if isinstance(whole := arguments.get(""), dict):
            return whole
        first = next(iter(self._properties(name)), "")
        return {key or first: value for key, value in arguments.items()}

    def _properties(self, name: str) -> Json:
        properties = self._offer.get(name, {}).get("properties")
        return properties if isinstance(properties, dict) else {}

    def _literal(self, is_marked: bool) -> Json | list[Any] | str:
        start = self.at
        value, self.at = read_literal(self._text, start)
        if isinstance(value, dict | list):
            self.at += is_marked and self._text.startswith("}", self.at)  # A common slip.
            return value
        return self._broken(start, is_marked)

    def _broken(self, start: int, is_marked: bool) -> str:
        end = (_CLOSER if is_marked else _END_OF_BARE).search(self._text, self.at)
        self.at = end.start() if end else len(self._text)
        return self._text[start : self.at].strip()

    def _after_blanks(self) -> int:
        blank = _BLANK.match(self._text, self.at)
        return blank.end() if blank else self.at

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self.at):
            self.at = found.end()
        return found


def arguments_text(call: Call) -> str:
    """Return a call's arguments as a `ToolCall` holds them."""
    text = call[1] if isinstance(call[1], str) else json.dumps(call[1], ensure_ascii=False)
    return (
        text.encode(errors="backslashreplace").decode() or "{}"
    )  # Half of a surrogate pair stays an escape.
