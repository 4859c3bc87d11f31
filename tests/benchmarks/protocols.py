"""The CPU time that adapters add to a call, and that `convert` takes.

python -m tests.benchmarks.protocols
"""

import gc
import time

from langchain_core.messages import convert_to_openai_messages

import groundwire
from tests.support.models import DIALECTS, Asked, Say
from tests.support.providers import MockProvider

RESULT = "Title: Tea\nURL: https://tea.example/\nSnippet: Steep it. " * 40


def cpu_seconds(work, times):
    """Return the best of five runs."""
    runs = []
    for _ in range(5):
        gc.collect()
        started = time.process_time()
        for _ in range(times):
            work()
        runs.append((time.process_time() - started) / times)
    return min(runs)


def anthropic_history(rounds):
    history = []
    for n in range(rounds):
        call = {"type": "tool_use", "id": f"toolu_{n}", "name": "web_search", "input": {"query": f"tea {n}"}}
        history += [
            {"role": "user", "content": f"Question {n}"},
            {"role": "assistant", "content": [{"type": "text", "text": "Searching."}, call]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": call["id"], "content": RESULT}],
            },
            {"role": "assistant", "content": [{"type": "text", "text": "Steep it."}]},
        ]
    return history


def time_tools():
    stores = {"cache": {"backend": "memory"}, "records": {"store": "memory"}}
    with MockProvider() as provider, groundwire.Web(providers={"brave": provider.settings}, **stores) as web:
        toolbox = web.toolbox()
        bare = cpu_seconds(lambda: toolbox.call("web_search", '{"query": "tea"}'), 500)
        print(f"cached search, no adapter     {bare * 1e6:8.0f} µs")
        for protocol, dialect in DIALECTS.items():
            asked = Asked({"model": "m", "messages": []})
            reply, tools = (
                dialect(True).reply(Say(calls=[("web_search", {"query": "tea"})]), asked),
                web.tools(protocol),
            )
            seconds = cpu_seconds(lambda: tools.run(reply), 500)  # noqa: B023 - called at once
            print(f"cached search, {protocol:14} {seconds * 1e6:8.0f} µs")


def time_convert(rounds):
    history, times = anthropic_history(rounds), max(1, 1000 // rounds)
    ours = cpu_seconds(lambda: groundwire.convert(history, source="anthropic", target="chat"), times)
    theirs = cpu_seconds(lambda: convert_to_openai_messages(history), times)
    print(f"convert {len(history):6} messages {ours * 1e3:9.2f} ms; LangChain {theirs * 1e3:9.2f} ms")


if __name__ == "__main__":
    time_tools()
    for size in (10, 100, 1000, 10_000):
        time_convert(size)
