"""Put each question to each provider and each model, several at a time."""

import asyncio
import math
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

import attrs

from groundwire import (
    ConfigError,
    GroundwireError,
    InvalidRequest,
    ModelError,
    SettingOrigin,
    StoreError,
    Web,
)
from groundwire.history import Message, ModelClient, Reply, Request, Text, Tokens
from groundwire.plugin import service_client
from groundwire_compare.answers import (
    NO_SEARCH,
    AnswerLog,
    ModelAnswer,
    answerer_name,
)
from groundwire_compare.calls import search_outage, summaries
from groundwire_compare.folder import EVIDENCE, holding, private
from groundwire_compare.page import page_of
from groundwire_compare.report import ComparisonReport, report_on
from groundwire_compare.scoring import is_correct
from groundwire_compare.setups import digest, setups_of, shaping
from groundwire_compare.trials import ProviderTrials, SearchTrial, trial_name

FAILURES_IN_A_ROW = 5
"""After so many, a model or a provider is asked no more in this run."""

_UNAIDED = "Answer the question from what you know. You cannot search the web. Say so if you do not know."

OnAnswer = Callable[[ModelAnswer], object]
OnTrial = Callable[[SearchTrial], object]
_Result = ModelAnswer | SearchTrial
R = TypeVar("R", bound=_Result)


class _Answerer(NamedTuple):
    model: str
    search: str | None

    setups: list[str]
    """The digest of what shapes its answers, then those that release 0.1 gave the same."""


