"""Search for a question with no model, and see whether the answer is in what the provider showed."""

import asyncio
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

import attrs

from groundwire import CallRecord, GroundwireError, Source, StoreError, Web
from groundwire.plugin import split_spans
from groundwire_compare.answers import FORMAT, opened_by
from groundwire_compare.scoring import findable, holds

_EXCERPT_CHARS = 300


@attrs.frozen(kw_only=True)
class SearchTrial:
    """What one provider showed for one question, or its failure."""

    format: int = FORMAT
    question: str
    provider: str
    read: bool

    setup: str
    """A digest of the settings that shaped it."""

    expected: tuple[str, ...]
    conversation: str
    finished_at: datetime
    error: str | None = None

    found: bool | None = None
    """None where there was nothing to look for."""

    rank: int | None = None
    """Of the first hit that held the answer, from 1."""

    url: str = ""
    excerpt: str = ""
    hits: int = 0
    chars: int = 0
    notes: tuple[str, ...] = ()

    usd: float = 0.0
    """What it cost whoever made it first."""

    seconds: float | None = None
    """Without the wait for a turn under the provider's rate. None where a cache had it, untimed."""

    pages: dict[str, float] = attrs.field(factory=dict)
    """The seconds for each page that it was the first to open."""

    @property
    def name(self) -> str:
        return trial_name(self.provider, self.read)

    @property
    def mark(self) -> bool | None:
        """Like `found`, with a failure as a miss."""
        return bool(self.found) if findable(self.expected) else None


def trial_name(provider: str, read: bool) -> str:
    return f"{provider} with read" if read else provider


class ProviderTrials:
    """Makes and times trials. One that shares hits or pages is charged the time that they first took."""

    def __init__(self, earlier: Iterable[SearchTrial]) -> None:
        self._searched: dict[tuple[str, str, bool], float | None] = {}
        self._pages: dict[str, float] = {}
        for trial in earlier:
            self._remember(trial)

    async def run(
        self, web: Web, question: str, expected: tuple[str, ...], provider: str, setup: str, *, read: bool
    ) -> SearchTrial:
        """Search for the question as it is written."""
        conversation = web.conversation()
        trial = SearchTrial(
            question=question,
            provider=provider,
            read=read,
            setup=setup,
            expected=expected,
            conversation=conversation.id,
            finished_at=datetime.now(UTC),
        )
        try:
            results = await conversation.asearch(question, read=read)
        except StoreError:
            raise
        except GroundwireError as error:
            return attrs.evolve(trial, error=str(error), finished_at=datetime.now(UTC))
        records = await asyncio.to_thread(list, web.records(conversation=conversation.id, newest=False))
        trial = attrs.evolve(
            trial,
            finished_at=datetime.now(UTC),
            hits=len(results),
            chars=len(results.text),
            notes=results.notes,
            usd=sum(record.usd + record.usd_saved for record in records),
            seconds=self._seconds(trial, records),
            pages={record.request: record.seconds for record in records[1:] if not record.cached},
        )
        self._remember(trial)
        if not (wanted := findable(expected)):
            return trial
        for rank, hit in enumerate(results, 1):
            if excerpt := _excerpt(hit, wanted):
                kept = excerpt if results.storable else ""
                return attrs.evolve(trial, found=True, rank=rank, url=hit.url, excerpt=kept)
        return attrs.evolve(trial, found=False)

    def _remember(self, trial: SearchTrial) -> None:
        if not trial.error:
            self._searched.setdefault((trial.setup, trial.question, trial.read), trial.seconds)
            for url, seconds in trial.pages.items():
                self._pages.setdefault(url, seconds)

    def _seconds(self, trial: SearchTrial, records: Sequence[CallRecord]) -> float | None:
        search, opened = records[0], opened_by(records[0], records)
        if search.cached and not opened:
            return self._searched.get((trial.setup, trial.question, trial.read))
        names = trial.provider.replace("+", ",").split(",")
        if attempts := [each for each in search.attempts if each.provider in names]:
            hits_at = max(each.started_at + timedelta(seconds=each.seconds) for each in attempts)
            searching = (hits_at - min(each.started_at for each in attempts)).total_seconds()
        elif (plain := self._searched.get((trial.setup, trial.question, False))) is not None:
            hits_at, searching = search.started_at, plain
        else:
            return None
        if not trial.read:
            return searching
        reading = search.seconds - (hits_at - search.started_at).total_seconds()
        slowest = max((record.seconds for record in opened), default=0.0)
        at_first = max(
            (self._pages.get(record.request, 0.0) for record in opened if record.cached), default=0.0
        )
        return searching + reading + max(0.0, at_first - slowest)


def _excerpt(hit: Source, wanted: Sequence[str]) -> str:
    """Return the words around the answer, or nothing if the hit lacks it. Its URL does not count."""
    for text in (hit.title, hit.snippet, hit.passages or ""):
        if holds(text, wanted):
            pieces = (text[start:end] for start, end in split_spans(text, _EXCERPT_CHARS))
            return next((piece for piece in pieces if holds(piece, wanted)), text).strip()
    return ""
