"""The identity of a URL."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

_TRACKING = re.compile(
    r"utm_\w+|[gd]clid|gclsrc|[gw]braid|gad_\w+|srsltid|fbclid|msclkid|yclid|twclid|ttclid|igshid"
    r"|mc_[ce]id|_g[al]|_hs(?:enc|mi)|mkt_tok|ref_src",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"https?://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(/[\w./-]*)?", re.ASCII)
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
    if plain := _PLAIN.fullmatch(url):
        return f"https://{plain[1].removeprefix('www.')}{(plain[2] or '').rstrip('/')}"
    try:
        parts = urlsplit(url.strip())
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url
    scheme = "https" if parts.scheme == "http" else parts.scheme
    host = host_of(url.strip()).removeprefix("www.")
    path = "/".join(map(_escape, parts.path.rstrip("/").split("/")))
    pairs = (pair.replace("+", " ").partition("=") for pair in parts.query.split("&") if pair)
    kept = sorted((pair for pair in pairs if not _TRACKING.fullmatch(pair[0])), key=lambda pair: pair[0])
    query = "&".join(_escape(name) + sign + _escape(value) for name, sign, value in kept)
    # In a single-page application "#/" and "#!" choose the page.
    route = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
    return (
        f"{scheme}://{f'[{host}]' if ':' in host else host}{port}{path}{'?' if query else ''}{query}{route}"
    )


def _escape(part: str) -> str:
    return quote(unquote(part, errors="surrogateescape"), safe=":@,;", errors="surrogateescape")
