"""The tool contract: where every interface hands over a model's call, to be understood and run."""

import copy
import logging
import math
import re
from collections.abc import Coroutine, Mapping
from functools import partial
from typing import Any, Protocol

import attrs
import msgspec

from groundwire import errors
from groundwire._base.domains import DomainRules
from groundwire._base.secrets import MASK, Secrets
from groundwire._runtime import loop
from groundwire._runtime.budget import Caller
from groundwire._settings.schema import Settings
from groundwire._types.messages import with_strings
from groundwire._types.options import (
    MAX_FRESHNESS_DAYS,
    SearchFilters,
    ToolOptions,
    WebRequest,
    checked,
    fetch_request,
    identifier,
    search_request,
)
from groundwire._types.results import ToolOutput
from groundwire._types.tools import (
    FETCH_NAME,
    MAX_TOOL_COUNT,
    SEARCH_NAME,
    ToolSpec,
    dated,
    search_description,
    system_prompt,
    tool_specs,
)
from groundwire.errors import GroundwireError, InvalidRequest

log = logging.getLogger("groundwire")


class Performer(Protocol):
    """What carries out the checked requests."""

    @property
    def secrets(self) -> Secrets: ...

    @property
    def settings(self) -> Settings: ...

    def clock(self) -> float: ...

    def perform(self, caller: Caller, request: WebRequest[Any]) -> Coroutine[Any, Any, Any]: ...


