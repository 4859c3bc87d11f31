"""Values as models write them: JSON, Python's literals and keyword arguments, and Gemma's notation."""

import json
import re
from typing import Any

from groundwire._models.inline.markups import STRING_QUOTES
from groundwire._models.inline.patterns import any_of

_RAW = any_of(map(re.escape, STRING_QUOTES))
_TOKEN = re.compile(
    rf"\s*+(?:(?P<quote>{_RAW})(?P<raw>.*?)(?:(?P=quote)|\Z)"
    r"""|(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"|(?P<word>[\w.+-]++)(?P<key>(?=\s*[:=]))?|(?P<sign>[][{}(),:=]))",
    re.DOTALL,
)
_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|.)|\"""", re.DOTALL)
_RESPELLED = {"True": "true", "False": "false", "None": "null", "=": ":", "(": "[", ")": "]"}


def read_literal(text: str, start: int) -> tuple[Any, int]:
    """Read from a bracket to its partner. Return the value, or None if it is broken, and how far it went.

    Keyword arguments give an object, and a call in a list gives an object with its name and arguments.
    """
    written: list[str] = []
    closers: list[str] = []
    at = start
    while token := _TOKEN.match(text, at):
        at, sign = token.end(), token["sign"]
        if sign == "(" and (not closers or written[-1].isidentifier()):
            is_named = bool(closers)
            written.append(f'{{"name":"{written.pop()}","arguments":{{' if is_named else "{")
            closers.append("}}" if is_named else "}")
            if (first := _TOKEN.match(text, at)) and (
                first["string"] or first["quote"] or first["sign"] == "{"
            ):
                written.append('"":')
        elif sign in ("(", "[", "{"):
            written.append(_RESPELLED.get(sign, sign))
            closers.append("}" if sign == "{" else "]")
        elif sign in (")", "]", "}"):
            if written[-1] == ",":
                written.pop()
            written.append(closers.pop())
            if not closers:
                return decoded("".join(written)), at
        else:
            written.append(_as_json(token))
    return None, at


def decoded(text: str, otherwise: Any = None) -> Any:
    """Return the value of JSON text, in which strings may have line breaks."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return otherwise


def _as_json(token: re.Match[str]) -> str:
    if token["quote"]:
        return json.dumps(token["raw"])
    if token["string"]:
        return f'"{_ESCAPE.sub(_as_json_escape, token["string"][1:-1])}"'
    word = token["word"] or token["sign"]
    return f'"{word}"' if token["key"] is not None else _RESPELLED.get(word, word)


def _as_json_escape(found: re.Match[str]) -> str:
    if len(escape := found[0]) > 2 or escape[1:] in tuple('"\\/bfnrt'):
        return escape
    return "'" if escape == r"\'" else json.dumps(escape)[1:-1]
