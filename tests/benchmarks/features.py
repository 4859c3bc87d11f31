"""CPU milliseconds of each feature through each interface, on a small input and on one ten times the size.

python -m tests.benchmarks.features [PATTERN]    # only the rows whose names match

It reads Debian's python3.11-doc, and installs the peers apart from the project.
"""

import gc
import io
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache, partial, reduce
from pathlib import Path

import docx
import openpyxl
import pptx
import psutil
from aiohttp.web import Response

import groundwire
import groundwire_langchain
import groundwire_llamaindex
from groundwire_compare import Comparison
from tests.benchmarks.speed.clients import GROUNDWIRE, http_server, mcp_server
from tests.benchmarks.speed.peers import installed
from tests.benchmarks.speed.stage import prose
from tests.plugins.sites import pages as sites
from tests.support.markups import HERMES
from tests.support.models import KEY, MockModel, Say, researcher
from tests.support.providers import Hit, MockProvider
from tests.support.server import Server
from tests.support.serving import write_settings

MANUAL = Path("/usr/share/doc/python3.11/html/library")
SERVERS = ("MCP", "HTTP", "command line", "LiteLLM", "WebBaseLoader", "markitdown")
"""These run in other processes, and the client's own time is left out."""

numbers = itertools.count()


def question():
    return f"what does the timeout argument default to {next(numbers)}"


def manual_pages(scale):
    """The five longest pages, or for each the page that is nearest to a tenth of its size."""
    sizes = {path: path.stat().st_size for path in MANUAL.glob("*.html")}
    wanted = [size * scale / 10 for size in sorted(sizes.values())[-5:]]
    return [min(sizes, key=lambda path: abs(sizes[path] - size)).read_bytes() for size in wanted]


def office_files(scale):
    word, book, deck = docx.Document(), openpyxl.Workbook(), pptx.Presentation()
    for n in range(20 * scale):
        word.add_heading(prose(1, n))
        word.add_paragraph(prose(700, n)).add_run(prose(1, -n)).bold = True
        for cell in word.add_table(2, 3)._cells:
            cell.text = prose(1, n)[:20]
        for row in range(25):
            book.active.append([prose(1, n + row)[:20], *(row * n / 8 + column for column in range(7))])
        title, body = deck.slides.add_slide(deck.slide_layouts[1]).placeholders
        title.text, body.text = prose(1, n), prose(400, n).replace(". ", "\n")
    for suffix, file in ("docx", word), ("xlsx", book), ("pptx", deck):
        file.save(out := io.BytesIO())
        yield suffix, out.getvalue()


def site_pages(scale):
    texts = [prose(400, n) for n in range(30 * scale)]
    html = "".join(f"<p>{text}</p>" for text in texts)
    shell = (
        '<!doctype html><title>App</title><body><div id="root"></div><script type="application/{}</script>'
    )
    posts = "".join(sites.old_comment(f"user{n}", n, text) for n, text in enumerate(texts))
    props = sites.script({"props": {"pageProps": {"post": {"title": "App", "content": html}}}})
    return {
        "GitHub issue": sites.github(payload=sites.issue(range(len(texts)), total=len(texts) + 1)),
        "GitHub pull request": sites.PULL.replace(sites.load_more("a", 40), "")
        .replace("data-deferred", "data")
        .replace(
            '"js-discussion">', '"js-discussion">' + "".join(sites.comment("al", t, "c") for t in texts)
        ),
        "Reddit thread": sites.OLD_REDDIT + posts,
        "JSON-LD": shell.format(
            f'ld+json">{json.dumps({"@type": "Article", "articleBody": " ".join(texts)})}'
        ),
        "Next.js data": shell.format(f'json" id="__NEXT_DATA__">{props}'),
    }


