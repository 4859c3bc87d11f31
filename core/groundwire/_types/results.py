"""What a search and a fetch return."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, overload

import attrs
import msgspec

from groundwire import errors
from groundwire._base.clean import one_line, shorten
from groundwire._base.urls import host_of
from groundwire.errors import GroundwireError

_SNIPPET_CHARS = 300

Enforcement = Literal["native", "local", "unsupported"]
"""Who applied a filter: the provider (`native`), groundwire (`local`), or nobody (`unsupported`)."""


@attrs.frozen(kw_only=True)
class Source:
    """One page that a search listed or a fetch opened."""

    title: str
    url: str

    source: str
    """The site's host name."""

    published_at: datetime | None
    retrieved_at: datetime
    snippet: str

    search_provider: str | None
    """None for a page that was opened without a search."""

    passages: str | None = None
    """What a search with `read` showed of the page, which may be nothing. None if it did not read it."""

    def with_text(self, title: str, snippet: str) -> "Source":
        """Return this source with another title and snippet."""
        if title is self.title and snippet is self.snippet:
            return self
        return Source(
            title=title,
            url=self.url,
            source=self.source,
            published_at=self.published_at,
            retrieved_at=self.retrieved_at,
            snippet=snippet,
            search_provider=self.search_provider,
            passages=self.passages,
        )

    def bare(self) -> "Source":
        """Return this source with none of its text, for a provider whose results may not be stored."""
        return attrs.evolve(self, title="", snippet="", passages=self.passages and "")

    def completed_by(self, other: "Source") -> "Source":
        """Return this source with its gaps filled from another sighting of the same page."""
        return attrs.evolve(
            self,
            title=self.title or other.title,
            snippet=self.snippet or other.snippet,
            published_at=self.published_at or other.published_at,
            search_provider=self.search_provider or other.search_provider,
            passages=self.passages or other.passages,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values. `passages` is included only if the page was read."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        if self.passages is None:
            del fields["passages"]
        return fields


@attrs.frozen
class Passage:
    """A part of a page, or a hit's snippet where its page was not read."""

    text: str
    source: Source

    score: float
    """From 0 to 1, where the best passage of the same search has 1."""


@attrs.frozen(kw_only=True)
class SearchResults(Sequence[Source]):
    """The hits of one search, best first."""

    query: str
    results: tuple[Source, ...]

    text: str
    """What a model is shown."""

    provider: str
    """The provider that answered; several names are joined by `+`."""

    filters: Mapping[str, Enforcement]
    """For each filter of the call, whether the provider applied it, groundwire did, or neither could."""

    notes: tuple[str, ...] = ()
    cached: bool = False
    usd: float = 0.0

    storable: bool = True
    """False where the provider's results must be kept out of storage."""

    @overload
    def __getitem__(self, index: int) -> Source: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Source]: ...
    def __getitem__(self, index: int | slice) -> Source | Sequence[Source]:
        return self.results[index]

    def __iter__(self) -> Iterator[Source]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return _json_fields(self) | {"results": [source.as_dict() for source in self.results]}


@attrs.frozen(kw_only=True)
class Retrieved(SearchResults):
    """A retriever's search."""

    best: list[Passage]


@attrs.frozen(kw_only=True)
class Page:
    """The part of a page that one fetch asked for."""

    url: str
    """The address after redirects."""

    title: str
    content: str
    published_at: datetime | None
    retrieved_at: datetime

    next_start: int | None
    """Pass it as `start` to go on; None when nothing is left."""

    total_chars: int

    note: str | None
    """What was left out, and how to get it."""

    outline: str = ""
    """The headings of a page that was cut, or the places of the passages, each with its `start`."""

    text: str
    """What a model is shown."""

    fetcher: str
    cached: bool = False

    def as_source(self) -> Source:
        """Return the page as a `Source`, with the start of `content` as the snippet."""
        return Source(
            title=self.title,
            url=self.url,
            source=host_of(self.url) or "localhost",
            published_at=self.published_at,
            retrieved_at=self.retrieved_at,
            snippet=shorten(" ".join(self.content[: 2 * _SNIPPET_CHARS].split()), _SNIPPET_CHARS),
            search_provider=None,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return _json_fields(self)


def _json_fields(result: SearchResults | Page) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(result))
    return fields


_CARRY_ON = "Answer from what you have, and tell the user what could not be checked."

# A model cannot sit out a longer pause, so it is not told to try again.
_LONGEST_WAIT_SECONDS = 300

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
    """The result of one tool call."""

    text: str
    """The text to send to the model."""

    data: SearchResults | Page | None = None
    error: GroundwireError | None = None

    arguments: dict[str, Any] = attrs.field(factory=dict)
    """The call's arguments, after groundwire has checked and corrected them."""

    parts: tuple["ToolOutput", ...] = ()
    """For a call of several queries or URLs, the output of each. `data` is that of the first that worked."""

    @classmethod
    def of_error(cls, error: GroundwireError, arguments: dict[str, Any] | None = None) -> "ToolOutput":
        """Tell the model what failed and what to try."""
        advice = next(advice for kind, advice in _ADVICE if isinstance(error, kind))
        if isinstance(error, errors.Throttled) and (error.retry_after or 0) > _LONGEST_WAIT_SECONDS:
            advice = _CARRY_ON
        said = shorten(one_line(str(error)), 1000)
        said = said.removesuffix(" Try another source.")  # The advice says it.
        return cls(text=f"Error: {said.rstrip('.')}. {advice}", error=error, arguments=arguments or {})

    @property
    def is_error(self) -> bool:
        return self.error is not None

    @property
    def sources(self) -> tuple[Source, ...]:
        """The hits, or the page; of several parts, those of all."""
        if self.parts:
            return tuple(source for part in self.parts for source in part.sources)
        return (self.data.as_source(),) if isinstance(self.data, Page) else tuple(self.data or ())

    @property
    def storable(self) -> bool:
        """False where the provider's results must be kept out of storage."""
        return all(
            not isinstance(each.data, SearchResults) or each.data.storable for each in self.parts or [self]
        )

    def for_storage(self) -> "ToolOutput":
        """Return this output, or only its URLs where it is not `storable`."""
        if self.storable:
            return self
        if self.parts:
            parts = tuple(part.for_storage() for part in self.parts)
            data = next(part.data for part in parts if part.data is not None)
            return attrs.evolve(self, text="\n\n".join(part.text for part in parts), data=data, parts=parts)
        assert isinstance(self.data, SearchResults)
        bare = tuple(source.bare() for source in self.data)
        urls = "".join(f"\nURL: {source.url}" for source in bare)
        text = f"These results may not be stored. Search again, or read the pages, to see them.{urls}"
        return attrs.evolve(self, text=text, data=attrs.evolve(self.data, results=bare, text=text))
