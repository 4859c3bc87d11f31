"""What every kind of plugin has in common."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeVar

import attrs
from msgspec import Meta

from groundwire.errors import MissingExtra

if TYPE_CHECKING:
    import httpx

S = TypeVar("S")


@attrs.frozen
class NoSettings:
    """The settings of a plugin that has none."""


@attrs.frozen(kw_only=True)
class Context(Generic[S]):
    """What a plugin is given when it is chosen."""

    name: str
    settings: S

    clock: Callable[[], float]
    """Seconds since the epoch."""

    home: Path | None
    """The data folder, or None where there is none that can be written."""

    _client: Callable[[], "httpx.AsyncClient"]

    @property
    def http(self) -> "httpx.AsyncClient":
        """The shared client, for addresses that the operator chose. It follows no redirect."""
        return self._client()


class Plugin(Generic[S]):
    """The base of providers, fetchers, caches, record stores and adapters.

    Each `Web` makes one instance in each process and calls it from one event loop, which it must not block.
    """

    Settings: ClassVar[type[Any]] = NoSettings
    """An attrs class. The plugin's part of the settings is checked against it."""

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

    extra: str | None = attrs.field(default=None, kw_only=True)
    """The extra of groundwire that installs what it imports."""


@contextmanager
def requires(extra: str) -> Iterator[None]:
    """Turn a failed import into a message that names the extra to install."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error.name} is not installed. Install groundwire with its '{extra}' extra: "
            f'pip install ".[{extra}]" in a checkout.'
        ) from error


Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]
Price = Annotated[float, Meta(ge=0, le=1000)]
