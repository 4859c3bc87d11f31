"""Understanding the arguments that models really send."""

import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from groundwire._types.options import MAX_FRESHNESS_DAYS
from groundwire._types.tools import MAX_TOOL_COUNT
from groundwire.errors import InvalidRequest

MAX_ARGUMENT_CHARS = 1_000_000

# Models remember other search tools' parameters.
_SYNONYMS = {
    "q": "query",
    "queries": "query",
    "search_query": "query",
    "max_results": "count",
    "num_results": "count",
    "days": "freshness_days",
    "freshness": "freshness_days",
    "time_range": "freshness_days",
    "allowed_domains": "domains",
    "include_domains": "domains",
    "domain": "domains",
    "exclude_domains": "blocked_domains",
    "link": "url",
    "urls": "url",
    "offset": "start",
    "start_index": "start",
}
_LISTS = ("domains", "blocked_domains")
# Passing over one of these would pass pages of any age off as those of the period.
_DATES = ("start_date", "end_date", "start_published_date", "end_published_date", "after", "before", "since")
_PERIODS = {"day": 1, "today": 1, "week": 7, "month": 31, "year": 365, "any": 0, "all": 0}
_NOTHING = ("", "null", "None", "undefined")
# Taken for domains, these would filter every hit away.
_NO_SITE = ("null", "none", "undefined", "false", "0", "any", "all", "*", "n/a")
_SITE = re.compile(r"""(?:site:)?(?:\w+://)?([^\s,;/"'\[\]]+)[^\s,;]*""")
_WRAPPED_URL = re.compile(r"<(.*)>|\[[^\]]*\]\((.*)\)")


def search_arguments(sent: object) -> dict[str, Any]:
    """Return `query`, and those of `count`, `freshness_days` and the domain lists that were meant."""
    given = _fields(sent)
    if dates := [name for name in _DATES if given.get(name, "") not in _NOTHING]:
        raise InvalidRequest(f"There is no {dates[0]}. Use freshness_days, or put the date in the query.")
    arguments: dict[str, Any] = {"query": _text(given, "query")}
    if count := _number(given.get("count")):
        arguments["count"] = min(count, MAX_TOOL_COUNT)
    if days := _days(given.get("freshness_days")):
        arguments["freshness_days"] = min(days, MAX_FRESHNESS_DAYS)
    for name in _LISTS:
        if domains := _SITE.findall(_text(given, name)):
            arguments[name] = domains
    return arguments


def fetch_arguments(sent: object) -> dict[str, Any]:
    """Return `url`, and those of `query`, `find` and `start` that were meant."""
    given = _fields(sent)
    if isinstance(given.get("url"), list) and len(given["url"]) > 1:
        raise InvalidRequest("url takes one URL. Make one call for each page.")
    url = _text(given, "url").strip()
    if wrapped := _WRAPPED_URL.fullmatch(url):
        url = wrapped[1] or wrapped[2] or ""
    arguments: dict[str, Any] = {"url": url}
    for name in ("query", "find"):
        if (text := _text(given, name)).strip():
            arguments[name] = text
    if (sent_start := given.get("start")) is not None and sent_start not in _NOTHING:
        if (start := _number(sent_start)) is None:
            raise InvalidRequest("start must be a whole number, as given at the end of the previous result.")
        arguments["start"] = start
    return arguments


def _fields(sent: object) -> dict[str, Any]:
    # Twice, because some servers encode the JSON text again.
    for _ in range(2):
        if isinstance(sent, str | bytes):
            sent = _decode(sent)
    if sent is None:
        return {}
    if not isinstance(sent, Mapping):
        raise InvalidRequest("The arguments must be a JSON object.")
    given = {str(name).lower(): value for name, value in sent.items() if value is not None}
    return {_SYNONYMS[name]: value for name, value in given.items() if name in _SYNONYMS} | given


def _decode(text: str | bytes) -> object:
    if len(text) > MAX_ARGUMENT_CHARS:
        raise InvalidRequest(f"The arguments are longer than {MAX_ARGUMENT_CHARS} characters.")
    try:
        return msgspec.json.decode(text) if text.strip() else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise InvalidRequest("The arguments are not valid JSON. Send one JSON object.") from None


def _text(given: Mapping[str, Any], name: str) -> str:
    value = given.get(name, "")
    parts = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str | int | float | None) for part in parts):
        raise InvalidRequest(f"{name} must be {'a list of strings' if name in _LISTS else 'a string'}.")
    text = " ".join(str(part) for part in parts if part is not None)[:MAX_ARGUMENT_CHARS]
    return "" if name in _LISTS and text.strip().lower() in _NO_SITE else text


def _number(value: object) -> int | None:
    """Return a count that is not negative, or None if the value is no number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        return math.ceil(min(max(float(value), 0), 10**9))
    except (ValueError, OverflowError):
        return None


def _days(value: object) -> int:
    if not value or value in _NOTHING:
        return 0
    word = value.strip().lower() if isinstance(value, str) else value
    days = _PERIODS.get(word, _number(word.rstrip("days "))) if isinstance(word, str) else _number(word)
    if days is None:
        # Searching without the filter would pass old pages off as new.
        raise InvalidRequest("freshness_days must be a number of days, such as 7.")
    return days
