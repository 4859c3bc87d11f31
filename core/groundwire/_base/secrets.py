"""Keeping keys out of everything that leaves groundwire."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import Any, NoReturn
from urllib.parse import quote, unquote, urlsplit

import attrs

from groundwire._base.values import flatten

Span = tuple[int, int]

MASK = "[hidden]"
RESTORABLE = f"{MASK}#"
"""Begins a mask that a digest follows, by which those who know the key can put it back."""

NOT_SECRET = re.compile(
    r"(?i)(?:(?<![a-z])(?:gpg|pub|public|publishable|site|cache|partition|sort|s3|object|idempotency)[_-]?keys?"
    r"|(?:\Apage|next_?page|next|continuation|(?<![a-z])(?:[be]os|pad|stop))[_-]?token"
    r"|(?<!secret)(?<!session)(?<!app)_(?:id|ur[il]|arn|file|path|name|address))\Z"
)
STOCK_WORDS = (
    r"(?i:(?:your|insert|replace)[a-z_-]*|(?:my|the|api|app|access|auth|client|key|token|secret|signature"
    r"|pass(?:w[o0]?rd)?|pwd|here|value|x|example|demo|test|change|me|redacted|admin|root|postgres|[\W_])++)"
)
_STOCK_PASSWORD = re.compile(rf"{STOCK_WORDS}[\d!]*")
_SECRET_WORD = re.compile(
    r"(?i:auth(?:orization|entication)?|keys?|token|secrets?|cookie|credentials?|signature|connection_?string"
    r"|(?P<password>passw(?:or)?d|passphrase|_(?:pass|pwd)\Z)|_pat\Z)(?![a-z]|(?<=[A-Z])[A-Z])|TOKEN(?=S\Z)"
)
_COULD_BE_A_WORD = re.compile(r"\D{,15}|\d{,9}")
_AFTER_SCHEME = re.compile(r"(?i)\A(?:bearer|basic|token|[\w-]*key) +")
_PIECE = re.compile(r"""[^\s;,="']+""")
_FILE_OR_URL = re.compile(r"://|\A[~.]+/|\.[a-z]{2,7}\Z")
# What random characters do often and names seldom: a digit by a letter, a stray capital, four consonants.
_UNLIKE_WORDS = re.compile(
    r"\d(?=[a-zA-Z])|[a-zA-Z](?=\d)|[a-z](?=[A-Z](?![a-z]{2}))|[A-Z](?=[A-Z][a-z])|(?i:[b-df-hj-np-tv-xz]{4})"
)
_LONG_RUN = re.compile(r"[a-z\d]{24}|[A-Z\d]{24}")

# JSON inside JSON doubles the backslashes.
_ESCAPE = re.compile(r"%[2-7][0-9a-fA-F]|\\\\{0,3}(?:u00[2-7][0-9a-fA-F]|/)")
_CHARACTER_OR_END = re.compile(rf"(?s){_ESCAPE.pattern}|.|\Z")
_BEGUN_ESCAPE = re.compile(r"(?:\\\\{0,3}(?:u(?:0(?:0[2-7]?)?)?)?|%[2-7]?)\Z")


