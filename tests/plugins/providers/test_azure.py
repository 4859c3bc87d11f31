import threading
from itertools import count

import pytest

from groundwire import BadKey, ConfigError
from tests.support.providers import KEY, MockProvider


def tokens(mock):
    assert not any("api-key" in request.headers for request in mock.requests)
    return [request.headers["Authorization"].removeprefix("Bearer ") for request in mock.requests]


def test_the_sdks_variables_are_enough(make_web, monkeypatch):
    with MockProvider("azure") as mock:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{mock.url}/")
        monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "entra-from-environment\n")
        assert make_web(providers=["azure"]).search("tides")
    assert tokens(mock) == ["entra-from-environment"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_function_is_asked_at_each_request_and_wins_over_a_key(connect, is_async):
    numbers = count()

    def token():
        return f"entra-{next(numbers)}"

    async def async_token():
        return token()

    web, mock = connect("azure", token=async_token if is_async else token)
    assert [web.search(text).cached for text in ("tides", "waves", "tides")] == [False, False, True]
    assert tokens(mock) == ["entra-0", "entra-1"]


def test_a_slow_function_does_not_block_other_calls(connect):
    both = threading.Barrier(2, timeout=20)
    web, mock = connect("azure", token=lambda: f"entra-{both.wait()}")
    web.search_many(["tides", "waves"])
    assert sorted(tokens(mock)) == ["entra-0", "entra-1"]


def fails():
    raise RuntimeError("the client secret is hunter2")


@pytest.mark.parametrize(
    ("token", "said"),
    [(fails, "RuntimeError"), (lambda: None, "bare token"), ("a\nhunter2", "one line")],
)
def test_no_usable_token_is_a_bad_key_that_shows_no_secret(connect, token, said):
    web, mock = connect("azure", token=token)
    with pytest.raises(BadKey, match=said) as raised:
        web.search("tides")
    assert "hunter2" not in str(raised.value)
    assert not mock.requests


def test_a_token_that_the_service_repeats_is_hidden(connect):
    web, _ = connect(
        "azure", token=lambda: "entra-secret", fail=(401, {"message": "entra-secret has expired"})
    )
    with pytest.raises(BadKey, match="has expired") as raised:
        web.search("tides")
    assert "entra-secret" not in f"{raised.value} {list(web.records())}"


def test_what_is_missing_is_named(make_web, site):
    with pytest.raises(ConfigError, match="AZURE_OPENAI_ENDPOINT"):
        make_web(providers={"azure": {"api_key": KEY}}).search("tides")
    with pytest.raises(ConfigError, match="AZURE_OPENAI_API_KEY"):
        make_web(providers={"azure": {"base_url": site.url}}).search("tides")
