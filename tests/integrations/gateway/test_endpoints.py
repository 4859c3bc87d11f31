"""The plain endpoints, and Codex's own search."""

import re

import jsonschema
import pytest

from tests.integrations.gateway.conftest import PAGE, SNIPPET


def test_search_and_fetch_answer_as_the_openapi_document_says(rig):
    document = rig.http.get(f"{rig.url}/openapi.json").json()

    def call(path, body, outcome):
        operation, reply = document["paths"][path]["post"], rig.post(path, body)
        for value, part in (body, operation["requestBody"]), (reply.json(), operation["responses"][outcome]):
            jsonschema.validate(value, document | part["content"]["application/json"]["schema"])
        return reply.json()

    found = call("/v1/search", {"query": "tea", "count": 2, "location": {"country": "DE"}}, "200")
    assert found["text"] == rig.web.search("tea", count=2, location="DE").text
    assert PAGE in call("/v1/fetch", {"url": rig.page, "conversation": "ticket"}, "200")["content"]
    assert [source.url for source in rig.web.conversation("ticket").sources()] == [rig.page]
    assert PAGE in call("/v1/fetch", {"url": rig.page, "full": True}, "200")["content"]
    assert call("/v1/fetch", {"url": f"{rig.site.url}/absent"}, "default")["error"]["code"] == "http_error"
    read = call("/v1/search", {"query": "bitter tea", "count": 1, "read": True}, "200")
    assert "makes it bitter" in read["results"][0]["passages"]
    for degrees, is_right in (80, True), (95, False):
        answer = f"Green tea is steeped at {degrees} degrees [tea]({rig.page})."
        assert call("/v1/verify", {"answer": answer, "conversation": "ticket"}, "200")["ok"] == is_right
    described = document["paths"]["/v1/usage"]["get"]["responses"]["200"]["content"]["application/json"]
    jsonschema.validate(rig.http.get(f"{rig.url}/v1/usage").json(), document | described["schema"])


def test_a_key_verifies_and_sees_only_its_own(make_rig):
    rig = make_rig(server={"keys": {"a": {"api_key": "key-of-a"}, "b": {"api_key": "key-of-b"}}})
    reply = rig.responses("key-of-a")
    answer, conversation = (
        reply.json()["output"][-1]["content"][0]["text"],
        reply.headers["groundwire-conversation"],
    )
    rig.post("/v1/search", {"query": "oolong"}, "key-of-a")

    def verify(key, **more):
        return rig.post("/v1/verify", {"answer": answer, "conversation": conversation, **more}, key).json()

    def usage(key, /, **params):
        return rig.http.get(f"{rig.url}/v1/usage", params=params, headers={"x-api-key": key}).json()

    assert [verify(key)["citations"][0]["seen"] for key in ("key-of-a", "key-of-b")] == ["read", "never"]
    assert verify("key-of-a", judge="m")["citations"][0]["opinion"]
    assert "no model named" in verify("key-of-a", judge="unlisted")["error"]["message"]
    assert [usage(key)["calls"] for key in ("key-of-a", "key-of-b")] == [3, 0]
    assert [usage(key, conversation=conversation)["calls"] for key in ("key-of-a", "key-of-b")] == [2, 0]
    assert usage("key-of-a", since="2999-01-01")["providers"] == []
    assert "'key'" in usage("key-of-b", key="a")["error"]["message"]


def test_failures_have_a_status_and_a_code(make_rig):
    rig = make_rig(policy={"blocked_domains": ["127.0.0.1"]})
    rig.provider.fail = "outage"
    replies = [
        rig.post("/v1/search", {"query": "tea", "cuont": 2}),
        rig.post("/v1/search", {"query": "tea"}),
        rig.post("/v1/fetch", {"url": rig.page}),
        rig.post("/v1/embeddings", {}),
    ]
    outcomes = [(reply.status_code, reply.json()["error"]["code"]) for reply in replies]
    assert outcomes == [(400, "invalid_request"), (502, "outage"), (403, "policy"), (404, "rejected")]


def test_only_health_and_the_document_need_no_key(make_rig):
    rig = make_rig(server={"keys": {"a": {"api_key": "key-of-a"}}})
    assert rig.http.get(f"{rig.url}/health").json() == {"status": "ok"}
    assert rig.messages().json()["error"]["type"] == "authentication_error"
    assert rig.post("/v1/search", {"query": "tea"}).status_code == 401


@pytest.mark.parametrize("live", [True, False])
def test_codex_commands(rig, live):
    commands = {
        "search_query": [{"q": "tea"}],
        "open": [{"ref_id": rig.page}, {"ref_id": "turn0search0"}],
        "weather": [{"location": "Oslo"}],
        "response_length": "short",
    }
    body = {
        "id": "a",
        "commands": commands,
        "settings": {"external_web_access": live},
        "max_output_tokens": 2500,
    }
    output = rig.post("/v1/alpha/search", body).json()["output"]
    assert (SNIPPET in output, PAGE in output) == (True, live)
    assert "ref_id must be the page's URL" in output
    assert "weather is not available" in output
    assert len(rig.web.conversation("codex-a").sources()) == 3


def test_codex_follows_the_places_that_it_is_shown(make_rig):
    rig = make_rig(fetch={"max_chars": 300, "allow_private": ["127.0.0.1"]})
    crates = "".join(f"<p>Crate {number} holds what the last ship brought in.</p>" for number in range(30))
    url = rig.site.page("/quay", f"<main><h1>Quay</h1>{crates}</main><footer><p>Phone 555 0100.</p></footer>")

    def run(name, **command):
        return rig.post("/v1/alpha/search", {"commands": {name: [command]}}).json()["output"]

    place = re.search(r"full=true, start=\d+", run("find", ref_id=url, pattern="phone"))[0]
    for written in f" {place}", f", {place}", f" {place.replace(' ', '')}":
        assert "555 0100" in run("open", ref_id=url + written)
    following = re.search(r"same find and (start=\d+)", run("find", ref_id=url, pattern="crate"))[1]
    later = run("find", ref_id=f"{url} {following}", pattern="crate")
    assert ("Crate 0 " in later, "Matches " in later) == (False, True)
