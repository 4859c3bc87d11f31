"""What every kind of plugin has in common."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import attrs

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
