import pytest
from llama_index.core.tools import FunctionTool

from groundwire import BadKey
from groundwire_llamaindex import WebToolSpec, get_tools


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
