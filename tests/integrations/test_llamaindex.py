import copy
import pickle

import cloudpickle
import pytest
from llama_index.core.tools import FunctionTool, ToolMetadata

from groundwire import BadKey
from groundwire_llamaindex import WebToolSpec, get_tools
from tests.support.processes import run_python
from tests.support.providers import KEY


async def test_the_output_has_the_contracts_text_and_the_sources(brave, web_on):
    talk = web_on(brave).conversation()
    search, fetch = get_tools(talk)
    assert isinstance(search, FunctionTool)
    assert isinstance(fetch, FunctionTool)
    outputs = [search("tea"), search.call(query="tea", count="5", self=1), await search.acall(query="tea")]
    assert len(talk.sources()) == 5
    results = talk.search("tea")
    for output in outputs:
        assert (output.is_error, output.content) == (False, results.text)
        assert output.raw_output == [hit.as_dict() for hit in results]


async def test_a_failure_is_flagged(brave, web_on):
    brave.fail = "bad_key"
    search, fetch = get_tools(web_on(brave))
    for output in (search.call(query="tea"), await fetch.acall()):
        assert (output.is_error, output.content[:7]) == (True, "Error: ")


def test_the_schema_is_the_contracts(make_web):
    web = make_web()
    tools = WebToolSpec(web, search_name="lookup").to_tool_list()
    for tool, spec in zip(tools, web.toolbox(search_name="lookup").specs, strict=True):
        function = tool.metadata.to_openai_tool()["function"]
        assert function == {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    assert [tool.metadata.name for tool in WebToolSpec(web).to_tool_list(["fetch"])] == ["web_fetch"]


def test_a_program_gets_documents_or_an_exception(brave, site, web_on):
    spec = WebToolSpec(web_on(brave, fetch={"allow_private": [site.address]}))
    documents = spec.search("tea", max_results=2)
    assert [(d.metadata["url"], d.text) for d in documents] == [(h.url, h.snippet) for h in brave.hits[:2]]
    assert spec.fetch(site.page("/", "Steep it well.", "text/plain"))[0].text == "Steep it well."
    brave.fail = "bad_key"
    with pytest.raises(BadKey):
        spec.search("coffee")


async def test_a_program_gets_the_whole_page_and_a_model_is_told_what_was_cut(brave, site, web_on):
    text = "\n\n".join(f"Paragraph {number} is about tea." for number in range(7000))
    url = site.page("/", text, "text/plain")
    spec = WebToolSpec(web_on(brave, fetch={"allow_private": [site.address]}), search_chars=500)
    [whole], [part] = spec.fetch(url), spec.fetch(url, find="tea")
    assert (whole.text, "note" in whole.metadata) == (text, False)
    assert len(part.text) <= 6000
    assert "of 7000" in part.metadata["note"]
    assert [document.text for document in spec.search("tea")] == [hit.snippet for hit in brave.hits[:5]]
    tool_lists = [spec.to_tool_list()]
    if hasattr(spec, "to_tool_list_async"):  # The oldest supported LlamaIndex lacks it.
        tool_lists.append(await spec.to_tool_list_async())
    for search, fetch in tool_lists:
        assert len(search.call(query="tea").content) <= 500
        shown = fetch.call(url=url).content
        assert len(shown) < 6500
        assert f"of {len(text)}. Continue with start=" in shown


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
async def test_a_pickled_tool_keeps_its_changes_and_holds_no_key(brave, web_on, dumps):
    spec = WebToolSpec(web_on(brave), count=2)
    search, fetch = spec.to_tool_list(func_to_metadata_mapping={"fetch": ToolMetadata("Opens.", "open")})
    search.metadata.return_direct = True
    search.call(query="tea")
    data = dumps((search, fetch, spec))
    assert KEY.encode() not in data
    for original, twin in [
        *zip((search, fetch), pickle.loads(data), strict=False),
        (search, copy.copy(search)),
    ]:
        assert twin.metadata.to_openai_tool() == original.metadata.to_openai_tool()
        assert twin.metadata.return_direct == original.metadata.return_direct
    assert len((await pickle.loads(data)[0].async_fn(query="coffee")).raw_output) == 2


def test_a_pickled_tool_works_in_another_process(brave, web_on, tmp_path, monkeypatch):
    (tmp_path / "tools").write_bytes(pickle.dumps(get_tools(web_on(brave))))
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[0](query='tea').content)"
    assert brave.hits[0].url in run_python(code, tmp_path / "tools")
