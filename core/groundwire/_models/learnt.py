"""What an endpoint's replies and refusals have shown of it."""

import attrs

from groundwire._models.compaction import Compaction
from groundwire._models.sizes import Rates
from groundwire._types.messages import Json

_MOST_COMPACTIONS = 4096


@attrs.frozen(kw_only=True)
class Capacity:
    """How much the model takes, in tokens."""

    stated: int | None = None
    """The window, as a refusal gave it."""

    guessed: int | None = None
    """The window, after a refusal without a number."""

    largest: int = 0
    """The largest request that was accepted."""

    reply_tokens: int | None = None
    """The `max_tokens` of a refused request, if the server counts that against the window."""

    rates: Rates = attrs.field(factory=Rates)


@attrs.define
class Learnt:
    """Shared by a `Web`'s clients of one endpoint. They may be on several threads, so values are replaced."""

    quirks: Json = attrs.field(factory=dict)
    streams: bool = True

    opens_in_reasoning: bool = False
    """Its template writes the tag that opens reasoning, as the last reply showed."""

    binds_reasoning: bool = False
    """It has refused its own reasoning, as Claude does behind a server of another protocol."""

    capacity: Capacity = attrs.field(factory=Capacity)

    compactions: dict[str, Compaction] = attrs.field(factory=dict)
    """By the digest of their history, for callers that store none."""

    def keep(self, digest: str, compaction: Compaction) -> None:
        """Remember a compaction, in place of the older half once there are many."""
        kept = list(self.compactions.items())
        if len(kept) >= _MOST_COMPACTIONS:
            self.compactions = dict(kept[len(kept) // 2 :])
        self.compactions[digest] = compaction
