"""The user's Chromium, driven by Playwright.

Chromium itself is given no network. Each request that a page makes is caught and made through the gate,
so whatever escapes the catching, such as a WebSocket, simply fails.
"""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path

import attrs
from playwright.async_api import Browser as Chromium, BrowserContext, Error, Playwright, async_playwright

from groundwire import ConfigError, Outage
from groundwire.plugin import Context, Download, Fetcher, PageRequest, ServiceSettings
from groundwire_plugins.fetchers.tab import Tab

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
_FLAGS = (
    # No name or address resolves, and all traffic is for a proxy that cannot be resolved either.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    # WebRTC has sockets of its own. The full browser and the headless shell spell the flag differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--js-flags=--max-old-space-size=512",
)
# Chromium runs strangers' code, so it gets none of the keys in the environment.
_INHERITED = ("PATH", "HOME", "LANG", "LC_", "TMP", "TEMP", "XDG_", "FONTCONFIG", "LD_LIBRARY", "SYSTEMROOT")


@attrs.frozen(kw_only=True)
class BrowserSettings(ServiceSettings):
    executable: str | None = None

    sandbox: bool | None = None
    """By default on, except for root, as whom Chromium cannot use it."""

    max_pages: int = attrs.field(default=4, validator=attrs.validators.ge(1))

    max_wait: float = attrs.field(default=8, validator=attrs.validators.gt(0))
    """Seconds for which a page's scripts may go on before it is read as it stands."""


class Browser(Fetcher[BrowserSettings]):
    def __init__(self, context: Context[BrowserSettings]) -> None:
        super().__init__(context)
        self._places = asyncio.Semaphore(self.settings.max_pages)
        self._playwright: Playwright | None = None
        self._launch: asyncio.Task[Chromium] | None = None
        self._visits: set[asyncio.Task[None]] = set()

    async def fetch(self, request: PageRequest) -> Download:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + request.seconds
        await self._places.acquire()
        # The context is opened and closed in a task of its own, so that a cancelled call leaves none behind.
        outcome: asyncio.Future[Download] = loop.create_future()
        visit = asyncio.create_task(self._visit(request, deadline, outcome))
        self._visits.add(visit)
        visit.add_done_callback(self._visits.discard)
        return await outcome

    async def aclose(self) -> None:
        if self._visits:
            await asyncio.wait(self._visits, timeout=5)
        if self._playwright:
            await self._playwright.stop()

    async def _visit(self, request: PageRequest, deadline: float, outcome: asyncio.Future[Download]) -> None:
        try:
            async with await self._new_context() as context:
                await Tab(request, outcome).read(context, self.settings.max_wait, deadline)
        except Exception as error:
            if not outcome.done():
                failed = (
                    Outage(f"failed ({error.message.splitlines()[0]})") if isinstance(error, Error) else error
                )
                outcome.set_exception(failed)
        finally:
            self._places.release()

    async def _new_context(self) -> BrowserContext:
        """Open a context, starting the browser at first and after a crash."""
        launch = self._launch
        if launch:
            # Playwright raises a bare Exception once its driver is gone, and still says `is_connected`.
            with suppress(Exception):
                return await _context_in(await launch)
        if self._launch is launch or self._launch is None:
            self._launch = asyncio.create_task(self._start())
        return await _context_in(await self._launch)

    async def _start(self) -> Chromium:
        chosen = self.settings.executable
        program = next(filter(None, map(shutil.which, [chosen] if chosen else _PROGRAMS)), None)
        if self._playwright:  # Its driver may have died with the browser.
            await self._playwright.stop()
        self._playwright = await async_playwright().start()
        if not program and (chosen or not Path(self._playwright.chromium.executable_path).exists()):  # noqa: ASYNC240
            raise ConfigError("No Chromium was found. Install it, or set executable in [fetchers.browser].")
        sandbox = self.settings.sandbox
        if sandbox is None:
            sandbox = not hasattr(os, "geteuid") or os.geteuid() != 0
        try:
            return await self._playwright.chromium.launch(
                executable_path=program,
                args=_FLAGS,
                chromium_sandbox=sandbox,
                env={
                    name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED)
                },
            )
        except Error as error:
            advice = (
                "In a container without user namespaces, set sandbox = false"
                if sandbox
                else "Check executable"
            )
            raise ConfigError(
                f"Chromium did not start ({error.message.splitlines()[0]}). {advice} in [fetchers.browser]."
            ) from error


async def _context_in(chromium: Chromium) -> BrowserContext:
    return await chromium.new_context(service_workers="block", accept_downloads=False)
