"""Which fetchers are asked for a URL: those that claim it, and those that the operator named."""

import logging
import re
from collections.abc import Callable
from typing import Any

from groundwire._contracts.fetcher import Fetcher
from groundwire._net.target import Target
from groundwire._runtime.plugins import Plugins
from groundwire._runtime.upstream import Upstream
from groundwire._settings.schema import Settings
from groundwire.errors import ConfigError, PluginError

log = logging.getLogger("groundwire")

Member = Upstream[Fetcher[Any]]


class Lineup:
    """A claiming fetcher is imported and made only when a URL matches its claim."""

    def __init__(
        self, named: list[Member], plugins: Plugins, settings: Settings, upstream: Callable[[Any], Member]
    ) -> None:
        self.named, self._plugins, self._upstream = named, plugins, upstream
        self._made: dict[str, Member | None] = {each.name: each for each in named}
        self._set_up = {*settings.fetchers, *(settings.fetch.claims or ())}
        specs = plugins.registry.specs("fetcher")

        self.spare = [spec.name for spec in specs if spec.name not in self._made and not spec.claims]
        """Those that the operator could add."""

        self.fallbacks = {spec.name for spec in specs if spec.fallback}
        """Their claims are no part of a page's key, so that a new one does not lose pinned pages."""

        if settings.fetch.claims is not None:
            specs = [plugins.registry.spec("fetcher", name) for name in settings.fetch.claims]
        if all(each.service.third_party for each in named):  # The operator wants no site asked from here.
            specs = [spec for spec in specs if spec.name in self._made]
        self._claims: dict[str, re.Pattern[str]] = {}
        for spec in specs:
            try:
                self._claims |= {spec.name: re.compile(spec.claims)} if spec.claims else {}
            except re.error as error:
                log.warning("The fetcher %s has a bad claim and was left out: %s", spec.name, error)

    def claiming(self, target: Target) -> list[Member]:
        """Return those to ask first."""
        url = target.url + target.route
        return [
            member for name, claim in self._claims.items() if claim.match(url) and (member := self._get(name))
        ]

    def _get(self, name: str) -> Member | None:
        if name not in self._made:
            fetcher = None
            try:
                fetcher = self._plugins.get("fetcher", name)
            except Exception as error:
                if name in self._set_up:
                    raise
                # Nobody asked for it, so the lack of its key or its extra is no fault.
                is_broken = isinstance(error, PluginError) or not isinstance(error, ConfigError)
                why = error if isinstance(error, ConfigError) else type(error).__name__
                log.log(logging.WARNING if is_broken else logging.INFO, "%s was left out: %s", name, why)
            self._made[name] = self._upstream(fetcher) if fetcher and not fetcher.third_party else None
        return self._made[name]
