"""One page in the browser: its requests, the wait for its scripts, and what it then shows."""

import asyncio
from base64 import b64decode, b64encode
from contextlib import suppress
from importlib.resources import files
from typing import Any

import attrs
from playwright.async_api import BrowserContext, CDPSession, Error

from groundwire import GroundwireError, NeedsBrowser, TooLarge
from groundwire.plugin import Download, PageRequest

_NOT_FOR_READING = {
    "Image",
    "Media",
    "Font",
    "Ping",
    "Prefetch",
    "Manifest",
    "EventSource",
    "CSPViolationReport",
}
_OF_THE_WIRE = {"content-encoding", "content-length", "transfer-encoding", "connection"}

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 0.4
_QUIET_SECONDS_IF_BARE = 3.0
_BARE_CHARS = 200

_TEXT_LENGTH = "document.readyState === 'loading' ? -1 : document.body?.innerText.length ?? 0"

_SNAPSHOT = files(__package__).joinpath("snapshot.js").read_text(encoding="utf-8")


class Tab:
    """Settles `outcome` with the page, or with the reason why there is none."""

    _session: CDPSession
    _frame: str

    def __init__(self, request: PageRequest, outcome: asyncio.Future[Download]) -> None:
        self._request = request
        self._outcome = outcome
        self._document: Download | None = None
        self._loading: set[asyncio.Task[None]] = set()

    async def read(self, context: BrowserContext, max_wait: float, deadline: float) -> None:
        """Return once the outcome is settled or cancelled."""
        page = await context.new_page()
        # Playwright's own routing does not see redirects, and switches off the same-origin policy.
        self._session = await context.new_cdp_session(page)
        self._frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._session.on("Fetch.requestPaused", self._on_request)
        await self._session.send("Fetch.enable")
        rendering = asyncio.create_task(self._render(max_wait, deadline))
        try:
            await asyncio.wait([rendering, self._outcome], return_when=asyncio.FIRST_COMPLETED)
            if not self._outcome.done():
                self._outcome.set_result(rendering.result())
        finally:
            self._session.remove_listener("Fetch.requestPaused", self._on_request)
            for task in (tasks := [rendering, *self._loading]):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _render(self, max_wait: float, deadline: float) -> Download:
        await self._session.send("Page.navigate", {"url": self._request.url})
        left = deadline - asyncio.get_running_loop().time()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(max_wait, left * 0.7)):
                await self._settle()
        html = await self._evaluate(f"({_SNAPSHOT})({self._request.max_bytes})")
        if self._document is None:
            raise NeedsBrowser("The browser could not open the page.")
        if html is None:
            raise TooLarge("The page grew past fetch.max_mb in the browser.")
        # The shell's validators say nothing about what its scripts would load another time.
        headers = {n: v for n, v in self._document.headers.items() if n not in ("etag", "last-modified")}
        headers["content-type"] = "text/html; charset=utf-8"
        return attrs.evolve(self._document, body=html.encode(), headers=headers)

    async def _settle(self) -> None:
        """Wait until nothing loads and the text stays the same, for longer if there is hardly any."""
        length, quiet = -1, 0.0
        while quiet < (_QUIET_SECONDS if length >= _BARE_CHARS else _QUIET_SECONDS_IF_BARE):
            await asyncio.sleep(_POLL_SECONDS)
            before, length = length, -1
            with suppress(Error):  # The page is navigating.
                length = await self._evaluate(_TEXT_LENGTH) or 0
            quiet = quiet + _POLL_SECONDS if length == before >= 0 and not self._loading else 0.0

    async def _evaluate(self, expression: str) -> Any:
        """Run a script where the page's own cannot tamper with it."""
        world = await self._session.send(
            "Page.createIsolatedWorld", {"frameId": self._frame, "worldName": "read"}
        )
        run = {"expression": expression, "contextId": world["executionContextId"], "returnByValue": True}
        reply = await self._session.send("Runtime.evaluate", run)
        if "exceptionDetails" in reply:
            raise Error("the page could not be examined")
        return reply["result"].get("value")

    def _on_request(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(event))
        self._loading.add(task)
        task.add_done_callback(self._loading.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        answer: dict[str, Any] = {"requestId": event["requestId"]}
        download = None if event["resourceType"] in _NOT_FOR_READING else await self._load(event)
        with suppress(Error):  # The page no longer wants it.
            if download is None:
                await self._session.send("Fetch.failRequest", answer | {"errorReason": "Aborted"})
                return
            headers = [
                {"name": name, "value": value.encode(errors="replace").decode()}
                for name, values in download.headers.items()
                for value in values.split("\n")
                if name not in _OF_THE_WIRE
            ]
            answer |= {"responseCode": download.status, "responsePhrase": "-", "responseHeaders": headers}
            await self._session.send(
                "Fetch.fulfillRequest", answer | {"body": b64encode(download.body).decode()}
            )

    async def _load(self, event: dict[str, Any]) -> Download | None:
        asked = event["request"]
        is_page = event["resourceType"] == "Document" and event["frameId"] == self._frame
        try:
            download = await self._request.gate.send(
                asked["url"],
                asked["headers"],
                method=asked["method"],
                body=b"".join(
                    b64decode(entry.get("bytes", "")) for entry in asked.get("postDataEntries", ())
                ),
                part=not is_page,
            )
        except GroundwireError as error:
            if is_page and not self._outcome.done():
                self._outcome.set_exception(error)
            return None
        if is_page and not download.redirect:
            self._document = download
            if not _is_for_rendering(download) and not self._outcome.done():
                self._outcome.set_result(download)
                return None
        return download


def _is_for_rendering(download: Download) -> bool:
    """A PDF, a text, an attachment or a missing page is for the core to judge as it is."""
    is_attachment = download.headers.get("content-disposition", "").lower().startswith("attachment")
    is_html = "html" in download.headers.get("content-type", "").lower()
    return is_html and bool(download.body) and not is_attachment and download.status not in (404, 410)
