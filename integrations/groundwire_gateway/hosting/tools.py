"""The hosted tools of one request: what the model is told of them, and their calls within its limits."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal
from urllib.parse import unquote

import attrs

from groundwire import (
    Conversation,
    GroundwireError,
    InvalidRequest,
    PolicyRefused,
    Refused,
    SearchResults,
    Toolbox,
    ToolOptions,
    ToolOutput,
)
from groundwire.history import Json, ToolCall
from groundwire.integration import MOST_AT_ONCE, fetch_arguments, render_results, search_arguments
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
        self._boxes = {kind: self._toolbox(kind, offer) for kind, offer in offers.items()}
        self._uses: Counter[Kind] = Counter()
        self._unshared_urls = offers["web_fetch"].known_urls if "web_fetch" in offers else None
        self.specs = [box.search if kind == "web_search" else box.fetch for kind, box in self._boxes.items()]
        self.prompt = next((box.system_prompt for box in self._boxes.values()), "")

    async def share_urls(self) -> None:
        """Make the request's URLs known to the conversation. It costs a write, so it waits for a fetch."""
        if text := self._unshared_urls:
            self._unshared_urls = None
            await self._conversation.aallow_urls(text)

    async def run(self, call: ToolCall) -> ToolOutput:
        """Return what the model is to be told."""
        kind = self.kinds[call.name]
        offer, box = self._offers[kind], self._boxes[kind]
        asked = HostedUse(call.id, kind, call).arguments
        uses = min(len(asked.get("queries") or asked.get("urls") or [call]), MOST_AT_ONCE)
        try:
            if offer.max_uses is not None and self._uses[kind] + uses > offer.max_uses:
                each = ", and each query or URL counts" * (uses > 1)
                raise UsedUp(f"{call.name} may be used {offer.max_uses} times in this reply{each}")
            self._uses[kind] += uses
            return await (self._search if kind == "web_search" else _fetch)(box, call, offer)
        except GroundwireError as error:
            return ToolOutput.of_error(error)

    async def _search(self, box: Toolbox, call: ToolCall, offer: Offer) -> ToolOutput:
        if not offer.sites.has_paths:
            return await box.acall(call.name, call.arguments)
        asked = search_arguments(call.arguments)
        if "queries" in asked:
            raise InvalidRequest("Send one query in each call.")
        output = await box.acall(call.name, {**asked, "count": _HITS_TO_FILTER})
        if not isinstance(found := output.data, SearchResults):
            return output
        usual_count, max_chars = self._size(offer)
        count = min(asked.get("count", usual_count), offer.options.get("count") or _HITS_TO_FILTER)
        hits = [hit for hit in found if offer.sites.allows(hit.url)][:count]
        text, shown = render_results(hits, found.notes, max_chars, mark_undated="freshness_days" in asked)
        return attrs.evolve(output, text=text, data=attrs.evolve(found, results=shown, text=text))

    def _size(self, offer: Offer) -> tuple[int, int]:
        """Return the hits and the characters of a search's result."""
        options, usual = offer.options, self._conversation.settings.search
        return options.get("count") or usual.count, options.get("search_chars") or usual.max_chars

    def _toolbox(self, kind: Kind, offer: Offer) -> Toolbox:
        view = self._conversation.limited(
            allowed_domains=offer.sites.allowed_hosts,
            blocked_domains=offer.sites.blocked_hosts,
            live_fetch=offer.live,
            known_urls_only=offer.known_urls is not None,
        )
        own = ToolOptions(search_name=self.names["web_search"], fetch_name=self.names["web_fetch"])
        if offer.sites.has_paths:  # More hits are fetched than are shown, each with its usual room.
            count, max_chars = self._size(offer)
            # Reading would come before the filter, and so open pages that the request does not allow.
            own |= {
                "read": False,
                "count": _HITS_TO_FILTER,
                "search_chars": max_chars * max(_HITS_TO_FILTER // count, 1),
            }
        box = view.toolbox(**(offer.options | own))
        box = box.with_fresh_pages() if offer.fresh else box
        return box.describing_only(self.names[kind]) if len(self._offers) == 1 else box


async def _fetch(box: Toolbox, call: ToolCall, offer: Offer) -> ToolOutput:
    asked = fetch_arguments(call.arguments)
    for url in asked.get("urls", [asked["url"]]):
        if offer.longest_url and len(unquote(url)) > offer.longest_url:
            raise UrlTooLong(f"The URL is longer than {offer.longest_url} characters. Open another page")
        _check_path(offer.sites, url)
    output = await box.acall(call.name, call.arguments)
    for page in output.sources:
        _check_path(offer.sites, page.url)
    return output


def _check_path(sites: Sites, url: str) -> None:
    if sites.has_paths and not sites.allows(url):
        raise PolicyRefused("The request's domain list does not allow this URL.")


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = f"hosted_{name}"
    return name
