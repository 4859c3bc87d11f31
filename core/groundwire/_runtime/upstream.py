"""One request to a provider or a fetcher: wait for its turn, pay for it, make it and note how it went."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import attrs
import msgspec

from groundwire._base.clean import shorten
from groundwire._base.secrets import Secrets
from groundwire._contracts.provider import BilledOutage
from groundwire._contracts.service import HttpService
from groundwire._runtime.cache import TolerantBackend, cache_key
from groundwire._runtime.call import Call
from groundwire.errors import (
    BadRequest,
    DeadlineExceeded,
    GroundwireError,
    NoCredit,
    Outage,
    ProviderError,
    Throttled,
)

S = TypeVar("S", bound=HttpService[Any])

FAILURES_BEFORE_OPENING = 5
FIRST_OPEN_SECONDS = 30.0
LONGEST_OPEN_SECONDS = 600.0

# Requests do not arrive as evenly as they leave.
_MARGIN = 1.05

# Calls that begin together read the shared state once.
_REREAD_SECONDS = 0.01

# No caller waits this long, so a later time comes from a damaged entry or a clock that jumped.
_HOUR = 3600.0


class RateLimiter:
    """Spaces requests across processes. A key holds the time at which its queue will be empty."""

    def __init__(self, backend: TolerantBackend) -> None:
        self._backend = backend
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._while_down: dict[str, float] = {}

    async def wait(self, key: str, rate: float, *, deadline: float, burst: int = 1) -> None:
        """Wait for a turn, or raise `Throttled` at once if none comes before the deadline (in loop time)."""
        if not rate:
            return
        interval = _MARGIN / rate
        async with self._locks.setdefault(key, asyncio.Lock()):
            booked: bool | None = False
            while booked is False:
                held = await self._backend.get(key)
                now = time.time()
                queue = max(_seconds_until(held, now), self._while_down.get(key, 0.0) - now)
                delay = queue - (burst - 1) * interval
                if delay > 0 and delay >= deadline - asyncio.get_running_loop().time():
                    message = f"more calls are waiting than {rate:g} a second can serve in time"
                    raise Throttled(message, retry_after=delay)
                empty_at = now + queue + interval
                booked = await self._backend.swap(key, held, repr(empty_at).encode(), queue + interval + 1)
                if booked is False:
                    await asyncio.sleep(0)
            if booked is None:
                self._while_down = {k: at for k, at in self._while_down.items() if at > now} | {key: empty_at}
        if delay > 0:
            await asyncio.sleep(delay)


@attrs.frozen(kw_only=True)
class CircuitState:
    """Times are seconds since the epoch."""

    open_until: float = 0.0
    """Until then the service is asked only if no other can answer."""

    pause_until: float = 0.0
    """Until then it is not asked at all: it said so with `Retry-After`."""

    rate: float | None = None
    """Requests a second, from its rate headers."""


class CircuitBreaker:
    """What the processes that share a cache know of one service's health."""

    def __init__(self, backend: TolerantBackend, key: str, clock: Callable[[], float]) -> None:
        self._backend, self._key, self._clock = backend, key, clock
        self._failures, self._open_seconds = 0, FIRST_OPEN_SECONDS
        self._read_at = -math.inf

        self.state = CircuitState()
        """As last read or written here, which also serves while the cache is down."""

    async def refresh(self) -> None:
        """Take in what other processes have learnt."""
        if (now := time.monotonic()) < self._read_at + _REREAD_SECONDS:
            return
        held = await self._backend.get(self._key)
        self._read_at = now  # Not before: calls that come meanwhile would go on with the old state.
        if held:
            try:
                self.state = msgspec.json.decode(held, type=CircuitState)
            except msgspec.DecodeError:
                self.state = CircuitState()

    def is_open(self) -> bool:
        """Say whether others should be asked first."""
        return self._clock() < max(self.state.open_until, self.state.pause_until)

    def pause_left(self) -> float:
        """Return the seconds that it still wants to be left alone."""
        return max(0.0, self.state.pause_until - self._clock())

    async def succeeded(self, rate: float | None) -> None:
        """Close the circuit."""
        self._failures, self._open_seconds = 0, FIRST_OPEN_SECONDS
        if self.state.open_until or rate:
            await self._change(open_until=0.0, rate=rate or self.state.rate)

    async def failed(self, error: GroundwireError, rate: float | None) -> None:
        """Open it after too many failures in a row, or at once when the credit is spent."""
        now = self._clock()
        changes = {"rate": rate or self.state.rate}
        if isinstance(error, ProviderError) and error.retryable and error.retry_after:
            changes["pause_until"] = now + min(error.retry_after, _HOUR)
        # A refused request says nothing of the service's health, and a stated pause is rest enough.
        if not isinstance(error, BadRequest) and not (isinstance(error, Throttled) and error.retry_after):
            self._failures += 1
        if isinstance(error, NoCredit):
            changes["open_until"] = now + LONGEST_OPEN_SECONDS
        elif self._failures >= FAILURES_BEFORE_OPENING and now >= self.state.open_until:
            changes["open_until"] = now + self._open_seconds
            self._open_seconds = min(self._open_seconds * 2, LONGEST_OPEN_SECONDS)
        await self._change(**changes)

    async def _change(self, **changes: Any) -> None:
        if (state := attrs.evolve(self.state, **changes)) != self.state:
            self.state = state
            await self._backend.set(self._key, msgspec.json.encode(state), _HOUR)


