"""The built-in fetchers."""

from groundwire.plugin import Spec, hookimpl


def _on_search_key(name: str, target: str, variable: str) -> Spec:
    return Spec(name, f"{__name__}.{target}", env={"api_key": (variable,)}, shares_key=True)


@hookimpl
def groundwire_fetchers() -> list[Spec]:
    return [
        Spec("http", f"{__name__}.http:Http"),
        Spec("jina", f"{__name__}.jina:Jina", env={"api_key": ("JINA_API_KEY",)}),
        Spec("browser", f"{__name__}.browser:Browser", extra="browser"),
        _on_search_key("tavily", "tavily:TavilyExtract", "TAVILY_API_KEY"),
        _on_search_key("firecrawl", "firecrawl:FirecrawlScrape", "FIRECRAWL_API_KEY"),
        _on_search_key("exa", "exa:ExaContents", "EXA_API_KEY"),
    ]
