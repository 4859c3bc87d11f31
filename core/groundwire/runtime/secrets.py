"""Keeping keys out of everything that leaves groundwire."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import attrs

MASK = "[hidden]"

# Masking a very short "key", such as a local server's "x", would only garble the text around it.
_SHORTEST = 6

_NAMES_A_SECRET = re.compile(r"(?:api_key|ad_token|auth_token|secret)\Z", re.IGNORECASE)
_COULD_BE_A_WORD = re.compile(r"\D{,15}")


class Secrets:
    """The keys and passwords that a `Web` knows."""

    def __init__(self) -> None:
        self._all: tuple[str, ...] = ()
        self._unmistakable: tuple[str, ...] = ()

    def keep(self, secret: str) -> None:
        """Mask this text from now on."""
        if len(secret) >= _SHORTEST and secret not in self._all:
            spellings = {secret, quote(secret, safe="", errors="replace")}
            self._all = tuple(sorted({*self._all, *spellings}, key=len, reverse=True))
            self._unmistakable = tuple(each for each in self._all if not _COULD_BE_A_WORD.fullmatch(each))

    def keep_named(self, values: Iterable[tuple[str, object]]) -> None:
        """Mask the settings and variables whose names say that they are keys, used or not."""
        for name, value in values:
            if isinstance(value, str) and _NAMES_A_SECRET.search(name):
                self.keep(value.strip())

    def keep_those_of(self, settings: Any) -> None:
        """Mask each setting that is marked `repr=False`, and each password in a URL."""
        for field in attrs.fields(type(settings)):
            value = getattr(settings, field.name)
            if isinstance(value, str):
                if password := password_in(value):
                    self.keep(password)
                    self.keep(unquote(password))
                elif not field.repr:
                    self.keep(value)

    def redact(self, message: str) -> str:
        """Mask every known secret in an error or a log line."""
        return _masked(message, self._all)

    def redact_content(self, text: str) -> str:
        """Mask keys in a query or a result. A password such as "postgres" must not censor that word."""
        return _masked(text, self._unmistakable)

    def occur_in(self, address: str) -> bool:
        """Say whether a URL holds a key, in any case or escaping that a server would undo."""
        plain = unquote(unquote(address)).lower()
        return any(secret.lower() in plain for secret in self._unmistakable)


def password_in(url: str) -> str | None:
    """Return the password of a URL, if the text is a URL with one."""
    try:
        return urlsplit(url).password
    except ValueError:
        return None


def _masked(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text
