"""Go where a reply says that its content is: past a stub, to the site's Markdown, or into frames."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import attrs

from groundwire._fetch.cached_page import PackedBody
from groundwire._fetch.gate import CallGate
from groundwire._fetch.twins import is_negotiated, is_same_page, linked_twins
from groundwire._text.links import without_links
from groundwire._types.documents import Document, Download, Lead
from groundwire.errors import (
    BudgetExceeded,
    ConsentRequired,
    DeadlineExceeded,
    FetchError,
    InvalidRequest,
    PolicyRefused,
    UnreadablePage,
)

_MOST_FRAMES = 8
_DEEPEST_FRAME = 3
_LEAST_FALLBACK = 400
_FAILURES = (FetchError, PolicyRefused, BudgetExceeded, DeadlineExceeded, InvalidRequest)
_UNREAD = "The page shows more in a frame, which could not be read."
_CONSENT_HOST = re.compile(r"https?://(?:consent|guce|myprivacy|cmp|cookiewall)\.[^/.]+\.")
_CONSENT_PATH = re.compile(
    r"/(?:(?:collect|cookies?|gdpr|privacy)?[-_]?consent(?:[-_]?(?:page|wall|form))?|zustimmung"
    r"|(?:cookie|privacy)[-_]?(?:wall|gate|muur))(?:\.\w+)?(?:/|$)",
    re.I,
)
_LONGEST_WALL = 6000
_SOON_AGAIN = {"cache-control": "max-age=300"}


class Arrived(NamedTuple):
    """A page, and the reply whose address and headers are its own."""

    reply: Download
    document: Document
    body: PackedBody | None


Read = Callable[..., Awaitable[tuple[Document, PackedBody | None]]]


class Follower:
    """Follows the leads of one page. Every request goes through its fetcher's gate, if that used one."""

    def __init__(self, gate: CallGate | None, read: Read, deadline: float, asked: str) -> None:
        self._gate, self._read, self._deadline, self._asked = gate, read, deadline, asked
        self._framed: set[Lead] = set()

        self.headers: Mapping[str, str] = {}
        """Those of the last reply for the page itself, or of a frame that failed."""

    async def open(self, reply: Download, depth: int = 0, *, is_twin: bool = False) -> Arrived:
        """Read a reply, or what it leads to. `depth` counts the pages that it is a part of."""
        while True:
            outcome: Arrived | UnreadablePage
            self.headers = self.headers if depth and reply.status < 400 else reply.headers
            try:
                outcome = Arrived(reply, *await self._read(reply, for_page=is_twin or is_negotiated(reply)))
            except UnreadablePage as error:
                outcome = error
            found = outcome.document if isinstance(outcome, Arrived) else outcome
            if reply.url != self._asked and _is_consent_wall(reply.url, self._asked, found):
                raise ConsentRequired(ConsentRequired.MESSAGE)
            leads = (*found.leads, *_header_leads(reply, found)) if self._gate else ()
            if not self._gate or not (redirects := [each.url for each in leads if each.kind == "redirect"]):
                break
            reply = await self._gate.follow(reply, redirects[0], inner=depth > 0)
        if leads and (better := await self._instead(reply, outcome, leads, depth)):
            return better
        if isinstance(outcome, Arrived):
            return outcome
        if any(each.kind == "markdown" and is_same_page(each.url, reply.url) for each in leads):
            outcome.args = (f"{outcome} The Markdown that it links to could not be read either.",)
        try:
            raise outcome
        finally:
            del outcome, found  # or the error and this frame would hold the body in a cycle

    async def _instead(
        self, reply: Download, outcome: Arrived | UnreadablePage, leads: tuple[Lead, ...], depth: int
    ) -> Arrived | None:
        if depth >= _DEEPEST_FRAME:
            return None
        twin = next(
            (each for each in leads if each.kind == "markdown" and is_same_page(each.url, reply.url)), None
        )
        with suppress(*_FAILURES):
            part = twin and await self._part(reply, twin, _DEEPEST_FRAME)
            if part and not part.body and not part.document.note and is_same_page(part.reply.url, reply.url):
                return _in_place_of(reply, part.document)
        if frames := [each for each in leads if each.kind == "frame" and each not in self._framed]:
            return await self._with_frames(reply, outcome, frames, depth)
        for lead in [each for each in leads if each.kind == "noscript"][:1]:
            with suppress(*_FAILURES):
                # It may be the page without scripts, or a few words that ask for them.
                document = await self._whole(await self._part(reply, lead, _DEEPEST_FRAME))
                if len(document.content) >= _LEAST_FALLBACK:
                    return _in_place_of(reply, document)
        return None

    async def _part(self, page: Download, lead: Lead, depth: int) -> Arrived:
        """Open something that a page names. If it hangs, there is still time to return the rest."""
        assert self._gate
        if lead.markup:
            headers = {"content-type": "text/html; charset=utf-8"}
            return await self.open(
                Download(url=lead.url, body=f"<html>{lead.markup}".encode(), headers=headers), depth
            )
        try:
            async with asyncio.timeout_at((asyncio.get_running_loop().time() + self._deadline) / 2):
                reply = await self._gate.follow(page, lead.url, inner=True, anew=True)
                part = await self.open(reply, depth, is_twin=lead.kind == "markdown")
        except (*_FAILURES, TimeoutError) as error:
            self._gate.redirect_headers.append(_SOON_AGAIN)
            if type(error) is TimeoutError:
                raise DeadlineExceeded("The page's content did not come in time (fetch.timeout).") from None
            raise
        self._gate.redirect_headers.append(part.reply.headers)
        return part

    async def _whole(self, page: Arrived) -> Document:
        """Read its full text now, since one body will not stand for a page that is made of several."""
        if not page.body:
            return page.document
        full, _ = await self._read(page.reply, full=True)
        return attrs.evolve(page.document, visible_text=full.content, abridged=False)

    async def _with_frames(
        self, reply: Download, outcome: Arrived | UnreadablePage, frames: list[Lead], depth: int
    ) -> Arrived | None:
        self._framed.add(Lead("frame", reply.url))
        parts: list[Document] = []
        failures: list[Exception] = []
        for lead in frames:
            if lead not in self._framed and len(self._framed) <= _MOST_FRAMES:
                self._framed.add(lead)
                try:
                    parts.append(await self._whole(await self._part(reply, lead, depth + 1)))
                except _FAILURES as error:
                    failures.append(error.with_traceback(None))
        own = await self._whole(outcome) if isinstance(outcome, Arrived) else None
        if not parts:
            if failures and not own and type(outcome) is UnreadablePage:
                failures[0].args = (f"The page's content is in a frame. {failures[0]}",)
                raise failures[0]
            return None
        # A frame of a logo has no text to miss.
        missing = sum(type(each) is not UnreadablePage for each in failures) + len(set(frames) - self._framed)
        parts.sort(key=lambda each: -len(without_links(each.content)))  # menus and banners last
        title = (own.title if own else "") or parts[0].title
        parts = [attrs.evolve(own, note=None, partial=False), *parts] if own else parts
        joined = _joined(parts, title)
        return _in_place_of(reply, attrs.evolve(joined, note=_UNREAD, partial=True) if missing else joined)