class World:
    """Loopback services with inputs of one size, and a `Web` and servers that know only them."""

    def __init__(self, scale, stack):
        self.scale, self.enter, self.pages = scale, stack.enter_context, manual_pages(scale)
        self.snippet_chars = 300 * scale
        self.folder = Path(self.enter(tempfile.TemporaryDirectory()))
        self.site = self.enter(Server({"/page": self._page}))
        self.provider = self.enter(MockProvider("tavily", lambda _: [*map(self._hit, range(10))]))
        self.model = self.enter(MockModel("chat", self._say, typed=False, thinking=False))
        self.settings = {
            "home": str(self.folder),
            "search": {"providers": ["tavily"], "read_timeout": 60},
            "providers": {"tavily": self.provider.settings},
            "fetch": {"allow_private": [self.site.address], "rate_per_host": 0},
            "models": {"m": self.model.settings, "small": {**self.model.settings, "context_window": 32_000}},
        }
        config = write_settings(self.folder / "settings.toml", **self.settings)
        self.environment = {
            "PATH": os.environ["PATH"],
            "GROUNDWIRE_CONFIG": str(config),
            "LITELLM_MASTER_KEY": f"sk-{os.urandom(32).hex()}",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "USER_AGENT": "benchmark",
            "PYTHONWARNINGS": "ignore",
        }
        self.web = self.open()
        self.post = cache(lambda *line: self.enter(http_server(line, self.environment))[1])
        self.mcp = cache(lambda: self.enter(mcp_server([GROUNDWIRE, "mcp"], self.environment)))

    def open(self, **settings):
        return self.enter(groundwire.Web(os.devnull, **self.settings | settings))

    def url(self, place=0):
        return f"{self.site.url}/page?place={place % 5}&n={next(numbers)}"

    def gateway(self, path, **body):
        return self.post(GROUNDWIRE, "serve")(path, **body)

    def run(self, *line):
        return subprocess.run(line, env=self.environment, capture_output=True, check=True).stdout

    def peer(self, environment, setup, work):
        """Return a function that has a waiting interpreter evaluate `work` with each `url`."""
        code = f"import sys; {setup}\nfor url in map(str.strip, sys.stdin): print(len({work}), flush=True)"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": self.environment}
        start = cache(lambda: self.enter(subprocess.Popen([installed(environment), "-c", code], **pipes)))
        return lambda url: print(url, file=start().stdin, flush=True) or int(start().stdout.readline())

    def milliseconds(self, work, is_elsewhere):
        """Return the mean of at least three calls and half a second, after one that warms up."""

        def others():
            me = psutil.Process()
            return sum(me.cpu_times()[2:4]) + sum(sum(p.cpu_times()[:4]) for p in me.children(recursive=True))

        def own():
            return time.process_time() - sum(s.cpu_seconds() for s in (self.site, self.provider, self.model))

        assert work()
        before, began, calls, end = others(), own(), 0, time.monotonic() + 0.5
        while calls < 3 or time.monotonic() < end:
            assert work()
            calls += 1
        spent = (0 if is_elsewhere else own() - began) + others() - before
        self.model.requests.clear(), self.model.asked.clear()
        return 1000 * spent / calls

    async def _page(self, request):
        """No two pages are the same, so that nothing is kept from one call for the next."""
        page = self.pages[int(request.query["place"])].replace(
            b"</h1>", f"{request.query['n']}</h1>".encode()
        )
        return Response(body=page, content_type="text/html", charset="utf-8")

    def _hit(self, n):
        return Hit(url=self.url(n), title=f"Page {n}", snippet=prose(self.snippet_chars, n))

    def _say(self, asked):
        if asked.question == "Ramble." and not asked.results:
            return f"{prose(5000 * self.scale, 1).replace('. ', ' <b> {x} [1]. ')}\n{HERMES}"
        return researcher(asked) if asked.tools and not asked.results else Say(prose(500, next(numbers)))


