"""The tests that providers and third-party fetchers share, as both call a service over HTTP."""

import asyncio
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from groundwire._contracts.service import HttpService
from groundwire._testing.plugins import make_plugin
from groundwire._testing.server import HttpReply, HttpRequest, LoopbackServer, Responder
from groundwire.errors import GroundwireError, Outage, ProviderError, Throttled

T = TypeVar("T")

_KEY = "contract-key-0123456789abcdef"
_NONSENSE: tuple[object, ...] = (
    "",
    "<html><p>Sign in to this network</p></html>",
    None,
    [],
    {},
    {"hello": "world"},
)


class ServiceContract(ABC):
    """Runs the plugin against a loopback server, through its `base_url`."""

    plugin: ClassVar[type[HttpService[Any]]]

    settings: ClassVar[Mapping[str, Any]] = {}
    """Any besides `base_url`. A plugin that needs a key is given one."""

    errors: ClassVar[Sequence[tuple[HttpReply, type[GroundwireError]]]] = ()
    """The service's documented errors, each with the exception that it must become."""

    patience: ClassVar[float] = 20
    """Seconds after which a test stops waiting."""

    @abstractmethod
    async def _use(self, plugin: Any) -> object:
        """Make one ordinary call."""

    @abstractmethod
    def _succeed(self, request: HttpRequest) -> HttpReply:
        """Answer the request of `_use`."""

    def _settings(self) -> dict[str, Any]:
        return {**({"api_key": _KEY} if self.plugin.needs_key else {}), **self.settings}

    def _run(self, respond: Responder, use: Callable[[Any], Awaitable[T]]) -> tuple[T, list[HttpRequest]]:
        async def main(url: str) -> T:
            plugin = make_plugin(self.plugin, **self._settings(), base_url=url)
            try:
                return await asyncio.wait_for(use(plugin), self.patience + 30)
            finally:
                await plugin.aclose()

        with LoopbackServer(respond) as server:
            return asyncio.run(main(server.url)), server.requests

    def _failure(self, reply: HttpReply | None, kind: type[GroundwireError]) -> Any:
        """Return the error that the reply causes, having checked its kind and that nothing was retried."""

        async def attempt(plugin: Any) -> object:
            try:
                return await self._use(plugin)
            except Exception as error:
                return error

        outcome, requests = self._run(lambda _: reply, attempt)
        assert isinstance(outcome, kind), f"{reply} must raise {kind.__name__}, but gave {outcome!r}"
        assert len(requests) == 1, f"{reply} was tried {len(requests)} times; retries belong to the core"
        return outcome

    def test_documented_errors_are_told_apart(self) -> None:
        assert self.errors, "List the service's documented errors in `errors`"
        for reply, kind in self.errors:
            assert str(self._failure(reply, kind)), f"The error for {reply} has no message"

    def test_a_server_error_or_a_dropped_connection_is_an_outage(self) -> None:
        self._failure(HttpReply(503, "<h1>Service Unavailable</h1>"), Outage)
        self._failure(None, Outage)

    def test_a_200_of_another_shape_is_an_outage(self) -> None:
        for body in _NONSENSE:
            self._failure(HttpReply(200, body), Outage)

    def test_retry_after_is_passed_on(self) -> None:
        error = self._failure(HttpReply(429, "", {"Retry-After": "7"}), Throttled)
        assert error.retry_after == 7, f"Retry-After: 7 became {error.retry_after}"

    def test_a_redirect_is_not_followed(self) -> None:
        self._failure(HttpReply(307, "", {"Location": "/elsewhere"}), ProviderError)

    def test_the_key_is_sent_and_never_shown(self) -> None:
        if not (key := self._settings().get("api_key")):
            return
        _, [request] = self._run(self._succeed, self._use)
        assert key in f"{request.headers} {request.query} {request.body!r}", "The key was not sent"
        error = self._failure(HttpReply(401, {"error": {"message": f"Unknown key {key}"}}), ProviderError)
        assert key not in "".join(traceback.format_exception(error)), "The key is in an error"
        assert key not in repr(self.plugin.Settings(**self._settings())), "The key is in the settings' repr"

    def test_calls_overlap(self) -> None:
        both = threading.Barrier(2, timeout=self.patience)

        def respond(request: HttpRequest) -> HttpReply:
            try:
                both.wait()
            except threading.BrokenBarrierError:
                raise AssertionError(
                    "One call kept another from starting: it blocks the event loop"
                ) from None
            return self._succeed(request)

        async def twice(plugin: Any) -> object:
            return await asyncio.gather(self._use(plugin), self._use(plugin))

        self._run(respond, twice)
