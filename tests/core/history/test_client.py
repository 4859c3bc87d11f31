"""The model client: keys, retries, quirks and prices."""

import json

import httpx
import pytest

import groundwire
from groundwire import ConfigError, ModelError
from groundwire.history import (
    Message,
    NamedTool,
    Opaque,
    OutputFormat,
    ReasoningDelta,
    Request,
    Text,
    TextDelta,
    Tokens,
)
from tests.support.models import KEY, PROTOCOLS, MockModel, Say
from tests.support.models_dialect import THOUGHT

HELLO = Request(messages=[Message("user", (Text("Hello"),))])


@pytest.fixture
async def client_of(make_web):
    async with httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(verify=False)) as http:
        yield lambda name="m", **table: groundwire.Web.model(
            make_web(models={name: table} if table else {}), name, http
        )


@pytest.fixture(params=PROTOCOLS)
def mock(request):
    with MockModel(request.param, script=lambda _: "茶 and 🍵,\u2028as you like them.") as model:
        yield model


async def test_a_stream_is_deltas_and_then_the_reply(client_of, mock):
    client = client_of(**mock.settings)
    *deltas, reply = [event async for event in client.stream(HELLO)]
    texts = [delta.text for delta in deltas if isinstance(delta, TextDelta)]
    thought = "".join(delta.text for delta in deltas if isinstance(delta, ReasoningDelta))
    assert len(texts) > 1
    assert "".join(texts) == reply.message.text == (await client.complete(HELLO)).message.text
    assert thought == ("" if mock.protocol == "responses" else THOUGHT)
    assert (reply.stop, reply.tokens) == ("end", Tokens(input=100, output=20, cached=40))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("schema", [None, {"type": "object"}])
async def test_every_field_of_a_request_is_valid_by_the_sdks_types(client_of, make_web, protocol, schema):
    request = Request(
        messages=[Message("system", (Text("B"),)), *HELLO.messages],
        system="A",
        tools=make_web().toolbox().specs,
        strict_tools=frozenset({"web_fetch"}),
        tool_choice=NamedTool("web_search"),
        parallel_tool_calls=False,
        max_tokens=500,
        effort="low",
        temperature=0.25,
        stop=["END"],
        output_format=OutputFormat(schema=schema),
    )
    with MockModel(protocol, thinking=False) as mock:
        await client_of(**mock.settings).complete(request)
    [asked] = mock.asked
    assert (asked.tool_choice, asked.system[:4], mock.refusals) == ("web_search", "A\n\nB", [])
    assert all(value in str(asked.body) for value in ("500", "'low'", "0.25", "'strict': True"))


async def test_a_busy_model_is_asked_again(client_of, mock):
    mock.fail = [429, 503, 529]
    assert (await client_of(**mock.settings).complete(HELLO)).stop == "end"
    mock.fail = [429, 429]
    with pytest.raises(ModelError, match="HTTP 429") as raised:
        await client_of(**mock.settings, retries=1).complete(HELLO)
    assert (raised.value.status, len(mock.asked)) == (429, 6)


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ((400, "Too long."), "HTTP 400: Too long."),
        ((429, "insufficient_quota"), "HTTP 429"),
        ((429, "Later.", {"Retry-After": "3600"}), "HTTP 429"),
        ((307, "Moved.", {"Location": "/elsewhere"}), "HTTP 307"),
        ("garbage", "Check its base_url and protocol"),
        ("hang", "silent for 0.3 s"),
    ],
)
async def test_what_waiting_cannot_mend_fails_at_once(client_of, fault, says):
    with MockModel(fail=[fault]) as mock, pytest.raises(ModelError, match=says):
        await client_of(**mock.settings, timeout=0.3 if fault == "hang" else 60).complete(HELLO)
    assert len(mock.requests) <= 1


async def test_a_stream_that_breaks_off_is_no_answer(client_of, mock):
    mock.script, mock.fail = lambda _: "word " * 100, ["cut"]
    with pytest.raises(ModelError, match="broke off"):
        [event async for event in client_of(**mock.settings).stream(HELLO)]
    assert len(mock.asked) == 1


