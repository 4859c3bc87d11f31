"""Azure OpenAI's hosted search: https://learn.microsoft.com/azure/foundry/openai/how-to/web-search"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import ClassVar

import attrs

from groundwire import BadKey, BadRequest, ConfigError
from groundwire.plugin import Capabilities, Context
from groundwire_plugins.providers.openai import HostedSearch, HostedSettings


@attrs.frozen(kw_only=True)
class AzureSettings(HostedSettings):
    token: str | Callable[[], str | Awaitable[str]] | None = attrs.field(default=None, repr=False)
    """An Entra token of scope `https://ai.azure.com/.default`, or a function that gives one for a request."""


class Azure(HostedSearch[AzureSettings]):
    Settings = AzureSettings
    path = "/openai/v1/responses"
    capabilities = Capabilities(
        plain_text=True,
        allowed_domains=100,
        blocked_domains=100,
        location=True,
        usd_per_call=0.014,
        timeout=60,
    )
    advice: ClassVar = {
        BadKey: "check its api_key, or its token's scope and expiry",
        BadRequest: "check that its model names a deployment that may use web_search",
    }

    def __init__(self, context: Context[AzureSettings]) -> None:
        super().__init__(context)
        if not self.settings.base_url:
            raise ConfigError(
                "azure needs your resource's address. Set AZURE_OPENAI_ENDPOINT or its base_url."
            )
        if not (self.settings.token or self.settings.api_key):
            raise ConfigError(
                "azure needs a key or an Entra token. "
                "Set AZURE_OPENAI_API_KEY, or api_key or token in [providers.azure]."
            )

    async def credentials(self) -> dict[str, str]:
        if not self.settings.token:
            return {"api-key": self.settings.api_key or ""}
        token = await _ask(self.settings.token) if callable(self.settings.token) else self.settings.token
        token = token.strip() if isinstance(token, str) else ""
        if not (token and token.isascii() and token.isprintable()):
            raise BadKey("was given a token that is not one line of text; give the bare Entra token")
        return {"Authorization": f"Bearer {token}"}


async def _ask(source: Callable[[], object]) -> object:
    try:
        # A credential's get_token makes blocking requests. An async function only makes its coroutine here.
        token = await asyncio.to_thread(source)
        return await token if inspect.isawaitable(token) else token
    except Exception as error:
        # Its message may quote a client secret, which nothing here could recognise.
        kind = type(error).__name__
        raise BadKey(f"got no token, as its function raised {kind}; call the function to see why") from None
