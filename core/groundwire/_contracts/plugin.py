"""What every kind of plugin has in common."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from traceback import walk_tb
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NoReturn, TypeVar, get_args

import attrs
from msgspec import Meta
from propcache.api import cached_property

from groundwire.errors import MissingExtra, PluginError

if TYPE_CHECKING:
    import httpx

    from groundwire._contracts.reader import Readers

S = TypeVar("S")


@attrs.frozen
class NoSettings:
    """The settings of a plugin that has none."""


@attrs.frozen(kw_only=True, slots=False)
class Context(Generic[S]):
    """What a plugin is given when it is chosen."""

    name: str
    settings: S

    clock: Callable[[], float]
    """Seconds since the epoch."""

    home: Path | None
    """The data folder, or None where there is none that can be written."""

    _client: Callable[[], "httpx.AsyncClient"]

    transport: Callable[[], "httpx.AsyncBaseTransport"] | None = None
    """Gives the connections under `http`, which all the plugins of a `Web` share."""

    _readers: Callable[[], "Readers"] | None = None

    @cached_property
    def readers(self) -> "Readers":
        """What reads a body for this `Web`."""
        if self._readers is None:
            raise PluginError("Adapters and readers are given no readers.")
        return self._readers()

    @cached_property
    def http(self) -> "httpx.AsyncClient":
        """This plugin's own client, for addresses that the operator chose. It follows no redirect."""
        return self._client()


def no_network() -> NoReturn:
    """Stand in for the client of a plugin that does no I/O."""
    raise PluginError("An adapter or a reader only translates, and has no HTTP client.")


class Plugin(Generic[S]):
    """The base of providers, fetchers, readers, caches, record stores and adapters.

    Each `Web` makes one instance in each process and calls it from one event loop, which it must not block.
    """

    Settings: ClassVar[type[Any]] = NoSettings
    """An attrs class, by default the one in the base's brackets. The plugin's table is checked against it."""

    needs_home: ClassVar[bool] = False
    """A store that cannot work without the data folder."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for named in (each for base in vars(cls).get("__orig_bases__", ()) for each in get_args(base)):
            if "Settings" not in vars(cls) and attrs.has(named) and not issubclass(cls.Settings, named):
                cls.Settings = named

    def __init__(self, context: Context[S]) -> None:
        self.context = context
        self.settings = context.settings

    async def aclose(self) -> None:
        """Release what the plugin holds."""


@attrs.frozen
class Spec:
    """A light description of a plugin, as a hook returns it."""

    name: str

    target: type[Plugin[Any]] | str
    """The class, or `"module:Class"` to import it only when it is chosen."""

    env: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict, kw_only=True)
    """For a setting, the environment variables that can give it."""

    automatic: bool = attrs.field(default=True, kw_only=True)
    """Whether a provider is used without being named, once one of its variables is set."""

    fallback: bool = attrs.field(default=False, kw_only=True)
    """It serves when no provider is set up, where there is no data folder, or after the other readers.

    A reader or a claiming fetcher with this mark shares its cached pages with a `Web` that lacks it.
    """

    extra: str | None = attrs.field(default=None, kw_only=True)
    """The extra of its distribution that installs what it imports."""

    claims: str | None = attrs.field(default=None, kw_only=True)
    """A regular expression. A fetcher is asked first, without being named, for URLs that begin so."""

    shares_key: bool = attrs.field(default=False, kw_only=True)
    """A fetcher whose table has no key takes that of the provider of its name, and its `base_url` too."""


@contextmanager
def requires(extra: str, distribution: str | None = None) -> Iterator[None]:
    """Turn a failed import into a message that names the extra to install, by default the importer's own."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        importer = next(
            frame for frame, _ in walk_tb(error.__traceback__) if frame.f_globals is not globals()
        )
        name = distribution or _distribution_of(importer.f_globals["__name__"].partition(".")[0])
        origins = (each.read_text("direct_url.json") or "" for each in metadata.distributions(name=name))
        is_checkout = any('"dir_info"' in origin for origin in origins)  # A wheel's has "archive_info".
        command = f'".[{extra}]" in a checkout' if is_checkout else f'"{name}[{extra}]"'
        raise MissingExtra(
            f"{error.name} is not installed. Install {name} with its '{extra}' extra: pip install {command}."
        ) from error


def _distribution_of(package: str) -> str:
    for point in metadata.entry_points(group="groundwire"):
        if point.dist and point.module.partition(".")[0] == package:
            return point.dist.name
    return metadata.packages_distributions().get(package, [package])[0]


Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]
Price = Annotated[float, Meta(ge=0, le=1000)]
