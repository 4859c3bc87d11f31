"""Telling the calls that a model makes in its text from those that it quotes or explains."""

import re
from collections.abc import Iterable, Sequence

from groundwire._models.inline.syntax import Call, Offer, Stretch, arguments_text, stretches
from groundwire._models.pairing import CallIds
from groundwire._types.messages import ToolCall

_NEAR = 300
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!e\.g\.)\s+|(?<=。)(?=.)|\n")
_ANNOUNCES = re.compile(
    r"\b(?:let me|let['’]s|I['’]ll|I (?:will|need to|should|must)"
    r"|I(?:['’]m| am) going to|I(?:['’]d| would) like to)"
    r"(?: \w+){0,2} (?:search|look|check|fetch|find|call|use|open|read|run|try|see|verify|query|get)\b"
    r"|^\W*(?:searching|fetching|calling|checking|looking)\b",
    re.IGNORECASE,
)
_PRESENTS = re.compile(
    r"\b(?:example|e\.g|for instance|format|syntax|(?:looks?|something) like|like (?:this|so)|such as|how"
    r"|template|would|you can|sends?|uses|models|says|said|reads|shows|contains|includes|quotes?|writes?"
    r"|emits?|outputs?)\b[^,]*(?:,|(?<![.!?。]))\Z|例如|示例|格式",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""(?:^ {0,3}>.*|(?<![\w.!?])["']|[“‘«「]|\n\n {4,})\Z""", re.MULTILINE)
_WITHIN_A_SENTENCE = re.compile(r"[\w,] \Z")
_SENTENCE_GOES_ON = re.compile(r" ?[,)]| [a-z]|\.(?:\s|\Z)")


def take_calls(
    text: str, offer: Offer, shown: Iterable[str] = (), *, marked_only: bool = False
) -> tuple[str, list[ToolCall]]:
    """Return a text without the calls that it makes, and those. One that is unreadable has no name.

    `shown` is what tools have told the model. A call that stands there is not the model's own.
    """
    found = [each for each in stretches(text, offer) if each.is_marked or not marked_only]
    meant = list(_meant(text, found))
    if names := {name for each in meant for name, _ in each.calls if name}:
        pages = [page for page in shown if any(name in page for name in names)]
        # As inline code a call is not found, and broken markup before it can hide it too.
        theirs = (stretch for page in pages for stretch in stretches(page.replace("`", "\n"), offer))
        gists = {_gist(call) for stretch in theirs for call in stretch.calls}
        verbatim = _squeezed("\0".join(pages))
        meant = [
            each
            for each in meant
            if gists.isdisjoint(map(_gist, each.calls))
            and _squeezed(text[each.start : each.end]) not in verbatim
        ]
    if not meant:
        return text, []
    ends = [each.start for each in meant[1:]] + [len(text)]
    rest = text[: meant[0].start].rstrip() and text[: meant[0].start]
    later = [words for each, end in zip(meant, ends, strict=True) if (words := text[each.end : end].strip())]
    gap = " " if later and rest[-1:].strip() else ""
    ids = CallIds()
    calls = [
        ToolCall(ids.claim(None), call[0], arguments_text(call)) for each in meant for call in each.calls
    ]
    return rest + gap + "\n\n".join(later), calls


def _meant(text: str, found: Sequence[Stretch]) -> Iterable[Stretch]:
    edges = [0, *(edge for each in found for edge in (each.start, each.end)), len(text)]
    prose = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    last_words = max((place for place, words in enumerate(prose) if words.strip()), default=-1)
    lead = ""
    for place, each in enumerate(found):
        before, after = prose[place][-_NEAR:], prose[place + 1][:_NEAR]
        lead = _BETWEEN_SENTENCES.split(before.rstrip())[-1] or lead
        is_quoted = each.is_in_code or _QUOTED.search(before)
        if not is_quoted and _is_meant(each, lead, before, after, ends_reply=place >= last_words):
            yield each


def _is_meant(stretch: Stretch, lead: str, before: str, after: str, *, ends_reply: bool) -> bool:
    """Judge by the last sentence that leads up to it, and the text on both sides."""
    if _ANNOUNCES.search(lead):
        return True
    is_within = _WITHIN_A_SENTENCE.search(before)
    goes_on = _SENTENCE_GOES_ON.match(after)
    if _PRESENTS.search(lead) or (is_within and goes_on):
        return False
    if not stretch.is_fenced:
        # A tag with nothing in it may be the last word of a sentence about it.
        return bool(stretch.calls[0][0] or not is_within) if stretch.is_marked else not goes_on
    if ends_reply:
        return not (lead and (stretch.is_marked or stretch.start > _NEAR))
    return bool(_ANNOUNCES.search(after))


def _gist(call: Call) -> tuple[str, str]:
    """Return what stays the same when a call is written in another markup."""
    name, given = call
    words = given if isinstance(given, str) else str(sorted((k, str(v)) for k, v in given.items()))
    return name, _squeezed(words)


def _squeezed(text: str) -> str:
    """Drop what Markdown, JSON and a model's retyping add or change."""
    return re.sub(r"\\n|[\s\\`]", "", text).lower()