class Comparison:
    """The same questions for models and providers, over the same evidence. It holds its folder until closed.

    Args:
        questions: Texts, or a mapping from each to its expected answer or to a list of accepted spellings.
        models: With none, only the providers are compared.
        output: The folder for the answers, the evidence and the page. What it holds is not asked again.
        search: The providers to compare, each of which every model is given in turn. `"none"` is no search,
            `"a,b"` a failover and `"a+b"` a fusion. With no model, the default is each one that is set up.
        mode: The mode of `ask` for each answer.
        max_rounds: The most rounds of tool calls for each answer.
        max_usd: The most US dollars for each answer.
        restart: Discard the folder's answers and evidence first.
        source: Where the page says that the questions are from.
        settings: The keywords of `Web`.
    """

    def __init__(
        self,
        questions: Iterable[str] | Mapping[str, str | Iterable[str] | None],
        models: Iterable[str],
        output: str | os.PathLike[str],
        *,
        search: Iterable[str] = (),
        mode: Literal["quick", "agentic", "deep"] = "agentic",
        max_rounds: int | None = None,
        max_usd: float | None = None,
        restart: bool = False,
        source: str = "a program",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        # They are used twice, which an iterator of providers or plugins would not survive.
        settings = {k: list(v) if isinstance(v, Iterator) else v for k, v in (settings or {}).items()}
        self.expected = _expected(questions)
        self.questions, self.models = list(self.expected), _distinct("models", models)
        self._how, self._source = _limits(mode, max_rounds, max_usd), source
        folder = Path(output).absolute()
        self.page = folder / "report.html"
        arguments = self._plan(_distinct("search", search), settings, folder)
        with ExitStack() as held:
            held.enter_context(holding(folder))
            self._log = AnswerLog(folder / "answers.jsonl", ModelAnswer)
            self._trial_log = AnswerLog(folder / "searches.jsonl", SearchTrial)
            if restart:
                evidence = [folder / (EVIDENCE + suffix) for suffix in ("", "-journal", "-wal", "-shm")]
                for path in (self._log.path, self._trial_log.path, *evidence):
                    path.unlink(missing_ok=True)
            self._webs = {name: held.enter_context(Web(**given)) for name, given in arguments.items()}
            self._resume()
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the folder."""
        self._held.close()

    def run(
        self, concurrency: int = 4, on_answer: OnAnswer | None = None, on_trial: OnTrial | None = None
    ) -> ComparisonReport:
        """Ask what is left, `concurrency` questions at once for each who is asked, then write the report."""
        asyncio.run(self._ask_all(concurrency, on_answer, on_trial))
        return self.write_report()

    async def arun(
        self, concurrency: int = 4, on_answer: OnAnswer | None = None, on_trial: OnTrial | None = None
    ) -> ComparisonReport:
        """Like `run`, where an event loop is running."""
        await self._ask_all(concurrency, on_answer, on_trial)
        return await asyncio.to_thread(self.write_report)

    def write_report(self) -> ComparisonReport:
        """Return the figures for the answers so far, and write them to `page`."""
        ids = {name: self._clients[each.model].model for name, each in self._answerers.items()}
        report = report_on(
            self.expected, ids, self.answers, self._how["mode"], list(self._tried), self.trials
        )
        private(self.page).write_text(page_of(report, self._source), encoding="utf-8", newline="\n")
        return report

    @property
    def names(self) -> list[str]:
        """Each provider without and with `read`, and then each model, as the report names them."""
        return [trial_name(each, read) for read in (False, True) for each in self._tried] + [*self._answerers]

    def left_for(self, model: str) -> list[str]:
        """Return, for one of `names`, the new questions, then the failed ones, the longest waiting first."""
        done: Mapping[tuple[str, str], _Result] = self.answers if model in self._answerers else self.trials
        tried = [done.get((question, model)) for question in self.questions]
        failed = sorted((result for result in tried if result and result.error), key=lambda r: r.finished_at)
        new = [question for question, result in zip(self.questions, tried, strict=True) if result is None]
        return new + [result.question for result in failed]

    def _plan(self, named: list[str], settings: dict[str, Any], folder: Path) -> dict[str | None, Any]:
        """Return the keywords of each search's `Web`. A mistake is found before anything is spent or lost."""
        with Web(**settings) as usual:
            self._clients = _clients(usual, self.models, needs_prices=self._how["max_usd"] is not None)
            searches: list[Any] = named or ([None] if self.models else _providers(usual.explain_settings()))
        if NO_SEARCH in searches and not self.models:
            raise InvalidRequest(
                f"The search {NO_SEARCH!r} is for a model to answer without one. Name a model."
            )
        arguments, self._answerers, self._tried = {}, dict[str, _Answerer](), dict[str, str]()
        for search in searches:
            given = settings if search in (None, NO_SEARCH) else _searching(settings, search)
            with Web(**given) as web:
                in_force = [] if search == NO_SEARCH else web.explain_settings()
                if search not in (None, NO_SEARCH):
                    web.check()
                    if not self.models or any(self.expected.values()):
                        self._tried[search] = digest(shaping(in_force))
            for model, client in self._clients.items():
                setups = setups_of(client, {} if search == NO_SEARCH else self._how, shaping(in_force))
                self._answerers[answerer_name(model, search)] = _Answerer(model, search, setups)
            # Offline, nothing is added to the usual cache, and nothing in it is too old.
            if search != NO_SEARCH and not web.settings.cache.offline:
                # Unless they are named, the pins of other providers would serve.
                given = _searching(given, ",".join(_providers(in_force)))
                given = {**given, "cache": {"backend": "pinned", "path": folder / EVIDENCE}}
            arguments[search] = given
        return arguments

    def _resume(self) -> None:
        self.answers: dict[tuple[str, str], ModelAnswer] = {}
        """By question and name, failures included."""

        self.trials: dict[tuple[str, str], SearchTrial] = {}
        """The searches with no model, in the same way."""

        self.set_aside = 0
        """Answers in the folder that these models gave under other settings."""

        for result in self._log.read():
            if result.model in self._clients and result.question in self.expected:
                same = [
                    a
                    for a in self._answerers.values()
                    if a.model == result.model and result.setup in a.setups
                ]
                self.set_aside += not same and result.error is None
                for answerer in same:
                    self._keep(attrs.evolve(result, search=answerer.search))
        earlier = self._trial_log.read()
        self._searcher = ProviderTrials(earlier)
        for trial in earlier:  # One with other expected answers is made again, from the evidence.
            if (trial.setup, trial.expected) == (
                self._tried.get(trial.provider),
                self.expected.get(trial.question),
            ):
                self.trials[trial.question, trial.name] = trial

    async def _ask_all(self, concurrency: int, on_answer: OnAnswer | None, on_trial: OnTrial | None) -> None:
        if not isinstance(concurrency, int) or concurrency < 1:
            raise InvalidRequest("concurrency must be a whole number from 1.")
        # In turn, so that each search is timed when it is first made, with no reading going on beside it.
        for read in (False, True):
            jobs = {trial_name(each, read): partial(self._try, each, read) for each in self._tried}
            await self._work(jobs, concurrency, on_trial)
        asking = {name: partial(self._ask, each) for name, each in self._answerers.items()}
        await self._work(asking, concurrency, on_answer)

    async def _work(
        self,
        jobs: Mapping[str, Callable[[str], Awaitable[R]]],
        concurrency: int,
        on_result: Callable[[R], object] | None,
    ) -> None:
        """Each name has its own `concurrency` places, so none holds up another."""
        failures = dict.fromkeys(jobs, 0)

        async def work_through(name: str, questions: Iterator[str]) -> None:
            while failures[name] < FAILURES_IN_A_ROW and (question := next(questions, None)):
                result = await jobs[name](question)
                failures[name] = failures[name] + 1 if result.error else 0
                if on_result:
                    on_result(result)

        queues = [(name, iter(self.left_for(name))) for name in jobs]
        workers = [asyncio.create_task(work_through(*queue)) for _ in range(concurrency) for queue in queues]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    async def _try(self, provider: str, read: bool, question: str) -> SearchTrial:
        web, expected, setup = self._webs[provider], self.expected[question], self._tried[provider]
        trial = await self._searcher.run(web, question, expected, provider, setup, read=read)
        self.trials[question, trial.name] = trial
        self._trial_log.add(trial)
        return trial

    async def _ask(self, answerer: _Answerer, question: str) -> ModelAnswer:
        model, search, setups = answerer
        conversation = (web := self._webs[search]).conversation()
        try:
            if search == NO_SEARCH:
                found = await _unaided(web, model, question)
            else:
                answer = await conversation.aask(question, model=model, **self._how)
                found = {
                    name: getattr(answer, name) for name in ("text", "stop", "rounds", "seconds", "tokens")
                }
        except StoreError:
            raise
        except GroundwireError as error:
            found = {"error": str(error)}
        else:
            found["tokens"] = found["tokens"] if found["tokens"].total else None
            found["citations"] = (await conversation.averify(found["text"])).citations
        records = await asyncio.to_thread(list, web.records(conversation=conversation.id, newest=False))
        if unkept := next((record for record in records if record.outcome == StoreError.code), None):
            raise StoreError(unkept.error)  # The model was only told of it, and so would every other be.
        if "error" not in found and (outage := search_outage(records)):
            found = {"error": f"Every search failed, so the answer does not count. {outage}"}
        result = ModelAnswer(
            question=question,
            model=model,
            search=search,
            setup=setups[0],
            conversation=conversation.id,
            finished_at=datetime.now(UTC),
            calls=summaries(records),
            **found,
        )
        self._log.add(result := self._keep(result))
        return result

    def _keep(self, result: ModelAnswer) -> ModelAnswer:
        """Apply today's prices and expected answers. Cached calls count, or who asks second looks cheap."""
        for_model = self._clients[result.model].cost(result.tokens) if result.tokens else None
        cost = None if for_model is None else for_model + sum(call.usd for call in result.calls)
        expected = self.expected[result.question]
        correct = is_correct(result.text, expected) if expected and not result.error else None
        result = self.answers[result.question, result.name] = attrs.evolve(result, cost=cost, correct=correct)
        return result


async def _unaided(web: Web, model: str, question: str) -> dict[str, Any]:
    started, system = time.monotonic(), f"{_UNAIDED}\n\nToday is {datetime.now(UTC).date()}."
    async with service_client() as http:
        client = web.model(model, http)
        events = client.stream(Request(messages=[Message("user", (Text(question),))], system=system))
        [reply] = [event async for event in events if isinstance(event, Reply)]
    if not (text := client.adapter.answer_in(reply.message)).strip() and reply.stop != "refusal":
        raise ModelError(f"The model {model!r} ended without an answer.")
    stop = reply.stop if reply.stop in ("length", "refusal") else "answered"
    return {
        "text": text,
        "stop": stop,
        "rounds": 1,
        "seconds": time.monotonic() - started,
        "tokens": reply.tokens,
    }


def _distinct(name: str, given: Iterable[str]) -> list[str]:
    texts = [None] if isinstance(given, str | os.PathLike) else list(given)
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise InvalidRequest(f"{name} must be a list of strings, none of them blank.")
    return list(dict.fromkeys(map(str, texts)))


def _expected(given: Iterable[str] | Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """Return each question once, with all the spellings that its repeats accept."""
    listed = list(given) if isinstance(given, Iterator) else given
    if not (expected := dict.fromkeys(_distinct("questions", listed), tuple[str, ...]())):
        raise InvalidRequest("questions must be a list of one or more strings.")
    for question in listed:
        written = listed[question] if isinstance(listed, Mapping) else getattr(question, "expected", ())
        several = written if isinstance(written, Iterable) and not isinstance(written, str) else [written]
        spellings = (str(each).strip() for each in several if each is not None)
        expected[question] = tuple(dict.fromkeys((*expected[question], *filter(None, spellings))))
    return expected


def _providers(in_force: Iterable[SettingOrigin]) -> list[str]:
    return list(
        dict.fromkeys(each.key.split(".")[1] for each in in_force if each.key.startswith("providers."))
    )


def _searching(settings: Mapping[str, Any], search: str) -> dict[str, Any]:
    own = {"providers": re.split("[,+]", search)} | ({"strategy": "fuse"} if "+" in search else {})
    given = settings.get("search") or {}
    return {**settings, "search": {**(given if isinstance(given, Mapping) else attrs.asdict(given)), **own}}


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
