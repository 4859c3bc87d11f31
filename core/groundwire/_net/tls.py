"""Whose certificates are trusted, and what to do about one that is not."""

import os
import ssl
import sys
from functools import lru_cache

import certifi

from groundwire.errors import ConfigError

# A Python that brings its own OpenSSL, as conda's does, would look only in its own folder.
_SYSTEM_FOLDER = "/etc/ssl/certs"

_CHECK_THE_CLOCK = "if this machine's clock is right, only the site can mend that"
_CHECK_THE_HOST = "it was made for another host; try the name with or without www"
_REMEDIES = {9: _CHECK_THE_CLOCK, 10: _CHECK_THE_CLOCK, 62: _CHECK_THE_HOST, 64: _CHECK_THE_HOST}
"""By OpenSSL's code."""


def tls_context() -> ssl.SSLContext:
    """Return a context that trusts `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system and certifi."""
    return _tls_context(*_chosen_roots())


def remedy(error: Exception) -> str:
    """Say what would make a certificate pass."""
    if known := _REMEDIES.get(getattr(error, "verify_code", 0)):
        return known
    unless = ", which SSL_CERT_FILE or SSL_CERT_DIR now replaces" if any(_chosen_roots()) else ""
    return (
        "to trust a private authority, set SSL_CERT_FILE to a PEM bundle that holds it, "
        f"or add it to the system's store{unless}"
    )


def _chosen_roots() -> tuple[str | None, str | None]:
    return os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None


@lru_cache(maxsize=4)
def _tls_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=file, capath=folder) if file or folder else _of_system()
    except OSError as error:
        raise ConfigError(f"SSL_CERT_FILE must name a file of PEM certificates ({error}).") from None
    # Python 3.13 refuses the many company roots that lack an extension which no browser asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["http/1.1"])
    return context


def _of_system() -> ssl.SSLContext:
    """With certifi's roots besides, for a container that has none."""
    context: ssl.SSLContext
    if sys.platform == "darwin":
        # Only here: on Linux truststore reads all the roots again for each connection, in 20 ms.
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    context.load_verify_locations(certifi.where(), _SYSTEM_FOLDER if sys.platform == "linux" else None)
    return context
