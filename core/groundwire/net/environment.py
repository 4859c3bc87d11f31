"""What both clients take from the environment: proxies, trusted certificates and a name."""

import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version

import certifi
from yarl import URL

from groundwire.errors import ConfigError

USER_AGENT = f"groundwire/{version('groundwire')}"


def tls_context() -> ssl.SSLContext:
    """Return a context that trusts `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else certifi's roots."""
    return _tls_context(os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None)


@lru_cache(maxsize=4)
def _tls_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(
            cafile=file if file or folder else certifi.where(), capath=folder
        )
    except OSError as error:
        raise ConfigError(f"SSL_CERT_FILE must name a file of PEM certificates ({error}).") from None
    context.set_alpn_protocols(["http/1.1"])
    return context


class Proxies:
    """The proxy variables, as they were when this was made."""

    def __init__(self) -> None:
        self._variables = urllib.request.getproxies_environment()

    def for_url(self, url: URL) -> URL | None:
        """Return the proxy that a request must go through, if any."""
        proxy = self._variables.get(url.scheme) or self._variables.get("all")
        if not proxy or self._exempt(url):
            return None
        with suppress(ValueError):
            parsed = URL(proxy if "://" in proxy else f"http://{proxy}")
            if parsed.scheme in ("http", "https") and parsed.host:
                return parsed
        # Going direct instead would defeat a proxy that is there for privacy.
        raise ConfigError(
            f"The proxy for {url.scheme} URLs must be an http:// or https:// URL; SOCKS is not supported. "
            f"Set {url.scheme.upper()}_PROXY to one, or add {url.host} to NO_PROXY."
        )

    def _exempt(self, url: URL) -> bool:
        host = (url.raw_host or "").rstrip(".")
        for entry in self._variables.get("no", "").lower().replace(",", " ").split():
            name = entry.removesuffix(f":{url.port}").lstrip("*.").strip("[]")
            if entry == "*" or f".{host}".endswith(f".{name}"):
                return True
            with suppress(ValueError):
                if ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False):
                    return True
        return False
