"""Every setting, with its default."""

from typing import Annotated, Any, Literal

import attrs
from msgspec import Meta

from groundwire.settings.budget import Budget
from groundwire.settings.fetch import FetchSettings
from groundwire.settings.models import ModelSettings
from groundwire.settings.numbers import Count, NotNegative, Positive
from groundwire.settings.server import ServerSettings

Table = dict[str, Any]


@attrs.frozen(kw_only=True)
class SearchSettings:
    """How searches are routed and shown."""

    providers: tuple[str, ...] = ()
    strategy: Literal["failover", "hedge", "fuse"] = "failover"

    timeout: Positive | None = None
    """Seconds for the whole call: 15, or what a slower provider asks for."""

    count: Count = 5
    max_chars: Annotated[int, Meta(ge=500)] = 8000

    retries: Annotated[int, Meta(ge=0)] = 2
    """Further tries of each provider."""

    hedge_after: Positive | None = None
    """Seconds before `hedge` asks the next provider; by default it follows the provider's usual latency."""


@attrs.frozen(kw_only=True)
class PolicySettings:
    """The operator's ceiling."""

    enabled: bool = True
    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class CacheSettings:
    """Where answers are kept, and for how many seconds."""

    backend: str = "sqlite"
    search_ttl: NotNegative = 3600
    page_ttl: NotNegative = 86400
    offline: bool = False

    options: Table = attrs.field(factory=dict, repr=False)
    """The table's other keys, which are the backend's."""


@attrs.frozen(kw_only=True)
class RecordSettings:
    """Where records are kept, and for how long."""

    store: str = "sqlite"
    keep_days: Positive | None = None

    options: Table = attrs.field(factory=dict, repr=False)
    """The table's other keys, which are the store's."""


@attrs.frozen(kw_only=True)
class Settings:
    """The file, the environment and the arguments, merged."""

    namespace: str = "default"
    home: str | None = None
    search: SearchSettings = attrs.field(factory=SearchSettings)
    fetch: FetchSettings = attrs.field(factory=FetchSettings)
    policy: PolicySettings = attrs.field(factory=PolicySettings)
    budget: Budget = attrs.field(factory=Budget)
    cache: CacheSettings = attrs.field(factory=CacheSettings)
    records: RecordSettings = attrs.field(factory=RecordSettings)
    server: ServerSettings = attrs.field(factory=ServerSettings)
    models: dict[str, ModelSettings] = attrs.field(factory=dict)

    providers: dict[str, Table] = attrs.field(factory=dict, repr=False)
    """Each table is checked by its plugin's settings class, as are those of `fetchers`."""

    fetchers: dict[str, Table] = attrs.field(factory=dict, repr=False)