class Spellings:
    """Finds some texts, also where they are escaped for a URL or for JSON."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts = sorted(set(texts))
        self.lowered = {text.lower() for text in self.texts}
        self.signs = (*self.texts, "%", "\\") if self.texts else ()  # A match needs one of these.

    def including(self, text: str) -> "Spellings":
        """Return these and one more."""
        in_json = json.dumps(text)[1:-1]
        ways = {text, quote(text, safe="", errors="replace"), in_json, json.dumps(in_json)[1:-1]}
        return Spellings([*self.texts, *ways, *map(_unescaped, ways)])

    def find(self, text: str) -> list[Span]:
        """Return their places in order. Those that overlap become one."""
        found = self._occurrences(text)
        if (plain := _unescaped(text)) != text and (more := self._occurrences(plain)):
            places = _places(text)
            found += ((places[start], places[end]) for start, end in more)
        spans: list[Span] = []
        for start, end in sorted(found):
            first, last = spans.pop() if spans and start < spans[-1][1] else (start, end)
            spans.append((first, max(last, end)))
        return spans

    def _occurrences(self, text: str) -> list[Span]:
        present = filter(text.__contains__, self.texts)
        return [found.span() for wanted in present for found in re.finditer(re.escape(wanted), text)]


class Secrets:
    """The keys and passwords that a `Web` knows."""

    def __init__(self) -> None:
        self._all = self._unmistakable = Spellings()

    def __reduce__(self) -> NoReturn:
        raise TypeError("This object holds keys, so it cannot be pickled. Pickle the Web that made it.")

    def keep(self, secret: str, in_content: bool = True) -> None:
        """Mask this text from now on: in errors and logs, and in content too unless it could be a word."""
        # Masking a very short "key", such as a local server's "x", would only garble the text around it.
        if len(secret) >= 6 and secret not in self._unmistakable.texts:
            self._all = self._all.including(secret)
            if in_content and not _COULD_BE_A_WORD.fullmatch(secret):
                self._unmistakable = self._unmistakable.including(secret)

    def keep_named(self, values: Iterable[tuple[str, object]], in_use: bool = False) -> None:
        """Mask what is named like a key. A mere guess changes content only if the value looks generated."""
        for name, value in values:
            if not isinstance(value, str) or self._keep_password_in(value) or not names_a_secret(name):
                continue
            if NOT_SECRET.search(name) or (value[:1] == "/" and os.path.exists(value)):  # noqa: PTH110
                continue
            if (word := [*_SECRET_WORD.finditer(name)][-1]).end() == len(name):
                whole = _AFTER_SCHEME.sub("", value.strip())
                is_password = bool(word["password"]) and not _STOCK_PASSWORD.fullmatch(whole)
                is_certain = in_use or name.lower().endswith(("api_key", "apikey"))
                self.keep(whole, is_certain or is_password or looks_generated(whole))
            for piece in filter(looks_generated, _PIECE.findall(value)):
                self.keep(piece)

    def keep_those_of(self, settings: Any) -> None:
        """Mask what is marked `repr=False`, what `api_key_env` names, and each password in a URL."""
        for field in attrs.fields(type(settings)):
            value = getattr(settings, field.name)
            if field.name == "api_key_env" and value:
                self.keep(os.environ.get(value, "").strip())
            elif isinstance(value, str) and not self._keep_password_in(value) and not field.repr:
                self.keep(value.strip())
            for name, member in flatten(value, lists=True) if isinstance(value, Mapping) else ():
                if attrs.has(type(member)):
                    self.keep_those_of(member)
                elif isinstance(member, str) and not field.repr:
                    self.keep_named([(name, member)], in_use=True)
                    if field.name == "headers":  # One of any name may carry a key.
                        self.keep_named([("key_in_header", member)])

    def redact(self, message: str) -> str:
        """Mask every known secret in an error or a log line."""
        return _masked(message, self._all.find(message))

    def redact_content(self, text: str, restorable_for: str | None = None) -> str:
        """Mask keys in a query or a result. A password such as "postgres" must not censor that word.

        Signed reasoning must go back as it came, so its masks are made restorable for its origin.
        """
        for sign in self._unmistakable.signs:
            if sign in text:
                return _masked(text, self._unmistakable.find(text), restorable_for)
        return text

    def redact_name(self, name: str) -> str:
        """Mask keys in a name under which something is stored. Names that differ still do."""
        return self.redact_content(name, "name")

    def occur_in(self, address: str) -> bool:
        """Say whether a URL holds a key, in any case or escaping that a server would undo."""
        plain = unquote(unquote(address)) if "%" in address else address
        return any(map(plain.lower().__contains__, self._unmistakable.lowered))

    def redact_pieces(self, pieces: Sequence[str], restorable_for: str | None = None) -> list[str]:
        """Mask texts that are read as one. A key that runs over several is masked in the first."""
        spans = self.find(whole := "".join(pieces))
        ends = accumulate(map(len, pieces), initial=0)
        cuts = (next((end for start, end in spans if start < cut < end), cut) for cut in ends)
        return [
            _masked(
                whole[a:b], [(start - a, end - a) for start, end in spans if a <= start < b], restorable_for
            )
            for a, b in pairwise(cuts)
        ]

    def restore(self, text: str, origin: str) -> str:
        """Put back the keys that were masked restorably for this origin."""
        for secret in self._unmistakable.texts if RESTORABLE in text else ():
            text = text.replace(_restorable_mask(secret, origin), secret)
        return text

    def find(self, text: str) -> list[Span]:
        """Return the places that `redact_content` masks."""
        return self._unmistakable.find(text)

    def stream(self) -> "StreamMask":
        """Return `redact_content` for one text that comes in pieces."""
        return StreamMask(self._unmistakable)

    def _keep_password_in(self, url: str) -> bool:
        if password := "@" in url and password_in(url):
            for spelling in (password, unquote(password)):
                self.keep(spelling, not _STOCK_PASSWORD.fullmatch(password))
        return bool(password)


class StreamMask:
    """Holds back only a tail that could begin a key. What it gives adds up to the whole text, masked."""

    def __init__(self, keys: Spellings) -> None:
        self._keys = keys
        pairs = {rf"{re.escape(each[0])}(?={re.escape(each[1:2])}|\Z)" for each in keys.texts}
        self._beginning = re.compile("|".join([*pairs, "%", r"\\"]) if pairs else "(?!)")
        self._tail, self._longest = "", max(map(len, keys.texts), default=0)
        self._shown_of_tail = 0

    @property
    def held(self) -> int:
        """The number of characters that were fed and not yet shown."""
        return len(self._tail) - self._shown_of_tail

    def feed(self, more: str) -> str:
        """Take the next piece, and return what may be shown now."""
        if not self._tail and not self._beginning.search(more):
            return more
        text = self._tail + more
        cut, spans = self._undecided(text), self._keys.find(text)
        cut = next((start for start, end in spans if start < cut < end), cut)
        spans = [span for span in spans if span[1] <= cut]
        shown = self._unshown(text[:cut], spans)
        self._tail = text[cut:]
        self._shown_of_tail = max(self._shown_of_tail - cut, 0)
        return shown

    def flush(self) -> str:
        """Return what is held. If more follows after all and completes a key, the rest of that is masked."""
        shown = self._unshown(self._tail, self._keys.find(self._tail))
        self._shown_of_tail = len(self._tail)
        return shown

    def _unshown(self, text: str, spans: list[Span]) -> str:
        skip = self._shown_of_tail
        spans = [(max(start - skip, 0), end - skip) for start, end in spans if end > skip]
        return _masked(text[skip:], spans)

    def _undecided(self, text: str) -> int:
        """Return the place from which more text could complete a key, or else the length."""
        if "%" not in text and "\\" not in text:
            return self._begun(text)
        whole = _BEGUN_ESCAPE.sub("", text)
        return min(self._begun(text), _places(whole)[self._begun(_unescaped(whole))])

    def _begun(self, text: str) -> int:
        starts = map(re.Match.start, self._beginning.finditer(text, len(text) - self._longest))
        tails = (text[start:] for start in starts)
        begun = (tail for tail in tails for key in self._keys.texts if key.startswith(tail) and key != tail)
        return len(text) - len(next(begun, ""))


def looks_generated(value: str) -> bool:
    """Say whether a text reads as random characters, and not as words, numbers or the name of a file."""
    is_random = len(_UNLIKE_WORDS.findall(value, 0, 200)) >= 4 or _LONG_RUN.search(value) is not None
    return len(value) >= 12 and is_random and not _FILE_OR_URL.search(value)


def names_a_secret(name: str) -> bool:
    """Say whether a variable, a header or a setting of this name may hold a key."""
    return _SECRET_WORD.search(name) is not None


def password_in(url: str) -> str | None:
    """Return the password of a URL, if the text is a URL with one."""
    try:
        return urlsplit(url).password
    except ValueError:
        return None


def shifted(offset: int, spans: Sequence[Span], origin: int = 0) -> int:
    """Return where a place in a text is once these spans are masked. One inside a span moves to its end.

    The place is counted from `origin`, where one piece of that text begins.
    """

    def moved(place: int) -> int:
        return place + sum(len(MASK) - (min(end, place) - start) for start, end in spans if start < place)

    return moved(origin + offset) - moved(origin)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: "/" if escape[0][-1] == "/" else chr(int(escape[0][-2:], 16)), text)


def _places(text: str) -> list[int]:
    """Return where each character of the unescaped text is written, and then the end."""
    return [*map(re.Match.start, _CHARACTER_OR_END.finditer(text))]


def _masked(text: str, spans: Sequence[Span], origin: str | None = None) -> str:
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], MASK if origin is None else _restorable_mask(text[start:end], origin)]
        done = end
    return "".join(pieces) + text[done:]


def _restorable_mask(secret: str, origin: str) -> str:
    return RESTORABLE + blake2b(ascii((origin, secret)).encode(), digest_size=6).hexdigest()
