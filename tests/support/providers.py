"""A strict loopback stand-in for each search service.

with MockProvider("brave") as brave:
    web = Web(providers={"brave": brave.settings})
    brave.hits = [Hit(url="https://a.example/", title="A", snippet="about a")]
    brave.fail = ["throttled", "outage"]    # the next two requests; a plain string fails them all
    web.search("a")
    assert brave.queries == ["a", "a", "a"]
"""

import asyncio
import time

from aiohttp import web

from groundwire.plugin import Hit
from tests.support.providers_rules import KEY, Refusal
from tests.support.providers_vendors import VENDORS
from tests.support.server import Server

__all__ = ["KEY", "Hit", "MockProvider", "some_hits"]


def some_hits(count, topic="topic"):
    return [
        Hit(url=f"https://site{n}.example/page", title=f"Title {n}", snippet=f"Snippet {n} about {topic}.")
        for n in range(1, count + 1)
    ]


class MockProvider(Server):
    """Checks each request as the vendor would, and answers with `hits`, cut to the count but not filtered.

    `hits` and `delay` (seconds) may be functions of the query's text. `fail` is a mode, a list of modes
    (or None) that is used up one request at a time, or a function of the text. The modes are the keys of the
    vendor's `errors` ("bad_key", "no_credit", "throttled", "bad_request", "outage"), "garbage" (a 200 that
    is not JSON), "drop" and "hang", or a (status, body, headers) of your own. With `rate`, a request that
    comes sooner than that many a second allow is throttled.
    """

    def __init__(self, name="brave", hits=None, *, delay=0, fail=None, rate=None):
        super().__init__({"*": self._search})
        self.name = name
        self.vendor = VENDORS[name]
        self.hits = some_hits(5) if hits is None else hits
        self.delay = delay
        self.fail = fail
        self.rate = rate
        self.queries = []
        self._last_served = float("-inf")

    @property
    def settings(self):
        """This provider's table, without pacing unless the mock has a rate."""
        unpaced = {} if self.rate else {"rate_per_second": 0}
        return {"base_url": self.url, **unpaced, **self.vendor.settings}

    async def _search(self, request):
        seen = self.requests[-1]
        try:
            text, count = self.vendor.accept(seen)
        except Refusal as refusal:
            return self._response(*refusal.args)
        self.queries.append(text)
        mode = _given(self.fail, text)
        if isinstance(mode, list):
            mode = mode.pop(0) if mode else None
        mode = mode or self._over_rate()
        if delay := 3600 if mode == "hang" else _given(self.delay, text):
            await asyncio.sleep(delay)
        if mode == "drop":
            request.transport.abort()
            return web.Response()
        if mode == "garbage":
            return self._response(200, "<html>Please sign in to the network</html>")
        if mode:
            return self._response(*(self.vendor.errors[mode][0] if isinstance(mode, str) else mode))
        return self._response(*self.vendor.respond(seen, _given(self.hits, text)[:count]))

    def _over_rate(self):
        now = time.monotonic()
        if self.rate and now - self._last_served < 0.8 / self.rate:
            return "throttled"
        self._last_served = now
        return None

    def _response(self, status, body, headers=None):
        headers = {**(self.vendor.rate_headers(self.rate) if self.rate else {}), **(headers or {})}
        if isinstance(body, str):
            return web.Response(status=status, text=body, content_type="text/html", headers=headers)
        return web.json_response(body, status=status, headers=headers)


def _given(value, text):
    return value(text) if callable(value) else value
