"""Every setting, with its default."""

from typing import Annotated, Any, Literal

import attrs
from msgspec import Meta

from groundwire._base.keyless import Keyless
from groundwire._contracts.plugin import Count, NotNegative, Positive


@attrs.frozen(kw_only=True)
class Budget:
    """Caps on requests to providers and fetchers. Days are UTC."""

    usd_per_day: NotNegative | None = None
    calls_per_day: Annotated[int, Meta(ge=0)] | None = None
    usd_per_conversation: NotNegative | None = None
    calls_per_conversation: Annotated[int, Meta(ge=0)] | None = None


@attrs.frozen(kw_only=True)
class FetchSettings:
    """The `[fetch]` table: how pages are downloaded."""

    fetchers: tuple[str, ...] = ("http",)

    claims: tuple[str, ...] | None = None
    """The fetchers that are asked first for the URLs that they claim; by default all that are installed."""

    timeout: Positive = 30

    retries: Annotated[int, Meta(ge=0)] = 2
    """How often each fetcher tries again after a temporary failure."""

    max_chars: Count = 6000

    max_mb: Positive = 32
    """The most megabytes that are downloaded for one page, counted after decompression."""

    max_redirects: Annotated[int, Meta(ge=0)] = 10
    allow_private: tuple[str, ...] = ()
    rate_per_host: NotNegative = 5
    obey_robots: bool = False

    user_agent: Annotated[str, Meta(pattern=r"^[!-~][ -~]*\Z")] | None = None
    """Replaces `groundwire/VERSION`."""

    known_urls_only: bool = False
    """A model may open only URLs that the user or a tool result gave its conversation."""

    def __attrs_post_init__(self) -> None:
        if not self.fetchers:
            raise ValueError("fetchers must name at least one, such as 'http'.")
        if self.allow_private:
            from groundwire._base.addresses import AddressRules

            AddressRules.parse(self.allow_private)


@attrs.frozen(kw_only=True)
class ModelSettings(Keyless):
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

    context_window: Count | None = None
    """The model's window in tokens. By default it is learnt when the server first refuses a request."""

    max_tokens: Count | None = None
    effort: str | None = None
    stream: bool = True

    search: bool = False
    """On the gateway's Chat Completions endpoint, give it the tools even if the client does not ask."""

    timeout: Positive = 300
    """Seconds for which the model may add nothing to its reply. Keep-alives do not count."""

    retries: Annotated[int, Meta(ge=0)] = 3
    """Further tries of a busy model."""

    usd_per_million_input: NotNegative | None = None
    usd_per_million_output: NotNegative | None = None

    usd_per_million_cached: NotNegative | None = None
    """By default the price of input, as is that of cache writes."""

    usd_per_million_cache_write: NotNegative | None = None


@attrs.frozen(kw_only=True)
class KeySettings(Keyless):
    """One client's API key, from `[server.keys.NAME]`."""

    api_key: str | None = attrs.field(default=None, repr=False)
    api_key_env: str | None = None

    budget: Budget = attrs.field(factory=Budget)
    """The key's own caps, as in `[budget]` and on top of those."""

    vendor_storage: bool = False
    """Whether its requests may name anything in the vendor's account, such as files and vector stores."""


@attrs.frozen(kw_only=True)
class ServerSettings(Keyless):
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
    """The key that protects the state which clients send back. All replicas need the same one."""


Table = dict[str, Any]

WORDS = "words"
"""The ranking that needs no plugin."""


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

    read_pages: Annotated[int, Meta(ge=1, le=20)] = 5
    """The most hits that one search opens."""

    read_timeout: Positive = 4
    """Seconds after which a hit keeps only its snippet."""


@attrs.frozen(kw_only=True)
class PassageSettings:
    """What chooses the passages of a page."""

    ranker: str = WORDS
    timeout: Positive = 10

    candidates: Annotated[int, Meta(ge=2, le=1000)] | None = None
    """How many passages the ranker is given; by default, as many as it asks for."""

    options: Table = attrs.field(factory=dict, repr=False)
    """The table's other keys, which are the ranker's."""

    def __attrs_post_init__(self) -> None:
        if self.ranker == WORDS and self.options:
            raise ValueError(
                f"{', '.join(self.options)} has no meaning until `ranker` names one, such as 'http'."
            )


@attrs.frozen(kw_only=True)
class PolicySettings:
    """The `[policy]` table: limits on web access that no caller can widen."""

    enabled: bool = True
    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class CacheSettings(Keyless):
    """Where answers are kept, and for how many seconds."""

    backend: str = "sqlite"
    search_ttl: NotNegative = 3600
    page_ttl: NotNegative = 86400
    offline: bool = False

    options: Table = attrs.field(factory=dict, repr=False)
    """The table's other keys, which are the backend's."""


@attrs.frozen(kw_only=True)
class RecordSettings(Keyless):
    """Where records are kept, and for how long."""

    store: str = "sqlite"
    keep_days: Positive | None = None

    options: Table = attrs.field(factory=dict, repr=False)
    """The table's other keys, which are the store's."""


@attrs.frozen(kw_only=True)
class Settings(Keyless):
    """The file, the environment and the arguments, merged."""

    namespace: str = "default"
    home: str | None = None
    search: SearchSettings = attrs.field(factory=SearchSettings)
    fetch: FetchSettings = attrs.field(factory=FetchSettings)
    passages: PassageSettings = attrs.field(factory=PassageSettings)
    policy: PolicySettings = attrs.field(factory=PolicySettings)
    budget: Budget = attrs.field(factory=Budget)
    cache: CacheSettings = attrs.field(factory=CacheSettings)
    records: RecordSettings = attrs.field(factory=RecordSettings)
    server: ServerSettings = attrs.field(factory=ServerSettings)
    models: dict[str, ModelSettings] = attrs.field(factory=dict)

    providers: dict[str, Table] = attrs.field(factory=dict, repr=False)
    """Each table is checked by its plugin's settings class, as are those of `fetchers`."""

    fetchers: dict[str, Table] = attrs.field(factory=dict, repr=False)
