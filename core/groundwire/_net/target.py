"""A URL in the one spelling that is both judged and requested."""

import re
from functools import lru_cache
from importlib.metadata import version
from urllib.parse import quote, urljoin, urlsplit

import attrs

from groundwire._base.addresses import HOST_NAME, parse_address
from groundwire._base.urls import host_of
from groundwire.errors import InvalidRequest, PolicyRefused

USER_AGENT = f"groundwire/{version('groundwire')}"

_DEFAULT_PORTS = {"http": 80, "https": 443}
_BEFORE_QUERY = re.compile(r"[^?#]*")
_KEPT = "%/:?@!$&'()*+,;=[]|"


@attrs.frozen
class Target:
    """Where one request goes."""

    url: str
    """ASCII, without a user name, a password or a fragment."""

    origin: str
    host: str
    port: int

    route: str = ""
    """A fragment such as `#/docs`, which chooses the page in a single-page application."""

    fragment: str = ""
    """Any other fragment, without its `#`. It names a place in the page, and is never sent."""

    as_html: bool = False
    """The HTML is wanted, of a site that also has the page as Markdown."""

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, url: str, base: str = "") -> "Target":
        """Read an http(s) URL, perhaps relative to `base`, as a browser would."""
        url = _BEFORE_QUERY.sub(lambda start: start[0].replace("\\", "/"), url.strip(), count=1)
        try:
            parts = urlsplit(urljoin(base, url))
            if parts.scheme not in _DEFAULT_PORTS:
                raise PolicyRefused("Only http and https URLs can be opened.")
            host = host_of(f"//{parts.netloc}")
            if address := parse_address(host):
                host = str(address)
            elif not HOST_NAME.fullmatch(host):
                raise ValueError
            port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
            path, query, route = (quote(part, _KEPT, errors="surrogateescape") for part in parts[2:])
        except ValueError:
            raise InvalidRequest(
                "The URL has no valid host and port. Write it like https://host/path."
            ) from None
        origin = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}"
        if port != _DEFAULT_PORTS[parts.scheme]:
            origin += f":{port}"
        if "/./" in f"{path}/" or "/../" in f"{path}/":
            path = urlsplit(urljoin(origin, f"/.{path}")).path
        route = f"#{route}" if route.startswith(("/", "!")) else ""
        fragment = "" if route else parts.fragment
        return cls(f"{origin}{path or '/'}{query and '?'}{query}", origin, host, port, route, fragment)
