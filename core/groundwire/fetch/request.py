"""What a caller asks of a fetch."""

import re
from typing import Any, TypedDict

import attrs

from groundwire.checks import string, whole_number
from groundwire.errors import InvalidRequest
from groundwire.text.clean import strip_invisible

MAX_URL_CHARS = 8192
MAX_QUERY_CHARS = 2000

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|\Z))", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=^https://)[^/?#\\]*@|(?<=^http://)[^/?#\\]*@", re.IGNORECASE)


class FetchOptions(TypedDict, total=False):
    """The keywords of `fetch`."""

    query: str | None
    find: str | None
    start: int
    max_chars: int | None
    fresh: bool


@attrs.frozen(kw_only=True)
class FetchRequest:
    """A fetch whose arguments have been checked. None for `max_chars` stands for the setting's value."""

    url: str
    query: str | None
    find: str | None
    start: int
    max_chars: int | None
    fresh: bool

    by_model: bool
    """The URL came from a model, through a tool."""

    @classmethod
    def checked(
        cls,
        url: str,
        *,
        query: str | None = None,
        find: str | None = None,
        start: int = 0,
        max_chars: int | None = None,
        fresh: bool = False,
        by_model: bool = False,
    ) -> "FetchRequest":
        """Build a request, or say which argument is wrong. A URL without a scheme is taken as https."""
        if len(string("url", url)) > MAX_URL_CHARS:
            raise InvalidRequest(f"The URL is longer than {MAX_URL_CHARS} characters.")
        if not (url := strip_invisible(url).strip()):
            raise InvalidRequest("The URL is empty. Say which page to open.")
        return cls(
            url=_USERINFO.sub("", url if _SCHEME.match(url) else f"https://{url.removeprefix('//')}"),
            query=_phrase("query", query),
            find=_phrase("find", find),
            start=whole_number("start", start, 0),
            max_chars=None if max_chars is None else whole_number("max_chars", max_chars, 1),
            fresh=fresh,
            by_model=by_model,
        )

    def options(self) -> dict[str, Any]:
        """Return what was asked besides the URL, as JSON values for the record."""
        options = {"query": self.query, "find": self.find, "start": self.start, "fresh": self.fresh}
        return {name: value for name, value in options.items() if value}


def _phrase(name: str, text: str | None) -> str | None:
    return None if text is None else strip_invisible(string(name, text)[:MAX_QUERY_CHARS]).strip() or None
