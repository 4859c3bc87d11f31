"""The official SDKs as clients of a plain loop."""

import base64
import json

import pytest

from tests.support.models import KEY, PROTOCOLS, Say

QUESTION = "How hot for green tea?"


def sender(mock, tools, streamed):
    """Return a function from a history to the SDK's own reply."""
    import anthropic
    import openai

    request = {"model": "mock", "tools": tools.definitions}
    client = (anthropic.Anthropic if mock.protocol == "anthropic" else openai.OpenAI)(
        base_url=mock.base_url, api_key=KEY, max_retries=0
    )

    def send(history):
        if mock.protocol == "anthropic":
            api, fields, final = client.messages, {"messages": history, "max_tokens": 99}, "get_final_message"
        elif mock.protocol == "chat":
            api, fields, final = client.chat.completions, {"messages": history}, "get_final_completion"
        else:
            api, fields, final = client.responses, {"input": history}, "get_final_response"
        if not streamed:
            return api.create(**request, **fields)
        with api.stream(**request, **fields) as stream:
            return getattr(stream, final)()

    return send


def converse(mock, tools, streamed=False):
    send, history = sender(mock, tools, streamed), [{"role": "user", "content": QUESTION}]
    for _ in range(5):
        turn = tools.run(send(history))
        history += json.loads(json.dumps(turn.messages))
        if turn.done:
            return turn, history
    raise AssertionError("the model never answered")


@pytest.mark.parametrize("streamed", [False, True])
def test_every_sdk_searches_fetches_and_answers_from_the_same_text(world, streamed):
    shown = set()
    for protocol, mock in world.models.items():
        tools = world.web.conversation().tools(protocol)
        turn, history = converse(mock, tools, streamed)
        assert turn.text == f"Steep green tea at 80 degrees [Green tea]({world.urls[0]})."
        shown.add(tuple(mock.asked[-1].results))
        sender(mock, tools, streamed)([*history, {"role": "user", "content": "Thanks."}])
        assert not mock.refusals
    [(hits, page)] = shown
    assert world.urls[2] in hits
    assert "Leaves open slowly" in page
    assert len(world.provider.queries) == len(world.site.requests) == 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_renamed_tools_are_used_throughout_and_share_the_cache(world, protocol):
    world.web.search(QUESTION)
    tools = world.web.tools(protocol, search_name="lookup", fetch_name="read")
    turn, history = converse(world.models[protocol], tools)
    assert world.urls[0] in turn.text
    assert "web_" not in json.dumps([tools.definitions, tools.system_prompt, history])
    assert len(world.provider.queries) == 1


def test_search_result_blocks_are_accepted_and_split_for_citing(world):
    claude = world.models["anthropic"]
    calls = [("web_search", {"query": "tea"}), ("web_fetch", {"url": world.urls[0]}), ("web_fetch", {})]
    claude.script = [Say(calls=calls), "Done."]
    _, history = converse(claude, world.web.tools("anthropic", search_results=True))
    hits, [page], failure = (block["content"] for block in history[2]["content"])
    assert [(hit["source"], hit["citations"]) for hit in hits] == [(u, {"enabled": True}) for u in world.urls]
    assert {"type": "text", "text": "Steep green tea at 80 degrees."} in page["content"]
    assert failure.startswith("Error:")


@pytest.mark.parametrize("form", ["object", "dump", "rest"])
def test_gemini_shapes_are_valid_and_keep_the_signature(world, form):
    from google.genai import types

    signature = bytes(range(200, 256))
    parts = [
        types.Part(text="Hm.", thought=True),
        types.Part(
            function_call={"name": "web_search", "args": {"query": "tea"}}, thought_signature=signature
        ),
        types.Part(function_call={"id": "c2", "name": "web_fetch", "args": {}}),
    ]
    reply = types.GenerateContentResponse(
        candidates=[types.Candidate(content=types.Content(role="model", parts=parts), finish_reason="STOP")]
    )
    rest = reply.model_dump(mode="json", by_alias=True, exclude_none=True)
    tools = world.web.tools("gemini")
    turn = tools.run({"object": reply, "dump": reply.model_dump(), "rest": rest}[form])

    [declared] = types.GenerateContentConfig(tools=tools.definitions).tools
    assert [function.name for function in declared.function_declarations] == ["web_search", "web_fetch"]
    said, answered = map(types.Content.model_validate, json.loads(json.dumps(turn.messages)))
    assert said.parts == parts
    found, failed = (part.function_response for part in answered.parts)
    assert (found.id, found.name, failed.id) == (None, "web_search", "c2")
    assert world.urls[0] in found.response["output"]
    assert failed.response["error"].startswith("Error:")
    assert (turn.done, turn.text) == (False, "")


def test_a_blocked_gemini_prompt_is_a_refusal(world):
    turn = world.web.tools("gemini").run({"promptFeedback": {"blockReason": "SAFETY"}})
    assert (turn.done, turn.stop, turn.messages) == (True, "refusal", [])


def test_bedrock_shapes_are_valid_and_boto_sends_the_same_bytes_back(world):
    from botocore.serialize import create_serializer
    from botocore.session import Session

    redacted = bytes(range(200, 256))
    content = [
        {"reasoningContent": {"redactedContent": redacted}},
        {"text": "\n\n"},
        {"toolUse": {"toolUseId": "t1", "name": "web_search", "input": {"query": "tea"}}},
        {"toolUse": {"toolUseId": "t1", "name": "nothing", "input": {}}},
    ]
    tools = world.web.tools("bedrock")
    turn = tools.run(
        {"output": {"message": {"role": "assistant", "content": content}}, "stopReason": "tool_use"}
    )

    converse_operation = Session().get_service_model("bedrock-runtime").operation_model("Converse")
    request = {"modelId": "m", "messages": turn.messages, "toolConfig": {"tools": tools.definitions}}
    sent = create_serializer("rest-json").serialize_to_request(request, converse_operation)
    said, answered = json.loads(sent["body"])["messages"]
    assert [said, answered] == json.loads(json.dumps(turn.messages))
    assert base64.b64decode(said["content"][0]["reasoningContent"]["redactedContent"]) == redacted
    ids = [block["toolUse"]["toolUseId"] for block in said["content"][1:]]
    results = [block["toolResult"] for block in answered["content"]]
    assert [result["toolUseId"] for result in results] == ids
    assert len(set(ids)) == 2
    assert [result.get("status") for result in results] == [None, "error"]


@pytest.mark.parametrize("protocol", [*PROTOCOLS, "gemini", "bedrock"])
def test_every_parameter_has_one_plain_type(world, protocol):
    schemas = []
    json.loads(
        json.dumps(world.web.tools(protocol).definitions),
        object_hook=lambda fields: schemas.extend(fields.get("properties", {}).values()) or fields,
    )
    assert len(schemas) == 10
    assert {schema["type"] for schema in schemas} == {"string", "integer", "boolean", "array"}
