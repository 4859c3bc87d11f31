"""The identity of a URL."""

import re
from functools import lru_cache
from hashlib import blake2b
from itertools import filterfalse
from operator import itemgetter
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from groundwire._base.secrets import NOT_SECRET, STOCK_WORDS, looks_generated

_TRACKING = re.compile(
    r"(?i)(?:utm_\w+|[gd]clid|gclsrc|[gw]braid|gad_\w+|srsltid|fbclid|msclkid|yclid|twclid|ttclid|igshid"
    r"|mc_[ce]id|_g[al]|_hs(?:enc|mi)|mkt_tok|ref_src)(?:=|\Z)|\Z"
)
MASKED = re.compile(r"hidden-[0-9a-f]{12}")
"""What stands for a credential in a URL."""

_ENDINGS = (
    "token|key|keyid|secret|password|passwd|pwd|sig|signature|credential|hmac|jwt|auth|authorization"
    "|session|sessid|sessionid|session_id|session-id|appid|app_id|(?<![a-z]{2})code|authcode|hdnts|hdnea"
)
_CREDENTIAL = re.compile(
    rf"((?:[?&#;~]|%3F|%26)(?P<name>(?:[\w.\[-]|%5B){{0,48}}?(?:{_ENDINGS}))(?:\]|%5D|__)?(?:=|(?P<nested>%3D))"
    r"|://[\w.%+@-]{0,64}:(?=[^\s/?#\"<>]{1,256}@))"
    r"(?P<value>(?(name)(?:(?(nested)(?!%26))[\w.~%+/=:,!*@$-])+(?<![.:,!*@$])|[^\s/?#\"<>]+(?=@)))",
    re.IGNORECASE | re.ASCII,
)
# A pattern that begins with a fixed character scans many times faster, and most texts match none of these.
_LAST_LETTERS = "|".join(ending[-3:] for ending in _ENDINGS.split("|"))
_HINTS = {
    "=": re.compile(rf"=(?<=(?i:{_LAST_LETTERS}|..\]|%5D|n__)=)"),
    "%": re.compile(rf"%3[Dd](?<=(?i:{_LAST_LETTERS}|..\]|%5D|n__)...)"),
    "@": re.compile(r"://[\w.%+@-]{0,64}:"),
}
_PLACEHOLDER = re.compile(
    rf"{STOCK_WORDS}|[A-Z]+(?:_[A-Z]+)+|\$[A-Z_a-z]+|\$?[{{<\[]+[\w .-]*[]>}}]+|%s|null"
)
_ALWAYS_SECRET = re.compile(
    r"(?i)(?:(?:access|refresh|id|auth|bearer|api|private|security|session|sas)[_\[-]?token|__token"
    r"|(?:api|secret|private|access|auth|subscription|rl)[_-]?key|secret|passw(?:or)?d|pwd|signature|credential"
    r"|hmac|jwt|tempauth|hdnts|hdnea)\Z"
)
_SECRET_UNLESS_WORDS = re.compile(r"(?i)(?:token|sig|auth|authorization|sess(?:ion)?[_-]?id)\Z")
_WORDS = re.compile(r"(?:(?:[A-Za-z][a-z]{,14}|[A-Z]{,10}|\d{1,9})(?:[\W_]|\Z))++|0x[\da-fA-F]{40}")
_PLAIN = re.compile(r"https?://([a-z0-9.-]*[a-z0-9])(?::(\d{1,5}))?(/[\w./~-]*)?(?:\?([^#\s]*))?", re.ASCII)
_PLAIN_QUERY = re.compile(r"(?:[\w.~:@,;-]*+=?[\w.~:@,;-]*+(?:&|\Z))*+", re.ASCII)
_PLAIN_HOST = re.compile(r"https?://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::\d+)?(?:[/?#]|\Z)", re.ASCII)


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
    for sign, hint in _HINTS.items():
        if sign in text and hint.search(text):
            return _CREDENTIAL.sub(_masked, text)
    return text


def with_credentials_of(url: str, masked: str) -> str:
    """Put the credentials of one URL back into a masked spelling of it, escaped in one fixed way."""
    found = {_masked(each).removeprefix(each[1]): each["value"] for each in _CREDENTIAL.finditer(url)}
    return MASKED.sub(lambda mask: quote(unquote_to_bytes(found.get(mask[0], mask[0])), safe=""), masked)


def unmasked(text: str, other: str) -> str:
    """Put back each masked credential of a text that another text spells out, in a URL or alone."""
    if "hidden-" not in text:
        return text
    values = [each["value"] for each in _CREDENTIAL.finditer(other)]
    for word in re.findall(r"[\w.~%+/=:,!*@$-]+", other, re.ASCII):
        values += (part.strip(".:,!*") for part in (word, word.partition("=")[2]))
    found = {_mask(value): value for value in values}
    return MASKED.sub(lambda mask: found.get(mask[0], mask[0]), text)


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
    name, value = found["name"] or "password", unquote(found["value"])
    # The more harmless uses a name has, the more its value must look like a key.
    is_odd = _SECRET_UNLESS_WORDS.search(name) or (len(value) >= 16 and looks_generated(value))
    is_secret = _ALWAYS_SECRET.search(name) or (is_odd and not _WORDS.fullmatch(value))
    if not is_secret or MASKED.fullmatch(value) or _PLACEHOLDER.fullmatch(value) or NOT_SECRET.search(name):
        return found[0]
    return found[1] + _mask(found["value"])


def _mask(value: str) -> str:
    return f"hidden-{blake2b(unquote_to_bytes(value.encode(errors='replace')), digest_size=6).hexdigest()}"


def _site(host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host else host.removeprefix("www.")
    return host if port in (None, 80, 443) else f"{host}:{port}"


def _query(query: str) -> str:
    pairs = [pair.partition("=") for pair in filterfalse(_TRACKING.match, query.replace("+", " ").split("&"))]
    if not _PLAIN_QUERY.fullmatch(query):
        pairs = [(_escape(name), sign, _escape(value)) for name, sign, value in pairs]
    return "?" + "&".join(map("".join, sorted(pairs, key=itemgetter(0)))) if pairs else ""


def _escape(part: str) -> str:
    if "=" not in part and "&" not in part and _PLAIN_QUERY.fullmatch(part):
        return part
    return quote(unquote_to_bytes(part.encode(errors="replace")), safe=":@,;")
