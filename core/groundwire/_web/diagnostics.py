"""Finding what is wrong with a set-up by using each part of it, without a request to any service."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

from groundwire._base.secrets import MASK, password_in
from groundwire._contracts.fetcher import Download, PageRequest
from groundwire._contracts.stores import Spend
from groundwire._models.client import ModelClient
from groundwire._models.endpoints import PRESETS, find_endpoint
from groundwire._runtime import loop
from groundwire._runtime.registry import Kind
from groundwire._server.keys import Keyring
from groundwire._settings.schema import ModelSettings
from groundwire._web.engine import Engine
from groundwire.errors import ConfigError, GroundwireError, StoreError

if TYPE_CHECKING:
    from groundwire._web.web import Web

log = logging.getLogger("groundwire")

Check = Callable[["Web"], Coroutine[Any, Any, None]]


def check_start(web: "Web") -> None:
    """Raise the first fault that should stop a program from starting.

    A cache that is down is none, and nor is a missing key of a model, which this program may never ask.
    """
    for check in (*_ESSENTIALS, _cache_admits_us, *_models(web, with_keys=False)):
        loop.run(check(web))


def find_problems(web: "Web") -> list[GroundwireError]:
    """Return each fault that `web.check` raises for, and also a cache that is down and any missing key."""
    problems: dict[str, GroundwireError] = {}
    for check in (*_ESSENTIALS, _cache, *_models(web, with_keys=True), _server_keys):
        try:
            loop.run(check(web))
        except GroundwireError as error:
            problems.setdefault(str(error), error)
    return list(problems.values())


async def _providers(web: "Web") -> None:
    _ = web._engine.searcher


async def _policy(web: "Web") -> None:
    web._engine.configuration.ceiling.domains()


async def _fetchers(web: "Web") -> None:
    """Give a page to each fetcher that works on this machine, so that a browser has to start."""
    request = PageRequest(url="http://check.invalid/", gate=_OnePage(), seconds=web.settings.fetch.timeout)
    for fetcher in web._engine.fetcher.fetchers:
        if not fetcher.third_party and not fetcher.usd_per_call:
            try:
                await asyncio.wait_for(fetcher.fetch(request), request.seconds)
            except ConfigError:
                raise
            except Exception:  # What it makes of a made-up page says nothing of its set-up.
                continue


async def _records(web: "Web") -> None:
    """Spending nothing is a real write that changes no total."""
    await web._with_records(lambda store: store.reserve([Spend(scope="check")]))


_ESSENTIALS = (_providers, _policy, _fetchers, _records)


async def _cache(web: "Web") -> None:
    await web._engine.backend.check()


async def _cache_admits_us(web: "Web") -> None:
    try:
        await _cache(web)
    except StoreError as error:
        log.warning("%s", error)


def _models(web: "Web", *, with_keys: bool) -> Iterator[Check]:
    for name in web.settings.models:
        yield partial(_model, name, f"[models.{name}]", with_keys)
    if (default := web.settings.server.default_model) and default not in web.settings.models:
        yield partial(_model, default, "server.default_model", with_keys)


async def _model(name: str, where: str, with_key: bool, web: "Web") -> None:
    engine, models = web._engine, web.settings.models
    if not with_key:
        models = {preset: ModelSettings(preset=preset) for preset in PRESETS} | models
        models = {each: attrs.evolve(model, api_key="not-needed-here") for each, model in models.items()}
    try:
        ModelClient(engine, name, find_endpoint(models, name), engine.http)
    except ConfigError as error:
        raise ConfigError(f"In {where}: {error}") from None


async def _server_keys(web: "Web") -> None:
    Keyring(web)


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


def explain_engine(engine: Engine, providers: list[str]) -> list[SettingOrigin]:
    """List the core's settings, then those of each plugin in use."""
    configuration, settings = engine.configuration, engine.settings
    listed = [SettingOrigin(k, v, configuration.origins.get(k, "default")) for k, v in _values(settings, "")]
    in_use: list[tuple[Kind, str]] = [("cache", settings.cache.backend), ("records", settings.records.store)]
    in_use += [("provider", name) for name in providers]
    in_use += [("fetcher", name) for name in settings.fetch.fetchers]
    for kind, name in in_use:
        spec, section = engine.registry.spec(kind, name), engine.section(kind, name)
        own = configuration.plugin_settings(engine.registry.load(kind, name).Settings, spec, section)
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
