"""Each suite fails a plugin with the fault that it looks for."""

import asyncio
import urllib.request
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote, urlsplit

import attrs
import pytest

from groundwire import BadKey, Outage, ProviderError
from groundwire.plugin import Download, Fetcher
from groundwire_plugins.fetchers.jina import Jina
from groundwire_plugins.providers.tavily import Tavily
from tests.core.testing import test_built_ins as built_ins
from tests.plugins.providers import test_contract as providers

Chat, Folder = built_ins.TestChat.plugin, providers.TestFolder.plugin


def changing_hits(change):
    class Changed(Tavily):
        async def search(self, query):
            return change(await super().search(query))

    return Changed


def dated(date):
    return changing_hits(
        lambda hits: [attrs.evolve(hit, published_at=date(hit.published_at)) for hit in hits]
    )


def changing_query(**changes):
    class Changed(Tavily):
        async def search(self, query):
            return await super().search(attrs.evolve(query, **changes))

    return Changed


def on_failure(handle):
    class Handling(Tavily):
        async def search(self, query):
            try:
                return await super().search(query)
            except ProviderError as error:
                return await handle(self, query, error)

    return Handling


async def say_no_hits(provider, query, error):
    return []


async def retry(provider, query, error):
    return await Tavily.search(provider, query)


async def leak_the_key(provider, query, error):
    raise BadKey(f"refused {provider.settings.api_key}")


async def forget_the_wait(provider, query, error):
    raise type(error)(str(error))


class TrustsTheStatus(Tavily):
    errors: ClassVar = {}


class FailsOnNoHits(Tavily):
    async def search(self, query):
        if not (hits := await super().search(query)):
            raise Outage("found nothing")
        return hits


class StopsAtAMalformedHit(Tavily):
    async def request(self, path, **sent):
        rows = (await super().request(path, **sent))["results"]
        return {"results": rows[: rows.index(None)]}


class OneAtATime(Tavily):
    def __init__(self, context):
        super().__init__(context)
        self._lock = asyncio.Lock()

    async def search(self, query):
        async with self._lock:
            return await super().search(query)


class Overstates(Tavily):
    capabilities = attrs.evolve(Tavily.capabilities, max_count=100)


class OpensAnyFile(Folder):
    async def open(self, url):
        return Download(url=url, body=Path(unquote(urlsplit(url).path)).name.encode())


class SkipsTheGate(Fetcher):
    async def fetch(self, request):
        def get():
            with urllib.request.urlopen(request.url) as reply:
                return Download(url=request.url, body=reply.read(), headers={"content-type": "text/html"})

        return await asyncio.to_thread(get)


class HidesTheStatus(Fetcher):
    async def fetch(self, request):
        return attrs.evolve(await request.gate.get(request.url), status=200)


class ReadsErrorPages(Jina):
    async def fetch(self, request):
        return attrs.evolve(await super().fetch(request), status=200)


class ClaimsToBeLocal(Jina):
    third_party = False


class ReversesResults(Chat):
    def results(self, answered):
        return super().results(answered[::-1])


class LosesIds(Chat):
    def results(self, answered):
        return super().results([(attrs.evolve(call, id="x"), output) for call, output in answered])


class DropsATool(Chat):
    def definitions(self, tools):
        return super().definitions(tools[:1])


class ChangesTheReply(Chat):
    def read_turn(self, reply):
        reply["seen"] = True
        return super().read_turn(reply)


class ForgetsHistory(Chat):
    def read_history(self, items):
        return super().read_history(items)[:-1]


FAULTS = {
    providers.TestTavily: [
        (changing_hits(lambda hits: hits[::-1]), "hits_come_back", "came back as"),
        (dated(lambda date: date or datetime.now(UTC)), "dates_are_aware", "without a date"),
        (dated(lambda date: date and date.replace(tzinfo=None)), "dates_are_aware", "no time zone"),
        (changing_query(text="c"), "the_query_arrives", "is not in"),
        (changing_query(freshness_days=None), "each_declared_filter", "freshness_days"),
        (on_failure(say_no_hits), "a_200_of_another_shape", "must raise Outage"),
        (on_failure(say_no_hits), "a_redirect", "must raise"),
        (on_failure(retry), "a_server_error", "tried 2 times"),
        (on_failure(leak_the_key), "the_key", "key is in an error"),
        (on_failure(forget_the_wait), "retry_after", "became None"),
        (TrustsTheStatus, "documented_errors", "must raise NoCredit"),
        (FailsOnNoHits, "no_hits", "found nothing"),
        (StopsAtAMalformedHit, "a_malformed_hit", "The hits became"),
        (OneAtATime, "calls_overlap", "kept another from starting"),
        (Overstates, "the_service_takes_all", "would refuse"),
    ],
    providers.TestFolder: [(OpensAnyFile, "it_finds_and_opens", "not its own")],
    built_ins.TestHttp: [
        (SkipsTheGate, "every_request", "must raise AddressRefused"),
        (SkipsTheGate, "a_page_is_read", "The URL is"),
        (HidesTheStatus, "a_failure", "must raise HttpError"),
    ],
    built_ins.TestJina: [
        (ReadsErrorPages, "the_sites_error", "404 became 200"),
        (ClaimsToBeLocal, "it_says_that", "private URLs"),
    ],
    built_ins.TestChat: [
        (ReversesResults, "parallel_calls", "out of order"),
        (LosesIds, "parallel_calls", "does not stand in"),
        (DropsATool, "definitions", "not in the definitions"),
        (ChangesTheReply, "the_reply_is_left", "changed its argument"),
        (ForgetsHistory, "a_history_survives", "came back as"),
    ],
}


@pytest.mark.parametrize(
    ("suite", "plugin", "check", "complaint"),
    [pytest.param(suite, *fault, id=fault[1]) for suite, faults in FAULTS.items() for fault in faults],
)
def test_the_fault_is_found(suite, plugin, check, complaint, tmp_path):
    broken = type(
        "Broken", (suite,), {"plugin": plugin, **({"patience": 1} if plugin is OneAtATime else {})}
    )()
    [test] = [getattr(broken, name) for name in dir(broken) if name.startswith(f"test_{check}")]

    with pytest.raises((AssertionError, Outage), match=complaint):
        test(*[tmp_path][: test.__code__.co_argcount - 1])
