"""Recording each call's outcome as it was shown, and replaying it.

A replay computes nothing, so neither the clock nor a later release's readers and rankers can change it.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import attrs
import msgspec

from groundwire import errors
from groundwire._base.secrets import Secrets
from groundwire._base.urls import MASKED, host_of, mask_credentials, unmasked
from groundwire._base.values import flatten
from groundwire._contracts.stores import Pin, PinningBackend
from groundwire._runtime.cache import digest
from groundwire._runtime.call import Call, Service, cost_of, in_time
from groundwire._runtime.plugins import Plugins
from groundwire._runtime.records import Records
from groundwire._settings.configuration import Configuration
from groundwire._types.options import WebRequest
from groundwire._types.results import Page, Retrieved, SearchResults
from groundwire.errors import GroundwireError, NotCached

_SEARCHING, _READING = ("search.", "providers."), ("fetch.", "fetchers.", "passages.")
_ONLY_LOGISTICS = re.compile(
    r".*\.(api_key|base_url|providers|(read_)?timeout|retries|hedge_after|(rate|usd)_per_\w+)"
)
_LASTING = (errors.HttpError, errors.TooLarge, errors.UnreadablePage)


@attrs.frozen(kw_only=True)
class _PinnedError:
    type: str
    message: str
    details: dict[str, Any] = attrs.field(factory=dict)

    def rebuilt(self) -> GroundwireError:
        kind = vars(errors).get(self.type)
        known = isinstance(kind, type) and issubclass(kind, GroundwireError)
        error: GroundwireError = (kind if kind and known else GroundwireError)(self.message)
        vars(error).update(self.details)
        return error


@attrs.frozen(kw_only=True)
class _PinnedOutcome:
    """Part of the file's format: what it holds may only gain fields that have defaults."""

    search: SearchResults | None = None
    retrieved: Retrieved | None = None
    page: Page | None = None
    error: _PinnedError | None = None
    usd: float = 0.0

    @property
    def hits(self) -> SearchResults | None:
        return self.retrieved if self.search is None else self.search

    @property
    def urls(self) -> list[str]:
        sources = [*(self.hits or ()), *(each.source for each in getattr(self.retrieved, "best", ()))]
        return [self.page.url] if self.page else [source.url for source in sources]


