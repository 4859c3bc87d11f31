"""The built-in fetchers."""

from groundwire.plugin import Spec, hookimpl


@hookimpl
def groundwire_fetchers() -> list[Spec]:
    return [
        Spec("http", f"{__name__}.http:Http"),
        Spec("jina", f"{__name__}.jina:Jina", env={"api_key": ("JINA_API_KEY",)}),
        Spec("browser", f"{__name__}.browser:Browser", extra="browser"),
    ]
