"""A conversation: searches and fetches with their own sources and budget."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import attrs
import msgspec

from groundwire.access import Access
from groundwire.plugin.records import Evidence, RecordFilter
from groundwire.policy.budget import MICRO, conversation_scope
from groundwire.records.evidence import distinct_sources, evidence_in, records_of
from groundwire.records.retention import forget
from groundwire.results import Source
from groundwire.runtime import loop

if TYPE_CHECKING:
    from groundwire.asking.answer import Answer
    from groundwire.asking.options import AskOptions
    from groundwire.verification.verify import Verification


@attrs.frozen
class Spent:
    """What a conversation's requests to providers and fetchers have cost."""

    usd: float
    calls: int


class Conversation(Access):
    """Made by `Web.conversation`. It holds no state: everything is in the record store under its id."""

    @property
    def id(self) -> str:
        """Continues the conversation, in any process that shares the record store."""
        assert self._caller.conversation is not None
        return self._caller.conversation

    def __repr__(self) -> str:
        return f"Conversation({self.id!r})"

    def sources(self) -> list[Source]:
        """Return every page that it was shown, once each, in the order shown."""
        return distinct_sources(self.evidence())

    async def asources(self) -> list[Source]:
        """Like `sources`."""
        return distinct_sources(await self.aevidence())

    def evidence(self) -> list[Evidence]:
        """Return the text that each call showed of each source."""
        return loop.run(self.aevidence())

    async def aevidence(self) -> list[Evidence]:
        """Like `evidence`."""
        which = RecordFilter(namespace=self.settings.namespace, conversation=self.id)
        return evidence_in(await self._with_records(lambda store: store.calls(which)))

    def add_evidence(self, evidence: Iterable[Evidence], provider: str = "external") -> None:
        """Record what something else showed the model, such as a vendor's hosted search."""
        loop.run(self.aadd_evidence(evidence, provider))

    async def aadd_evidence(self, evidence: Iterable[Evidence], provider: str = "external") -> None:
        """Like `add_evidence`."""
        for record in records_of(evidence, provider, self.id, self._engine):
            await self._with_records(lambda store: store.add(record))  # noqa: B023 - awaited at once

    def verify(self, answer: str, *, judge: str | None = None) -> "Verification":
        """Check an answer's citations against the text that was shown. `judge` names a model to ask too."""
        return loop.run(self.averify(answer, judge=judge))

    async def averify(self, answer: str, *, judge: str | None = None) -> "Verification":
        """Like `verify`."""
        from groundwire.verification import verify as checks

        evidence = await self.aevidence()
        verification = await loop.arun(asyncio.to_thread(checks.verify, answer, evidence))
        if judge is None:
            return verification
        from groundwire.asking.loop import complete

        return await loop.arun(checks.judge(verification, evidence, partial(complete, self, judge)))

    def ask(
        self, question: str, *, model: str, mode: str = "agentic", **options: Unpack["AskOptions"]
    ) -> "Answer":
        """Have a model answer with the two tools, going on from this conversation's earlier questions."""
        from groundwire.asking.loop import ask_and_wait

        return ask_and_wait(self, question, model=model, mode=mode, **options)

    async def aask(
        self, question: str, *, model: str, mode: str = "agentic", **options: Unpack["AskOptions"]
    ) -> "Answer":
        """Like `ask`."""
        from groundwire.asking.loop import ask

        return await ask(self, question, model=model, mode=mode, **options)

    def allow_urls(self, text: str) -> None:
        """Let the model open the URLs in the user's text where `known_urls_only` is on."""
        loop.run(self.aallow_urls(text))

    async def aallow_urls(self, text: str) -> None:
        """Like `allow_urls`."""
        from groundwire.fetch.known import USER_URLS, urls_in

        if urls := urls_in(text):
            await self.aappend(USER_URLS, list(map(self._engine.scrub, urls)))

    def append(self, journal: str, entry: object) -> None:
        """Keep a JSON value with the conversation, at the end of a named list."""
        loop.run(self.aappend(journal, entry))

    async def aappend(self, journal: str, entry: object) -> None:
        """Like `append`."""
        encoded = msgspec.json.encode(entry)
        await self._with_records(
            lambda store: store.append(self.settings.namespace, self.id, journal, encoded)
        )

    def entries(self, journal: str) -> list[Any]:
        """Return what was appended to a list, oldest first."""
        return loop.run(self.aentries(journal))

    async def aentries(self, journal: str) -> list[Any]:
        """Like `entries`."""
        encoded = await self._with_records(
            lambda store: store.entries(self.settings.namespace, self.id, journal)
        )
        return [msgspec.json.decode(entry) for entry in encoded]

    def spent(self) -> Spent:
        """Return what counts against the conversation's caps."""
        return loop.run(self.aspent())

    async def aspent(self) -> Spent:
        """Like `spent`."""
        scope = conversation_scope(self.settings.namespace, self.id)
        total = await self._with_records(lambda store: store.spent(scope))
        return Spent(total.micro_usd / MICRO, total.calls)

    def delete(self) -> int:
        """Remove its records, texts and history, and return the number of records.

        Its own caps begin afresh. What it spent still counts against the day's.
        """
        return loop.run(self.adelete())

    async def adelete(self) -> int:
        """Like `delete`."""
        return await self._with_records(
            partial(forget, namespace=self.settings.namespace, conversation=self.id)
        )
