"""Which providers a `Web` uses."""

import logging
from functools import cache

from groundwire.plugin.base import Spec
from groundwire.runtime.registry import Registry
from groundwire.settings.configuration import Configuration

log = logging.getLogger("groundwire")

KEYLESS = "tavily-keyless"


def provider_names(configuration: Configuration, registry: Registry) -> list[str]:
    """Return those named; else those with a search key; else those set up at all; else the keyless one."""
    settings = configuration.settings
    for name in (*settings.search.providers, *settings.providers):
        registry.spec("provider", name)
    if settings.search.providers:
        return list(dict.fromkeys(settings.search.providers))

    def has_key(spec: Spec) -> bool:
        table, _ = configuration.plugin_table(spec, f"providers.{spec.name}")
        return spec.automatic and bool(table.keys() & spec.env.keys())

    def is_set_up(spec: Spec) -> bool:
        variables = configuration.variables(spec).values()
        return spec.name in settings.providers or any(name.startswith("GROUNDWIRE_") for name in variables)

    specs = registry.specs("provider")
    if chosen := list(filter(has_key, specs)) or list(filter(is_set_up, specs)):
        return [spec.name for spec in chosen]
    _announce_keyless()
    return [KEYLESS]


@cache
def _announce_keyless() -> None:
    log.warning(
        "No search provider is set up, so queries go to Tavily's keyless access, which is rate-limited. "
        "Set a key such as BRAVE_API_KEY or TAVILY_API_KEY to choose."
    )
