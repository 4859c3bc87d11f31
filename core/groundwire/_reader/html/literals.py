"""The data that a page carries for its scripts, as Python values. Nothing is run."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from groundwire._reader.html.tree import Tree

STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
"""A JavaScript string. One that is never closed matches too, so that it is searched only once."""

_MOST_CHARACTERS = 3_000_000
_MOST_TOKENS = 300_000
_LEAST_CHARACTERS = 100
_TOKEN = re.compile(rf"({STRING}|[\w$]++)(\s*+:)?|[\[\]{{}}]", re.S)
_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.S)
_CONTROLS = {"n": "\n", "t": "\t", "r": "", "\n": ""}
_HOLDS_STATE = re.compile(
    r"__[A-Za-z]\w{2,40}+[\"'\]]{0,2}\s*+=|(?i:state|data|props)[\"'\]]{0,2}\s*+=\s*+(?:[{\[]|JSON\.parse)"
    r"|streamController\.enqueue"
)
_FLIGHT_CHUNK = re.compile(rf"__next_f\.push\(\[1,\s*({STRING})", re.S)
_FLIGHT_ROW = re.compile(rb"([\da-f]*+):(?:T([\da-f]{1,8}),)?")
_FLIGHT_REFERENCE = re.compile(r"\$[L@]?([\da-f]+)")
_JSON = json.JSONDecoder(strict=False)


def page_data(tree: Tree) -> list[Any]:
    """Return what is in JSON scripts, in assignments of state and in attributes. It may hold cycles."""
    sources: list[str] = []
    chunks: list[str] = []
    room = _MOST_CHARACTERS
    for script in tree.iter_elements("script"):
        if len(text := script.text) > room:
            continue
        room -= len(text)
        if "__next_f.push" in text:
            chunks += map(unquoted, _FLIGHT_CHUNK.findall(text))
        elif "json" in (script.attr("type") or "") or _HOLDS_STATE.search(text):
            sources.append(text)
    for element in tree.select("body > *, body > * > *")[:50]:
        held = (value for value in element.attrs.values() if isinstance(value, str) and _is_data(value))
        sources += (value for value in held if (room := room - len(value)) > 0)
    return [*map(_values, sources), _flight_rows("".join(chunks).encode(errors="replace"))]


def unquoted(literal: str) -> str:
    """Return what a JavaScript string stands for."""
    text = _ESCAPE.sub(_unescaped, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else _CONTROLS.get(escape[3], escape[3])


def _is_data(text: str) -> bool:
    return len(text) > _LEAST_CHARACTERS and text.startswith(('{"', "[{", '["', "[["))


def _values(source: str, depth: int = 0) -> Any:
    """Read JSON or JavaScript, with the JSON in its strings, and follow its references."""
    try:
        value = _JSON.raw_decode(source.strip())[0]
    except (ValueError, RecursionError):
        value = _literals(source)
    root = [value]
    records = {key: item for holder, key, item in _slots(root) if isinstance(item, dict) and ":" in str(key)}
    for holder, key, item in _slots(root):
        if isinstance(item, str) and _is_data(item) and depth < 2:
            holder[key] = _values(item, depth + 1)
        elif isinstance(item, dict) and isinstance(name := item.get("__ref"), str):  # Apollo's cache
            holder[key] = records.get(name)
    return _unflattened(root[0])


def _literals(source: str) -> list[Any]:
    """Collect the strings, arrays and objects in a script. What has to be computed is left out."""
    found: list[Any] = []
    stack: list[Any] = [found]
    key = ""
    for token in islice(_TOKEN.finditer(source), _MOST_TOKENS):
        text, holder = token[1] or token[0], stack[-1]
        is_string = text[0] in "\"'`"
        value = unquoted(text) if is_string else {} if text == "{" else [] if text == "[" else text
        if token[2]:
            key = str(value)
        elif text in "]}":
            del stack[max(len(stack) - 1, 1) :]
            key = ""
        elif is_string or text in "[{" or key:
            if isinstance(holder, list):
                holder.append(value)
            else:
                holder[key or str(len(holder))] = value
            stack += [] if isinstance(value, str) else [value]
            key = ""
    return found


def _slots(root: list[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each holder, key and value of a tree. A value that is put in another's place is not entered."""
    pending: list[Any] = [root]
    while pending:
        holder = pending.pop()
        for key, item in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            yield holder, key, item
            if isinstance(item, dict | list):
                pending.append(item)


def _unflattened(table: Any) -> Any:
    """Nuxt and Remix send one array, in which every object and array holds places in that array."""
    objects = [each for each in table if isinstance(each, dict)] if isinstance(table, list) else []
    if not objects or any(type(place) is not int for each in objects for place in each.values()):
        return table

    def at(place: Any) -> Any:
        return table[place] if type(place) is int and 0 <= place < len(table) else None

    for each in table:
        if isinstance(each, list):
            each[:] = map(at, each)
        elif isinstance(each, dict):
            for key, place in [(key, each.pop(key)) for key in list(each)]:
                name = at(int(key[1:])) if re.fullmatch(r"_[0-9]{1,9}", key) else key
                each[name if isinstance(name, str) else key] = at(place)
    return table


def _flight_rows(stream: bytes) -> list[Any]:
    """Read React's server components: each row is a line of JSON, or a text of a stated length."""
    rows: dict[str, Any] = {}
    at = 0
    while row := _FLIGHT_ROW.match(stream, at):
        if row[2]:
            at = row.end() + int(row[2], 16)
            rows[row[1].decode()] = stream[row.end() : at].decode(errors="replace")
        else:
            at = stream.find(b"\n", row.end()) + 1 or len(stream)
            with suppress(ValueError, RecursionError):
                rows[row[1].decode()] = json.loads(stream[row.end() : at])
    values = list(rows.values())
    for holder, key, item in _slots(values):
        if isinstance(item, str) and item.startswith("$") and item != "$":
            reference = _FLIGHT_REFERENCE.fullmatch(item)
            # A text is given once, or many references would multiply it.
            holder[key] = rows.pop(reference[1], None) if reference else item[1:] if item[1] == "$" else None
    return values
