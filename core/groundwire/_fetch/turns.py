"""After a fetcher fails: whether it is asked again, whether the next is, and what the error says."""

import asyncio
from collections.abc import Mapping

import attrs

from groundwire._base.dates import seconds_to_wait
from groundwire._base.retries import MARGIN_SECONDS, PASSING_STATUSES, Retries
from groundwire._fetch.lineup import Lineup, Member
from groundwire._net.target import Target
from groundwire.errors import (
    BudgetExceeded,
    ConsentRequired,
    DeadlineExceeded,
    FetchError,
    GroundwireError,
    HttpError,
    NeedsBrowser,
    PolicyRefused,
    ProviderError,
    StoreError,
    Unreachable,
    UnreadablePage,
)

# Any client would get these. Firewalls turn one away with almost every other, up to LinkedIn's 999.
_SAME_FOR_ALL = (400, 404, 407, 410, 414)


class Declined(FetchError):
    """A fetcher left the page to the next."""

    code = "declined"


class Claimed(Declined):
    """A redirect or a stub led to a URL that has a fetcher of its own."""

    def __init__(self, target: Target) -> None:
        super().__init__("left the page to the fetcher that claims where it leads")
        self.target = target


class Withheld(PolicyRefused):
    """A third party was not given a private URL."""


@attrs.define(eq=False)
class FetcherTurn:
    """One fetcher's part in getting a page."""

    fetcher: Member
    claimed: bool
    retries: Retries
    ready_at: float = 0.0
    tries: int = 0

    earlier: GroundwireError | None = None
    """The failure of the try before its last."""

    headers: Mapping[str, str] = attrs.field(factory=dict)
    """Those of the reply that it last gave."""


class Turns:
    """Those that claim the URL, then those that the operator named."""

    def __init__(self, lineup: Lineup, target: Target, retries: int, deadline: float) -> None:
        self.claimants = lineup.claiming(target)
        self._waiting = [
            FetcherTurn(fetcher, fetcher in self.claimants, Retries(retries))
            for fetcher in dict.fromkeys((*self.claimants, *lineup.named))
        ]
        self._lineup, self._deadline = lineup, deadline - MARGIN_SECONDS
        self._time = asyncio.get_running_loop().time
        self._failed: dict[FetcherTurn, GroundwireError] = {}

    async def next(self) -> FetcherTurn:
        """Wait until the next may be asked. When none is left, raise what became of them."""
        if not self._waiting:
            raise self._summary(min(self._failed, key=self._says_least))
        turn = self._waiting.pop(0)
        if turn.ready_at:
            await asyncio.sleep(turn.ready_at - self._time())
        turn.tries, turn.headers = turn.tries + 1, {}
        return turn

    @property
    def has_untried(self) -> bool:
        return any(not turn.tries for turn in self._waiting)

    def cut_off(self, turn: FetcherTurn) -> float | None:
        """Return when to stop waiting for it, if before the call ends."""
        if (turn.claimed or turn.fetcher.service.third_party) and self.has_untried:
            return (self._time() + self._deadline) / 2  # If it hangs, the others still have time.
        return self._deadline if self._failed else None

    def failed(self, turn: FetcherTurn, error: GroundwireError, now: float) -> None:
        """Queue another try where one may help, or raise if no other fetcher would. `now` is the date."""
        turn.earlier, self._failed[turn] = self._failed.get(turn), error
        if isinstance(error, HttpError) and error.status in PASSING_STATUSES:
            error.retryable, error.retry_after = True, seconds_to_wait(turn.headers, now)
        if isinstance(error, BudgetExceeded | StoreError) or not self._goes_on(turn, error):
            raise self._summary(turn)
        if not isinstance(error, FetchError | ProviderError) or not error.retryable:
            return
        fetcher, is_the_sites = turn.fetcher, isinstance(error, FetchError)
        is_billed = is_the_sites and fetcher.price(fetcher.service.usd_per_call)
        if is_billed or (turn.claimed and self._waiting):
            return
        wait, left = turn.retries.take(error.retry_after), self._deadline - self._time()
        if wait is not None and wait < left:
            turn.ready_at = self._time() + wait
            # A site's hiccup is no reason to start a browser, or to hand its URL to a service.
            goes_first = is_the_sites and not fetcher.service.third_party and wait < left / 3
            self._waiting.insert(0 if goes_first else len(self._waiting), turn)

    def _goes_on(self, turn: FetcherTurn, error: GroundwireError) -> bool:
        is_service = turn.fetcher.service.third_party
        match error:
            case DeadlineExceeded():
                return (turn.claimed or is_service) and bool(self._waiting) and self._time() < self._deadline
            case _ if turn.claimed:
                return True
            case HttpError():
                return _is_block(turn, error)
            case Unreachable() | UnreadablePage() if is_service:
                return True
            case Unreachable():
                return error.retryable
        return isinstance(error, NeedsBrowser | ConsentRequired | ProviderError | Declined | Withheld)

    def _says_least(self, turn: FetcherTurn) -> tuple[bool, ...]:
        error = self._failed[turn]
        return isinstance(error, Declined | Withheld), turn.claimed, not isinstance(error, FetchError)

    def _summary(self, turn: FetcherTurn) -> GroundwireError:
        """Return this one's failure, with what else was tried and what would help."""
        error = self._failed[turn]
        others = {t: e for t, e in self._failed.items() if t is not turn and not isinstance(e, Declined)}
        said = [_sentence(turn, error)]
        if isinstance(error, FetchError) and error.retry_after:
            said.append(f"The site asks for a wait of {error.retry_after:.0f} s.")
        if isinstance(error, BudgetExceeded | StoreError | DeadlineExceeded) and turn.earlier:
            said.append(f"Before that: {_sentence(turn, turn.earlier)}")
        elif turn.tries > 1:
            said.append(f"It was tried {turn.tries} times.")
        for other, failure in others.items():
            name, text = other.fetcher.name, _sentence(other, failure)
            if type(failure) is type(error) and (text == said[0] or isinstance(error, NeedsBrowser)):
                text = f"{name} did no better."
            said.append(text if text.startswith(f"{name} ") else f"With {name}: {text}")
        is_walled = isinstance(error, NeedsBrowser) or (
            isinstance(error, HttpError) and _is_block(turn, error) and not 500 <= error.status < 600
        )
        if is_walled and len(self._lineup.named) == 1 and (spare := self._lineup.spare):
            said.append(f"The operator can add another fetcher to fetch.fetchers: {', '.join(spare)}.")
        error.args = (" ".join(said),)
        return error


def _is_block(turn: FetcherTurn, error: HttpError) -> bool:
    """A 401 that names no way to log in is a firewall's."""
    asks_for_login = error.status == 401 and "www-authenticate" in turn.headers
    return error.status >= 400 and error.status not in _SAME_FOR_ALL and not asks_for_login


def _sentence(turn: FetcherTurn, error: GroundwireError) -> str:
    """A service's error is the rest of a sentence that begins with its name."""
    is_rest = isinstance(error, ProviderError | Declined | Withheld)
    return f"{turn.fetcher.name} {str(error).rstrip('.')}." if is_rest else str(error)
