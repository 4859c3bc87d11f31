"""The tool contract: where every interface hands over a model's call."""

import copy
import logging
from typing import TYPE_CHECKING, Any, Unpack

from groundwire import errors
from groundwire._base.secrets import MASK
from groundwire._base.suggestions import refuse_unknown_options
from groundwire._runtime import loop
from groundwire._runtime.call import in_strings
from groundwire._tools.arguments import fetch_arguments, search_arguments
from groundwire._types.options import FetchRequest, SearchOptions, SearchRequest, whole_number
from groundwire._types.results import Page, SearchResults, ToolOutput
from groundwire._types.tools import FETCH_NAME, SEARCH_NAME, ToolOptions, system_prompt, tool_specs
from groundwire.errors import GroundwireError, InvalidRequest

if TYPE_CHECKING:
    from groundwire._web.access import Access

log = logging.getLogger("groundwire")


class Toolbox:
    """The two tools for one caller, in no protocol's spelling. Nothing that a model sends raises."""

    def __init__(self, access: "Access", **options: Unpack[ToolOptions]) -> None:
        refuse_unknown_options(options, ToolOptions)
        self._options = options
        self._access = access.limited(
            allowed_domains=options.get("allowed_domains"), blocked_domains=options.get("blocked_domains")
        )
        self.specs = tool_specs(
            options.get("search_name", SEARCH_NAME), options.get("fetch_name", FETCH_NAME)
        )
        self.search, self.fetch = self.specs
        # The operator's mistakes are raised now, and not shown to a model later.
        SearchRequest.checked("check", **self._search_options({}))
        if (fetch_chars := options.get("fetch_chars")) is not None:
            whole_number("fetch_chars", fetch_chars, 1)

    @property
    def system_prompt(self) -> str:
        """The recommended system prompt, with these tools' names."""
        return system_prompt(self.search.name, self.fetch.name)

    def within(self, conversation: str) -> "Toolbox":
        """Return the same tools for the conversation with this id, unless they already belong to one."""
        if self._access._caller.conversation is not None:
            return self
        toolbox = copy.copy(self)
        toolbox._access = self._access.conversation(conversation)
        return toolbox

    def call(self, name: str, arguments: object) -> ToolOutput:
        """Run a tool on arguments given as a mapping or as JSON text."""
        return loop.run(self._call(name, arguments))

    async def acall(self, name: str, arguments: object) -> ToolOutput:
        """Like `call`."""
        return await loop.arun(self._call(name, arguments))

    async def _call(self, name: str, sent: object) -> ToolOutput:
        arguments: dict[str, Any] = {}
        data: SearchResults | Page
        try:
            if name == self.search.name:
                arguments = search_arguments(sent)
                data = await self._access.asearch(arguments["query"], **self._search_options(arguments))
            elif name == self.fetch.name:
                arguments = fetch_arguments(sent)
                request = FetchRequest.checked(
                    **arguments, max_chars=self._options.get("fetch_chars"), by_model=True
                )
                data = await self._access._fetch(request)
            else:
                known = f"{self.search.name} and {self.fetch.name}"
                raise InvalidRequest(f"There is no tool named {str(name)[:80]!r}. The web tools are {known}.")
        except GroundwireError as error:
            if isinstance(error, errors.ConfigError | errors.StoreError | errors.BadKey | errors.NoCredit):
                log.error("%s failed: %s", name, error)
            return ToolOutput.of_error(error, self._without_keys(arguments))
        except Exception as error:
            # A plugin's bug must not end the agent's run, and its message is not fit for a model.
            log.error("%s failed unexpectedly: %s", name, self._access._engine.redact(repr(error)))
            failure = GroundwireError(f"The tool failed unexpectedly ({type(error).__name__}).")
            return ToolOutput.of_error(failure, self._without_keys(arguments))
        return ToolOutput(text=data.text, data=data, arguments=self._without_keys(arguments))

    def _without_keys(self, arguments: dict[str, Any]) -> dict[str, Any]:
        secrets = self._access._engine.secrets

        def masked(text: str) -> str:
            text = secrets.redact_content(text)
            return MASK if secrets.occur_in(text) else text

        return dict(in_strings(arguments, masked))

    def _search_options(self, arguments: dict[str, Any]) -> SearchOptions:
        fixed = self._options
        return {
            "count": _lower(fixed.get("count"), arguments.get("count")),
            "freshness_days": _lower(fixed.get("freshness_days"), arguments.get("freshness_days")),
            "allowed_domains": arguments.get("domains"),
            "blocked_domains": arguments.get("blocked_domains"),
            "language": fixed.get("language"),
            "location": fixed.get("location"),
            "max_chars": fixed.get("search_chars"),
        }


def _lower(fixed: int | None, asked: int | None) -> int | None:
    return asked if fixed is None else fixed if asked is None else min(fixed, asked)
