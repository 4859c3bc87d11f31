"""Who is calling, and the caps on their dollars and calls."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Any

import attrs

from groundwire._base.domains import ANYWHERE, DomainRules
from groundwire._contracts.stores import RecordStore, Spend
from groundwire._settings.schema import Budget, Settings
from groundwire.errors import BudgetExceeded, StoreError

MICRO = 1_000_000


@attrs.frozen(kw_only=True)
class Caller:
    """The limits that a view of a `Web` adds to the operator's."""

    conversation: str | None = None
    domains: DomainRules = ANYWHERE

    budgets: tuple[tuple[str, Budget], ...] = ()
    """Each with the account whose days it caps; `""` is the whole namespace."""

    live_fetch: bool = True
    known_urls_only: bool = False

    @property
    def accounts(self) -> tuple[str, ...]:
        """Those that it spends from, the narrowest last."""
        return tuple({account: None for account, _ in self.budgets if account})

    def narrowed(self, other: "Caller") -> "Caller":
        """Return the caller who has the limits of both."""
        return Caller(
            conversation=self.conversation or other.conversation,
            domains=self.domains.narrowed(other.domains),
            budgets=self.budgets + other.budgets,
            live_fetch=self.live_fetch and other.live_fetch,
            known_urls_only=self.known_urls_only or other.known_urls_only,
        )


def conversation_scope(namespace: str, conversation: str | None) -> str:
    """Name a conversation's running total, or give the beginning of all their names."""
    return f"conversation {namespace!r} {'' if conversation is None else repr(conversation)}"


class Spending:
    """Charges one call's attempts to the totals that they count against.

    A capped total is reserved before the request is sent, so that it holds under concurrency. The others
    cost no write of their own: they are `owed`, and go with the call's record. With `prepay` those are
    reserved too, which proves that the store can be written.
    """

    def __init__(
        self, store: RecordStore[Any], settings: Settings, caller: Caller, day: date, *, prepay: bool
    ) -> None:
        self._store, self._prepay = store, prepay
        self._caps = _caps(
            settings.namespace, (("", settings.budget), *caller.budgets), caller.conversation, day
        )
        self._owed: dict[str, tuple[int, int]] = {}

        self.was_refused = False
        """Whether a request was not sent because this caller could not pay for it."""

    async def reserve(self, usd: float) -> None:
        """Charge one request, or raise if that would pass a cap or the caps cannot be checked."""
        micro_usd = round(usd * MICRO)
        capped = [
            attrs.evolve(cap, micro_usd=micro_usd, calls=1, max_micro_usd=cap.max_micro_usd if usd else None)
            for cap in self._capped(usd)
        ]
        if capped:
            try:
                refused = await self._store.reserve(capped)
            except StoreError as error:
                self.was_refused = True
                raise StoreError(f"The budget cannot be checked, so the call was not sent. {error}") from None
            if refused:
                self.was_refused = True
                raise BudgetExceeded(_explain(refused, await self._store.spent(refused.scope)))
        self._owe(self._caps.keys() - [cap.scope for cap in capped], micro_usd, 1)

    async def correct(self, reserved: float, actual: float) -> None:
        """Change a request's charge to what it really cost."""
        change = round(actual * MICRO) - round(reserved * MICRO)
        # A refund is made at once, so that the next attempt can use the money.
        capped = [cap.scope for cap in self._capped(reserved)] if change < 0 else []
        if capped:
            await self._store.reserve([Spend(scope=scope, micro_usd=change) for scope in capped])
        self._owe(self._caps.keys() - capped, change, 0)

    def owed(self) -> list[Spend]:
        """Return the charges that are not in the store yet."""
        return [Spend(scope=scope, micro_usd=usd, calls=calls) for scope, (usd, calls) in self._owed.items()]

    def _capped(self, usd: float) -> list[Spend]:
        return [
            cap
            for cap in self._caps.values()
            if self._prepay or cap.max_calls is not None or (usd and cap.max_micro_usd is not None)
        ]

    def _owe(self, scopes: Iterable[str], micro_usd: int, calls: int) -> None:
        for scope in scopes:
            usd_so_far, calls_so_far = self._owed.get(scope, (0, 0))
            self._owed[scope] = usd_so_far + micro_usd, calls_so_far + calls


@lru_cache(maxsize=256)
def _caps(
    namespace: str, budgets: tuple[tuple[str, Budget], ...], conversation: str | None, day: date
) -> dict[str, Spend]:
    """Return the lowest caps on each total that a call counts against."""
    stated: dict[str, list[tuple[float | None, int | None]]] = {}
    for account, caps in budgets:
        stated.setdefault(f"day {day} {namespace!r} {account!r}", []).append(
            (caps.usd_per_day, caps.calls_per_day)
        )
        if conversation is not None:
            own = caps.usd_per_conversation, caps.calls_per_conversation
            stated.setdefault(conversation_scope(namespace, conversation), []).append(own)
    return {
        scope: Spend(
            scope=scope,
            max_micro_usd=min(
                (round(min(usd, 1e9) * MICRO) for usd, _ in pairs if usd is not None), default=None
            ),
            max_calls=min((calls for _, calls in pairs if calls is not None), default=None),
        )
        for scope, pairs in stated.items()
    }


def _explain(refused: Spend, spent: Spend) -> str:
    daily = refused.scope.startswith("day ")
    whose, per = ("Today's", "day") if daily else ("This conversation's", "conversation")
    if refused.max_micro_usd is None or (refused.max_calls is not None and spent.calls >= refused.max_calls):
        return f"{whose} budget of {refused.max_calls} calls is used up (calls_per_{per})."
    cap, used, price = (
        micro / MICRO for micro in (refused.max_micro_usd, spent.micro_usd, refused.micro_usd)
    )
    return f"{whose} budget of ${cap:g} has ${used:g} spent, and this call costs ${price:g} (usd_per_{per})."
