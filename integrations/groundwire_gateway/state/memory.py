"""What a model saw and wrote, beyond what its client can see. Clients and stores hold it: only add fields."""

from collections.abc import Iterable, Mapping
from typing import TypeGuard

import attrs
import msgspec

from groundwire import Evidence
from groundwire.history import Json, ToolCall
from groundwire.serving import KeyHolder, Rejected
from groundwire_gateway.state.ids import locate
from groundwire_gateway.state.sealing import PREFIX, Sealer

_LOOKUP_COST = 16_384
"""What a read of the store counts as, in bytes, so that their number is bounded too."""


@attrs.frozen(kw_only=True)
class HostedResult:
    """A hosted call as the model made it, and the text that it got."""

    call: ToolCall
    text: str
    is_error: bool = False
    evidence: tuple[Evidence, ...] = ()

    first: bool = False
    """No hosted call came before it in the same message of the model's."""

    mixed: bool = False
    """That message also called a tool of the client's."""


@attrs.frozen(kw_only=True)
class SealedState:
    """The content of a token."""

    opening: list[Json] = attrs.field(factory=list)
    """The reasoning that led to the text which follows, as `dump_messages` gives it."""

    step: list[Json] = attrs.field(factory=list)
    """The model's whole message, whose calls follow."""

    unseen: Mapping[str, str] = attrs.field(factory=dict)
    """For each of that message's calls that its client was not shown, the error that the model got."""

    results: Mapping[str, HostedResult] = attrs.field(factory=dict)
    """By the id that the client knows."""


@attrs.frozen(kw_only=True)
class ReplyStep:
    """One thing that the writer of a Chat Completions reply was told."""

    state: SealedState | None = None
    result: HostedResult | None = None

    text: str | None = None
    """Empty in place of the reply's last text."""

    call: ToolCall | None = None

    call_id: str | None = None
    """By which the client knows that call."""


@attrs.frozen(kw_only=True)
class Stored:
    """What the record store has of one reply."""

    results: Mapping[str, HostedResult] = attrs.field(factory=dict)
    input: list[Json] = attrs.field(factory=list)
    response: Json = attrs.field(factory=dict)
    previous: str | None = None

    origin: str | None = None
    """The model that has the response itself, if it was passed through."""

    within: str | None = None
    """Under the id of such a response's item there is only this: the id of the response."""

    steps: list[ReplyStep] = attrs.field(factory=list)

    user: str | None = None
    """A digest of the names that the client gave its user."""


class Memory:
    """One request's access to its caller's state. What it restores is bounded, as tokens can be repeated."""

    def __init__(self, caller: KeyHolder, sealer: Sealer, limit: int) -> None:
        self._caller = caller
        self._sealer = sealer
        self._owner = caller.name or ""
        self._left = limit
        self._read: dict[tuple[str, str], Stored | None] = {}

    def seal(self, state: SealedState) -> str:
        """Return a token for the client to carry."""
        return self._sealer.seal(msgspec.json.encode(state), self._owner)

    def open(self, token: str) -> SealedState:
        """Return what a token holds, or refuse it."""
        data = self._sealer.open(token, self._owner, self._left + 1)
        self.charge(len(data))
        return msgspec.json.decode(data, type=SealedState)

    async def store(self, reply_id: str, stored: Stored) -> None:
        """Keep a reply with its conversation."""
        await self._caller.append(*locate(reply_id), stored)

    async def stored(self, identifier: str) -> Stored | None:
        """Return the reply that has this id, or an item with it."""
        return (await self.all_stored([identifier]))[0]

    async def all_stored(self, identifiers: Iterable[str]) -> list[Stored | None]:
        """Like `stored` for each id, in one read of the store."""
        places = list(map(locate, identifiers))
        if unread := [place for place in dict.fromkeys(places) if place not in self._read]:
            self.charge(_LOOKUP_COST * len(unread))
            for place, entry in zip(unread, await self._caller.last_entries(unread), strict=True):
                self._read[place] = None if entry is None else msgspec.convert(entry, Stored)
        return [self._read[place] for place in places]

    def charge(self, size: int) -> None:
        """Count bytes that were restored."""
        self._left -= size
        if self._left < 0:
            raise Rejected(
                "With its earlier results restored, the history is over twice server.max_request_mb.", 413
            )


def is_token(value: object) -> TypeGuard[str]:
    """Say whether a value claims to be the gateway's, as opposed to a vendor's."""
    return isinstance(value, str) and value.startswith(PREFIX)
