"""The built-in search providers."""

from groundwire.plugin import Spec, hookimpl


def _keyed(name: str, target: str, *variables: str) -> Spec:
    return Spec(name, f"{__name__}.{target}", env={"api_key": variables})


@hookimpl
def groundwire_search_providers() -> list[Spec]:
    return [
        _keyed("brave", "brave:Brave", "BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"),
        _keyed("tavily", "tavily:Tavily", "TAVILY_API_KEY"),
        _keyed("perplexity", "perplexity:Perplexity", "PERPLEXITY_API_KEY"),
        _keyed("exa", "exa:Exa", "EXA_API_KEY"),
        # QIANFAN_API_KEY is left out: it is a model vendor's key, and must not turn on paid searches.
        _keyed("baidu", "baidu:Baidu", "BAIDU_SEARCH_API_KEY", "BAIDU_API_KEY"),
        _keyed("bocha", "bocha:Bocha", "BOCHA_API_KEY"),
        _keyed("serper", "serper:Serper", "SERPER_API_KEY"),
        _keyed("parallel", "parallel:Parallel", "PARALLEL_API_KEY"),
        _keyed("linkup", "linkup:Linkup", "LINKUP_API_KEY"),
        _keyed("firecrawl", "firecrawl:Firecrawl", "FIRECRAWL_API_KEY"),
        _keyed("you", "you:You", "YDC_API_KEY"),
        Spec("tavily-keyless", f"{__name__}.tavily:KeylessTavily", automatic=False, fallback=True),
        Spec("searxng", f"{__name__}.searxng:Searxng", env={"base_url": ("SEARXNG_URL", "SEARXNG_BASE_URL")}),
        Spec("ddgs", f"{__name__}.ddgs:Ddgs", env={"proxy": ("DDGS_PROXY",)}, automatic=False, extra="ddgs"),
        Spec(
            "openai",
            f"{__name__}.openai:OpenAI",
            env={"api_key": ("OPENAI_API_KEY",), "base_url": ("OPENAI_BASE_URL",)},
            automatic=False,
        ),
        Spec(
            "azure",
            f"{__name__}.azure:Azure",
            env={
                "api_key": ("AZURE_OPENAI_API_KEY",),
                "token": ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_AUTH_TOKEN"),
                "base_url": ("AZURE_OPENAI_ENDPOINT",),
            },
            automatic=False,
        ),
        Spec("folder", f"{__name__}.folder:Folder", env={"path": ("GROUNDWIRE_FOLDER",)}, automatic=False),
    ]
