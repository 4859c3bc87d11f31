"""The tool contract: where every interface hands over a model's call."""

import copy
import logging
from typing import TYPE_CHECKING, Any, Unpack

import attrs

from groundwire import errors
from groundwire.checks import whole_number
from groundwire.errors import GroundwireError, InvalidRequest
from groundwire.fetch.request import FetchRequest
from groundwire.records.scrubbing import in_strings
from groundwire.results import Page, SearchResults, Source
from groundwire.runtime import loop
from groundwire.runtime.secrets import MASK
from groundwire.search.request import SearchOptions, SearchRequest
from groundwire.settings.structure import refuse_unknown_options
from groundwire.text.clean import shorten, strip_invisible
from groundwire.tools.arguments import fetch_arguments, search_arguments
from groundwire.tools.contract import FETCH_NAME, SEARCH_NAME, ToolOptions, tool_specs
from groundwire.tools.prompt import system_prompt

if TYPE_CHECKING:
    from groundwire.access import Access

log = logging.getLogger("groundwire")

_CARRY_ON = "Answer from what you have, and tell the user what could not be checked."

# The first match wins.
_ADVICE: tuple[tuple[type[GroundwireError], str], ...] = (
    (errors.InvalidRequest, "Correct the call and try again."),
    (errors.PolicyRefused, "Do not repeat this call. Use another source if one is allowed."),
    (errors.NotCached, "Only what was retrieved earlier is available."),
    (errors.FetchError, "Try another page."),
    (errors.BadRequest, "Try a simpler query or fewer filters."),
    (errors.Throttled, "Try again a little later, or answer from what you have."),
    (errors.Outage, "Try once more, or answer from what you have."),
    (errors.DeadlineExceeded, "Try once more, or try another source."),
    (GroundwireError, _CARRY_ON),
)


@attrs.frozen(kw_only=True)
class ToolOutput:
    """What one tool call gave."""

    text: str
    """For the model."""

    data: SearchResults | Page | None = None
    error: GroundwireError | None = None

    arguments: dict[str, Any] = attrs.field(factory=dict)
    """As they were understood."""

    @classmethod
    def of_error(cls, error: GroundwireError, arguments: dict[str, Any] | None = None) -> "ToolOutput":
        """Tell the model what failed and what to try."""
        advice = next(advice for kind, advice in _ADVICE if isinstance(error, kind))
        said = shorten(" ".join(strip_invisible(str(error)).split()), 1000)
        return cls(text=f"Error: {said.rstrip('.')}. {advice}", error=error, arguments=arguments or {})

    @property
    def is_error(self) -> bool:
        return self.error is not None

    @property
    def sources(self) -> tuple[Source, ...]:
        """The hits, or the page."""
        return (self.data.as_source(),) if isinstance(self.data, Page) else tuple(self.data or ())

    @property
    def storable(self) -> bool:
        """False where the provider's results must be kept out of storage."""
        return not isinstance(self.data, SearchResults) or self.data.storable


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
