"""Azure OpenAI's hosted search: https://learn.microsoft.com/azure/foundry/openai/how-to/web-search"""

from collections.abc import Awaitable, Callable
from typing import ClassVar

import attrs

from groundwire import BadKey, BadRequest, ConfigError
from groundwire.plugin import Capabilities, Context, bearer_token
from groundwire_plugins.providers.openai import HostedSearch, HostedSettings


@attrs.frozen(kw_only=True)
class AzureSettings(HostedSettings):
    token: str | Callable[[], str | Awaitable[str]] | None = attrs.field(default=None, repr=False)
    """An Entra token of scope `https://ai.azure.com/.default`, or a function that gives one for a request."""


class Azure(HostedSearch[AzureSettings]):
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
        return {"Authorization": f"Bearer {await bearer_token(self.settings.token)}"}
