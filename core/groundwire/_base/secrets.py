"""Keeping keys out of everything that leaves groundwire."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import attrs
from propcache.api import cached_property

from groundwire._base.values import flatten

MASK = "[hidden]"

RESTORABLE = f"{MASK}#"
"""Begins a mask that a digest follows, by which those who know the key can put it back."""

# Masking a very short "key", such as a local server's "x", would only garble the text around it.
_SHORTEST = 6

_SECRET_WORD = re.compile(
    r"auth(?:orization)?|(?<!gpg_)(?<!public_)(?<!cache_)keys?|token|secrets?|cookie|credentials?|signature"
    r"|passw(?:or)?d|passphrase|_(?:pass|pwd|pat)\Z",
    re.IGNORECASE,
)
_ENDS_IN_SECRET_WORD = re.compile(rf"(?:{_SECRET_WORD.pattern})\Z", re.IGNORECASE)
_COULD_BE_A_WORD = re.compile(r"\D{,15}|\d{,9}")
_AFTER_SCHEME = re.compile(r"\A[\w-]+ +(?=\S+\Z)")
_PIECE = re.compile(r"""[^\s;,="']+""")
_RANDOM_RUN = re.compile(r"(?=[a-zA-Z]{,11}\d)[a-zA-Z\d]{12}")


Span = tuple[int, int]

# JSON inside JSON doubles the backslashes.
_ESCAPE = re.compile(r"(?:\\{1,4}u00|%)([2-7][0-9a-fA-F])|\\{1,4}/")
_BEGUN_ESCAPE = re.compile(r"(?:\\{1,4}(?:u(?:0(?:0[2-7]?)?)?)?|%[2-7]?)\Z")
_LONGEST_ESCAPE = len(r"\\\\u0041")


@attrs.frozen(slots=False)
class Spellings:
    """The texts to look for."""

    texts: tuple[str, ...] = ()
    """Sorted."""

    def including(self, text: str) -> "Spellings":
        """Return these and one more."""
        in_json = json.dumps(text)[1:-1]
        ways = {text, quote(text, safe="", errors="replace"), in_json, json.dumps(in_json)[1:-1]}
        return Spellings(tuple(sorted({*self.texts, *ways, *map(_unescaped, ways)})))

    def is_clear(self, text: str) -> bool:
        """Say quickly of most short texts that none of them begins there."""
        return not ("%" in text or "\\" in text or self._beginning.search(text))

    def find(self, text: str) -> list[Span]:
        """Return their places in order. Those that overlap become one."""
        found = self._occurrences(text)
        if self.texts and (plain := _unescaped(text)) != text and (more := self._occurrences(plain)):
            places = _places(text)
            found += ((places[start], places[end]) for start, end in more)
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def undecided(self, text: str) -> int:
        """Return the place from which more text could complete one of them, or else the length."""
        start = self._begun(text)
        if self.texts and ("%" in text or "\\" in text):
            begun = _BEGUN_ESCAPE.search(text, max(len(text) - _LONGEST_ESCAPE, 0))
            text = text[: begun.start()] if begun else text
            start = min(start, _places(text)[self._begun(_unescaped(text))])
        return start

    def _occurrences(self, text: str) -> list[Span]:
        spans = []
        for wanted in filter(text.__contains__, self.texts):
            end = 0
            while (start := text.find(wanted, end)) >= 0:
                spans.append((start, end := start + len(wanted)))
        return spans

    def _begun(self, text: str) -> int:
        for found in self._beginning.finditer(text):
            after = bisect_right(self.texts, tail := text[found.start() : found.start() + self._longest])
            if after < len(self.texts) and self.texts[after].startswith(tail):
                return found.start()
        return len(text)

    @cached_property
    def _beginning(self) -> re.Pattern[str]:
        pairs = {rf"{re.escape(each[0])}(?={re.escape(each[1:2])}|\Z)" for each in self.texts}
        return re.compile("|".join(pairs) or "(?!)")

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.texts))


def _unescaped(text: str) -> str:
    if "%" not in text and "\\" not in text:
        return text
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "/", text)


def _places(text: str) -> list[int]:
    """Return where each character of the unescaped text is written, and then the end."""
    places: list[int] = []
    done = 0
    for escape in _ESCAPE.finditer(text):
        places += range(done, escape.start() + 1)
        done = escape.end()
    return [*places, *range(done, len(text) + 1)]


