import shutil
import ssl
import subprocess
import sys
from datetime import UTC, datetime

import pytest
import trustme

from groundwire import Outage, Unreachable
from groundwire._net import tls
from groundwire.plugin import service_client
from tests.support.server import Server
from tests.support.sites import PROSE, article


@pytest.fixture(autouse=True)
def no_chosen_roots(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    tls._tls_context.cache_clear()
    yield
    tls._tls_context.cache_clear()


def serving(authority, name="127.0.0.1", **options):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name, **options).configure_cert(context)
    return Server(tls=context)


@pytest.fixture(params=["OpenSSL's own", "the distribution's"])
def company(request, tmp_path, monkeypatch):
    """An authority in a stand-in for the system's store."""
    if sys.platform != "linux" or not shutil.which("openssl"):
        pytest.skip("it needs Linux and the openssl command")
    authority, folder = trustme.CA(), tmp_path / "certs"
    folder.mkdir()
    authority.cert_pem.write_to_path(folder / "company.pem")
    subprocess.run([shutil.which("openssl"), "rehash", folder], check=True)
    if request.param == "OpenSSL's own":
        monkeypatch.setattr(
            ssl.SSLContext, "set_default_verify_paths", lambda self: self.load_verify_locations(capath=folder)
        )
    else:
        monkeypatch.setattr(tls, "_SYSTEM_FOLDER", str(folder))
    return authority


async def test_a_root_in_the_systems_store_is_trusted_by_both_clients(company, open_web):
    with serving(company) as site:
        url = site.page("/", article())
        assert (await open_web(fetch={"allow_private": [site.address]}).afetch(url)).content == PROSE
        async with service_client() as client:
            assert PROSE in (await client.get(url)).text


def test_the_variable_replaces_the_store_and_the_error_says_so(company, open_web, tmp_path, monkeypatch):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "other.pem"))
    with serving(company) as site, pytest.raises(Unreachable, match="now replaces"):
        open_web(fetch={"allow_private": [site.address]}).fetch(site.url)


def test_public_roots_are_trusted_where_the_system_has_none(monkeypatch, tmp_path):
    monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", lambda self: None)
    monkeypatch.setattr(tls, "_SYSTEM_FOLDER", str(tmp_path / "missing"))
    context = tls.tls_context()
    assert context.cert_store_stats()["x509_ca"] > 50
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT


@pytest.mark.parametrize(
    ("options", "remedy"),
    [({"name": "other.test"}, "another host"), ({"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, "clock")],
)
def test_a_fault_of_the_sites_own_is_told_apart(company, open_web, options, remedy):
    with serving(company, **options) as site, pytest.raises(Unreachable, match=remedy) as raised:
        open_web(fetch={"allow_private": [site.address]}).fetch(site.url)
    assert "SSL_CERT_FILE" not in str(raised.value)


def test_an_unknown_authority_names_the_remedy_and_is_not_tried_again(open_web):
    remedy = "set SSL_CERT_FILE .* system's store"
    with serving(trustme.CA()) as site:
        web = open_web(
            fetch={"allow_private": [site.address], "retries": 2},
            providers={"searxng": {"base_url": site.url}},
            search={"retries": 0},
        )
        with pytest.raises(Unreachable, match=remedy):
            web.fetch(site.url)
        assert len(next(web.records()).attempts) == 1
        with pytest.raises(Outage, match=remedy):
            web.search("tides")
