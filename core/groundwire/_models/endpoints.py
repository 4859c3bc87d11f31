"""From a model's name to its address, key and quirks."""

import asyncio
import inspect
import os
from collections.abc import Mapping
from urllib.parse import urlsplit

import attrs

from groundwire._base.wording import suggestion
from groundwire._settings.schema import ModelSettings
from groundwire._types.messages import Json
from groundwire.errors import BadKey, ConfigError


@attrs.frozen(kw_only=True)
class Preset:
    """What is known of one vendor."""

    protocol: str
    key_variable: str

    hosts: tuple[str, ...]
    """Domains to which the key in `key_variable` may go."""

    base_url: str | None = None
    url_variable: str | None = None

    default_path: str = ""
    """Completes a base URL that is only a host."""

    model: str | None = None

    key_header: str | None = None
    """Where it is not the protocol's usual one."""

    quirks: Json = attrs.field(factory=dict)
    body: Json = attrs.field(factory=dict)

    def serves(self, url: str) -> bool:
        """Say whether this is an address of the vendor's own."""
        parts = urlsplit(url)
        return parts.scheme == "https" and any(f".{parts.hostname}".endswith(f".{h}") for h in self.hosts)


PRESETS = {
    "openai": Preset(
        protocol="responses",
        base_url="https://api.openai.com/v1",
        hosts=("api.openai.com",),
        key_variable="OPENAI_API_KEY",
        model="gpt-6.2-sol",
    ),
    "azure": Preset(
        protocol="responses",
        url_variable="AZURE_OPENAI_ENDPOINT",
        default_path="/openai/v1",
        hosts=("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
        key_variable="AZURE_OPENAI_API_KEY",
        key_header="api-key",
    ),
    "anthropic": Preset(
        protocol="anthropic",
        base_url="https://api.anthropic.com",
        hosts=("api.anthropic.com",),
        key_variable="ANTHROPIC_API_KEY",
        model="claude-sonnet-5-6",
        body={"cache_control": {"type": "ephemeral"}},
    ),
    "deepseek": Preset(
        protocol="chat",
        base_url="https://api.deepseek.com/v1",
        hosts=("api.deepseek.com",),
        key_variable="DEEPSEEK_API_KEY",
        model="deepseek-flash",
        quirks={"forced_tool_choice": False},
    ),
}


@attrs.frozen(kw_only=True)
class Endpoint:
    """A model's settings, completed from its preset and the environment."""

    settings: ModelSettings
    protocol: str
    base_url: str
    model: str
    key: str | None = attrs.field(repr=False)
    key_header: str | None
    quirks: Json
    body: Json = attrs.field(repr=False)


def find_endpoint(models: Mapping[str, ModelSettings], name: str) -> Endpoint:
    """Resolve an entry of `[models]`, a preset's name, or `preset/model`."""
    settings = models.get(name) or _unlisted(models, name)
    try:
        preset = _preset(name, settings)
        base_url = _base_url(name, settings, preset)
    except ValueError:
        raise ConfigError(f"models.{name}.base_url is not a valid URL.") from None
    protocol = settings.protocol or (preset.protocol if preset else "chat")
    known = preset if preset and preset.protocol == protocol else None
    model = settings.model or (preset.model if preset and (settings.preset or name in PRESETS) else None)
    if model is None and name in PRESETS:
        raise ConfigError(f"Name the deployment: use '{name}/NAME', or set model in [models.{name}].")
    for header, value in settings.headers.items():
        if not _fits_a_header(header + value):
            raise ConfigError(
                f"models.{name}.headers has a line break or another odd character in {header!r}."
            )
    return Endpoint(
        settings=settings,
        protocol=protocol,
        base_url=base_url,
        model=model or name,
        key=_key(name, settings, preset, base_url),
        key_header=preset.key_header if preset and protocol != "anthropic" else None,
        quirks={**(known.quirks if known else {}), **settings.quirks},
        body={**(known.body if known and known.serves(base_url) else {}), **settings.body},
    )


async def bearer_token(source: object) -> str:
    """Return a token, or call the function that gives one. A failure is a `BadKey`."""
    try:
        # A credential's get_token makes blocking requests. An async function only makes its coroutine here.
        token = await asyncio.to_thread(source) if callable(source) else source
        token = await token if inspect.isawaitable(token) else token
    except Exception as error:
        # Its message may quote a client secret, which nothing here could recognise.
        kind = type(error).__name__
        raise BadKey(f"got no token, as its function raised {kind}; call the function to see why") from None
    if not (isinstance(token, str) and token.strip() and _fits_a_header(token.strip())):
        raise BadKey("was given a token that is not one line of text; give the bare token")
    return token.strip()


def _unlisted(models: Mapping[str, ModelSettings], name: str) -> ModelSettings:
    vendor, _, model = name.partition("/")
    if vendor in models and model:
        # The entry's prices are those of its own model.
        prices = [field.name for field in attrs.fields(ModelSettings) if field.name.startswith("usd_")]
        preset = models[vendor].preset or (vendor if vendor in PRESETS else None)
        return attrs.evolve(models[vendor], model=model, preset=preset, **dict.fromkeys(prices))  # type: ignore[arg-type]
    if vendor not in PRESETS:
        hint = suggestion(name, dict.fromkeys([*models, *PRESETS]))
        raise ConfigError(f"There is no model named {name!r}. {hint} Or describe it in [models.{name}].")
    return ModelSettings(preset=vendor, model=model or None)


def _preset(name: str, settings: ModelSettings) -> Preset | None:
    if settings.preset is None:
        at_url = (preset for preset in PRESETS.values() if preset.serves(settings.base_url or ""))
        return next(at_url, PRESETS.get(name))
    if settings.preset not in PRESETS:
        raise ConfigError(
            f"There is no preset named {settings.preset!r}. {suggestion(settings.preset, PRESETS)}"
        )
    return PRESETS[settings.preset]


def _base_url(name: str, settings: ModelSettings, preset: Preset | None) -> str:
    url = settings.base_url or (preset and _preset_url(preset))
    if not url:
        variable = f", or {preset.url_variable}" if preset else ", or a preset"
        raise ConfigError(f"The model {name!r} has no address. Set base_url in [models.{name}]{variable}.")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(url)
    if parts.username or parts.query:
        raise ConfigError(f"models.{name}.base_url may hold no user or query. Use api_key or headers.")
    return url.rstrip("/") + (preset.default_path if preset and parts.path in ("", "/") else "")


def _preset_url(preset: Preset) -> str | None:
    return os.environ.get(preset.url_variable) if preset.url_variable else preset.base_url


def _key(name: str, settings: ModelSettings, preset: Preset | None, base_url: str) -> str | None:
    if settings.token_provider is not None:
        if not callable(settings.token_provider):
            raise ConfigError(f"models.{name}.token_provider must be a function that returns a token.")
        return None
    variable = settings.api_key_env
    if variable is None and preset and (settings.base_url is None or preset.serves(base_url)):
        variable = preset.key_variable
    if settings.api_key is None and variable is None:
        return None
    key = (os.environ.get(variable or "", "") if settings.api_key is None else settings.api_key).strip()
    if not key:
        where = variable if settings.api_key is None else f"api_key in [models.{name}]"
        raise ConfigError(f"The model {name!r} needs a key. Set {where}.")
    if not _fits_a_header(key):
        raise ConfigError(f"The key of the model {name!r} has a line break or another odd character in it.")
    return key


def _fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable()
