"""What a ranker of passages implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

from groundwire._contracts.service import HttpService, ServiceSettings

S = TypeVar("S", bound=ServiceSettings)


class Ranker(HttpService[S], ABC):
    """Orders the passages that word matching found likeliest. If it fails, their order by words stands."""

    candidates: ClassVar[int] = 30
    """How many passages it is given, unless `passages.candidates` is set. Each has a few sentences."""

    local: ClassVar[bool] = False
    """It runs on this machine, and so counts against no budget."""

    @abstractmethod
    async def score(self, query: str, passages: Sequence[str]) -> Sequence[float]:
        """Return a number for each passage, in their order. A higher one is better, on any scale."""
