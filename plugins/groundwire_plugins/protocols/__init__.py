"""The built-in protocol adapters."""

from groundwire.plugin import Spec, hookimpl


@hookimpl
def groundwire_protocol_adapters() -> list[Spec]:
    return [
        Spec("responses", f"{__name__}.responses.adapter:Responses"),
        Spec("anthropic", f"{__name__}.anthropic.adapter:Anthropic"),
        Spec("chat", f"{__name__}.chat.adapter:Chat"),
        Spec("gemini", f"{__name__}.gemini:Gemini"),
        Spec("bedrock", f"{__name__}.bedrock:Bedrock"),
    ]