def searches(world):
    web, toolbox = world.web, world.web.toolbox()
    chain, llama = groundwire_langchain.get_tools(web)[0], groundwire_llamaindex.get_tools(web)[0]
    tools = {
        "toolbox": lambda **sent: not toolbox.call("web_search", sent).error,
        "LangChain": lambda **sent: not chain.invoke(sent).startswith("Error"),
        "LlamaIndex": lambda **sent: llama.call(**sent).raw_output,
        "MCP": lambda **sent: world.mcp()("web_search", **sent),
    }
    yield "Search, Python", lambda: web.search(question())
    yield "Search, HTTP", lambda: world.gateway("/v1/search", query=question())
    yield "Search, Tavily's API over HTTP", lambda: world.gateway("/tavily/search", query=question())
    yield "Search, SearXNG's over HTTP", lambda: world.gateway(f"/searxng/search?q={question()}")
    yield "Search, command line", lambda: world.run(GROUNDWIRE, "search", question())
    first = "import groundwire, sys; print(groundwire.Web().search(sys.argv[1]))"
    yield "Import and first search, command line", lambda: world.run(sys.executable, "-c", first, question())
    pinned = world.open(cache={"backend": "pinned", "path": world.folder / "pins.sqlite"})
    yield "Search, pinned cache, recorded", lambda: pinned.search(question())
    yield "Search, pinned cache, replayed", lambda: pinned.search("timeout")
    for name, tool in tools.items():
        yield f"Five queries, {name}", lambda tool=tool: tool(query=[question() for _ in range(5)])
    yield "Search with read, Python", lambda: web.search(question(), read=True)[0].passages
    for name, tool in tools.items():
        yield f"Search with read, {name}", lambda tool=tool: tool(query=question(), read=True)
    yield "Search with read, HTTP", lambda: world.gateway("/v1/search", query=question(), read=True)
    yield "Search with read, command line", lambda: world.run(GROUNDWIRE, "search", question(), "--read")
    yield "Retrieve, Python", lambda: web.retrieve(question())
    yield "Retrieve, LangChain", lambda: groundwire_langchain.WebRetriever(web).invoke(question())
    yield "Retrieve, LlamaIndex", lambda: groundwire_llamaindex.WebRetriever(web).retrieve(question())

    def compare():
        expected = {question(): "timeout" for _ in range(5 * world.scale)}
        folder = world.folder / str(next(numbers))
        with Comparison(expected, [], folder, search=["tavily"], settings=world.settings) as comparison:
            return comparison.run().providers

    world.pages, world.snippet_chars = manual_pages(1), 300  # Here it is the questions that grow.
    yield "Compare without a model", compare


def pages(world):
    web, five = world.web, lambda: [*map(world.url, range(5))]
    fragment = re.findall(rb'<section id="([^"]+)', world.pages[0])[-1].decode()
    yield "Fetch with outline", lambda: web.fetch(world.url(), max_chars=2000).outline
    yield "Fetch a #fragment", lambda: web.fetch(f"{world.url()}#{fragment}").content
    yield "Fetch with full", lambda: web.fetch(world.url(), full=True).content
    yield "Load five pages, LangChain", lambda: groundwire_langchain.WebLoader(five(), web).load()
    yield "Load five pages, LlamaIndex", lambda: groundwire_llamaindex.WebReader(web).load_data(five())
    setup = "from langchain_community.document_loaders import WebBaseLoader"
    loader = world.peer("tools", setup, "WebBaseLoader(url.split()).load()")
    yield "Load five pages, WebBaseLoader", lambda: loader(" ".join(five()))
    markitdown = world.peer(
        "office", "import markitdown; m = markitdown.MarkItDown()", "m.convert(url).markdown"
    )
    for suffix, data in office_files(world.scale):
        url = world.site.page(f"/file.{suffix}", data, "application/octet-stream")
        yield f"Fetch a .{suffix}", lambda url=url: web.fetch(f"{url}?n={next(numbers)}").content
        yield f"Fetch a .{suffix}, markitdown", partial(markitdown, url)
    paths = ["/o/r/issues/7", "/o/r/pull/4", "/r/sea/comments/x1/best/", "/story", "/post"]
    for path, (name, html) in zip(paths, site_pages(world.scale).items(), strict=True):
        url = world.site.page(path, html)
        yield f"Fetch, {name}", lambda url=url: len(web.fetch(f"{url}?n={next(numbers)}").content) > 1000
    stub = f"<!doctype html><script>/* {prose(20_000 * world.scale, 0)} */</script>"
    stub += "<script>location.href = '/end'</script>"
    url, _ = world.site.page("/stub", stub), world.site.page("/end", prose(2000, 0), "text/plain")
    yield "Fetch, redirect by script", lambda: web.fetch(f"{url}?n={next(numbers)}").content


