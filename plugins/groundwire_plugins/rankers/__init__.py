"""The built-in rankers."""

from groundwire.plugin import Spec, hookimpl


@hookimpl
def groundwire_rankers() -> list[Spec]:
    return [
        Spec("http", f"{__name__}.http:HttpRanker"),
        Spec("local", f"{__name__}.local:LocalRanker", extra="rerank"),
    ]
