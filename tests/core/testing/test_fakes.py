import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from groundwire import (
    AddressRefused,
    HttpError,
    InvalidRequest,
    NoCredit,
    Outage,
    PolicyRefused,
    Unreachable,
)
from groundwire.plugin import Download, Hit
from groundwire.testing import FakeProvider, FakeWeb, ScriptedModel, call

URL = "https://a.example/tides"
PAGES = {URL: "<html><title>Tides</title><body><p>The tide comes in twice a day.</p></body></html>"}
PROTOCOLS = ["responses", "anthropic", "chat", "gemini", "bedrock"]


def script():
    return ScriptedModel(
        call("web_search", query="tides"), call("web_fetch", url=URL), f"[Twice a day]({URL})"
    )


def test_pages_are_found_read_cached_and_recorded():
    with FakeWeb(pages=PAGES) as web:
        [hit] = web.search("tide")
        assert (hit.url, hit.title, hit.snippet) == (URL, "Tides", "The tide comes in twice a day.")
        assert [web.fetch(URL).cached for _ in range(2)] == [False, True]
        assert web.pages.requested == [URL]
        assert [record.tool for record in web.records()] == ["fetch", "fetch", "search"]


@pytest.mark.parametrize(
    "hits", [{"tides": [Hit(url=URL)]}, lambda query: [Hit(url=URL)] * (query.text == "tides")]
)
def test_hits_can_depend_on_the_query(hits):
    with FakeWeb(hits) as web:
        assert [len(web.search(text)) for text in ("tides", "waves")] == [1, 0]
        assert [query.text for query in web.provider.queries] == ["tides", "waves"]


def test_a_failure_is_raised_once():
    with FakeWeb(pages=PAGES) as web:
        web.provider.failures.append(Outage("is down"))
        with pytest.raises(Outage, match="is down"):
            web.search("tide")
        assert web.search("tide")


def test_failover_and_spend_are_the_real_ones():
    paid = FakeProvider([Hit(url=URL)], name="paid", usd_per_call=0.01)
    with FakeWeb(providers=["fake", "paid"], plugins=[paid]) as web:
        web.provider.failures.append(NoCredit("is out of credit"))
        assert [web.search(text).provider for text in ("tides", "waves")] == ["paid", "paid"]
        assert sum(usage.usd for usage in web.usage()) == pytest.approx(0.02)


def test_pages_redirect_and_fail_under_the_usual_rules():
    pages = {
        **PAGES,
        "https://a.example": Download(url="", status=301, headers={"location": URL}),
        "https://a.example/away": Download(url="", status=302, headers={"location": "https://b.example/"}),
        "https://a.example/gone": 410,
        "https://down.example/": Unreachable("No route."),
        "http://localhost/": "private",
    }
    with FakeWeb(pages=pages, policy={"blocked_domains": ["b.example"]}) as web:
        assert web.fetch("https://a.example/").url == URL
        for url, kind, said in [
            ("https://a.example/away", PolicyRefused, "b.example"),
            ("https://a.example/gone", HttpError, "410"),
            ("https://a.example/unknown", HttpError, "404"),
            ("https://down.example/", Unreachable, "No route"),
            ("http://localhost/", AddressRefused, "localhost"),
        ]:
            with pytest.raises(kind, match=said):
                web.fetch(url)


def test_a_real_provider_is_never_reached(site):
    with (
        FakeWeb(providers={"searxng": {"base_url": site.url}}) as web,
        pytest.raises(Outage, match="FakeWeb"),
    ):
        web.search("tides")
    assert not site.requests


def test_no_socket_settings_file_data_folder_or_pytest_is_used():
    Path(os.environ["GROUNDWIRE_CONFIG"]).write_text("[policy]\nenabled = false")
    program = f"""
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "sqlite3.connect"):
        assert ":memory:" in arguments, event
sys.addaudithook(refuse)
from groundwire.testing import FakeWeb
web = FakeWeb(pages={PAGES!r}, fetch={{"obey_robots": True}})
assert web.fetch(web.search("tide")[0].url).title == "Tides"
assert "pytest" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert not Path(os.environ["GROUNDWIRE_HOME"]).exists()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_script_drives_a_tool_loop(protocol):
    model = script()
    with FakeWeb(pages=PAGES) as web:
        conversation = web.conversation()
        tools = conversation.tools(protocol)
        turns = [tools.run(model.reply(protocol)) for _ in range(3)]
        assert [turn.done for turn in turns] == [False, False, True]
        assert "twice a day" in json.dumps(turns[1].messages)
        assert conversation.verify(turns[2].text).citations[0].seen == "read"


def test_a_script_answers_ask():
    model = script()
    with FakeWeb(pages=PAGES, models={"gpt": model}) as web:
        answer = web.conversation().ask("How often is high tide?", model="gpt", mode="agentic")
    assert "Twice a day" in answer.text
    assert "comes in twice a day" in model.requests[-1]["messages"][-1]["content"]
    assert not model.steps


def test_scripted_replies_are_valid_for_the_vendors_sdks():
    import botocore.session
    from anthropic.types import Message
    from botocore.validate import validate_parameters
    from google.genai.types import GenerateContentResponse
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    converse = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    checks = [kind.model_validate for kind in (Response, Message, ChatCompletion, GenerateContentResponse)]
    checks.append(lambda reply: validate_parameters(reply, converse.output_shape))
    for protocol, check in zip(PROTOCOLS, checks, strict=True):
        model = ScriptedModel(
            ["Looking.", call("web_search", query="a"), call("web_search", query="b")], "Done."
        )
        while model.steps:
            check(model.reply(protocol))


def test_a_script_that_has_ended_or_an_unknown_protocol_says_so():
    with pytest.raises(AssertionError, match="script has ended"):
        ScriptedModel().reply("chat")
    with pytest.raises(InvalidRequest, match="anthropic"):
        script().reply("claude")


def test_a_deployments_variables_do_not_reach_a_fake_web(monkeypatch):
    monkeypatch.setenv("GROUNDWIRE_CACHE__URL", "redis://127.0.0.1:1")
    monkeypatch.setenv("GROUNDWIRE_OFFLINE", "true")
    with FakeWeb(pages={"https://tea.example/": "Green tea."}) as web:
        assert web.search("tea")
