"""The built-in search providers."""

from groundwire.plugin import Spec, hookimpl


def _keyed(name: str, target: str, *variables: str) -> Spec:
    return Spec(name, f"{__name__}.{target}", env={"api_key": variables})


@hookimpl
def groundwire_search_providers() -> list[Spec]:
    return [
        _keyed("brave", "brave:Brave", "BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"),
        _keyed("tavily", "tavily:Tavily", "TAVILY_API_KEY"),
        Spec("tavily-keyless", f"{__name__}.tavily:KeylessTavily", automatic=False),
        Spec("searxng", f"{__name__}.searxng:Searxng", env={"base_url": ("SEARXNG_URL", "SEARXNG_BASE_URL")}),
        Spec("folder", f"{__name__}.folder:Folder", env={"path": ("GROUNDWIRE_FOLDER",)}, automatic=False),
    ]
