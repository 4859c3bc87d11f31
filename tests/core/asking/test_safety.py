"""A model that quotes a key, floods calls or only keeps its connection alive."""

import json

import pytest

from groundwire import ModelError
from groundwire._models.masking import without_keys
from groundwire.history import Citation, Message, Text
from groundwire.integration import MAX_WEB_CALLS
from tests.support.models import KEY, PROTOCOLS, MockModel, Say
from tests.support.stalling import KEEP_ALIVES, keep_alive, think_aloud

protocols = pytest.mark.parametrize("protocol", PROTOCOLS)


@protocols
@pytest.mark.parametrize("stream", [False, True])
def test_a_quoted_key_reaches_nothing_and_reasoning_still_replays(
    web_on, brave, monkeypatch, protocol, stream
):
    think_aloud(monkeypatch, f"The proxy said {KEY} to me.")
    escaped = KEY.replace("-", r"\u002d")
    script = [
        Say(f"Trying {KEY}.", calls=[("web_search", f'{{"query": "tea {escaped}"}}')]),
        lambda asked: f"Bad key {KEY}, but [tea]({asked.results[0].split('URL: ')[1].split()[0]}) works",
        "Yes.",
    ]
    with MockModel(protocol, script) as model:
        models, heard, steps = {"m": model.settings | {"stream": stream}}, [], []
        conversation = web_on(brave, models=models).conversation("c")
        answer = conversation.ask("tea?", model="m", on_text=heard.append, on_event=steps.append)
        assert web_on(brave, models=models).conversation("c").ask("Sure?", model="m").text == "Yes."
    assert model.refusals == []
    assert "".join(heard) == f"Trying [hidden].\n\n{answer.text}"
    assert answer.actions[0].arguments == {"query": "tea [hidden]"}
    assert answer.text[answer.citations[0].start :].startswith("[tea](")
    assert KEY not in f"{answer!r}{steps}{conversation.entries('history')}"
    assert (KEY.encode() in model.requests[-1].body) == (protocol != "responses")


@protocols
def test_a_token_in_a_url_is_used_but_not_stored(web_on, brave, site, monkeypatch, protocol):
    token = "Zq81xY7kLm9PqRs3TuVw8"
    url = site.page("/doc", "<title>Doc</title><p>Tea is steeped.</p>") + f"?a=1&access_token={token}"
    think_aloud(monkeypatch, f"I will open {url} now.")
    arguments = json.dumps({"url": url}).replace("&", r"\u0026")
    with MockModel(protocol, [Say(calls=[("web_fetch", arguments)]), f"See [it]({url}).", "Yes."]) as model:
        web = web_on(brave, models={"m": model.settings}, fetch={"allow_private": [site.address]})
        answer = web.conversation("c").ask(f"What is in {url} ?", model="m")
        if protocol == "chat":  # Its reasoning is not signed: it need only be there.
            model.dialect.issued.clear()
        assert web.conversation("c").ask("Sure?", model="m").text == "Yes."
    assert (answer.actions[0].error, answer.text, model.refusals) == (None, f"See [it]({url}).", [])
    assert token not in str(web.conversation("c").entries("history"))
    assert b"access_token=hidden-" in model.requests[-1].body


def test_citations_move_with_a_text_whose_key_runs_over_two_parts(make_web):
    secrets = make_web(models={"m": {"api_key": KEY}})._engine.secrets
    first = f"{KEY} tea {KEY[:5]}"
    cited = Citation(url="https://a.example", title=KEY, start=len(KEY) + 1, end=len(KEY) + 4)
    masked = without_keys(Message("assistant", (Text(first, (cited,)), Text(f"{KEY[5:]}."))), secrets)
    [moved] = masked.parts[0].citations
    assert masked.text == "[hidden] tea [hidden]."
    assert (masked.text[moved.start : moved.end], moved.title) == ("tea", "[hidden]")


@protocols
def test_a_flood_of_calls_is_cut_and_the_model_is_told(web_on, brave, protocol):
    flood = Say(calls=[("web_search", {"query": f"tea {n}"}) for n in range(1000)])
    with MockModel(protocol, [flood, "Done.", "Yes."], typed=False) as model:
        conversation = web_on(brave, models={"m": model.settings}).conversation()
        answer = conversation.ask("tea?", model="m")
        conversation.ask("Sure?", model="m")
    told = model.asked[1].results
    assert model.refusals == []
    assert len(brave.queries) == sum(action.error is None for action in answer.actions) == MAX_WEB_CALLS
    assert all("not run" in text for text in told[MAX_WEB_CALLS:])
    assert "1000 calls" in told[-1]
    assert len(json.dumps(model.asked[1].body)) < 60_000


@pytest.mark.parametrize(("protocol", "beat"), KEEP_ALIVES)
def test_keep_alives_count_as_silence(web_on, brave, protocol, beat):
    with MockModel(protocol, typed=False) as model:
        keep_alive(model, beat)
        with pytest.raises(ModelError, match=r"silent for 0\.2 s"):
            web_on(brave, models={"m": model.settings | {"timeout": 0.2}}).conversation().ask(
                "tea?", model="m"
            )


@protocols
def test_a_long_call_is_no_silence(web_on, brave, protocol):
    script = [Say(calls=[("web_search", {"query": "tea " * 90})]), "Done."]
    with MockModel(protocol, script, delay=0.04, thinking=False) as model:
        web = web_on(brave, models={"m": model.settings | {"timeout": 1}})
        assert web.conversation().ask("tea?", model="m").text == "Done."


def test_a_finished_reply_counts_although_its_connection_stays_open(web_on, brave):
    with MockModel(typed=False) as model:
        keep_alive(
            model, b": hi\n\n", b'data: {"choices": [{"delta": {"content": "Tea."}}]}\n\ndata: [DONE]\n\n'
        )
        web = web_on(brave, models={"m": model.settings | {"timeout": 0.5}})
        assert web.conversation().ask("tea?", model="m").text == "Tea."