def _joined(parts: list[Document], title: str) -> Document:
    anchors: dict[str, int] = {}
    terms: list[tuple[int, int, int]] = []
    at, longest = 0, max(parts, key=lambda part: len(without_links(part.content)))
    for part in parts:
        anchors = {name: at + offset for name, offset in part.anchors.items()} | anchors
        terms += ((at + start, at + end, at + last) for start, end, last in part.terms)
        at += len(part.content) + 2
    return Document(
        content="\n\n".join(part.content for part in parts),
        visible_text="\n\n".join(part.visible_text or part.content for part in parts),
        title=title,
        published_at=next((part.published_at for part in parts if part.published_at), None),
        note=next((part.note for part in parts if part.note and (part.partial or part is longest)), None),
        partial=any(part.partial for part in parts),
        anchors=anchors,
        terms=tuple(terms),
    )


def _in_place_of(reply: Download, document: Document) -> Arrived:
    """That the reply has not changed would say nothing of the document, so its validators go."""
    headers = {name: value for name, value in reply.headers.items() if name not in ("etag", "last-modified")}
    return Arrived(attrs.evolve(reply, headers=headers), document, None)


def _is_consent_wall(url: str, asked: str, found: Document | UnreadablePage) -> bool:
    """Whether a redirect led to an address for consent that has little to say, or knows the way back."""
    path, _, query = url.partition("?")
    if _CONSENT_HOST.match(asked) or _CONSENT_PATH.search(asked.partition("?")[0]):
        return False
    size = len(found.content) if isinstance(found, Document) else 0
    if _CONSENT_HOST.match(url):
        return size < _LONGEST_WALL
    leads_back = re.search(r"=(?:/|%2f|https?[:%])", query, re.I) or re.search(r"/consent/.*/.", path)
    return bool(_CONSENT_PATH.search(path)) and size < (_LONGEST_WALL if leads_back else _LEAST_FALLBACK)


def _header_leads(reply: Download, found: Document | UnreadablePage) -> list[Lead]:
    """Return those of the `Refresh` and `Link` headers."""
    leads = []
    if "refresh" in reply.headers:
        from groundwire._reader.html.stubs import STUB_BYTES, refresh_target

        is_bare = not isinstance(found, Document) or len(found.content) < STUB_BYTES
        if target := refresh_target(reply.headers["refresh"], is_bare=is_bare):
            leads.append(("redirect", target))
    if not isinstance(found, Document) or found.partial or found.leads:
        leads += (("markdown", target) for target in linked_twins(reply.headers.get("link", "")))
    return [lead for kind, target in leads if (lead := Lead.to(kind, target, reply.url, reply.url))]
