"""Make the most of a page with little text: say what it is, and where its content may be."""

from collections.abc import Callable, Iterator
from functools import cached_property

import attrs

from groundwire._base.urls import host_of
from groundwire._reader.html import consent, frames, stubs
from groundwire._reader.html.embedded import read_embedded
from groundwire._reader.html.links import base_url
from groundwire._reader.html.reader import read_all
from groundwire._reader.html.tree import Tree
from groundwire._reader.html.walls import (
    SHELL,
    Signs,
    has_placeholder,
    is_interstitial,
    may_be_wall,
    prose_size,
    refuse_walls,
    statements,
    why_empty,
)
from groundwire._text.links import without_links
from groundwire._types.documents import Document, Lead
from groundwire.errors import ConsentRequired, NeedsBrowser, UnreadablePage

_LOADS_LATER = "Part of the page is loaded later by its JavaScript, and is missing here."
_SENDS_ON = "The page only sends its reader on to another address."
_FRAMED = "The page shows more in a frame, which was not read."
_SHORT = 1200
_SMALL_FILE = 4096
_AWAITED = (
    ":is(main, article, [role=main], #content, #main):is([aria-busy=true], "
    ":has([aria-busy=true], [class*=skeleton i], [class*=spinner i]))"
)


def may_be_thin(content: str, prose: float, body: bytes) -> bool:
    """Say cheaply whether a page with this main `content` needs a closer look."""
    return (
        len(content) < stubs.STUB_BYTES // 2
        or may_be_wall(content, prose)
        or (len(content) < _SHORT and has_placeholder(content))
        or (len(body) <= _SMALL_FILE and b"refresh" in body.lower())
    )


def may_lead_on(tree: Tree) -> bool:
    """Say whether there is a frame or a refresh."""
    return tree.select_one(f"{frames.FRAMES}, meta[http-equiv*=refresh i]") is not None


@attrs.frozen
class ThinPage:
    """A page as first read. Each look at it takes a tree apart, so `parse` gives a new one."""

    body: bytes
    url: str
    parse: Callable[[], Tree]
    main: Document
    whole: Document
    signs: Signs
    may_ask_consent: bool
    may_lead_on: bool

    def settle(self, document: Document) -> Document:
        """Return the reading, or a better one; or raise what came instead of the page. Both carry leads."""
        error = why_empty(self.main, self.whole.content, self.signs)
        says_nothing = not statements(self.main.content)
        is_suspect = error or says_nothing or self.may_ask_consent or self.may_lead_on or "?" in self.url
        if self._said >= stubs.STUB_BYTES and not (is_suspect or has_placeholder(self.main.content)):
            self._refuse_walls()
            return document
        tree = self.parse()
        base = base_url(tree, self.url)
        if leads := self._absolute([("redirect", self._redirect(tree))], base):
            if is_interstitial(self.body):
                self._refuse_walls()
            return _outcome(error or document, leads, _SENDS_ON)
        self._refuse_walls()
        is_waiting = self.signs.has_script and self._is_waiting(tree, says_nothing)
        is_bare = bool(error) or (says_nothing and (is_waiting or self.signs.has_program))
        leads = self._absolute(list(self._elsewhere(tree, is_bare or is_waiting)), base)
        framed = self._frames(tree, base)
        if (
            (self.may_ask_consent or error or says_nothing)
            and not (error and self.signs.has_empty_mount)
            and self._is_consent_wall()
        ):
            raise ConsentRequired(ConsentRequired.MESSAGE)
        held = read_embedded(self.parse(), self.url, self.main) if is_bare else None
        if held and (error or (not held.partial and len(held.content) > len(document.content))):
            return attrs.evolve(held, leads=leads + framed if held.partial else leads)
        if says_nothing and is_waiting and "\n" not in self.main.content:
            error = error or NeedsBrowser(SHELL)
        return _outcome(error or document, leads + framed, _FRAMED if framed else _LOADS_LATER * is_waiting)

    def _refuse_walls(self) -> None:
        refuse_walls(self.main, self.whole.content, self.signs, self.body, 200)

    @cached_property
    def _said(self) -> int:
        return prose_size(self.main.content)

    def _redirect(self, tree: Tree) -> str | None:
        is_bare = self._said < stubs.STUB_BYTES
        if target := stubs.refreshes(tree, is_bare=is_bare, in_noscript=False):
            return target
        if self._said >= _SHORT or self.signs.has_password:
            return None
        links, text = stubs.links_in(self.whole.content), without_links(self.whole.content)
        if not self.signs.has_field and (target := stubs.outbound(self.url, links, text)):
            return target
        if prose_size(self.whole.content) >= stubs.STUB_BYTES:
            return None
        return stubs.scripted(tree, self.url, links) or stubs.lone_link(tree, links, text)

    def _is_waiting(self, tree: Tree, says_nothing: bool) -> bool:
        if has_placeholder(self.main.content):
            return True
        if self._said >= stubs.STUB_BYTES:
            return False
        return has_placeholder(self.whole.content) or (says_nothing and bool(tree.select_one(_AWAITED)))

    def _elsewhere(self, tree: Tree, is_bare: bool) -> Iterator[tuple[str, str | None]]:
        if is_bare:
            for link in tree.select("link[rel~=alternate i][type*=markdown i]")[:3]:
                yield "markdown", link.attr("href")
        text = without_links(self.whole.content)
        if (
            is_bare
            or not statements(self.whole.content)
            or (self._said < stubs.STUB_BYTES and stubs.MOVED.search(text))
        ):
            target = stubs.refreshes(tree, is_bare=True, in_noscript=True)
            yield "noscript" if self.signs.has_program else "redirect", target

    def _frames(self, tree: Tree, base: str) -> tuple[Lead, ...]:
        """Beside a sentence any frame may be the content; beside more, only a large one of the site's."""
        if self._said >= _SHORT:
            return ()
        is_bare = prose_size(" ".join(statements(self.main.content))) < stubs.STUB_BYTES // 2
        leads: list[Lead] = []
        for frame in frames.content_frames(tree):
            if markup := frame.attr("srcdoc"):
                leads.append(Lead("frame", base, markup))
                continue
            lead = Lead.to("frame", frames.address(frame), base, self.url)
            if lead and (is_bare or (host_of(lead.url) == host_of(self.url) and frames.is_large(frame))):
                leads.append(lead)
        return tuple(dict.fromkeys(leads))

    def _absolute(self, found: list[tuple[str, str | None]], base: str) -> tuple[Lead, ...]:
        return tuple(
            lead for kind, target in found if target and (lead := Lead.to(kind, target, base, self.url))
        )

    def _is_consent_wall(self) -> bool:
        """Whether the page asks for consent, and without that request has nothing to say."""
        if len(self.main.content) > consent.LONGEST_WALL or not consent.remove_notices(
            tree := self.parse(), self.url
        ):
            return False
        tree.remove("header, nav, footer")
        rest = read_all(tree, self.url, bylines=False).content
        is_list = len(stubs.links_in(rest)) > 10
        return not statements(rest) and not is_list and "| --- |" not in rest


def _outcome(found: Document | UnreadablePage, leads: tuple[Lead, ...], lack: str) -> Document:
    if isinstance(found, Document):
        return attrs.evolve(found, note=lack or found.note, partial=bool(lack), leads=leads)
    found.leads = leads
    raise found