async def test_an_overload_reported_in_the_stream_is_retried(client_of):
    overloaded = Say(events=[{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}])
    with MockModel("anthropic", [overloaded, "Hi."]) as mock:
        *_, reply = [event async for event in client_of(**mock.settings).stream(HELLO)]
    assert reply.message.text == "Hi."


async def test_a_refused_key_is_not_repeated(client_of, mock):
    with pytest.raises(ModelError, match=r"provided: \[hidden\].*Check its key") as raised:
        await client_of(**{**mock.settings, "api_key": "sk-wrong-key"}).complete(HELLO)
    assert raised.value.status == 401
    assert raised.value.__cause__ is None


async def test_a_key_in_the_headers_or_the_body_is_not_repeated(client_of):
    table = {"headers": {"X-Credential": "one-secret"}, "body": {"vendor": {"api_key": "two-secret"}}}
    with MockModel("chat", fail=[(403, "Neither one-secret nor two-secret.")]) as mock:
        mock.typed = False
        with pytest.raises(ModelError, match=r"Neither \[hidden\] nor \[hidden\]"):
            await client_of(**mock.settings, **table).complete(HELLO)


async def test_a_header_that_cannot_be_sent_is_named_without_its_value(client_of):
    with pytest.raises(ConfigError, match=r"odd character in 'X-Key'\.$"):
        client_of(base_url="http://127.0.0.1:9", headers={"X-Key": "secret\n"})


BARE = {
    "chat": {"choices": [{"message": {"content": "Tea."}}]},
    "anthropic": {"content": [{"type": "text", "text": "Tea."}]},
    "responses": {"output": [{"type": "message", "content": [{"type": "output_text", "text": "Tea."}]}]},
}
BARE_EVENTS = {
    "chat": [{"choices": [{"delta": {"content": "Tea."}, "finish_reason": "stop"}]}],
    "anthropic": [
        {"type": "content_block_start", "index": 0, "content_block": BARE["anthropic"]["content"][0]},
        {"type": "message_stop"},
    ],
    "responses": [{"type": "response.completed", "response": BARE["responses"]}],
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("label", ["application/json", "text/event-stream"])
@pytest.mark.parametrize("streams", [False, True])
async def test_a_bare_reply_is_read_whatever_its_label(client_of, site, protocol, label, streams):
    events = "\n".join(f"data: {json.dumps(event)}\n" for event in BARE_EVENTS[protocol])
    site.page("*", events if streams else f"\n{json.dumps(BARE[protocol])}", label)
    *deltas, reply = [event async for event in client_of(protocol=protocol, base_url=site.url).stream(HELLO)]
    assert (deltas, reply.message.text, reply.stop) == ([TextDelta("Tea.")], "Tea.", "end")


async def test_a_model_that_may_not_stream_is_asked_for_whole_replies(client_of):
    with MockModel("chat", fail=[(400, "You must be verified to stream this model.")]) as mock:
        client = client_of(**mock.settings)
        for _ in range(2):
            assert [event async for event in client.stream(HELLO)][-1].stop == "end"
    assert [asked.body.get("stream") for asked in mock.asked] == [True, None, None]


async def test_a_quirk_is_learnt_from_a_refusal_once(client_of, make_web):
    forced = Request(messages=HELLO.messages, tools=make_web().toolbox().specs, tool_choice="required")
    with MockModel("chat") as mock:
        client = client_of(**mock.settings)
        await client.complete(forced)
        await client.complete(forced)
        await client_of("deepseek", **mock.settings).complete(forced)
    assert (len(mock.refusals), len(mock.asked)) == (1, 3)


async def test_a_bad_value_teaches_nothing(client_of):
    hot = Request(messages=HELLO.messages, temperature=9)
    with MockModel(fail=[(400, "temperature must be at most 2")]) as mock:
        client = client_of(**mock.settings)
        with pytest.raises(ModelError, match="at most 2"):
            await client.complete(hot)
        await client.complete(hot)
    assert mock.asked[-1].body["temperature"] == 9


async def test_reasoning_that_its_vendor_no_longer_takes_is_left_out(client_of):
    with MockModel("anthropic") as mock:
        client = client_of(**mock.settings)
        stale = Opaque(client.origin, {"type": "thinking", "thinking": "", "signature": "old"})
        await client.complete(
            Request(messages=[*HELLO.messages, Message("assistant", (stale, Text("Hi."))), *HELLO.messages])
        )
    assert (len(mock.refusals), mock.asked[0].texts[1]) == (1, ("assistant", "Hi."))


@pytest.mark.parametrize(
    ("name", "variable", "url", "header"),
    [
        ("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com/v1/chat/completions", "Authorization"),
        ("openai/gpt-5.5", "OPENAI_API_KEY", "https://api.openai.com/v1/responses", "Authorization"),
        ("anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1/messages", "x-api-key"),
        ("azure/mine", "AZURE_OPENAI_API_KEY", "https://r.openai.azure.com/openai/v1/responses", "api-key"),
    ],
)
async def test_a_preset_needs_only_its_variables(client_of, monkeypatch, name, variable, url, header):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://r.openai.azure.com/")
    with pytest.raises(ConfigError, match=f"Set {variable}"):
        client_of(name)
    monkeypatch.setenv(variable, f"{KEY}\n")
    client = client_of(name)
    assert client.url == url
    assert (await client.headers())[header].endswith(KEY)


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:1", "https://api.deepseek.com.evil.example", "http://api.deepseek.com"]
)
async def test_a_presets_key_goes_elsewhere_only_when_the_user_says_so(client_of, monkeypatch, url):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    assert KEY not in str(await client_of("deepseek", base_url=url).headers())
    assert KEY not in str(await client_of(preset="deepseek", base_url=url).headers())
    assert KEY in str(await client_of("deepseek", base_url=url, api_key_env="DEEPSEEK_API_KEY").headers())


