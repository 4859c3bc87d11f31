"""Put each question to each model, several at a time."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import attrs
import httpx

from groundwire import SYSTEM_PROMPT, CallRecord, GroundwireError, StoreError, Web
from groundwire.history import ModelClient
from groundwire_cli.comparing.results import Call, Result, ResultLog

FAILURES_IN_A_ROW = 5
"""After so many, a model is asked no more in this run."""

_SHAPES_ANSWERS = re.compile(r"(search|fetch|policy|providers|fetchers)\.|budget\.\w+_per_conversation")
_ONLY_LOGISTICS = re.compile(r".*\.(api_key|timeout|retries|hedge_after|rate_per_\w+|usd_per_call)")
_MODELS_OWN_FAULTS = ("invalid_request", "policy")


class Contest:
    """The results that the log holds for these questions, models and settings, and the work that is left."""

    def __init__(
        self, web: Web, questions: Sequence[str], models: Sequence[str], how: dict[str, Any], log: ResultLog
    ) -> None:
        self.questions, self.how = questions, how
        self._web, self._log = web, log
        self.clients = clients_of(web, models)
        shared = {
            setting.key: setting.value
            for setting in web.explain_settings()
            if _SHAPES_ANSWERS.match(setting.key) and not _ONLY_LOGISTICS.fullmatch(setting.key)
        }
        self._setups = {
            name: _digest(SYSTEM_PROMPT, how, shared, _what_shapes(client))
            for name, client in self.clients.items()
        }
        self.results: dict[tuple[str, str], Result] = {}
        """By question and model."""

        self.set_aside = 0
        """Answers in the log that these models gave under other settings."""

        wanted = set(questions)
        for result in log.read():
            if result.model in self.clients and result.question in wanted:
                if result.setup == self._setups[result.model]:
                    self.results[result.question, result.model] = self._priced(result)
                else:
                    self.set_aside += result.error is None

    def left_for(self, model: str) -> list[str]:
        """Return the new questions, then the failed ones, those that have waited longest first."""
        tried = [self.results.get((question, model)) for question in self.questions]
        failed = sorted((result for result in tried if result and result.error), key=lambda r: r.finished_at)
        new = [question for question, result in zip(self.questions, tried, strict=True) if result is None]
        return new + [result.question for result in failed]

    async def run(self, concurrency: int, on_result: Callable[[Result], None]) -> None:
        """Do what is left. Each model has its own `concurrency` places, so none holds up another."""
        failures = dict.fromkeys(self.clients, 0)

        async def work_through(model: str, questions: Iterator[str]) -> None:
            while failures[model] < FAILURES_IN_A_ROW and (question := next(questions, None)):
                result = self._priced(await self._ask(model, question))
                self._log.add(result)
                self.results[question, model] = result
                failures[model] = failures[model] + 1 if result.error else 0
                on_result(result)

        queues = {model: iter(self.left_for(model)) for model in self.clients}
        await asyncio.gather(*(work_through(*queue) for _ in range(concurrency) for queue in queues.items()))

    async def _ask(self, model: str, question: str) -> Result:
        conversation = self._web.conversation()
        try:
            answer = await conversation.aask(question, model=model, **self.how)
        except StoreError:
            raise
        except GroundwireError as error:
            found: dict[str, Any] = {"error": str(error)}
        else:
            found = {
                "text": answer.text,
                "stop": answer.stop,
                "rounds": answer.rounds,
                "seconds": answer.seconds,
                "tokens": answer.tokens if answer.tokens.total else None,
                "citations": (await conversation.averify(answer.text)).citations,
            }
        records = await asyncio.to_thread(list, self._web.records(conversation=conversation.id, newest=False))
        if "error" not in found and (outage := _search_outage(records)):
            found = {"error": f"Every search failed, so the answer does not count. {outage}"}
        return Result(
            question=question,
            model=model,
            setup=self._setups[model],
            conversation=conversation.id,
            finished_at=datetime.now(UTC),
            calls=tuple(map(_call, records)),
            **found,
        )

    def _priced(self, result: Result) -> Result:
        """Apply today's prices. Cached calls count too, or the model that asks second would look cheaper."""
        for_model = self.clients[result.model].cost(result.tokens) if result.tokens else None
        cost = None if for_model is None else for_model + sum(call.usd for call in result.calls)
        return attrs.evolve(result, cost=cost)


def clients_of(web: Web, models: Sequence[str]) -> dict[str, ModelClient]:
    """Resolve each name, or raise. These clients describe and price; they send nothing."""
    unused = httpx.AsyncClient(transport=httpx.AsyncBaseTransport())
    return {name: ModelClient.for_model(web, name, unused) for name in models}


def _what_shapes(client: ModelClient) -> list[object]:
    settings, headers = client.settings, client.plain_headers
    return [client.origin, headers, settings.body, settings.quirks, settings.max_tokens, settings.effort]


def _search_outage(records: list[CallRecord]) -> str | None:
    searches = [r for r in records if r.tool == "search" and r.outcome not in _MODELS_OWN_FAULTS]
    if searches and all(record.outcome != "ok" for record in searches):
        return searches[-1].error or searches[-1].outcome
    return None


def _call(record: CallRecord) -> Call:
    sources = [(source.url, source.title, source.snippet) for source in record.sources]
    return Call(
        tool=record.tool,
        request=record.request,
        error=None if record.outcome == "ok" else record.error or record.outcome,
        usd=record.usd + record.usd_saved,
        asked=_digest(record.tool, record.request, dict(record.options)),
        shown=_digest(record.outcome, sources, record.text if record.tool == "fetch" else None),
    )


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=8).hexdigest()