class Secrets:
    """The keys and passwords that a `Web` knows."""

    def __init__(self) -> None:
        self._all = self._unmistakable = Spellings()

    def keep(self, secret: str) -> None:
        """Mask this text from now on."""
        if len(secret) >= _SHORTEST and secret not in self._all.texts:
            self._all = self._all.including(secret)
            if not _COULD_BE_A_WORD.fullmatch(secret):
                self._unmistakable = self._unmistakable.including(secret)

    def keep_named(self, values: Iterable[tuple[str, object]]) -> None:
        """Mask the settings and variables whose names say that they are keys, used or not.

        Under a name such as AUTH_DOMAIN or API_KEY_2, which may or may not hold one, the value decides.
        """
        for name, value in values:
            if not isinstance(value, str) or self._keep_password(value) or not names_a_secret(name):
                continue
            if os.path.isabs(value) and os.path.exists(value):  # noqa: PTH110, PTH117 - these never raise
                continue
            if _ENDS_IN_SECRET_WORD.search(name):
                self.keep(_AFTER_SCHEME.sub("", value.strip()))
            self._keep_random_pieces(value)

    def keep_those_of(self, settings: Any) -> None:
        """Mask what is marked `repr=False`, what `api_key_env` names, and each password in a URL."""
        for field in attrs.fields(type(settings)):
            value = getattr(settings, field.name)
            if field.name == "api_key_env" and value:
                self.keep(os.environ.get(value, "").strip())
            elif isinstance(value, str):
                if not self._keep_password(value) and not field.repr:
                    self.keep(value.strip())
            elif isinstance(value, Mapping):
                for name, member in flatten(value):
                    if attrs.has(type(member)):
                        self.keep_those_of(member)
                    elif isinstance(member, str) and not field.repr:
                        self.keep_named([(name, member)])
                        self._keep_random_pieces(member)

    def redact(self, message: str) -> str:
        """Mask every known secret in an error or a log line."""
        return _masked(message, self._all.find(message))

    def redact_content(self, text: str, restorable_for: str | None = None) -> str:
        """Mask keys in a query or a result. A password such as "postgres" must not censor that word.

        Signed reasoning must go back as it came, so its masks are made restorable for its origin.
        """
        return _masked(text, self.find(text), restorable_for)

    def occur_in(self, address: str) -> bool:
        """Say whether a URL holds a key, in any case or escaping that a server would undo."""
        plain = unquote(unquote(address)).lower()
        return any(secret.lower() in plain for secret in self._unmistakable.texts)

    def redact_pieces(self, pieces: Sequence[str]) -> list[str]:
        """Mask texts that are read as one. A key that runs over several is masked in the first."""
        if not (spans := self.find(whole := "".join(pieces))):
            return list(pieces)
        masked, ends = _masked(whole, spans), accumulate(map(len, pieces), initial=0)
        return [masked[shifted(start, spans) : shifted(end, spans)] for start, end in pairwise(ends)]

    def restore(self, text: str, origin: str) -> str:
        """Put back the keys that were masked restorably for this origin."""
        for secret in self._unmistakable.texts if RESTORABLE in text else ():
            text = text.replace(_mask(secret, origin), secret)
        return text

    def find(self, text: str) -> list[Span]:
        """Return the places that `redact_content` masks."""
        return self._unmistakable.find(text)

    def stream(self, restorable_for: str | None = None) -> "StreamMask":
        """Return `redact_content` for one text that comes in pieces."""
        return StreamMask(self._unmistakable, restorable_for)

    def _keep_password(self, url: str) -> bool:
        if password := "@" in url and password_in(url):
            self.keep(password)
            self.keep(unquote(password))
        return bool(password)

    def _keep_random_pieces(self, value: str) -> None:
        for piece in _PIECE.findall(value):
            if _RANDOM_RUN.search(piece) and "://" not in piece:
                self.keep(piece)


class StreamMask:
    """Holds back only a tail that could begin a key. What it gives adds up to the whole text, masked."""

    def __init__(self, keys: Spellings, restorable_for: str | None) -> None:
        self._keys, self._restorable_for = keys, restorable_for
        self._tail = ""
        self._before_tail = self._shown_of_tail = 0

        self.spans: list[Span] = []
        """What was masked so far, as places in all that was fed."""

    @property
    def is_holding(self) -> bool:
        return len(self._tail) > self._shown_of_tail

    def feed(self, more: str) -> str:
        """Take the next piece, and return what may be shown now."""
        if not self._tail and self._keys.is_clear(more):
            self._before_tail += len(more)
            return more
        text = self._tail + more
        cut, spans = self._keys.undecided(text), self._keys.find(text)
        cut = next((start for start, end in spans if start < cut < end), cut)
        spans = [span for span in spans if span[1] <= cut]
        shown = self._unshown(text[:cut], spans)
        self.spans += ((self._before_tail + start, self._before_tail + end) for start, end in spans)
        self._tail, self._before_tail = text[cut:], self._before_tail + cut
        self._shown_of_tail = max(self._shown_of_tail - cut, 0)
        return shown

    def flush(self) -> str:
        """Return what is held. If more follows after all and completes a key, the rest of that is masked."""
        shown = self._unshown(self._tail, self._keys.find(self._tail))
        self._shown_of_tail = len(self._tail)
        return shown

    def _unshown(self, text: str, spans: list[Span]) -> str:
        if skip := self._shown_of_tail:
            text, spans = (
                text[skip:],
                [(max(start - skip, 0), end - skip) for start, end in spans if end > skip],
            )
        return _masked(text, spans, self._restorable_for)


def names_a_secret(name: str) -> bool:
    """Say whether a variable, a header or a setting of this name may hold a key."""
    return _SECRET_WORD.search(name) is not None


def password_in(url: str) -> str | None:
    """Return the password of a URL, if the text is a URL with one."""
    try:
        return urlsplit(url).password
    except ValueError:
        return None


def shifted(offset: int, spans: Iterable[Span]) -> int:
    """Return where a place in a text is once these spans are masked. One inside a span moves to its end."""
    return offset + sum(len(MASK) - (min(end, offset) - start) for start, end in spans if start < offset)


def _masked(text: str, spans: Sequence[Span], restorable_for: str | None = None) -> str:
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], _mask(text[start:end], restorable_for)]
        done = end
    return "".join(pieces) + text[done:]


def _mask(secret: str, restorable_for: str | None) -> str:
    if restorable_for is None:
        return MASK
    return RESTORABLE + blake2b(ascii((restorable_for, secret)).encode(), digest_size=6).hexdigest()
