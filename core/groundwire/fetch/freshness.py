"""How long a reply's own headers let a shared cache reuse it (RFC 9111)."""

import math
import re
from collections.abc import Mapping

from groundwire.plugin.replies import parse_date

_KEPT = ("cache-control", "expires", "etag", "last-modified")
_DIRECTIVE = re.compile(r'([\w-]+)(?:\s*=\s*("[^"]*"|[^,\s]*))?')


def seconds_fresh(headers: Mapping[str, str], now: float) -> float | None:
    """Return how long the reply stays fresh: infinity if it does not say, None if it may not be stored."""
    stated = headers.get("cache-control") or headers.get("pragma", "")
    directives = {name: value.strip('"') for name, value in reversed(_DIRECTIVE.findall(stated.lower()))}
    # With a list of fields, `private` and `no-cache` restrict only those headers, which are not kept.
    if "no-store" in directives or directives.get("private") == "":
        return None
    if directives.get("no-cache") == "" or "*" in headers.get("vary", ""):
        return 0
    if (limit := directives.get("s-maxage", directives.get("max-age"))) is not None:
        lifetime = _seconds(limit)
    elif "expires" in headers:
        expires, sent = parse_date(headers["expires"]), parse_date(headers.get("date"))
        lifetime = expires.timestamp() - (sent.timestamp() if sent else now) if expires else 0
    else:
        return math.inf
    return max(0, lifetime - _seconds(headers.get("age", "")))


def worth_keeping(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that a later revalidation needs."""
    return {name: headers[name] for name in _KEPT if name in headers and headers[name].isascii()}


def conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that ask whether a reply with these has changed."""
    pairs = (("if-none-match", "etag"), ("if-modified-since", "last-modified"))
    return {condition: headers[validator] for condition, validator in pairs if validator in headers}


def _seconds(text: str) -> float:
    return float(text) if text.isascii() and text.isdigit() else 0