class PinnedCalls:
    """Answers both tools from the pins. What they lack goes to the usual service, which is made only then."""

    timeout = 86400.0
    """The usual service's own applies, so that running out of time is recorded too."""

    def __init__(
        self,
        backend: PinningBackend[Any],
        configuration: Configuration,
        plugins: Plugins,
        secrets: Secrets,
        records: Records,
        is_secret: Callable[[str, object], bool],
        service_for: Callable[[WebRequest[Any]], Service[Any]],
    ) -> None:
        self._backend, self._plugins, self._secrets, self._records = backend, plugins, secrets, records
        self._settings, self._service_for = configuration.settings, service_for
        self._offline = self._settings.cache.offline
        self._shaping = {
            name: repr(value)
            for name, value in sorted(flatten(attrs.asdict(self._settings)))
            if name in configuration.origins
            and not (_ONLY_LOGISTICS.fullmatch(name) or callable(value) or is_secret(name, value))
        }

    async def answer(self, call: Call, request: WebRequest[Any]) -> tuple[SearchResults | Page, float]:
        """Return what the call gave first, or raise what it raised."""
        request = attrs.evolve(request, options={k: v for k, v in request.options.items() if k != "fresh"})
        await self._admit(call, request)
        named = ",".join(dict.fromkeys(self._settings.search.providers)) if request.tool == "search" else ""
        wanted = Pin(self._name(call, request), "", named, self._setup(call, request))
        if held := await self._held(call, request, wanted):
            return _replayed(held[1])
        if self._offline:
            return await self._from_pinned_page(call, request, wanted)

        service = self._service_for(request)
        await self._backend.pin(None)
        result, saved = None, 0.0
        try:
            result, saved = await in_time(
                service.answer, call.within(service.timeout), request, service.timeout
            )
        except (errors.ConfigError, errors.StoreError, NotCached):
            raise
        except GroundwireError as error:
            failure, is_final = error, isinstance(error, _LASTING) and not error.retryable
            outcome = _PinnedOutcome(error=self._described(error))
        else:
            outcome, is_final = _outcome(result, cost_of(call.attempts), saved)
        value = msgspec.json.encode(outcome).decode()
        if request.tool == "fetch":
            value = _without_credentials_of(request.subject, value)
        providers = ",".join(self._plugins.provider_names()) if request.tool == "search" else ""
        own = wanted._replace(value=self._secrets.redact_content(value), providers=providers, final=is_final)
        await self._backend.pin(own)
        if (held := await self._held(call, request, wanted)) and held[0] != own:
            return _replayed(held[1])[0], saved  # Another caller was first, and all must be shown the same.
        if result is None:
            raise failure
        return result, saved

    async def _admit(self, call: Call, request: WebRequest[Any]) -> None:
        if request.by_model and (self._settings.fetch.known_urls_only or call.caller.known_urls_only):
            from groundwire._fetch.known_urls import known_spelling

            if request.subject[:5].lower() != "file:":
                await known_spelling(request.subject, self._records, call.caller.conversation)

    def _name(self, call: Call, request: WebRequest[Any]) -> str:
        """Spell what was asked, and nothing of where or with which settings. This must never change."""
        subject = mask_credentials(self._secrets.redact_content(request.subject))
        asked = {name: value for name, value in request.options.items() if value} | {request.tool: subject}
        if MASKED.search(request.subject):  # A credential's mask must not open what the credential did.
            asked["masked"] = True
        if location := request.options.get("location"):
            asked["location"] = attrs.asdict(location, filter=lambda _, value: bool(value))
        for name in asked.keys() & {"query", "find"}:
            asked[name] = mask_credentials(self._secrets.redact_content(asked[name]))
        if (limits := call.caller.domains).allowed is not None:
            asked["within"] = sorted(limits.allowed)
        if limits.blocked:
            asked["outside"] = sorted(limits.blocked)
        return json.dumps(asked, sort_keys=True)

    def _setup(self, call: Call, request: WebRequest[Any]) -> str:
        tables = (
            _READING if request.tool == "fetch" else _SEARCHING + _READING * request.options.get("read", 0)
        )
        shaping = {name: value for name, value in self._shaping.items() if name.startswith(tables)}
        allowed, blocked = call.domains.allowed, call.domains.blocked
        rules = None if allowed is None else sorted(allowed), sorted(blocked), call.caller.live_fetch
        return digest("setup", shaping, rules).partition(":")[2]

    async def _held(
        self, call: Call, request: WebRequest[Any], wanted: Pin
    ) -> tuple[Pin, _PinnedOutcome] | None:
        """While recording, other settings make another call. A replay only prefers its own."""
        pins = [
            pin for pin in await self._backend.pins(wanted.call) if wanted.providers in ("", pin.providers)
        ]
        for pin in sorted(pins, key=lambda pin: (pin.setup != wanted.setup, not pin.final)):
            if pin.setup == wanted.setup and (pin.final or self._offline):
                return pin, self._opened(pin, request)
            if self._offline:
                outcome = self._opened(pin, request)
                urls = [*outcome.urls, *([request.subject] if request.tool == "fetch" else [])]
                if all(call.domains.allows(host_of(url)) or url.startswith("file:") for url in urls):
                    return pin, outcome
        return None

    async def _from_pinned_page(
        self, call: Call, request: WebRequest[Any], wanted: Pin
    ) -> tuple[Page, float]:
        """Cut another part from a page that the run downloaded, or else say what is lacking."""
        if request.tool == "fetch" and request.subject[:5].lower() != "file:":
            try:
                service = self._service_for(request)
                return await in_time(service.answer, call.within(service.timeout), request, service.timeout)
            except (NotCached, errors.AddressRefused):
                pass
        why = f"Offline mode is on, and {self._backend.place} does not hold this {request.tool}"
        if others := {pin.providers for pin in await self._backend.pins(wanted.call)}:
            is_allowed = wanted.providers and wanted.providers not in others
            why += (
                f" from {wanted.providers}, only from {min(others)}" if is_allowed else " for these domains"
            )
        raise NotCached(f"{why}.")

    def _opened(self, pin: Pin, request: WebRequest[Any]) -> _PinnedOutcome:
        value = unmasked(pin.value, request.subject) if request.tool == "fetch" else pin.value
        try:
            outcome = msgspec.json.decode(self._secrets.redact_content(value), type=_PinnedOutcome)
        except msgspec.DecodeError:
            outcome = _PinnedOutcome()
        if outcome.hits is None and not (outcome.page or outcome.error):
            raise errors.StoreError(f"What {self._backend.place} holds of this {request.tool} is damaged.")
        return outcome

    def _described(self, error: GroundwireError) -> _PinnedError:
        public = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        details = {name: value for name, value in vars(error).items() if isinstance(value, int | float)}
        return _PinnedError(type=public.__name__, message=self._secrets.redact(str(error)), details=details)


def _outcome(result: SearchResults | Page, spent: float, saved: float) -> tuple[_PinnedOutcome, bool]:
    """Return what is kept of a result, and whether it is final."""
    if isinstance(result, Page):
        return _PinnedOutcome(page=result, usd=spent + saved), True
    if result.storable:
        kept: dict[str, Any] = {"retrieved" if isinstance(result, Retrieved) else "search": result}
        return _PinnedOutcome(**kept, usd=result.usd + saved), True
    why = f"This search was not pinned, as results of {result.provider} may not be stored (store_results)."
    return _PinnedOutcome(error=_PinnedError(type=NotCached.__name__, message=why)), False


def _replayed(outcome: _PinnedOutcome) -> tuple[SearchResults | Page, float]:
    if outcome.error:
        raise outcome.error.rebuilt()
    if outcome.page:
        return attrs.evolve(outcome.page, cached=True), outcome.usd
    assert outcome.hits is not None
    return attrs.evolve(outcome.hits, cached=True, usd=0.0), outcome.usd


def _without_credentials_of(url: str, text: str) -> str:
    """Mask them wherever they stand. Whoever asks for the same URL brings them back."""
    for mask in MASKED.findall(mask_credentials(url)):
        text = text.replace(unmasked(mask, url), mask)
    return text
