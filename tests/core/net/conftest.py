import ssl

import pytest
import trustme

from tests.support.server import Server
from tests.support.sites import dns, open_web, other_site

__all__ = ["dns", "open_web", "other_site"]


@pytest.fixture
def tls_site(tmp_path, monkeypatch):
    """A site whose certificate `SSL_CERT_FILE` vouches for."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "secure.test", "news.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    with Server(tls=context) as server:
        yield server
