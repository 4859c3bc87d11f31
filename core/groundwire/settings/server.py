"""The `[server]` table."""

import attrs

from groundwire.settings.budget import Budget
from groundwire.settings.numbers import Count, Positive


@attrs.frozen(kw_only=True)
class KeySettings:
    """One client's API key, from `[server.keys.NAME]`."""

    api_key: str | None = attrs.field(default=None, repr=False)
    api_key_env: str | None = None

    budget: Budget = attrs.field(factory=Budget)
    """The key's own caps, as in `[budget]` and on top of those."""

    vendor_storage: bool = False
    """Whether its requests may name anything in the vendor's account, such as files and vector stores."""


@attrs.frozen(kw_only=True)
class ServerSettings:
    """What the gateway and the MCP server share."""

    keys: dict[str, KeySettings] = attrs.field(factory=dict)

    allowed_hosts: tuple[str, ...] = ()
    """Names by which clients reach the server, besides `localhost`; `*` is any."""

    allowed_origins: tuple[str, ...] = ()
    """Origins whose requests are served, besides those on loopback."""

    max_request_mb: Positive = 32
    max_concurrent: Count = 512
    drain_seconds: Count = 30

    default_model: str | None = None
    """The entry of `[models]` that serves names which have none."""

    ping_seconds: Positive = 10

    secret: str | None = attrs.field(default=None, repr=False)
    """Seals the state that clients carry. Replicas must share it."""
