"""Put each question to each model, several at a time."""

import asyncio
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal, Self

import attrs

from groundwire import (
    SYSTEM_PROMPT,
    CallRecord,
    ConfigError,
    GroundwireError,
    InvalidRequest,
    StoreError,
    Web,
)
from groundwire.history import ModelClient, Tokens
from groundwire_compare.answers import AnswerLog, CallSummary, ModelAnswer
from groundwire_compare.evidence import PinnedEvidence
from groundwire_compare.page import page_of
from groundwire_compare.report import ComparisonReport, report_on

FAILURES_IN_A_ROW = 5
"""After so many, a model is asked no more in this run."""

_SHAPES_ANSWERS = re.compile(
    r"(search|fetch|passages|policy|providers|fetchers)\.|budget\.\w+_per_conversation"
)
_ONLY_LOGISTICS = re.compile(
    r"(?!budget).*\.(api_key|(read_)?timeout|retries|hedge_after|(rate|usd)_per_\w+)"
)
# They count only once they are set, so that the folders of release 0.1 resume.
_ADDED_SINCE_0_1 = ("fetch.claims", "search.read_pages", "passages.")
_HEADERS_LEFT_OUT_IN_0_1 = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)
_MODELS_OWN_FAULTS = ("invalid_request", "policy")

OnAnswer = Callable[[ModelAnswer], object]


