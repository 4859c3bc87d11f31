"""The built-in fetchers, and the readers of what they fetch."""

from groundwire.plugin import Spec, hookimpl
from groundwire_plugins.readers import groundwire_readers as groundwire_readers


@hookimpl
def groundwire_fetchers() -> list[Spec]:
    return [
        Spec("http", f"{__name__}.http:Http"),
        Spec("jina", f"{__name__}.jina:Jina", env={"api_key": ("JINA_API_KEY",)}),
        Spec("browser", f"{__name__}.browser:Browser", extra="browser"),
    ]
