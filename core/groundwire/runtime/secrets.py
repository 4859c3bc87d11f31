"""Keeping keys out of everything that leaves groundwire."""

from typing import Any
from urllib.parse import quote, unquote, urlsplit

import attrs

MASK = "[hidden]"

# Masking a very short "key", such as a local server's "x", would only garble the text around it.
_SHORTEST = 6


class Secrets:
    """The keys and passwords that a `Web` knows."""

    def __init__(self) -> None:
        self._known: tuple[str, ...] = ()

    def keep(self, secret: str) -> None:
        """Mask this text from now on."""
        if len(secret) >= _SHORTEST and secret not in self._known:
            self._known = tuple(sorted({*self._known, secret, quote(secret, safe="")}, key=len, reverse=True))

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

    def redact(self, text: str) -> str:
        """Return the text with every known secret masked."""
        for secret in self._known:
            text = text.replace(secret, MASK)
        return text


def password_in(url: str) -> str | None:
    """Return the password of a URL, if the text is a URL with one."""
    try:
        return urlsplit(url).password
    except ValueError:
        return None
