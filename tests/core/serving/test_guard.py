"""The checks in front of both servers, driven as an ASGI server would."""

import asyncio
import json

import pytest

from groundwire import ConfigError
from groundwire.serving import Guard, check_address, send_json

KEYS = {"sales": {"api_key": "key-of-sales"}}


async def echo(scope, receive, send):
    await send_json(send, [scope["user"].conversation("c").id, (await receive())["body"].decode()])


@pytest.fixture
def guard(make_web):
    return lambda app=echo, **server: Guard(app, make_web(server=server), lambda _, refusal: str(refusal))


async def call(app, chunks=(b"",), peer="127.0.0.1", **headers):
    fields = [
        (name.replace("_", "-").encode(), value.encode())
        for name, value in ({"host": "localhost:1"} | headers).items()
    ]
    messages = [{"type": "http.request", "body": chunk, "more_body": True} for chunk in chunks]
    messages[-1]["more_body"] = False
    sent = []

    async def receive():
        return messages.pop(0)

    async def send(message):
        sent.append(message)

    await app({"type": "http", "path": "/", "headers": fields, "client": (peer, 1)}, receive, send)
    return sent[0]["status"], json.loads(sent[1]["body"])


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"host": "127.0.0.1:8400"}, 200),
        ({"host": "[::1]:8400"}, 200),
        ({"host": "Gateway.Example:8400"}, 200),
        ({"host": "other.example"}, 421),
        ({"host": "localhost.other.example"}, 421),
        ({"host": "192.0.2.1"}, 421),
        ({"host": ""}, 421),
        ({"origin": "http://localhost:3000"}, 200),
        ({"origin": "https://app.example"}, 200),
        ({"origin": "http://app.example"}, 403),
        ({"origin": "null"}, 403),
        ({"peer": "::ffff:127.0.0.1"}, 200),
        ({"peer": "192.0.2.1"}, 403),
        ({"content_encoding": "gzip"}, 415),
    ],
    ids=str,
)
async def test_without_keys_only_this_machine_is_served(guard, request_, status):
    app = guard(allowed_hosts=["gateway.example"], allowed_origins=["https://app.example/"])
    assert (await call(app, **request_))[0] == status


async def test_keys(guard, monkeypatch):
    monkeypatch.setenv("KEY_OF_BOB", "key-of-support\n")
    app = guard(keys=KEYS | {"support": {"api_key_env": "KEY_OF_BOB"}})
    assert await call(app, authorization="bearer key-of-sales") == (200, ["sales/c", ""])
    assert await call(app, x_api_key="key-of-support", host="192.0.2.1", peer="192.0.2.2") == (
        200,
        ["support/c", ""],
    )
    assert (await call(app, api_key="key-of-sales", host="other.example"))[0] == 421
    for wrong in (
        {},
        {"authorization": "Bearer "},
        {"authorization": "Basic key-of-sales"},
        {"api_key": "key-of-é"},
    ):
        assert (await call(app, **wrong))[0] == 401


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"sales": {"api_key": " "}}, "no key"),
        ({"sales": {"api_key_env": "UNSET_KEY"}}, "UNSET_KEY"),
        ({"a/b": {"api_key": "k"}}, "'a/b'"),
        (KEYS | {"support": KEYS["sales"]}, "same key"),
        ({"sales": {"api_key": "k", "budget": {"usd_per_dya": 1}}}, "usd_per_day"),
    ],
)
def test_bad_keys_stop_the_start(guard, keys, named):
    with pytest.raises(ConfigError, match=named):
        guard(keys=keys)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "gateway.example"])
def test_other_addresses_need_keys(make_web, host):
    with pytest.raises(ConfigError, match=r"server\.keys"):
        check_address(make_web(), host)
    check_address(make_web(server={"keys": KEYS}), host)


def test_keys_and_the_secret_are_never_shown(make_web):
    web = make_web(server={"keys": KEYS, "secret": "the sealing secret"})
    shown = f"{web.settings} {web.explain_settings()}"
    assert "server.keys.sales" in shown
    assert "key-of-sales" not in shown
    assert "the sealing secret" not in shown


async def test_size_is_limited_whatever_is_declared(guard):
    app = guard(max_request_mb=4 / 2**20)
    assert await call(app, [b"ab", b"cd"]) == (200, ["c", "abcd"])
    assert (await call(app, [b"ab", b"cde"]))[0] == 413
    assert (await call(app, content_length="5"))[0] == 413


async def test_concurrency_is_limited_and_recovers(guard):
    released = asyncio.Event()

    async def slow(*request):
        await released.wait()
        await echo(*request)

    app = guard(slow, max_concurrent=2)
    running = [asyncio.create_task(call(app)) for _ in range(2)]
    await asyncio.sleep(0)
    assert (await call(app))[0] == 429
    released.set()
    assert [status for status, _ in await asyncio.gather(*running)] == [200, 200]
    assert (await call(app))[0] == 200
