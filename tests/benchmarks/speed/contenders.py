"""Time one contender in this interpreter, which may be the peers': contenders.py NAME MEASURE [IN_FLIGHT]

Each contender returns a function, sync or async, that makes call number n.
"""

import asyncio
import inspect
import itertools
import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

BASE = os.environ.get("TAVILY_API_BASE")
numbers = itertools.count()


def _message(n, **arguments):
    return {"type": "tool_call", "id": "c", "name": "tool", "args": arguments or {"query": f"green tea {n}"}}


def _page(n):
    return f"{os.environ['SITE']}/page/{n % int(os.environ['PAGES'])}?n={n}"


def _langchain(tool, method):
    if method == "invoke":
        return lambda n: tool.invoke(_message(n)).content

    async def call(n):
        return (await tool.ainvoke(_message(n))).content

    return call


def groundwire_langchain(method):
    from groundwire_langchain import WebSearchTool

    return _langchain(WebSearchTool(count=10), method)


def langchain_tavily(method):
    from langchain_tavily import TavilySearch

    return _langchain(TavilySearch(max_results=10, api_base_url=BASE), method)


def groundwire_llamaindex(method):
    from groundwire_llamaindex import get_tools

    tool = get_tools(count=10)[0]

    async def acall(n):
        return (await tool.acall(query=f"green tea {n}")).content

    return acall if method == "acall" else lambda n: tool.call(query=f"green tea {n}").content


def llamaindex_tavily():
    from llama_index.tools.tavily_research import TavilyToolSpec

    spec = TavilyToolSpec(os.environ["TAVILY_API_KEY"])
    spec.client.base_url = BASE
    tool = spec.to_tool_list()[0]
    return lambda n: tool.call(query=f"green tea {n}", max_results=10).raw_output[9].metadata["url"]


def litellm_search():
    import litellm

    async def call(n):
        reply = await litellm.asearch(query=f"green tea {n}", search_provider="tavily", max_results=10)
        return reply.results[9].url

    return call


def groundwire_cached():
    from groundwire import Web

    web = Web()
    return lambda n: web.search("green tea", count=10).text


def bare_httpx():
    import httpx

    client = httpx.Client(headers={"Authorization": "Bearer key"})
    return lambda n: client.post(f"{BASE}/search", json={"query": "green tea"}).json()["results"][9]["url"]


def groundwire_pages():
    from groundwire_langchain import WebFetchTool

    tool = WebFetchTool()
    return lambda n: tool.invoke(_message(n, url=_page(n))).status == "success"


def web_base_loader():
    from langchain_community.document_loaders import WebBaseLoader

    return lambda n: bool(WebBaseLoader(_page(n)).load()[0].page_content)


CONTENDERS = {
    "groundwire, LangChain invoke": partial(groundwire_langchain, "invoke"),
    "groundwire, LangChain ainvoke": partial(groundwire_langchain, "ainvoke"),
    "groundwire, LlamaIndex call": partial(groundwire_llamaindex, "call"),
    "groundwire, LlamaIndex acall": partial(groundwire_llamaindex, "acall"),
    "langchain-tavily invoke": partial(langchain_tavily, "invoke"),
    "langchain-tavily ainvoke": partial(langchain_tavily, "ainvoke"),
    "LlamaIndex Tavily call": llamaindex_tavily,
    "LiteLLM asearch": litellm_search,
    "groundwire, cached": groundwire_cached,
    "bare httpx": bare_httpx,
    "groundwire, pages": groundwire_pages,
    "WebBaseLoader": web_base_loader,
}


async def _run(call, in_flight, each, pool):
    """Return CPU seconds, wall seconds and the calls that failed. Sync contenders get a thread a caller."""

    def failed(result):
        return not (result is True or "?hit=9" in str(result))

    def work():
        return sum(failed(call(next(numbers))) for _ in range(each))

    async def awork():
        return sum([failed(await call(next(numbers))) for _ in range(each)])

    start = awork if inspect.iscoroutinefunction(call) else lambda: asyncio.wrap_future(pool.submit(work))
    cpu, wall = time.process_time(), time.perf_counter()
    failures = sum(await asyncio.gather(*(start() for _ in range(in_flight))))
    return time.process_time() - cpu, time.perf_counter() - wall, failures


async def measure(call, what, in_flight):
    with ThreadPoolExecutor(in_flight) as pool:
        await _run(call, in_flight, 1 if in_flight > 1 else 20, pool)
        if what == "pages":
            count = int(os.environ["PAGES"])
            _, wall, failures = await _run(call, 1, count, pool)
            return {"value": wall * 1000 / count, "failures": failures}
        each = 200 if what == "cpu" else 2000 // in_flight
        rounds, began = [], time.monotonic()
        while len(rounds) < 5 and time.monotonic() - began < 10:
            rounds.append(await _run(call, in_flight, each, pool))
    values = [cpu * 1000 / each if what == "cpu" else in_flight * each / wall for cpu, wall, _ in rounds]
    return {"value": statistics.median(values), "failures": sum(failures for *_, failures in rounds)}


if __name__ == "__main__":
    name, what, *in_flight = sys.argv[1:]
    print(json.dumps(asyncio.run(measure(CONTENDERS[name](), what, int(*in_flight or [1])))))
