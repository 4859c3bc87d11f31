"""Each operation through each interface that has it, on usual inputs and on ones ten times the size.

It runs in the environment that the stage gives it: python -m tests.benchmarks.speed.interfaces SCALE
"""

import asyncio
import contextlib
import gc
import inspect
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import groundwire
import groundwire_langchain
import groundwire_llamaindex
from groundwire.testing import ScriptedModel, call
from tests.benchmarks.speed.clients import GROUNDWIRE, http_server, mcp_server
from tests.benchmarks.speed.stage import WORDS, article, prose

PROTOCOLS = ("responses", "anthropic", "chat", "gemini", "bedrock")
numbers = itertools.count()


def command_line(*arguments, **options):
    done = subprocess.run([GROUNDWIRE, *arguments, "--json"], capture_output=True, **options)
    return "error" not in json.loads(done.stdout)


def tool_interfaces(web, servers, *flags):
    """Return, for each interface, a function from a tool's name and arguments to something true."""
    chain = {tool.name: tool for tool in groundwire_langchain.get_tools(web)}
    llama = {tool.metadata.name: tool for tool in groundwire_llamaindex.get_tools(web)}
    _, post = servers.enter_context(http_server([GROUNDWIRE, "serve", *flags], dict(os.environ)))
    mcp = servers.enter_context(mcp_server([GROUNDWIRE, "mcp", *flags], dict(os.environ)))

    def adapter(protocol):
        tools = web.tools(protocol)
        return lambda name, **sent: (
            tools.run(ScriptedModel(call(name, **sent)).reply(protocol)).outputs[0].sources
        )

    return {
        "Python sync": lambda name, **sent: getattr(web, name[4:])(**sent),
        "Python async": lambda name, **sent: getattr(web, f"a{name[4:]}")(**sent),
        **{protocol: adapter(protocol) for protocol in PROTOCOLS},
        "LangChain": lambda name, **sent: not chain[name].invoke(sent).startswith("Error"),
        "LlamaIndex": lambda name, **sent: llama[name].call(**sent).raw_output,
        "MCP": mcp,
        "HTTP": lambda name, **sent: post(f"/v1/{name[4:]}", **sent),
        "Command line": lambda name, **sent: command_line(name[4:], next(iter(sent.values())), *flags),
    }


def operations(scale, servers):
    """Yield (operation, interface, function). No call is answered from the cache."""
    web, home = groundwire.Web(), Path(os.environ["GROUNDWIRE_HOME"])
    page = f"{os.environ['SITE']}/page/{'usual' if scale == 1 else 'large'}"
    for name, use in tool_interfaces(web, servers).items():
        yield "search", name, lambda use=use: use("web_search", query=f"tea {next(numbers)}")
        yield "fetch", name, lambda use=use: use("web_fetch", url=f"{page}?n={next(numbers)}")

    folder = home / "folder"
    folder.mkdir()
    for n in range(100 * scale):
        (folder / f"{n}.html").write_text(article(4, seed=4 * n))
    local = groundwire.Web(providers={"folder": {"path": folder, "wait": 600}})
    time.sleep(3)  # Files that changed a moment ago are read again on every search.
    for name, use in tool_interfaces(local, servers, "--folder", str(folder)).items():
        yield (
            "folder",
            name,
            lambda use=use: use("web_search", query=" ".join(WORDS[next(numbers) % 999 :][2:5])),
        )

    talk = web.conversation("read")
    pages = [talk.fetch(f"{os.environ['SITE']}/page/usual?p={n}") for n in range(5 * scale)]
    answer = " ".join(f"{prose(1, n % 5)} [Source]({each.url})" for n, each in enumerate(pages))
    mcp = servers.enter_context(mcp_server([GROUNDWIRE, "mcp", "--conversation", "read"], dict(os.environ)))
    yield "verify", "Python sync", partial(talk.verify, answer)
    yield "verify", "Python async", partial(talk.averify, answer)
    yield "verify", "MCP", partial(mcp, "verify_answer", answer=answer)
    yield (
        "verify",
        "Command line",
        partial(command_line, "verify", "--conversation", "read", input=answer.encode()),
    )

    history = [message for n in range(10 * scale) for message in turn(n)]
    yield "convert", "Python sync", partial(groundwire.convert, history, source="chat", target="anthropic")
    for name, ask in (("Python sync", "ask"), ("Python async", "aask")):
        yield (
            "ask",
            name,
            lambda ask=ask: getattr(web.conversation(), ask)(f"tea {next(numbers)}", model="chat"),
        )
    yield "ask", "Command line", lambda: command_line("ask", f"tea {next(numbers)}", "--model", "chat")
    _, post = servers.enter_context(http_server([GROUNDWIRE, "serve"], dict(os.environ)))
    hosted = {"model": "chat", "tools": [{"type": "web_search"}]}
    yield "ask", "HTTP", lambda: post("/v1/responses", input=f"tea {next(numbers)}", **hosted)


def turn(n):
    function = {"name": "web_search", "arguments": json.dumps({"query": f"tea {n}"})}
    return [
        {"role": "user", "content": prose(100, n)},
        {"role": "assistant", "tool_calls": [{"id": f"call_{n}", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": f"call_{n}", "content": prose(3000, n)},
        {"role": "assistant", "content": prose(500, n)},
    ]


async def milliseconds(function):
    began = time.perf_counter()
    result = function()
    assert await result if inspect.isawaitable(result) else result
    return (time.perf_counter() - began) * 1000


async def measure(scale):
    figures = {}
    with contextlib.ExitStack() as servers:
        for operation, interface, function in operations(scale, servers):
            print(f"  {operation}, {interface}, scale {scale}", file=sys.stderr)
            await milliseconds(function)
            times = [await milliseconds(function) for _ in range(5 if interface == "Command line" else 41)]
            figures.setdefault(interface, {})[operation] = statistics.median(times)
            if interface == "Python sync":
                gc.collect()  # It empties the free lists, which would hide a small call's memory.
                tracemalloc.start()
                function()
                figures.setdefault("Peak KB, Python sync", {})[operation] = (
                    tracemalloc.get_traced_memory()[1] / 1000
                )
                tracemalloc.stop()
    return figures


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure(int(sys.argv[1])))))
