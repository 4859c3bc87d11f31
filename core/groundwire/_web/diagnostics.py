"""Finding what is wrong with a set-up by using each part of it, without a request to any service."""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import attrs

from groundwire._ask.model_check import ModelCheck, round_trip
from groundwire._base.secrets import MASK, password_in
from groundwire._contracts.fetcher import PageRequest
from groundwire._contracts.stores import Spend
from groundwire._models.client import ModelClient
from groundwire._models.endpoints import PRESETS, find_endpoint
from groundwire._runtime import loop
from groundwire._runtime.budget import Caller
from groundwire._runtime.call import Call
from groundwire._runtime.plugins import SECTIONS
from groundwire._runtime.registry import Kind
from groundwire._search.provider_client import ProviderClient
from groundwire._search.service import SearchService
from groundwire._settings.configuration import read_client_keys
from groundwire._settings.schema import ModelSettings
from groundwire._types.documents import Download
from groundwire._types.options import WebRequest
from groundwire._types.records import Attempt
from groundwire._types.results import SearchResults
from groundwire._web.access import Access
from groundwire._web.engine import Engine
from groundwire.errors import ConfigError, GroundwireError, StoreError

log = logging.getLogger("groundwire")


def find_problems(web: Access) -> list[GroundwireError]:
    """Return each fault that `web.check` raises for, and also a cache that is down and any missing key."""
    return loop.run(try_each_part(web._engine, thorough=True))


def check_model(web: Access, name: str) -> ModelCheck:
    """Send a model four small requests. The search result is made up, so no provider is asked."""
    return loop.run(round_trip(name, web._engine.model, web.toolbox().search))


async def probe_providers(engine: Engine) -> list[Attempt]:
    """Make one small request of each provider, past the cache, and say how it went."""
    search = attrs.evolve(engine.settings.search, retries=0)
    cache = attrs.evolve(engine.settings.cache, search_ttl=0)
    settings, ledger = attrs.evolve(engine.settings, search=search, cache=cache), engine.records.ledger
    request = WebRequest("search", "weather", {"count": 1, "fresh": True, "probe": True})

    async def probe(provider: ProviderClient) -> Attempt:
        service, failure = _Probe([provider], settings, engine.cache, engine.secrets), None
        try:
            await ledger.run(service, Caller(), request)
        except GroundwireError as error:
            failure = error
        unsent = Attempt(provider=provider.name, started_at=ledger.now(), seconds=0, **ledger.ending(failure))
        return (unsent, *service.attempts)[-1]

    return await asyncio.gather(*map(probe, engine.search.providers))


class _Probe(SearchService):
    attempts: Sequence[Attempt] = ()

    async def answer(self, call: Call, request: WebRequest[Any]) -> tuple[SearchResults, float]:
        self.attempts = call.attempts
        return await super().answer(call, request)


async def try_each_part(engine: Engine, *, thorough: bool) -> list[GroundwireError]:
    """Unless `thorough`, a cache that is down is no fault, nor a model's missing key: it may go unused."""
    problems: dict[str, GroundwireError] = {}
    settings = engine.settings

    @contextmanager
    def noted(where: str = "") -> Iterator[None]:
        try:
            yield
        except GroundwireError as error:
            problem = ConfigError(f"In {where}: {error}") if where else error
            problems.setdefault(str(problem), problem)

    with noted():
        _ = engine.search
    with noted():
        if engine.reranker:
            await engine.reranker.check()
    with noted():
        engine.configuration.policy.domains()
    with noted():
        await _try_fetchers(engine)
    with noted():  # Spending nothing is a real write that changes no total.
        await (await engine.records.store()).reserve([Spend(scope="check")])
    with noted():
        try:
            await engine.backend.check()
        except StoreError as error:
            if thorough:
                raise
            log.warning("%s", error)
    models = settings.models
    if not thorough:
        models = {preset: ModelSettings(preset=preset) for preset in PRESETS} | models
        models = {name: attrs.evolve(model, api_key="not-needed-here") for name, model in models.items()}
    for name in dict.fromkeys(filter(None, [*settings.models, settings.server.default_model])):
        with noted(f"[models.{name}]" if name in settings.models else "server.default_model"):
            endpoint, http = find_endpoint(models, name), engine.plugins.client()
            ModelClient(name, endpoint, http, engine.plugins.adapters, engine.secrets, engine.clock, {})
    if thorough:
        with noted():
            read_client_keys(settings.server)
    return list(problems.values())


async def _try_fetchers(engine: Engine) -> None:
    """Give a page to each fetcher that works on this machine, so that a browser has to start."""
    request = PageRequest(url="http://check.invalid/", gate=_OnePage(), seconds=engine.settings.fetch.timeout)
    for fetcher in (each.service for each in engine.fetch.chain.lineup.named):
        if not fetcher.third_party and not fetcher.usd_per_call:
            try:
                await asyncio.wait_for(fetcher.fetch(request), request.seconds)
            except ConfigError:
                raise
            except Exception:  # What it makes of a made-up page says nothing of its set-up.
                continue


class _OnePage:
    """A gate that has no network behind it."""

    async def get(self, url: str, headers: Mapping[str, str] | None = None, **_: object) -> Download:
        return Download(url=url, body=b"<p>Ready.</p>", headers={"content-type": "text/html"})

    send = get


@attrs.frozen
class SettingOrigin:
    """One setting in force."""

    key: str
    value: Any

    origin: str
    """`default`, `argument`, a variable such as `$BRAVE_API_KEY`, or the file's path."""


def explain_settings(engine: Engine) -> list[SettingOrigin]:
    """List the core's settings, then those of each plugin in use."""
    configuration, settings = engine.configuration, engine.settings
    listed = [SettingOrigin(k, v, configuration.origins.get(k, "default")) for k, v in _values(settings, "")]
    in_use: list[tuple[Kind, str]] = [*engine.plugins.stores.items()]
    in_use += [("provider", name) for name in engine.plugins.provider_names()]
    in_use += [("fetcher", name) for name in settings.fetch.fetchers]
    in_use += [("ranker", settings.passages.ranker)] if engine.reranker else []
    for kind, name in in_use:
        spec, section = engine.plugins.registry.spec(kind, name), SECTIONS[kind].format(name)
        own = engine.plugins.settings_of(kind, name)
        _, origins = configuration.plugin_table(spec, section)
        listed += [SettingOrigin(f"{section}.{k}", v, origins.get(k, "default")) for k, v in _values(own, "")]
    return listed


def _values(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    dotted = f"{key}." if key else ""
    if attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            member = getattr(value, field.name)
            if field.repr:
                yield from _values(member, dotted + field.name)
            elif not isinstance(member, Mapping):
                yield dotted + field.name, MASK if member else None
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from _values(member, dotted + name)
    elif isinstance(value, str) and (password := password_in(value)):
        yield key, value.replace(f":{password}@", f":{MASK}@")
    elif isinstance(value, tuple | list):
        yield key, [str(member) for member in value]
    elif isinstance(value, str | int | float | None):
        yield key, value
    else:
        yield key, "a function" if callable(value) else str(value)