@pytest.mark.parametrize("is_async", [False, True])
async def test_azure_asks_the_token_provider_for_each_request(client_of, is_async):
    tokens = iter(["first-token", "second-token"])

    async def later():
        return next(tokens)

    with MockModel("responses") as mock:
        provider = later if is_async else tokens.__next__
        client = client_of(preset="azure", base_url=mock.url, model="mine", token_provider=provider)
        for mock.key in ("first-token", "second-token"):
            await client.complete(HELLO)
    assert [seen.path for seen in mock.requests] == ["/openai/v1/responses"] * 2


@pytest.mark.parametrize(
    ("name", "table", "says"),
    [
        ("depseek", {}, "Did you mean 'deepseek'"),
        ("m", {"model": "x"}, "has no address"),
        ("m", {"base_url": "localhost:8000"}, "not a valid URL"),
        ("m", {"base_url": "http://127.0.0.1:port"}, "not a valid URL"),
        ("m", {"base_url": "http://127.0.0.1", "protocol": "gemini"}, "must be responses, anthropic or chat"),
        ("m", {"base_url": "http://127.0.0.1", "api_key_env": "UNSET"}, "Set UNSET"),
        ("m", {"base_url": "http://127.0.0.1", "api_key": "two\nlines"}, "line break"),
        ("m", {"base_url": "http://127.0.0.1", "quirks": {"samplng": False}}, "Did you mean 'sampling'"),
        ("azure", {"base_url": "http://127.0.0.1"}, "Name the deployment"),
    ],
)
async def test_bad_settings_say_what_to_do(client_of, name, table, says):
    with pytest.raises(ConfigError, match=says):
        client_of(name, **table)


async def test_cost_follows_the_prices_and_is_never_guessed(client_of):
    tokens, table = Tokens(input=1_000_000, cached=400_000, output=100_000), {"base_url": "http://127.0.0.1"}
    assert client_of(**table, usd_per_million_input=2).cost(tokens) is None
    table |= {"usd_per_million_input": 2, "usd_per_million_output": 10}
    assert client_of(**table).cost(tokens) == pytest.approx(3)
    assert client_of(**table, usd_per_million_cached=0.5).cost(tokens) == pytest.approx(2.4)
