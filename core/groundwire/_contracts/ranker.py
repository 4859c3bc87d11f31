"""What a ranker of passages implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

from groundwire._contracts.service import HttpService, ServiceSettings

S = TypeVar("S", bound=ServiceSettings)


class Ranker(HttpService[S], ABC):
    """Orders the passages that word matching found likeliest. If it fails, their order by words stands."""

    candidates: int = 60
    """How many passages it is given, unless `passages.candidates` is set. Each has a sentence or two."""

    local: ClassVar[bool] = False
    """It runs on this machine, and so counts against no budget and also serves offline."""

    async def load(self, *, offline: bool) -> None:
        """Get ready, before the first `score`. Words serve for as long as this takes.

        Raise `ConfigError` for what only the operator can mend. If `offline`, download nothing.
        """

    @abstractmethod
    async def score(self, query: str, passages: Sequence[str]) -> Sequence[float | None]:
        """Return a number for each passage, in their order. A higher one is better, on any scale.

        None declines to judge a passage, which then keeps its place by words.
        """
