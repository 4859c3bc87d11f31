"""The built-in fetchers, and the readers of what they fetch."""

from groundwire.plugin import Spec, hookimpl
from groundwire_plugins.readers import groundwire_readers as groundwire_readers

_SEARCH_SERVICES = {"tavily": "TAVILY_API_KEY", "firecrawl": "FIRECRAWL_API_KEY", "exa": "EXA_API_KEY"}


@hookimpl
def groundwire_fetchers() -> list[Spec]:
    return [
        Spec("http", f"{__name__}.http:Http"),
        Spec("jina", f"{__name__}.jina:Jina", env={"api_key": ("JINA_API_KEY",)}),
        Spec("browser", f"{__name__}.browser:Browser", extra="browser"),
        *(
            Spec(name, f"{__name__}.{name}:{name.title()}", env={"api_key": (variable,)}, shares_key=True)
            for name, variable in _SEARCH_SERVICES.items()
        ),
    ]
