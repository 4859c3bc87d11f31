"""Nothing that cites may pass for code, or go unread."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, strategies as st

from groundwire import check_claim, verify
from tests.core.verification.test_verify import BRIDGE, EVIDENCE, INVENTED, TEXT

SAMPLE = "https://api.example/v1"
CITING = [
    "Kings crossed it [2](URL).",
    "- Kings crossed it ([Gazette](URL))",
    "Kings crossed it (URL).",
    "Kings crossed it [1].\n\nSources:\n1. URL",
    "Kings crossed it.\nSource: URL",
    "国王走过这座桥[来源](URL)。",
    '<p>Kings crossed it <a href="URL">once</a>.</p>',
]
SURROUNDINGS = [
    "```markdown\n# Answer\n\nTEXT\n```",
    "Here it is:\n\n```md\nTEXT\n```\nAnything else?",
    "```\nTEXT\n```",
    "Here it is:\n```\nTEXT\n```\nAnything else?",
    "Here it is:\r\n~~~text\r\nTEXT\r\n~~~\r\n",
    "```html\nTEXT\n```",
    "```markdown\nRun:\n```sh\ncurl SAMPLE\n```\nTEXT\n```",
    "```markdown\nRun:\n```\nhttp SAMPLE\n```\nTEXT\n```",
    "````markdown\n```py\nget('SAMPLE')\n```\nTEXT\n````",
    "```py\nget('SAMPLE')```\n\nTEXT",
    "Run:\n```sh\nhttp SAMPLE\n\nTEXT",
    "Run:\n```sh\nls\nTEXT",
    "Run:\n```sh\nls\n``\nTEXT",
    "Run:\n````sh\nls\n```\n\nTEXT",
    "Run:\n~~~sh\nls\n```\n\nTEXT",
    "Run:\n```sh\nls\n``` TEXT",
    "Run:\n```sh\nls\n\nTEXT\n\n```py\nget('SAMPLE')\n```",
    "Run:\n```sh\nls\n\nTEXT\n\n```\nls\n```",
    "Run: ```sh\nls\n```\nTEXT\n\n```sh\nhttp SAMPLE\n```",
    "Title\n~~~~~\nTEXT\n\nNext\n~~~~~\n",
    "1. Run:\n    ```sh\n    ls\n\n    TEXT",
    "> ```sh\n> ls\n\nTEXT",
    "Notes:\n\n    TEXT",
    "`TEXT`",
    "```TEXT```",
    "It`s so. TEXT It`s true.",
    "Type a ` first. TEXT Then run `ls`.",
    "<pre>\nTEXT\n</pre>",
]


def urls(answer):
    return [check.url for check in verify(answer, EVIDENCE).citations]


@pytest.mark.parametrize("surrounding", SURROUNDINGS)
def test_no_fence_or_backtick_hides_a_citation(surrounding):
    for citing in CITING:
        answer = surrounding.replace("TEXT", citing).replace("URL", INVENTED).replace("SAMPLE", SAMPLE)
        assert set(urls(answer)) - {""} == {INVENTED}, answer


def test_a_wrapped_answer_is_checked_like_any_other():
    answer = f"The bridge is N metres long [1].\n\n[1]: {BRIDGE}"
    for label in ("markdown", "text", ""):
        assert verify(f"```{label}\n{answer.replace('N', '1,250')}\n```", EVIDENCE).ok
        assert not verify(f"```{label}\n{answer.replace('N', '1,350')}\n```", EVIDENCE).ok
    assert urls(f'```json\n{{"answer": "Yes", "sources": ["{INVENTED}"]}}\n```') == [INVENTED]


@pytest.mark.parametrize(
    ("label", "data"),
    [
        ("json", '{"answer": "The bridge is 1,250 metres long.", "source": "URL"}'),
        ("json", '{"answer": "The bridge is 1,250 metres long [1](URL)."}'),
        ("", '[\n  {\n    "text": "The bridge is 1,250 metres long.",\n    "url": "URL"\n  }\n]'),
        ("json", '{"metres": 1250, "source_urls": ["URL"]}'),
        ("json", '{\n "answer": "It is 1,250 metres long.",\n "sources": [\n  "URL"\n ]\n}'),
        ("yaml", "answer: The bridge is 1,250 metres long.\nsource: URL"),
        ("xml", "<p>The bridge is 1,250 metres long.</p><link>URL</link>"),
    ],
)
@pytest.mark.parametrize("remarks", ["FENCE", "Here:\nFENCE", "FENCE\nHope this helps!"])
def test_an_answer_given_as_data_is_checked_whatever_stands_beside_it(remarks, label, data):
    answer = remarks.replace("FENCE", f"```{label}\n{data}\n```")
    assert [c.verdict for c in verify(answer.replace("URL", INVENTED), EVIDENCE).citations] == ["never_shown"]
    if data[0] in "[{":
        assert verify(answer.replace("URL", BRIDGE), EVIDENCE).ok
        assert not verify(answer.replace("URL", BRIDGE).replace("250", "350"), EVIDENCE).ok


@given(st.lists(st.sampled_from(["```", "~~~", "````", "```md", "``", "`", "ls", "x```", ""]), max_size=12))
def test_a_citation_survives_any_stray_fences(lines):
    for place in range(len(lines) + 1):
        answer = "\n".join([*lines[:place], f"Kings crossed it [2]({INVENTED}).", *lines[place:]])
        assert urls(answer) == [INVENTED], answer


@pytest.mark.parametrize(
    "answer",
    [
        "```sh\nhttp URL\n```",
        "```\ncurl URL\n```",
        'So:\n```py\n"""Get it, as told in [the docs](URL)."""\n\nget("URL")[1]\n```',
        "So:\n```\n$ serve\nRunning on URL\nQuit the server with Ctrl-C.\n```",
        'So:\n```json\n{"homepage": "URL"}\n```',
        "So:\n```yaml\n- name: Deploy to production\n  url: URL\n```\nThen push.",
        'So:\n```html\n<a href="URL">Home</a>\n```',
        'Cut short:\n```py\nimport httpx\n\nreply = httpx.get("URL")\nprint("URL")',
        "Call `URL`, `GET URL` or ``fetch(`URL`)``, and write links as `[text](URL)`.",
    ],
)
def test_real_code_cites_nothing(answer):
    assert urls(answer.replace("URL", SAMPLE)) == []


@pytest.mark.parametrize("form", ["[URL](source)", "[a](//news.example/tunnel)", "Source: `URL`"])
def test_a_url_in_an_odd_place_is_still_checked(form):
    assert urls(f"Kings crossed it. {form.replace('URL', INVENTED)}") == [INVENTED]


@pytest.mark.parametrize("entry", ["(1) ", "1. ", "[1] ", "¹ ", "<sup>1</sup> "])
@pytest.mark.parametrize("marker", [" (1).", ". (1)", "¹.", ".¹", "<sup>1</sup>.", ".^1^", " (Source 1)."])
def test_other_markers_are_checked_against_their_entry(marker, entry):
    for length, verdict in ("1,250", "likely_supported"), ("1,350", "likely_unsupported"):
        answer = f"The bridge is {length} metres long{marker}\n\nSources:\n{entry}{BRIDGE}"
        assert [(c.url, c.verdict) for c in verify(answer, EVIDENCE).citations] == [(BRIDGE, verdict)]


@pytest.mark.parametrize(
    "marker", [" (1).", " (2, 3).", "².", ".²˒³", "<sup>2</sup>.", " [Source 2].", "【4:0†source】"]
)
def test_a_marker_without_an_entry_does_not_pass(marker):
    assert set(urls(f"Kings crossed it{marker}")) == {""}


@pytest.mark.parametrize(
    "text",
    [
        "It covers 5 km² or 10⁶ m<sup>2</sup>, and E = mc², πr², (a+b)² and 3 s⁻¹ hold for ¹⁴C and Ca²⁺.",
        "You need (1) a ticket and (2) a pass, as in equation (3).\n(4) See ls(1). It had three (3).",
        "It opened (2021). So said Solberg (45).",
    ],
)
def test_exponents_and_enumerations_cite_nothing(text):
    assert urls(text) == []
    assert urls(f"{text} It is long [1].\n\n[1] {BRIDGE}") == [BRIDGE]


def test_a_result_is_as_true_as_its_verdict():
    assert check_claim("The bridge is 1,250 metres long.", TEXT)
    assert not check_claim("The bridge is 1,350 metres long.", TEXT)
    verification = verify(f"It is 1,250 metres long [a]({BRIDGE}). So [b]({INVENTED}).", EVIDENCE)
    assert [bool(check) for check in verification.citations] == [True, False]
    assert not verification
    assert verify(f"It is 1,250 metres long [a]({BRIDGE}).", EVIDENCE)


def test_the_result_grows_no_faster_than_the_answer():
    def size(count):
        return len(str(verify(f'"we never" [a]({BRIDGE}) ' * count, EVIDENCE).as_dict()))

    assert size(400) < 2.2 * size(200)


def test_a_tie_between_sentences_falls_alike_in_every_process():
    claim = "Kings of the north drank tea in a hall with cups by candles."
    text = "Kings of the north drank in a fort with us by day. Tea of the hall is in a box with cups by sea."
    program = f"from groundwire import check_claim; print(check_claim({claim!r}, {text!r}))"
    results = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": str(seed)}
        )
        for seed in range(6)
    }
    assert len(results) == 1
