"""The tool contract: where every interface hands over a model's call."""

import copy
import logging
from collections.abc import Coroutine, Mapping
from typing import Any, Protocol

import attrs

from groundwire import errors
from groundwire._base.domains import DomainRules
from groundwire._base.secrets import MASK, Secrets
from groundwire._runtime import loop
from groundwire._runtime.budget import Caller
from groundwire._tools.arguments import fetch_arguments, search_arguments
from groundwire._types.messages import with_strings
from groundwire._types.options import (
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
    SEARCH_DESCRIPTION,
    SEARCH_NAME,
    ToolSpec,
    system_prompt,
    tool_specs,
)
from groundwire.errors import GroundwireError, InvalidRequest

log = logging.getLogger("groundwire")


class Performer(Protocol):
    """What carries out the checked requests."""

    @property
    def secrets(self) -> Secrets: ...

    def perform(self, caller: Caller, request: WebRequest[Any]) -> Coroutine[Any, Any, Any]: ...


class Toolbox:
    """The two tools for one caller, independent of any protocol. Nothing that a model sends raises."""

    def __init__(self, performer: Performer, caller: Caller, options: Mapping[str, Any]) -> None:
        # The operator's mistakes are raised now, and not shown to a model later.
        self._performer, self._options = performer, checked(ToolOptions, options)
        domains = DomainRules.parse(
            self._options.get("allowed_domains"), self._options.get("blocked_domains")
        )
        self._caller = caller.narrowed(Caller(domains=domains))
        self.specs: tuple[ToolSpec, ...] = tool_specs(
            options.get("search_name", SEARCH_NAME), options.get("fetch_name", FETCH_NAME)
        )
        self.search, self.fetch = self.specs
        self._fresh: bool | None = None

    def __deepcopy__(self, memo: object) -> "Toolbox":
        return self

    @property
    def system_prompt(self) -> str:
        """The recommended system prompt, with these tools' names."""
        return system_prompt(*(spec.name for spec in self.specs))

    def within(self, conversation: str) -> "Toolbox":
        """Return the same tools for the conversation with this id, unless they already belong to one."""
        if self._caller.conversation is not None:
            return self
        return self._narrowed(Caller(conversation=identifier("A conversation's id", conversation)))

    def describing_only(self, name: str) -> "Toolbox":
        """Return tools whose `specs` and `system_prompt` speak only of the one with this name."""
        toolbox = copy.copy(self)
        toolbox.search = attrs.evolve(self.search, description=SEARCH_DESCRIPTION)
        toolbox.specs = tuple(spec for spec in (toolbox.search, self.fetch) if spec.name == name)
        return toolbox

    def with_fresh_pages(self) -> "Toolbox":
        """Return tools whose fetches skip the cache."""
        toolbox = copy.copy(self)
        toolbox._fresh = True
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

    async def _call(self, name: str, sent: object) -> ToolOutput:
        arguments: dict[str, Any] = {}
        request: WebRequest[Any]
        try:
            if name == self.search.name:
                arguments = search_arguments(sent)
                request = search_request(arguments["query"], self._search_options(arguments))
            elif name == self.fetch.name:
                arguments = fetch_arguments(sent)
                options = {**arguments, "max_chars": self._options.get("fetch_chars"), "fresh": self._fresh}
                request = fetch_request(options.pop("url"), options, by_model=True)
            else:
                known = f"{self.search.name} and {self.fetch.name}"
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

    def _search_options(self, arguments: dict[str, Any]) -> dict[str, Any]:
        fixed: Mapping[str, Any] = self._options
        options = {name: fixed[name] for name in SearchFilters.__annotations__ if name in fixed}
        for name in ("count", "freshness_days"):
            if name in arguments:
                options[name] = min(arguments[name], options.get(name, arguments[name]))
        # The operator's domain lists bind the caller already.
        options["allowed_domains"] = arguments.get("domains")
        options["blocked_domains"] = arguments.get("blocked_domains")
        options["max_chars"] = fixed.get("search_chars")
        return options

    def _without_keys(self, arguments: dict[str, Any]) -> dict[str, Any]:
        def masked(text: str) -> str:
            return MASK if secrets.occur_in(text := secrets.redact_content(text)) else text

        secrets = self._performer.secrets
        return (
            with_strings(arguments, masked) if arguments and secrets.occur_in(repr(arguments)) else arguments
        )
