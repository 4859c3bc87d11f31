"""The identity of a URL."""

import re
from functools import lru_cache
from hashlib import blake2b
from operator import itemgetter
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

_TRACKING = re.compile(
    r"utm_\w+|[gd]clid|gclsrc|[gw]braid|gad_\w+|srsltid|fbclid|msclkid|yclid|twclid|ttclid|igshid"
    r"|mc_[ce]id|_g[al]|_hs(?:enc|mi)|mkt_tok|ref_src",
    re.IGNORECASE,
)
MASKED = re.compile(r"hidden-[0-9a-f]{12}")
"""What stands for a credential in a URL."""

_ALWAYS_SECRET = (
    r"(?:access|refresh|id|auth|oauth|bearer|api|private|security|session)[_-]?token|api[_-]?key|jwt|hmac"
    r"|sig|signature|credential|secret|password|passwd|pwd|(?:aws)?access[_-]?key(?:[_-]?id)?|sess(?:ion)?[_-]?id"
)
# These also name harmless things, such as a currency or a column, but those are short or have no digit.
_SECRET_IF_LONG = r"token|key|auth|authorization|session"
_CREDENTIAL = re.compile(
    rf"((?:[?&#;]|%3F|%26)(?:[a-z]{{1,12}}[_-]){{0,3}}"
    rf"(?:(?:{_ALWAYS_SECRET})(?:=|%3D)|(?:{_SECRET_IF_LONG})(?:=|%3D)(?=[\w.~%+/=-]{{16}})(?=[a-z_.~%+/=-]{{0,80}}\d)))"
    r"([\w.~%+/=:,!*@$-]*[\w~%+/=-])",
    re.IGNORECASE | re.ASCII,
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


def mask_credentials(text: str) -> str:
    """Replace each token, signature or password in the URLs of a text with a short digest of it.

    The digest opens nothing, and still tells whether a later URL is the same one.
    """
    return _CREDENTIAL.sub(_masked, text) if "=" in text else text


def with_credentials_of(url: str, masked: str) -> str:
    """Put the credentials of one URL back into a masked spelling of it, escaped in one fixed way."""
    found = {_masked(each).removeprefix(each[1]): each[2] for each in _CREDENTIAL.finditer(url)}
    return MASKED.sub(lambda mask: quote(unquote_to_bytes(found.get(mask[0], mask[0])), safe=""), masked)


def canonical_url(url: str) -> str:
    """Return one spelling for all the URLs of a page. It identifies the page and is never requested.

    Tracking parameters, the fragment, `http` against `https`, `www.`, a final slash, the order of
    parameters and differences in escaping do not count, and credentials are masked.
    """
    url = mask_credentials(url)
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


def _masked(found: re.Match[str]) -> str:
    name, value = found.groups()
    if MASKED.fullmatch(value):
        return found[0]
    return f"{name}hidden-{blake2b(unquote_to_bytes(value), digest_size=6).hexdigest()}"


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
