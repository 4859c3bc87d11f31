"""The little that the shared SQL needs of a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")
Row = Sequence[Any]


class Session(ABC):
    """A connection, inside a transaction if it writes. Statements mark their values with `?`."""

    types: ClassVar[dict[str, str]]
    """The column types for `name`, which sorts by its bytes, and for `bytes`."""

    @abstractmethod
    def rows(self, statement: str, *values: object) -> list[Any]:
        """Run a query."""

    @abstractmethod
    def change(self, statement: str, rows: Sequence[Row]) -> list[int]:
        """Run the statement for each row of values, and return how many rows each run changed."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def lock(self, *, shared: bool = False) -> None:
        """Hold the store's one lock until the transaction ends."""


Work = Callable[[Session], T]


def marks(values: Sequence[object]) -> str:
    """Return a `?` for each value."""
    return ", ".join("?" * len(values))