class Toolbox:
    """The two tools for one caller, independent of any protocol.

    A call never raises for what a model sent: it returns an output that tells the model of the error.
    """

    def __init__(self, performer: Performer, caller: Caller, options: Mapping[str, Any]) -> None:
        # The operator's mistakes are raised now, and not shown to a model later.
        self._performer, self._options = performer, checked(ToolOptions, options)
        domains = DomainRules.parse(
            self._options.get("allowed_domains"), self._options.get("blocked_domains")
        )
        self._caller = caller.narrowed(Caller(domains=domains))
        self.names: tuple[str, ...] = (
            options.get("search_name", SEARCH_NAME),
            options.get("fetch_name", FETCH_NAME),
        )
        """The names of the two tools."""

        self._search, self.fetch = tool_specs(self.names[0], self.names[1], self._options.get("read"))
        self._fresh: bool | None = None

    def __deepcopy__(self, memo: object) -> "Toolbox":
        return self

    @property
    def search(self) -> ToolSpec:
        """The search tool's definition. Its description has today's date, so read it for each request."""
        return ToolSpec(self._search.name, self.dated(self._search.description), self._search.parameters)

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        """The definitions of the two tools, with today's date in their descriptions."""
        return tuple(spec for spec in (self.search, self.fetch) if spec.name in self.names)

    def dated(self, description: str) -> str:
        """Bring the date in a description that was taken earlier up to today."""
        return dated(description, int(self._performer.clock() // 86400))

    @property
    def system_prompt(self) -> str:
        """The recommended system prompt, with these tools' names."""
        return system_prompt(*self.names)

    def within(self, conversation: str) -> "Toolbox":
        """Return the same tools for the conversation with this id, unless they already belong to one."""
        if self._caller.conversation is not None:
            return self
        chosen = identifier("A conversation's id", conversation)
        return self._narrowed(Caller(conversation=self._performer.secrets.redact_name(chosen)))

    def describing_only(self, name: str) -> "Toolbox":
        """Return tools whose `specs` and `system_prompt` speak only of the one with this name."""
        toolbox = copy.copy(self)
        toolbox._search = attrs.evolve(
            self._search, description=search_description(self._options.get("read"))
        )
        toolbox.names = tuple(each for each in self.names if each == name)
        return toolbox

    def with_fresh_pages(self) -> "Toolbox":
        """Return tools whose fetches skip the cache."""
        toolbox = copy.copy(self)
        toolbox._fresh = True
        return toolbox

    def reading(self, pages: int, max_chars: int) -> "Toolbox":
        """Return tools whose searches open at most so many hits, by default for a result of this size."""
        toolbox = copy.copy(self)
        pages = min(pages, self._options.get("read_pages") or pages)
        toolbox._options = ToolOptions(search_chars=max_chars) | self._options | ToolOptions(read_pages=pages)
        return toolbox

    def call(self, name: str, arguments: object) -> ToolOutput:
        """Run a tool on arguments given as a mapping or as JSON text."""
        return loop.run(self._call(name, arguments))

    async def acall(self, name: str, arguments: object) -> ToolOutput:
        """Like `call`."""
        return await loop.arun(self._call(name, arguments))

    def _narrowed(self, limits: Caller) -> "Toolbox":
        toolbox = copy.copy(self)
        toolbox._caller = self._caller.narrowed(limits)
        return toolbox

    async def _call(self, name: str, sent: object, max_chars: int | None = None) -> ToolOutput:
        arguments: dict[str, Any] = {}
        request: WebRequest[Any]
        try:
            if name == self._search.name:
                arguments, max_chars = search_arguments(sent), max_chars or self._options.get("search_chars")
                if "queries" in arguments:
                    max_chars = max_chars or self._performer.settings.search.max_chars
                    return await self._call_each(name, arguments, "queries", max_chars)
                request = search_request(arguments["query"], self._search_options(arguments, max_chars))
            elif name == self.fetch.name:
                arguments, max_chars = fetch_arguments(sent), max_chars or self._options.get("fetch_chars")
                if "urls" in arguments:
                    max_chars = max_chars or self._performer.settings.fetch.max_chars
                    return await self._call_each(name, arguments, "urls", max_chars)
                options = {**arguments, "max_chars": max_chars, "fresh": self._fresh}
                request = fetch_request(options.pop("url"), options, by_model=True)
            else:
                known = f"{self._search.name} and {self.fetch.name}"
                raise InvalidRequest(f"There is no tool named {str(name)[:80]!r}. The web tools are {known}.")
            data = await self._performer.perform(self._caller, request)
        except GroundwireError as error:
            if isinstance(error, errors.ConfigError | errors.StoreError | errors.BadKey | errors.NoCredit):
                log.error("%s failed: %s", name, error)
            return ToolOutput.of_error(error, self._without_keys(arguments))
        except Exception as error:
            # A plugin's bug must not end the agent's run, and its message is not fit for a model.
            log.error("%s failed unexpectedly: %s", name, self._performer.secrets.redact(repr(error)))
            failure = GroundwireError(f"The tool failed unexpectedly ({type(error).__name__}).")
            return ToolOutput.of_error(failure, self._without_keys(arguments))
        return ToolOutput(text=data.text, data=data, arguments=self._without_keys(arguments))

    async def _call_each(
        self, name: str, arguments: dict[str, Any], plural: str, max_chars: int
    ) -> ToolOutput:
        from groundwire._tools.several import run_apart

        output = await run_apart(arguments, plural, max_chars, partial(self._call, name), self._masked)
        return attrs.evolve(output, arguments=self._without_keys(arguments))

    def _search_options(self, arguments: dict[str, Any], max_chars: int | None) -> dict[str, Any]:
        fixed: Mapping[str, Any] = self._options
        options = {name: fixed[name] for name in SearchFilters.__annotations__ if name in fixed}
        for name in ("count", "freshness_days"):
            if name in arguments:
                options[name] = min(arguments[name], options.get(name, arguments[name]))
        # The operator's domain lists bind the caller already.
        options["allowed_domains"] = arguments.get("domains")
        options["blocked_domains"] = arguments.get("blocked_domains")
        options["max_chars"], options["read"] = max_chars, fixed.get("read", arguments.get("read"))
        if options["read"]:
            options["read_pages"] = fixed.get("read_pages")
        return options

    def _without_keys(self, arguments: dict[str, Any]) -> dict[str, Any]:
        has_key = arguments and self._performer.secrets.occur_in(repr(arguments))
        return with_strings(arguments, self._masked) if has_key else arguments

    def _masked(self, text: str) -> str:
        secrets = self._performer.secrets
        return MASK if secrets.occur_in(text := secrets.redact_content(text)) else text


MAX_ARGUMENT_CHARS = 1_000_000

# Models remember other search tools' parameters.
_SYNONYMS = {
    "q": "query",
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
    "include_raw_content": "read",
    "link": "url",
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
_TRUE = (True, "true", "True", "TRUE", "yes", "1")
_MOST_LISTED = 100
_LIST_AS_TEXT = re.compile(r"""\s*+\[\s*+['"](.*)['"]\s*+\]\s*+""", re.S)
_BETWEEN_URLS = re.compile(r"[,;]?\s++(?=<?https?://)")
_WRAPPED_URL = re.compile(r"<(.*)>|\[[^\]]*\]\((.*)\)")


def search_arguments(sent: object) -> dict[str, Any]:
    """Return `query`, and those of `count`, `freshness_days`, `read` and the domain lists that were meant.

    Where several queries were sent, `query` is the first and `queries` has them all.
    """
    given = _fields(sent)
    if dates := [name for name in _DATES if given.get(name, "") not in _NOTHING]:
        raise InvalidRequest(f"There is no {dates[0]}. Use freshness_days, or put the date in the query.")
    queries = _each(given, "query", "queries")
    arguments: dict[str, Any] = (
        {"query": queries[0], "queries": queries} if queries[1:] else {"query": queries[0]}
    )
    if given.get("read") in _TRUE:
        arguments["read"] = True
    if count := _number(given.get("count")):
        arguments["count"] = min(count, MAX_TOOL_COUNT)
    if days := _days(given.get("freshness_days")):
        arguments["freshness_days"] = min(days, MAX_FRESHNESS_DAYS)
    for name in _LISTS:
        if name in given and (domains := _SITE.findall(_text(given, name))):
            arguments[name] = domains
    return arguments


def fetch_arguments(sent: object) -> dict[str, Any]:
    """Return `url` or, like `queries`, also `urls`; and what was meant of the other arguments."""
    given = _fields(sent)
    written = (
        url for text in _each(given, "url", "urls") for url in _BETWEEN_URLS.split(text.strip(), _MOST_LISTED)
    )
    urls = list(
        dict.fromkeys(w[1] or w[2] or "" if (w := _WRAPPED_URL.fullmatch(url)) else url for url in written)
    )
    arguments: dict[str, Any] = {"url": urls[0], "urls": urls} if urls[1:] else {"url": urls[0]}
    for name in ("query", "find"):
        if (text := _text(given, name)).strip():
            arguments[name] = text
    if (sent_start := given.get("start")) is not None and sent_start not in _NOTHING:
        if (start := _number(sent_start)) is None:
            raise InvalidRequest("start must be a whole number, as given at the end of the previous result.")
        arguments["start"] = start
    if given.get("full") in _TRUE:
        arguments["full"] = True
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


def _each(given: Mapping[str, Any], name: str, plural: str) -> list[str]:
    """Return the distinct values of an argument that may be a list, also as text; or else an empty one."""
    if plural not in given and isinstance(only := given.get(name), str) and not only.lstrip().startswith("["):
        return [only[:MAX_ARGUMENT_CHARS]]
    values: list[object] = []
    for value in given.get(name), given.get(plural):
        if isinstance(value, str) and (listed := _LIST_AS_TEXT.fullmatch(value[:MAX_ARGUMENT_CHARS])):
            try:
                value = _decode(value)
            except InvalidRequest:  # As Python writes a list.
                value = re.split(r"""['"]\s*+,\s*+['"]""", listed[1])
        values += value[:_MOST_LISTED] if isinstance(value, list | tuple) else [value]
    texts = (_text(_fields(value) if isinstance(value, Mapping) else {name: value}, name) for value in values)
    return list(dict.fromkeys(filter(str.strip, texts))) or [""]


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