def histories(world):
    world.snippet_chars = 300  # Here it is the turns that grow.
    web, turns, history, claims = world.web, 10 * world.scale, [], []
    talk = web.conversation("talk")
    for n in range(turns):
        found = talk.search(asked := question())
        function = {"name": "web_search", "arguments": json.dumps({"query": asked})}
        claims.append(f"{found[0].snippet.partition('.')[0]} [Source]({found[0].url}).")
        history += [
            {"role": "user", "content": asked},
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": f"c{n}", "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": f"c{n}", "content": found.text},
            {"role": "assistant", "content": " ".join(claims[-10:])},
        ]
    answer = history[-1]["content"]
    yield "Verify, Python", partial(talk.verify, answer)
    yield "Verify, LangChain's messages", partial(groundwire_langchain.verify, history)
    yield "Verify, HTTP", partial(world.gateway, "/v1/verify", answer=answer, conversation="talk")
    yield "Compact", partial(groundwire.compact, history, protocol="chat", max_chars=20_000)

    @cache
    def grown(model):
        conversation = web.conversation()
        return [conversation.ask(question(), model=model) for _ in range(turns)] and conversation

    def next_question(model):
        return grown(model).ask(question(), model=model).stop == "answered"

    yield "Ask, next question", partial(next_question, "m")
    yield "Ask, next question, compacted", partial(next_question, "small")
    yield (
        "Ask, a call as text in a long stream",
        lambda: web.conversation().ask("Ramble.", model="m", on_text=len).actions,
    )

    def chat(post, messages, **options):
        asked = [*messages, {"role": "user", "content": question()}]
        reply = json.loads(post("/v1/chat/completions", model="m", messages=asked, **options))
        return [*asked, {"role": "assistant", "content": reply["choices"][0]["message"]["content"]}]

    searched = partial(chat, world.gateway, web_search_options={})
    earlier = cache(lambda: reduce(lambda messages, _: searched(messages), range(turns), []))
    plain = [{"role": ("user", "assistant")[n % 2], "content": prose(500, n)} for n in range(2 * turns)]
    upstream = {"model": "openai/mock", "api_base": world.model.base_url, "api_key": KEY}
    config = world.folder / "litellm.yaml"
    config.write_text(json.dumps({"model_list": [{"model_name": "m", "litellm_params": upstream}]}))
    yield "Chat, searched, HTTP", lambda: searched(earlier())
    yield "Chat, passed through, HTTP", partial(chat, world.gateway, plain)
    yield (
        "Chat, passed through, LiteLLM",
        lambda: chat(
            world.post(installed("proxy", "litellm"), "--config", config, "--telemetry", "False"), plain
        ),
    )

    @cache
    def used():
        other = world.open(home=world.folder / "used")
        for n in range(500 * world.scale):
            other.conversation(f"talk {n // 5}").search("timeout")
        return other

    yield "Usage by conversation", lambda: used().usage_by("conversation")


def main(pattern=""):
    os.environ["GROUNDWIRE_CONFIG"] = os.devnull
    figures = {}
    gc.freeze()  # Or a full collection would charge one row for going through all the imports.
    for scale in 1, 10:
        for group in searches, pages, histories:
            with ExitStack() as stack:
                for name, work in group(world := World(scale, stack)):
                    if re.search(pattern, name):
                        figure = world.milliseconds(work, name.endswith(SERVERS))
                        figures.setdefault(name, []).append(figure)
                        print(f"  {name}, scale {scale}: {figure:.1f}", file=sys.stderr)
    print("| Work | Small | Large | Growth |\n|---|---|---|---|")
    for name, (small, large) in figures.items():
        print(f"| {name} | {small:.1f} | {large:.1f} | ×{large / small:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