class Comparison:
    """The same questions for several models over the same evidence. It holds its folder until it is closed.

    Args:
        output: The folder for the answers, the evidence and the page. What it holds is not asked again.
        mode, max_rounds, max_usd: As for `ask`, for each answer.
        restart: Discard the folder's answers and evidence first.
        source: Where the page says that the questions are from.
        settings: The keywords of `Web`.
    """

    def __init__(
        self,
        questions: Iterable[str],
        models: Iterable[str],
        output: str | os.PathLike[str],
        *,
        mode: Literal["quick", "agentic", "deep"] = "agentic",
        max_rounds: int | None = None,
        max_usd: float | None = None,
        restart: bool = False,
        source: str = "a program",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        # They are used twice, which an iterator of providers or plugins would not survive.
        settings = {k: list(v) if isinstance(v, Iterator) else v for k, v in (settings or {}).items()}
        self.questions, self.models = _distinct("questions", questions), _distinct("models", models)
        self._how, self._source = _limits(mode, max_rounds, max_usd), source
        # A wrong name or setting is found before anything is spent or discarded.
        with Web(**settings) as usual:
            usual.explain_settings()
            self._clients = _clients(usual, self.models, needs_prices=max_usd is not None)
        folder = Path(output).absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.page = folder / "report.html"
        with ExitStack() as held:
            evidence = held.enter_context(closing(PinnedEvidence(_private(folder / "evidence.sqlite"))))
            self._log = AnswerLog(_private(folder / "answers.jsonl"))
            if restart:
                self._log.path.write_bytes(b"")
                evidence.clear()
            self._web = held.enter_context(Web(**evidence.in_place_of_cache(settings, usual.settings)))
            self._resume()
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the folder."""
        self._held.close()

    def run(self, concurrency: int = 4, on_answer: OnAnswer | None = None) -> ComparisonReport:
        """Ask what is left, `concurrency` questions at once for each model, then write the report."""
        asyncio.run(self._ask_all(concurrency, on_answer))
        return self.write_report()

    async def arun(self, concurrency: int = 4, on_answer: OnAnswer | None = None) -> ComparisonReport:
        """Like `run`, where an event loop is running."""
        await self._ask_all(concurrency, on_answer)
        return await asyncio.to_thread(self.write_report)

    def write_report(self) -> ComparisonReport:
        """Return the figures for the answers so far, and write them to `page`."""
        model_ids = {name: client.model for name, client in self._clients.items()}
        report = report_on(self.questions, model_ids, self.answers, self._how["mode"])
        _private(self.page).write_text(page_of(report, self._source), encoding="utf-8", newline="\n")
        return report

    def left_for(self, model: str) -> list[str]:
        """Return the new questions, then the failed ones, those that have waited longest first."""
        tried = [self.answers.get((question, model)) for question in self.questions]
        failed = sorted((result for result in tried if result and result.error), key=lambda r: r.finished_at)
        new = [question for question, result in zip(self.questions, tried, strict=True) if result is None]
        return new + [result.question for result in failed]

    def _resume(self) -> None:
        shared = {
            setting.key: setting.value
            for setting in self._web.explain_settings()
            if _SHAPES_ANSWERS.match(setting.key)
            and not _ONLY_LOGISTICS.fullmatch(setting.key)
            and not (setting.key.startswith(_ADDED_SINCE_0_1) and setting.origin == "default")
        }
        self._setups = {name: _setups(client, self._how, shared) for name, client in self._clients.items()}
        self.answers: dict[tuple[str, str], ModelAnswer] = {}
        """By question and model, failures included."""

        self.set_aside = 0
        """Answers in the folder that these models gave under other settings."""

        wanted = set(self.questions)
        for result in self._log.read():
            if result.model in self._setups and result.question in wanted:
                if result.setup in self._setups[result.model]:
                    self.answers[result.question, result.model] = self._priced(result)
                else:
                    self.set_aside += result.error is None

    async def _ask_all(self, concurrency: int, on_answer: OnAnswer | None) -> None:
        """Each model has its own `concurrency` places, so none holds up another."""
        if not isinstance(concurrency, int) or concurrency < 1:
            raise InvalidRequest("concurrency must be a whole number from 1.")
        failures = dict.fromkeys(self.models, 0)

        async def work_through(model: str, questions: Iterator[str]) -> None:
            while failures[model] < FAILURES_IN_A_ROW and (question := next(questions, None)):
                result = self.answers[question, model] = self._priced(await self._ask(model, question))
                self._log.add(result)
                failures[model] = failures[model] + 1 if result.error else 0
                if on_answer:
                    on_answer(result)

        queues = [(model, iter(self.left_for(model))) for model in self.models]
        workers = [asyncio.create_task(work_through(*queue)) for _ in range(concurrency) for queue in queues]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    async def _ask(self, model: str, question: str) -> ModelAnswer:
        conversation = self._web.conversation()
        try:
            answer = await conversation.aask(question, model=model, **self._how)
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
        return ModelAnswer(
            question=question,
            model=model,
            setup=self._setups[model][0],
            conversation=conversation.id,
            finished_at=datetime.now(UTC),
            calls=tuple(map(_call, records)),
            **found,
        )

    def _priced(self, result: ModelAnswer) -> ModelAnswer:
        """Apply today's prices. Cached calls count too, or the model that asks second would look cheaper."""
        for_model = self._clients[result.model].cost(result.tokens) if result.tokens else None
        cost = None if for_model is None else for_model + sum(call.usd for call in result.calls)
        return attrs.evolve(result, cost=cost)


def _distinct(name: str, given: Iterable[str]) -> list[str]:
    texts = [] if isinstance(given, str | os.PathLike) else list(given)
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InvalidRequest(f"{name} must be a list of one or more strings, none of them blank.")
    return list(dict.fromkeys(texts))


def _limits(mode: str, max_rounds: int | None, max_usd: float | None) -> dict[str, Any]:
    if mode not in ("quick", "agentic", "deep"):
        raise InvalidRequest(f"There is no mode {mode!r}. The modes are quick, agentic and deep.")
    if max_rounds is not None and max_rounds not in range(1001):
        raise InvalidRequest("max_rounds must be a whole number from 0 to 1000.")
    if max_usd is not None and not (isinstance(max_usd, int | float) and 0 < max_usd < math.inf):
        raise InvalidRequest("max_usd must be a number above 0.")
    return {"mode": mode, "max_rounds": max_rounds, "max_usd": max_usd and float(max_usd)}


def _clients(web: Web, models: list[str], *, needs_prices: bool) -> dict[str, ModelClient]:
    """Resolve each name, or raise. These clients describe and price; they send nothing."""
    clients = {name: web.model(name) for name in models}
    for name, client in clients.items():
        if needs_prices and client.cost(Tokens()) is None:
            raise ConfigError(
                f"--max-usd needs prices. Set usd_per_million_input and usd_per_million_output in "
                f"[models.{name}], or limit the work with --max-rounds."
            )
    return clients


def _private(path: Path) -> Path:
    """Create a file for its owner alone, as the records are. A folder that was there may be open to all."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def _setups(client: ModelClient, how: Mapping[str, Any], shared: Mapping[str, Any]) -> list[str]:
    """Return the digest of what shapes a model's answers, and the one that release 0.1 gave the same."""
    own = client.settings
    earlier = {name: text for name, text in own.headers.items() if not _HEADERS_LEFT_OUT_IN_0_1.search(name)}
    return [
        _digest(
            SYSTEM_PROMPT,
            how,
            shared,
            [client.origin, headers, own.body, own.quirks, own.max_tokens, own.effort],
        )
        for headers in (client.plain_headers, earlier)
    ]


def _search_outage(records: list[CallRecord]) -> str | None:
    searches = [r for r in records if r.tool == "search" and r.outcome not in _MODELS_OWN_FAULTS]
    if searches and all(record.outcome != "ok" for record in searches):
        return searches[-1].error or searches[-1].outcome
    return None


def _call(record: CallRecord) -> CallSummary:
    sources = [(s.url, s.title, s.snippet, *filter(None, [s.passages])) for s in record.sources]
    return CallSummary(
        tool=record.tool,
        request=record.request,
        error=None if record.outcome == "ok" else record.error or record.outcome,
        usd=record.usd + record.usd_saved,
        asked=_digest(record.tool, record.request, dict(record.options)),
        shown=_digest(record.outcome, sources, record.text if record.tool == "fetch" else None),
    )


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=8).hexdigest()
