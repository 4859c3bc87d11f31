"""groundwire beside its peers, workload by workload."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import attrs
import platformdirs
import psutil

from tests.benchmarks.speed.clients import GROUNDWIRE, http_server, mcp_server

# LiteLLM's newest release cannot be installed with its proxy, so the two have an environment each.
ENVIRONMENTS = {
    "tools": [
        "beautifulsoup4",
        "langchain-community==0.4.2",
        "langchain-tavily==0.2.18",
        "litellm==1.115.1",
        "llama-index-tools-tavily-research==0.6.0",
    ],
    "proxy": ["litellm[proxy]==1.108.22"],
    "mcp": ["mcp-server-fetch==2026.10.24"],
    "office": ["markitdown[docx,pptx,xlsx]==0.1.10"],
}
SEARCHERS = [
    "langchain-tavily invoke",
    "langchain-tavily ainvoke",
    "LlamaIndex Tavily call",
    "LiteLLM asearch",
]


@attrs.frozen
class Row:
    work: str
    unit: str
    ours: float
    peer: str
    theirs: float

    @property
    def advantage(self):
        return self.ours / self.theirs if self.unit == "calls/s" else self.theirs / self.ours


def installed(environment, program="python"):
    """Return a program of the peers', which are installed apart from the project."""
    folder = platformdirs.user_cache_path("groundwire-peers") / environment
    if not (folder / "ready").exists():
        subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
        install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", folder]
        subprocess.run([*install, *ENVIRONMENTS[environment]], check=True)
        (folder / "ready").touch()
    return str(folder / "bin" / program)


def contend(stage, name, *measure, provider="now"):
    python = sys.executable if name.startswith(("groundwire", "bare")) else installed("tools")
    command = [python, "-P", Path(__file__).with_name("contenders.py"), name, *map(str, measure)]
    done = subprocess.run(command, env=stage.environment(provider), stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout.splitlines()[-1])
    print(f"  {name}, {measure}: {result['value']:.2f}, {result['failures']} failed", flush=True)
    if result["failures"] and measure != ("pages",):
        sys.exit(f"{name} failed calls, so its figure would mean nothing.")
    return result["value"]


def throughput(stage):
    for in_flight in (100, 500):
        rates = {name: contend(stage, name, "rate", in_flight, provider="slow") for name in SEARCHERS}
        best = max(rates, key=rates.get)
        for way in ("LangChain ainvoke", "LangChain invoke", "LlamaIndex acall", "LlamaIndex call"):
            ours = contend(stage, f"groundwire, {way}", "rate", in_flight, provider="slow")
            yield Row(f"{in_flight} searches in flight, {way}", "calls/s", ours, best, rates[best])


def single_calls(stage):
    cpu = {name: contend(stage, name, "cpu") for name in SEARCHERS}
    better = min(SEARCHERS[:2], key=cpu.get)
    for way in ("ainvoke", "invoke"):
        ours = contend(stage, f"groundwire, LangChain {way}", "cpu")
        yield Row(f"One uncached search, LangChain {way}", "CPU ms", ours, better, cpu[better])
    ours = contend(stage, "groundwire, LlamaIndex call", "cpu")
    yield Row("One uncached search, LlamaIndex call", "CPU ms", ours, SEARCHERS[2], cpu[SEARCHERS[2]])
    ours, bare = contend(stage, "groundwire, cached", "cpu"), contend(stage, "bare httpx", "cpu")
    yield Row("One cached search", "CPU ms", ours, "A bare pooled httpx request", bare)


def pages(stage):
    ours, theirs = contend(stage, "groundwire, pages", "pages"), contend(stage, "WebBaseLoader", "pages")
    yield Row("A real page, LangChain", "ms", ours, "WebBaseLoader", theirs)

    def over_mcp(command, tool):
        # Nothing is on PATH, so that mcp-server-fetch takes its faster way, without Node.
        with mcp_server(command, stage.environment(PATH="")) as call:
            for n in range(20):
                call(tool, url=f"{stage.url}/page/usual?n={n}")
            began = time.perf_counter()
            failures = sum(not call(tool, url=f"{stage.url}/page/{n}") for n in range(stage.pages))
            print(f"  {command[0]}: {failures} failed", flush=True)
            return (time.perf_counter() - began) * 1000 / stage.pages

    peer = [installed("mcp", "mcp-server-fetch"), "--ignore-robots-txt", "--allow-private-ips"]
    ours, theirs = over_mcp([GROUNDWIRE, "mcp"], "web_fetch"), over_mcp(peer, "fetch")
    yield Row("A real page, MCP", "ms", ours, "mcp-server-fetch", theirs)


def gateway(stage):
    # With no tool but the search, LiteLLM would answer without asking the model at all.
    tools = [
        {"type": "web_search_20250305", "name": "web_search"},
        {
            "name": "clock",
            "description": "Tell the time.",
            "input_schema": {"type": "object", "properties": {}},
        },
    ]

    def cpu_of_a_turn(command):
        with http_server(command, stage.environment()) as (process, post):
            for n in range(220):
                if n == 20:
                    before = sum(psutil.Process(process.pid).cpu_times()[:2])
                messages = [{"role": "user", "content": f"green tea {n}"}]
                reply = post("/v1/messages", model="claude", max_tokens=1000, tools=tools, messages=messages)
                assert "?hit=0" in json.loads(reply)["content"][-1]["text"], reply
            return (sum(psutil.Process(process.pid).cpu_times()[:2]) - before) * 1000 / 200

    claude, config = stage.models["claude"], stage.folder / "litellm.yaml"
    upstream = {"model": "anthropic/mock", "api_base": claude["base_url"], "api_key": claude["api_key"]}
    settings = {
        "model_list": [{"model_name": "claude", "litellm_params": upstream}],
        "search_tools": [{"search_tool_name": "web", "litellm_params": {"search_provider": "tavily"}}],
        "litellm_settings": {
            "callbacks": ["websearch_interception"],
            "websearch_interception_params": {"enabled_providers": ["anthropic"], "search_tool_name": "web"},
        },
    }
    config.write_text(json.dumps(settings))
    ours = cpu_of_a_turn([GROUNDWIRE, "serve"])
    theirs = cpu_of_a_turn([installed("proxy", "litellm"), "--config", str(config), "--telemetry", "False"])
    yield Row("A gateway turn with one search", "CPU ms", ours, "LiteLLM's proxy", theirs)


def start_up(stage):
    environment = stage.environment()
    programs = [
        [sys.executable, "-c", "import groundwire; groundwire.Web().search('green tea')"],
        [installed("tools"), "-c", "import langchain_tavily"],
    ]

    def milliseconds(program):
        began = time.perf_counter()
        subprocess.run(program, env=environment, check=True, cwd=os.fspath(stage.folder))
        return (time.perf_counter() - began) * 1000

    rounds = [list(map(milliseconds, programs)) for _ in range(16)][1:]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield Row("A process that makes one cached search", "ms", ours, "Importing langchain-tavily", theirs)


WORKLOADS = {work.__name__: work for work in (throughput, single_calls, pages, gateway, start_up)}