@attrs.define
class Charge:
    """What an attempt costs."""

    usd: float

    is_fixed: bool
    """The operator set the price."""

    estimated: float = 0.0
    """What it may cost besides. Caps count this, and records do not."""

    def correct(self, stated: float | None, estimated: float = 0.0) -> None:
        """Take the cost that the service's reply states, if any."""
        if stated is not None and not self.is_fixed:
            self.usd, self.estimated = stated, estimated


class Upstream(Generic[S]):
    """A provider or a fetcher, behind its rate limiter and circuit breaker."""

    def __init__(self, service: S, backend: TolerantBackend, limiter: RateLimiter, secrets: Secrets) -> None:
        self.service, self.name = service, service.context.name
        self._limiter, self._secrets = limiter, secrets
        account = (self.name, service.settings.base_url, service.settings.api_key)
        self.breaker = CircuitBreaker(backend, cache_key("health", account), service.context.clock)
        self._pace_key = cache_key("pace", account)

    async def wait_for_turn(self, listed_rate: float, burst: int, deadline: float) -> None:
        """Keep to the operator's rate, or else the lower of the listed one and that of its headers."""
        if pause := self.breaker.pause_left():
            if pause >= deadline - asyncio.get_running_loop().time():
                raise Throttled(f"asked not to be called for {pause:.0f} s more", retry_after=pause)
            await asyncio.sleep(pause)
        rate, stated = self.service.settings.rate_per_second, self.breaker.state.rate
        if rate is None and not (stated and (not listed_rate or stated < listed_rate)):
            rate = listed_rate
        else:
            rate, burst = stated if rate is None else rate, 1
        if rate:
            # Setting up the client takes long enough to push the first request onto the second.
            if connect := self.service.context.transport:
                connect()
            await self._limiter.wait(self._pace_key, rate, deadline=deadline, burst=burst)

    def price(self, list_price: float) -> float:
        """Return the operator's price, or else the listed one."""
        configured = self.service.settings.usd_per_call
        return list_price if configured is None else configured

    @asynccontextmanager
    async def attempt(self, call: Call, list_price: float, *, counted: bool = True) -> AsyncIterator[Charge]:
        """Wrap one request: refuse it past a cap, else time, price and record it.

        A request that the service refused costs no money. One that timed out or was cancelled may have been
        billed, so it keeps its price. `counted=False` is for work on this machine.
        """
        price, is_fixed = self.price(list_price), self.service.settings.usd_per_call is not None
        if counted:
            await call.spending.reserve(price)
        charge, started_at, started = Charge(price, is_fixed), call.now(), time.perf_counter()
        try:
            try:
                yield charge
            except GroundwireError:
                raise
            except Exception as bug:
                # As a failure of its service, a plugin's bug lets the next one be tried.
                raise Outage(
                    f"failed unexpectedly ({shorten(self._secrets.redact(repr(bug)), 200)})"
                ) from None
        except BaseException as error:
            if isinstance(error, BilledOutage):
                charge.correct(error.usd)
            elif isinstance(error, ProviderError):
                charge.usd = 0.0
            call.note(self.name, started_at, started, charge.usd, error)
            if isinstance(error, ProviderError | DeadlineExceeded):
                await self.breaker.failed(error, self.service.stated_rate)
            raise
        else:
            call.note(self.name, started_at, started, charge.usd, None)
            await self.breaker.succeeded(self.service.stated_rate)
        finally:
            if counted and charge.usd + charge.estimated != price:
                await call.spending.correct(price, charge.usd + charge.estimated)


def _seconds_until(held: bytes | None, now: float) -> float:
    try:
        seconds = float(held or 0) - now
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < _HOUR else 0.0
