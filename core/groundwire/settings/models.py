"""The `[models.NAME]` tables."""

from typing import Annotated, Any

import attrs
from msgspec import Meta

from groundwire.settings.numbers import Count, NotNegative, Positive


@attrs.frozen(kw_only=True)
class ModelSettings:
    """One model's endpoint."""

    preset: str | None = None
    """The vendor whose defaults apply. By default, the one that the base URL or the name points to."""

    protocol: str | None = None

    base_url: str | None = None
    """As the protocol's official SDK takes it."""

    model: str | None = None
    api_key: str | None = attrs.field(default=None, repr=False)
    api_key_env: str | None = None

    token_provider: Any = attrs.field(default=None, repr=False)
    """A function, sync or async, that returns a bearer token. It is asked before each request."""

    headers: dict[str, str] = attrs.field(factory=dict, repr=False)

    body: dict[str, Any] = attrs.field(factory=dict, repr=False)
    """Fields added to each request."""

    quirks: dict[str, Any] = attrs.field(factory=dict)
    """Settings of the protocol's adapter."""

    max_tokens: Count | None = None
    effort: str | None = None
    stream: bool = True

    timeout: Positive = 300
    """Seconds for which the model may add nothing to its reply. Keep-alives do not count."""

    retries: Annotated[int, Meta(ge=0)] = 3
    """Further tries of a busy model."""

    usd_per_million_input: NotNegative | None = None
    usd_per_million_output: NotNegative | None = None

    usd_per_million_cached: NotNegative | None = None
    """By default the price of input, as is that of cache writes."""

    usd_per_million_cache_write: NotNegative | None = None
