"""The hosted tools of one request: what the model is told of them, and their calls within its limits."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal
from urllib.parse import unquote

import attrs

from groundwire import (
    Conversation,
    Evidence,
    GroundwireError,
    InvalidRequest,
    Page,
    PolicyRefused,
    Refused,
    SearchResults,
    Toolbox,
    ToolOptions,
    ToolOutput,
    ToolSpec,
)
from groundwire.history import Json, ToolCall
from groundwire.integration import fetch_arguments, render_results, search_arguments
from groundwire_gateway.hosting.sites import Sites

Kind = Literal["web_search", "web_fetch"]
KINDS: tuple[Kind, ...] = ("web_search", "web_fetch")

_HITS_TO_FILTER = 20


class UsedUp(Refused):
    """The request allows no more calls of a tool."""

    code = "max_uses"


class UrlTooLong(InvalidRequest):
    """The front's protocol allows only shorter URLs."""


@attrs.frozen(kw_only=True)
class Offer:
    """One hosted tool, as a request asks for it."""

    sites: Sites
    options: ToolOptions = attrs.field(factory=ToolOptions)
    max_uses: int | None = None
    live: bool = True
    fresh: bool = False

    longest_url: int | None = None
    """In characters as a person reads them, so that escapes do not count against other scripts."""

    known_urls: str | None = None
    """If set, only URLs in this text or in the conversation's results may be opened."""


@attrs.frozen
class HostedUse:
    """A call that the gateway runs."""

    id: str
    """As the client knows it."""

    kind: Kind
    call: ToolCall

    @property
    def arguments(self) -> Json:
        """As the tool will understand them; none if they are broken."""
        try:
            return (search_arguments if self.kind == "web_search" else fetch_arguments)(self.call.arguments)
        except GroundwireError:
            return {}


class HostedTools:
    """Runs calls in one conversation. A tool whose name the client has taken gets another."""

    def __init__(
        self, conversation: Conversation, offers: Mapping[Kind, Offer], taken: Collection[str]
    ) -> None:
        self._conversation = conversation
        self._offers = offers
        self.names = {kind: _free_name(kind, taken) for kind in KINDS}
        self.kinds = {self.names[kind]: kind for kind in offers}
        self._boxes = {kind: self._toolbox(offer) for kind, offer in offers.items()}
        self._uses: Counter[Kind] = Counter()
        self._unshared_urls = offers["web_fetch"].known_urls if "web_fetch" in offers else None

    def specs(self) -> list[ToolSpec]:
        """Return the contract's tools, without what they say of one that is not offered."""
        specs = [box.search if kind == "web_search" else box.fetch for kind, box in self._boxes.items()]
        return [attrs.evolve(spec, description=self._told(spec.description, r"(?<=\.) ")) for spec in specs]

    def prompt(self) -> str:
        """Return what the system prompt gains."""
        return next((self._told(box.system_prompt, "\n") for box in self._boxes.values()), "")

    async def share_urls(self) -> None:
        """Make the request's URLs known to the conversation. It costs a write, so it waits for a fetch."""
        if text := self._unshared_urls:
            self._unshared_urls = None
            await self._conversation.aallow_urls(text)

    async def run(self, use: HostedUse) -> ToolOutput:
        """Return what the model is to be told."""
        offer = self._offers[use.kind]
        self._uses[use.kind] += 1
        try:
            if offer.max_uses is not None and self._uses[use.kind] > offer.max_uses:
                raise UsedUp(f"{use.call.name} may be used {offer.max_uses} times in this reply")
            return await (self._search if use.kind == "web_search" else self._fetch)(use, offer)
        except GroundwireError as error:
            return ToolOutput.of_error(error)

    async def _search(self, use: HostedUse, offer: Offer) -> ToolOutput:
        box, settings = self._boxes[use.kind], self._conversation.settings.search
        if not offer.sites.has_paths:
            return await box.acall(box.search.name, use.call.arguments)
        asked = search_arguments(use.call.arguments)
        output = await box.acall(box.search.name, {**asked, "count": _HITS_TO_FILTER})
        if not isinstance(found := output.data, SearchResults):
            return output
        hits = [hit for hit in found if offer.sites.allows(hit.url)][: asked.get("count", settings.count)]
        text, shown = render_results(hits, found.notes, settings.max_chars)
        return attrs.evolve(output, text=text, data=attrs.evolve(found, results=shown, text=text))

    async def _fetch(self, use: HostedUse, offer: Offer) -> ToolOutput:
        box = self._boxes[use.kind]
        url = use.arguments.get("url", "")
        if offer.longest_url and len(unquote(url)) > offer.longest_url:
            raise UrlTooLong(f"The URL is longer than {offer.longest_url} characters. Open another page")
        _check_path(offer.sites, url)
        output = await box.acall(box.fetch.name, use.call.arguments)
        if isinstance(page := output.data, Page) and page.cached and offer.fresh:
            asked = {**output.arguments, "url": page.url, "max_chars": offer.options.get("fetch_chars")}
            page = await self._view(offer).afetch(**asked, fresh=True)
            output = attrs.evolve(output, text=page.text, data=page)
        if isinstance(page, Page):
            _check_path(offer.sites, page.url)
        return output

    def _view(self, offer: Offer) -> Conversation:
        return self._conversation.limited(
            allowed_domains=offer.sites.allowed_hosts,
            blocked_domains=offer.sites.blocked_hosts,
            live_fetch=offer.live,
            known_urls_only=offer.known_urls is not None,
        )

    def _toolbox(self, offer: Offer) -> Toolbox:
        names = ToolOptions(search_name=self.names["web_search"], fetch_name=self.names["web_fetch"])
        return self._view(offer).toolbox(**(offer.options | names))

    def _told(self, text: str, separator: str) -> str:
        for kind in self.names.keys() - self._offers.keys():
            kept = (piece for piece in re.split(separator, text) if self.names[kind] not in piece)
            text = ("\n" if separator == "\n" else " ").join(kept)
        return text


def evidence_of(output: ToolOutput) -> tuple[Evidence, ...]:
    """Return what a call showed of each source."""
    if isinstance(page := output.data, Page):
        asked = (output.arguments["url"],)
        return (Evidence(source=page.as_source(), seen="read", text=page.content, aliases=asked),)
    return tuple(Evidence(source=source, seen="snippet", text=None) for source in output.sources)


def _check_path(sites: Sites, url: str) -> None:
    if url and sites.has_paths and not sites.allows(url if "://" in url else f"https://{url}"):
        raise PolicyRefused("The request's domain list does not allow this URL.")


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = f"hosted_{name}"
    return name
