"""The identity of a URL."""

import re
from functools import lru_cache
from operator import itemgetter
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

_TRACKING = re.compile(
    r"utm_\w+|[gd]clid|gclsrc|[gw]braid|gad_\w+|srsltid|fbclid|msclkid|yclid|twclid|ttclid|igshid"
    r"|mc_[ce]id|_g[al]|_hs(?:enc|mi)|mkt_tok|ref_src",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"https?://([a-z0-9.-]*[a-z0-9])(?::(\d{1,5}))?(/[\w./~-]*)?(?:\?([^#\s]*))?", re.ASCII)
_NEEDS_NO_ESCAPE = re.compile(r"[\w.~:@,;-]*", re.ASCII)
_PLAIN_HOST = re.compile(r"https?://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::\d+)?(?:/|\Z)", re.ASCII)


@lru_cache(maxsize=1024)
def ascii_host(host: str) -> str:
    """Return the host as it is looked up: lower case, in punycode, without a final dot."""
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    return host.lower().rstrip(".")


def host_of(url: str) -> str:
    """Return the URL's host as it is looked up, or "" if it has no valid one."""
    if plain := _PLAIN_HOST.match(url):
        return plain[1]
    try:
        # Browsers end the host at a backslash, so a link must be judged by that host.
        return ascii_host(unquote(urlsplit(url.replace("\\", "/")).hostname or ""))
    except ValueError:
        return ""


def canonical_url(url: str) -> str:
    """Return one spelling for all the URLs of a page. It identifies the page and is never requested.

    Tracking parameters, the fragment, `http` against `https`, `www.`, a final slash, the order of
    parameters and differences in escaping do not count.
    """
    if plain := _PLAIN.fullmatch(url):  # Most URLs, at a fifth of the cost of parsing them.
        host, port, path, query = plain.groups("")
        return f"https://{_site(host, int(port or 80))}{path.rstrip('/')}{query and _query(query)}"
    try:
        parts = urlsplit(url.strip())
        site = _site(host_of(url.strip()), parts.port)
    except ValueError:
        return url
    scheme = "https" if parts.scheme == "http" else parts.scheme
    path = "/".join(map(_escape, parts.path.rstrip("/").split("/")))
    # In a single-page application "#/" and "#!" choose the page.
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
    return f"{scheme}://{site}{path}{_query(parts.query)}{route}"


def _site(host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host.removeprefix("www.")
    return host if port in (None, 80, 443) else f"{host}:{port}"


def _query(query: str) -> str:
    kept = []
    for pair in query.replace("+", " ").split("&"):
        name, sign, value = pair.partition("=")
        if pair and not _TRACKING.fullmatch(name):
            kept.append((_escape(name), sign + _escape(value)))
    kept.sort(key=itemgetter(0))
    return "?" + "&".join(map("".join, kept)) if kept else ""


def _escape(part: str) -> str:
    if _NEEDS_NO_ESCAPE.fullmatch(part):
        return part
    return quote(unquote_to_bytes(part.encode(errors="replace")), safe=":@,;")
