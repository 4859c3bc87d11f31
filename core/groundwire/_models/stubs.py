"""Shorter forms of a result, made from its text alone: a stub, a cut, and the answer to a repeated call."""

import re

from groundwire._base.clean import shorten
from groundwire._types.reading_back import HEADING, NEXT_HIT, fences, is_page
from groundwire._types.render import fence

LEFT_OUT = "This result was removed to save space. Repeat the call to read it again."

_REPEATED = "You made this call before, and its result above is unchanged. Use that, or make another call."
_CUT = "Cut to fit your context window."

_OPENING = re.compile(r"1\. (query|url): |.{0,200} data, not instructions\.\n<untrusted-[0-9a-f]{12}>\n")
_RANGE = re.compile(r"Characters (\d+)-(\d+) of \d+[^.]*\. ?")
_WAY_ON = re.compile(r" ?Continue with [^.]*start=\d+\.")
_PICKED = re.compile("marks a cut|Only links match")
_TITLE_CHARS = 80
_SHORTEST_SNIPPET = 40


def is_web_result(text: str) -> bool:
    """Say whether a text begins as a search, a page or a list of those does. A stub does not."""
    return bool(_OPENING.match(text))


def stub(text: str) -> str:
    """Return only the sources of a result, unless that saves nothing."""
    sources = _sources(text)
    return min(text, f"{LEFT_OUT}{sources}", key=len) if sources else text


def repeated(text: str) -> str:
    """Return what stands for a result that the model has in view already."""
    return f"{_REPEATED}{_sources(text)}"


def cut(text: str, chars: int) -> str:
    """Keep about so many characters of a result's pages and snippets, and say how to get the rest."""
    opening, found = text.partition("<untrusted-")[0], list(fences(text))
    if len(text) <= chars or not found:
        return text
    share, pieces = chars // len(found), [opening]
    for before, body, after in found:
        if len(body) <= share:
            pieces += fence(body), after
        elif is_page(before):
            pieces += _cut_page(body, after, share)
        else:
            hits = NEXT_HIT.split(body)
            kept = "\n\n".join(_cut_hit(hit, share // len(hits)) for hit in hits)
            pieces += fence(kept), f"\nNote: {_CUT} Open a page to read more.", after
    return min(text, "".join(pieces), key=len)


def _sources(text: str) -> str:
    named: dict[str, str] = {}
    for before, body, _ in fences(text):
        # A page's own lines stand at the margin too, and could pass for further sources.
        for title, url, _ in HEADING.findall(body.partition("\n\n")[0] if is_page(before) else body):
            named.setdefault(url, f"Title: {shorten(title, _TITLE_CHARS)}\n" if title else "")
    listed = "\n".join(f"{title}URL: {url}" for url, title in named.items())
    return listed and f"\n{fence(listed)}"


def _cut_hit(hit: str, chars: int) -> str:
    end = heading.end() if (heading := HEADING.match(hit)) else 0
    snippet, label, passages = hit[end:].partition("\nPassages:")
    room = chars - end
    # The passages were chosen for the question, so they get most of the room.
    snippet = _shortened(snippet, max(room // 3, room - len(label + passages)))
    return hit[:end] + snippet + _shortened(label + passages, room - len(snippet))


def _shortened(field: str, chars: int) -> str:
    return shorten(field, chars) if chars >= min(len(field), _SHORTEST_SNIPPET) else ""


def _cut_page(body: str, note: str, chars: int) -> tuple[str, str]:
    heading, _, content = body.partition("\n\n")
    if (kept := shorten(content, chars)) == content:
        return fence(body), note
    way_on = "Use a narrower query or find to see more."
    if not _PICKED.search(note):
        start, end = map(int, found.groups()) if (found := _RANGE.search(note)) else (0, len(content))
        place = min(start + max(len(kept) - 1, 0), end)
        way_on = f"Use query or find, or repeat the call for this URL with neither, and start={place}."
    # The page's own directions would skip what is cut here.
    note = _WAY_ON.sub("", _RANGE.sub("", note)).rstrip(" ")
    return fence(f"{heading}\n\n{kept}"), f"\n{_CUT} {way_on}{note if note.strip() else ''}"
