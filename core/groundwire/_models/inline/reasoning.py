"""Parting a model's words from the reasoning that stands among them."""

import re
from functools import cache

from groundwire._models.inline import markups
from groundwire._models.inline.patterns import Code, any_of, unfinished

_CONTEXT = 2
_IN_A_SENTENCE = re.compile(r"""(?:[\w,:>] |["'“‘(])\Z""")
_GOES_ON = re.compile(r"""[ ]?[a-z,.;:)"'”’]| [^\sA-Z<]""")
_MAY_OPEN = re.compile(r"[<\[◁]")


class _Tags:
    """Alternatives, of which the text's end may be a beginning."""

    def __init__(self, *patterns: str) -> None:
        self.each = [re.compile(pattern) for pattern in patterns]
        unnamed = any_of(patterns).replace("?P<next>", "?:")
        # What follows a tag tells whether it is only mentioned.
        self.any, self.unfinished = re.compile(unnamed), unfinished(rf"{unnamed}[\s\S]?")

    def read(self, text: str, start: int) -> tuple[int, int]:
        """Return the number of the alternative that stands at this place, and its end."""
        number, found = next((n, m) for n, each in enumerate(self.each) if (m := each.match(text, start)))
        return number, found.start("next") if found.lastgroup == "next" else found.end()


_tags = cache(_Tags)
_PAIRS = (*markups.REASONING, *markups.CHANNELS)
_ANYWHERE = (*(opener for opener, _ in _PAIRS), *markups.FRAMES, *(end for _, end in markups.REASONING))
_AT_FIRST = (*(opener for opener, _ in markups.LEADING_REASONING), *markups.MUSINGS)


class Reasoning:
    """Reads one reply. The outcome is the same wherever the text is cut."""

    def __init__(self, *, presumed: bool = False) -> None:
        self.is_presumed = presumed
        """The words so far may well turn out to be reasoning whose opening tag was in the prompt."""

        self.lacked_opener = False
        """They did."""

        self.words: list[str] = []
        self.thoughts: list[str] = []
        self._held = ""
        self._closer: _Tags | None = None
        self._is_first, self._has_reasoned, self._skips_blanks = True, False, False
        self._code, self._read_for_code = Code(), 0

    def feed(self, more: str, *, is_last: bool = False) -> None:
        """Add to `words` and `thoughts` all that is certain."""
        text, self._held = self._held + more, ""
        at: int | None = self._begin(text, is_last) if self._is_first else 0
        while at is not None and at < len(text):
            at = self._step(text, at, is_last)

    def _begin(self, text: str, is_last: bool) -> int | None:
        tags, start = _tags(*_AT_FIRST), len(text) - len(text.lstrip())
        self._add(text[:start])
        if not is_last and tags.unfinished.match(text, start):
            self._held = text[start:]
            return None
        self._is_first = False
        if not tags.any.match(text, start):
            return start
        number, end = tags.read(text, start)
        if number >= len(markups.LEADING_REASONING):
            self.is_presumed = True
            return start
        self._open(markups.LEADING_REASONING[number][1])
        return end

    def _step(self, text: str, at: int, is_last: bool) -> int | None:
        if not self._closer and not _MAY_OPEN.search(text, at):
            self._add(text[at:])
            return None
        tags = self._closer or _tags(*_ANYWHERE)
        found = tags.any.search(text, at)
        if not found or (not is_last and found.end() + _CONTEXT > len(text)):
            tail = None if is_last else tags.unfinished.search(text, at)
            certain = tail.start() if tail else len(text)
            self._add(text[at:certain])
            self._held = text[certain:]
            return None
        self._add(text[at : found.start()])
        number, end = tags.read(text, found.start())
        if self._closer:
            self._closer, self._skips_blanks = None, not self._has_spoken()
        elif self._is_mention(text[end : end + _CONTEXT]):
            self._has_reasoned |= number < len(_PAIRS)  # Its closing tag is then no lone one.
            self._add(found[0])
        elif number < len(_PAIRS):
            self._open(_PAIRS[number][1])
        elif number >= len(_PAIRS) + len(markups.FRAMES) and not self._has_reasoned:
            self.thoughts += self.words
            self.words, self._code, self._read_for_code = [], Code(), 0
            self.lacked_opener = self._has_reasoned = self._skips_blanks = True
            self.is_presumed = False
        elif number >= len(_PAIRS) + len(markups.FRAMES) and self._has_spoken():
            self._add(found[0])
        return end

    def _open(self, closer: str) -> None:
        self._closer, self._has_reasoned, self.is_presumed = _tags(closer), True, False
        if not self._has_spoken():
            self.words, self._read_for_code = [], 0

    def _add(self, text: str) -> None:
        if self._closer:
            self.thoughts.append(text)
        elif text := text.lstrip() if self._skips_blanks else text:
            self._skips_blanks = False
            self.words.append(text)

    def _has_spoken(self) -> bool:
        return any(not each.isspace() for each in self.words)

    def _is_mention(self, after: str) -> bool:
        unread, self._read_for_code = "".join(self.words[self._read_for_code :]), len(self.words)
        if self._code.is_open_after(unread):
            return True
        before = "".join(self.words[-_CONTEXT:])[-_CONTEXT:]
        return bool(_IN_A_SENTENCE.search(before) and _GOES_ON.match(after))
