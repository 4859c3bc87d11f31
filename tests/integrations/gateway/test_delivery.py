"""Passing through, streaming, errors, and clients or servers that go away."""

import asyncio
import json
import signal
import sys
import threading
from contextlib import closing
from http.client import HTTPConnection
from itertools import islice

import anthropic
import httpx
import openai
import pytest
from aiohttp import web
from hypothesis import given, settings, strategies as st

from groundwire_gateway.responses import writer
from tests.integrations.gateway.conftest import (
    SEARCH,
    SERVER_FETCH,
    SERVER_SEARCH,
    SNIPPET,
    WEATHER,
    events_of,
    searching,
    user,
)
from tests.support.models import KEY, Asked, MockModel
from tests.support.serving import command, wait_until, write_settings

BODIES = {
    "responses": ("/v1/responses", {"model": "m", "input": "tea?"}, SEARCH),
    "anthropic": ("/v1/messages", {"model": "m", "max_tokens": 9, "messages": [user("tea?")]}, SERVER_SEARCH),
}
fronts = pytest.mark.parametrize("front", BODIES)


class Stalling:
    """A model that streams `before`, waits to be released, and streams `after`."""

    def __init__(self, model, before, after=b""):
        self.before, self.after = before, after
        self.released, self.dropped = threading.Event(), threading.Event()
        model.routes[model.dialect.path] = self._answer

    async def _answer(self, request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(self.before)
        try:
            while not self.released.is_set():  # noqa: ASYNC110 - another thread sets it
                await asyncio.sleep(0.005)
        except asyncio.CancelledError:
            self.dropped.set()
            raise
        await response.write(self.after)
        return response


def chunk(text):
    return b'data: {"choices": [{"delta": {"content": "%b"}}]}\n\n' % text.encode()


def read_until(lines, word):
    return next(line for line in lines if word in line)


@fronts
def test_a_plain_request_passes_through_unchanged(make_rig, front):
    rig, (path, body, _) = make_rig(front), BODIES[front]
    sent = b'event: novel\r\ndata: {"a":  1.50}\r\n\r\n: note\n\ndata: {"b": "\xe8\x8c\xb6"}\n\n'
    Stalling(rig.model, sent[:20], sent[20:]).released.set()
    body = body | {"stream": True, "novel": {"kept": [1, None]}, "tools": [{"type": "bash_20250124"}]}
    headers = {
        "x-api-key": "mine",
        "cookie": "mine",
        "anthropic-beta": "b",
        "anthropic-version": "2026-10-21",
    }
    assert rig.http.post(rig.url + path, json=body, headers=headers).content == sent
    [seen] = rig.model.requests
    assert seen.json == body | {"model": "mock"}
    assert (seen.headers["anthropic-beta"], seen.headers.getall("anthropic-version")) == ("b", ["2026-10-21"])
    assert "mine" not in seen.headers.values()


@pytest.mark.parametrize("stream", [False, True])
def test_a_response_that_was_passed_through_can_be_continued_with_a_search(make_rig, stream):
    rig = make_rig("responses", server={"keys": {"a": {"api_key": "key-of-a"}, "b": {"api_key": "key-of-b"}}})
    rig.model.script = ["Hello.", searching("tea"), "Done."]
    reply = rig.responses("key-of-a", input="Hi.", tools=[], stream=stream)
    first = events_of(reply)[-1]["response"] if stream else reply.json()
    assert first["id"] in rig.model.dialect.issued
    assert rig.responses("key-of-b", tools=[], previous_response_id=first["id"]).status_code == 404
    assert rig.responses("key-of-a", previous_response_id=first["id"]).status_code == 200
    assert rig.model.asked[-1].texts[:3] == [("user", "Hi."), ("assistant", "Hello."), ("user", "tea?")]
    assert SNIPPET in rig.model.asked[-1].results[0]


@fronts
def test_a_model_that_cannot_stream_still_serves_a_plain_stream(make_rig, front):
    first, (path, body, _) = make_rig(front), BODIES[front]
    rig = make_rig(beside=first, models={"m": first.model.settings | {"stream": False}})
    rig.model.script = ["Hello."]
    events = events_of(rig.post(path, body | {"stream": True}))
    assert events[-1]["type"] in ("response.completed", "message_stop")
    assert not rig.last_body().get("stream")


@fronts
@pytest.mark.parametrize("translated", [False, True])
def test_upstream_errors_have_the_fronts_format_and_no_key(make_rig, front, translated, caplog):
    rig, (path, body, tool) = make_rig(front), BODIES[front]
    body = body | {"tools": [tool] * translated, "stream": True}
    for fault, status in (
        ((400, f"Bad for {KEY}."), 400),
        (429, 429),
        ((401, f"Bad {KEY}."), 502),
        ("garbage", 502),
    ):
        rig.model.fail = [fault]
        reply = rig.post(path, body)
        assert reply.status_code == status
        assert reply.json()["error"]["message"]
        assert reply.json().get("type") == ("error" if front == "anthropic" else None)
        assert KEY not in reply.text + caplog.text


def test_a_stream_that_breaks_off_raises_in_both_sdks(rig):
    Stalling(rig.model, chunk("Half")).released.set()
    slow = rig.model.routes[rig.model.dialect.path]

    async def breaking_late(request):
        response = await slow(request)
        await asyncio.sleep(0.05)
        return response

    rig.model.routes[rig.model.dialect.path] = breaking_late
    with pytest.raises(openai.APIError, match="broke off"):
        list(rig.openai.responses.create(model="m", input="tea?", stream=True))
    with pytest.raises(anthropic.APIError, match="broke off"):
        list(rig.anthropic.messages.create(model="m", max_tokens=9, messages=[user("tea?")], stream=True))


@fronts
def test_text_is_relayed_as_it_arrives_with_pings(make_rig, front):
    rig, (path, body, tool) = make_rig(server={"ping_seconds": 0.02}), BODIES[front]
    model = Stalling(rig.model, chunk("Early"), chunk("Late.") + b"data: [DONE]\n\n")
    with rig.http.stream("POST", rig.url + path, json=body | {"stream": True, "tools": [tool]}) as reply:
        lines = reply.iter_lines()
        assert read_until(lines, "Early")
        assert read_until(lines, "ping")
        model.released.set()
        assert read_until(lines, "Late")


@pytest.fixture
def long_call(make_rig, monkeypatch):
    """A gateway, and an event until which its model keeps writing the arguments of the client's tool."""
    monkeypatch.setattr(writer, "_SECONDS_WITHOUT_EVENT", 0.05)
    rig, enough = make_rig(server={"ping_seconds": 0.02}), threading.Event()

    def piece(**function):
        delta = {"tool_calls": [{"index": 0, "id": "c", "function": function}]}
        return f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode()

    async def answer(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(piece(name="f", arguments='{"city": "Paris'))
        while not enough.is_set():
            await response.write(piece(arguments=" "))
            await asyncio.sleep(0.001)
        await response.write(piece(arguments='"}') + b"data: [DONE]\n\n")
        return response

    rig.model.routes[rig.model.dialect.path] = answer
    yield rig, enough
    enough.set()


def test_a_long_call_does_not_starve_a_messages_client(long_call):
    (rig, enough), (path, body, _) = long_call, BODIES["anthropic"]
    body = body | {"stream": True, "tools": [{"name": "f", "input_schema": WEATHER}]}
    with rig.http.stream("POST", rig.url + path, json=body) as reply:
        lines = reply.iter_lines()
        for _ in range(3):
            assert read_until(lines, "event: ping")
        enough.set()
        assert read_until(lines, "Paris")


def test_a_long_call_does_not_starve_a_responses_client_that_ignores_comments(long_call):
    (rig, enough), tools = long_call, [{"type": "function", "name": "f", "parameters": WEATHER}]
    with rig.openai.responses.stream(model="m", input="Where?", tools=tools) as stream:
        assert [event.type for event in islice(stream, 4)][1:] == ["response.in_progress"] * 3
        enough.set()
        assert "Paris" in stream.get_final_response().output[-1].arguments


@pytest.mark.parametrize("protocol", ["chat", "responses"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_stops_the_model(make_rig, protocol, stream):
    rig = make_rig(protocol)
    model = Stalling(rig.model, b": wait\n\n")
    with leaving(rig, {"stream": stream}):
        wait_until(lambda: rig.model.requests)
    assert model.dropped.wait(30)


def test_a_client_that_leaves_stops_the_search(rig):
    rig.provider.fail = "hang"
    with leaving(rig, {"tools": [SEARCH]}):
        wait_until(lambda: rig.provider.queries)
    wait_until(lambda: [record.outcome for record in rig.web.records()] == ["cancelled"])
    assert len(rig.model.requests) == 1


def leaving(rig, fields):
    connection = HTTPConnection(rig.url.removeprefix("http://"))
    connection.request("POST", "/v1/responses", json.dumps({"model": "m", "input": "tea?", **fields}))
    return closing(connection)


def test_unknown_models_go_to_the_default_or_are_named(make_rig):
    strict = make_rig()
    reply = strict.messages(model="claude-opus")
    assert (reply.status_code, reply.json()["error"]["type"]) == (404, "not_found_error")
    assert "default_model" in reply.json()["error"]["message"]
    lenient = make_rig(beside=strict, server={"default_model": "m"})
    assert lenient.messages(model="claude-opus").json()["model"] == "claude-opus"


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be handled there")
def test_shutdown_lets_a_running_stream_end(tmp_path, http, site):
    with MockModel(typed=False) as model:
        stalling = Stalling(model, chunk("Early"), chunk("Late.") + b"data: [DONE]\n\n")
        config = write_settings(
            tmp_path / "a.toml", models={"m": model.settings}, providers={"searxng": {"base_url": site.url}}
        )
        with command("serve", "--config", config) as (process, url):
            body = {"model": "m", "input": "tea?", "stream": True}
            with http.stream("POST", f"{url}/v1/responses", json=body) as reply:
                lines = reply.iter_lines()
                read_until(lines, "Early")
                process.send_signal(signal.SIGTERM)
                wait_until(lambda: not is_up(http, url))
                stalling.released.set()
                assert read_until(lines, "response.completed")
            assert process.wait(30) == 0
            assert process.stderr.read() == ""


def is_up(http, url):
    try:
        return http.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@pytest.mark.parametrize("front", [*BODIES, "codex"])
def test_no_malformed_request_is_a_server_error(rig, front):
    rig.model.typed = False
    if front == "codex":
        commands = {
            "search_query": [{"q": "tea", "recency": 3}],
            "find": [{"ref_id": rig.page, "pattern": "a"}],
        }
        path, body = "/v1/alpha/search", {"id": "a", "commands": commands, "settings": {"filters": {}}}
    elif front == "responses":
        function = {"type": "function", "name": "f", "description": "F.", "parameters": WEATHER}
        tools = [
            SEARCH | {"filters": {"blocked_domains": ["a.b"]}},
            {"type": "namespace", "name": "n", "tools": [function]},
            function,
        ]
        output = rig.responses(store=False).json()["output"]
        path, body = "/v1/responses", {"model": "m", "tools": tools, "input": [user("a"), *output, user("b")]}
        body |= {
            "reasoning": {"effort": "low"},
            "text": {"format": {"type": "text"}},
            "tool_choice": {"type": "function", "name": "f"},
        }
    else:
        tools = [
            SERVER_SEARCH,
            SERVER_FETCH | {"citations": {"enabled": True}},
            {"name": "f", "description": "F.", "input_schema": WEATHER},
        ]
        said = {"role": "assistant", "content": rig.messages(tools=tools).json()["content"]}
        path, body = (
            "/v1/messages",
            BODIES[front][1] | {"tools": tools, "messages": [user("a"), said, user("b")]},
        )
        body |= {"system": [{"type": "text", "text": "Hi."}], "thinking": {"type": "adaptive"}}
    answer = f"Yes [tea]({rig.page})."
    rig.model.script = lambda _: answer
    rig.model.dialect.accept = lambda _, sent, *__: Asked(sent)

    @settings(max_examples=100)
    @given(
        st.integers(0, len(list(places(body))) - 1),
        st.sampled_from([None, 7, "", "[", [], [7], {}, [{}], ...]),
    )
    def check(place, junk):
        broken = json.loads(json.dumps(body))
        holder, key = list(places(broken))[place]
        holder[key] = junk
        if junk is ...:
            del holder[key]
        assert rig.post(path, broken).status_code < 500, (key, junk)

    check()
    for raw in b"", b"[]", b"\xff", b'{"a":' * 100_000, b'{"model": "\\ud800"}':
        assert rig.http.post(rig.url + path, content=raw).status_code == 400


def test_a_background_response_is_polled_at_its_model(make_rig):
    rig, response = make_rig("responses"), {"id": "resp_1", "output": []}
    for path, status in ("/v1/responses", "queued"), ("/v1/responses/resp_1", "completed"):
        rig.model.page(path, json.dumps(response | {"status": status}), "application/json")
    assert rig.responses(tools=[], background=True).json()["status"] == "queued"
    assert [rig.openai.responses.retrieve("resp_1").status for _ in range(2)] == ["completed"] * 2
    assert [request.method for request in rig.model.requests] == ["POST", "GET"]


def test_tokens_are_counted_only_by_a_model_of_the_protocol(make_rig):
    claude, body = make_rig("anthropic"), {"model": "m", "messages": [user("tea?")]}
    claude.model.page("/v1/messages/count_tokens", '{"input_tokens": 7}', "application/json")
    assert claude.anthropic.messages.count_tokens(**body).input_tokens == 7
    assert make_rig("chat").post("/v1/messages/count_tokens", body).status_code == 404


def test_the_relay_pings_between_events_and_masks_keys_in_errors(make_rig):
    rig, (path, body, _) = make_rig("anthropic", server={"ping_seconds": 0.02}), BODIES["anthropic"]
    model = Stalling(
        rig.model, b'event: error\ndata: {"error": {"message": "Bad ', f'{KEY}"}}}}\n\n'.encode()
    )
    with rig.http.stream("POST", rig.url + path, json=body | {"stream": True}) as reply:
        lines = reply.iter_lines()
        assert next(lines) == "event: ping"
        model.released.set()
        assert read_until(lines, "Bad") == 'data: {"error": {"message": "Bad [hidden]"}}'
