"""A strict loopback reasoning model: GPT on "responses", Claude on "anthropic", DeepSeek on "chat".

with MockModel("anthropic") as claude:
    web = Web(models={"claude": claude.settings})
    client = anthropic.Anthropic(base_url=claude.base_url, api_key=KEY)
    claude.script = [Say(calls=[("web_search", {"query": "tea"})]), "Steep it."]   # or a function of `Asked`
    claude.fail = [429, "cut"]          # the next two requests
    ...
    assert claude.asked[-1].results and not claude.refusals

It shares no code with the adapters that it tests.
"""

import asyncio
import importlib
import json
import re

from aiohttp import web

from tests.support.models_anthropic import Anthropic
from tests.support.models_chat import Chat
from tests.support.models_dialect import KEY, Asked, Refusal, Say
from tests.support.models_responses import Responses
from tests.support.server import Server

__all__ = ["KEY", "PROTOCOLS", "Asked", "MockModel", "Say", "researcher"]

DIALECTS = {"responses": Responses, "anthropic": Anthropic, "chat": Chat}
PROTOCOLS = tuple(DIALECTS)


def researcher(asked):
    """Search for the question, fetch the first hit, then answer with a link to it. Any tool names will do."""
    search, fetch = asked.tool_taking("query", without="url"), asked.tool_taking("url")
    shown = "\n".join(asked.results) or asked.question
    hit = re.search(r'(?:Title: (.*)\n)?URL: (\S+)|"title": "([^"]*)", "url": "([^"]+)"', shown)
    title, url = (hit[1] or hit[3] or "source", hit[2] or hit[4]) if hit else (None, None)
    if asked.tool_choice != "none":
        if (
            not asked.results
            and not hit
            and (tool := search or (not fetch and next(iter(asked.tools), None)))
        ):
            return Say(calls=[(tool, {"query": asked.question[-300:]})])
        if fetch and url and len(asked.results) == 1:
            return Say(calls=[(fetch, {"url": url})])
    if not hit:
        return Say("I found nothing.")
    snippet = re.search(r"Snippet: (.*)", shown)
    return Say(f"{snippet[1].rstrip('.') if snippet else 'It is explained on this page'} [{title}]({url}).")


class MockModel(Server):
    """Refuses what its vendor would refuse, and otherwise answers by `script`.

    `script` is a function from `Asked` to a `Say` or a string, or a list of those that is used up one request
    at a time, after which `researcher` answers. `fail` is a list, also used up, of None, an HTTP status,
    a (status, message) or (status, message, headers), "cut" (the reply breaks off), "garbage" or "hang".
    A message that is no string is sent as the whole body. A request of more than `window` tokens, at four
    bytes each, is refused in the vendor's words.
    `delay` is the seconds before each event. Without `typed`, requests are not checked against the SDK's
    types, which takes time and knows no beta fields. Without `thinking`, the model does not reason.
    """

    def __init__(self, protocol="chat", script=researcher, *, fail=(), delay=0, typed=True, thinking=True):
        self.dialect = DIALECTS[protocol](thinking)
        super().__init__({self.dialect.path: self._answer, f"/openai{self.dialect.path}": self._answer})
        self.protocol = protocol
        self.script = script
        self.fail = list(fail)
        self.delay = delay
        self.typed = typed
        if typed:  # now, as the SDK takes seconds to import
            importlib.import_module(self.dialect.types.partition(":")[0])
        self.key = KEY
        self.window = None
        self.asked = []
        self.refusals = []

    @property
    def base_url(self):
        """As the protocol's official SDK takes it."""
        return self.url if self.protocol == "anthropic" else f"{self.url}/v1"

    @property
    def settings(self):
        """This model's table."""
        return {"protocol": self.protocol, "base_url": self.base_url, "model": "mock", "api_key": KEY}

    async def _answer(self, request):
        try:
            asked = self.dialect.accept(request.headers, await request.json(), self.key, self.typed)
        except Refusal as refusal:
            self.refusals.append(refusal.args[0])
            return self._error(refusal.status, refusal.args[0])
        if self.window and (tokens := len(await request.read()) // 4) > self.window:
            self.refusals.append("The context is full.")
            return self._error(400, self.dialect.too_long(tokens, self.window))
        self.asked.append(asked)
        fault = self.fail.pop(0) if self.fail else None
        if fault == "hang":
            await asyncio.sleep(3600)
        if fault == "garbage":
            return web.Response(text="<html>Please sign in to the network</html>", content_type="text/html")
        if fault not in (None, "cut"):
            return self._error(*(fault if isinstance(fault, tuple) else (fault, "The server is busy.")))
        say = self._next(asked)
        reply = self.dialect.reply(say, asked)
        if asked.body.get("stream"):
            events = list(self.dialect.events(reply, asked) if say.events is None else say.events)
            return await self._stream(request, events[: len(events) // 2] if fault else events)
        await asyncio.sleep(self.delay)
        text = json.dumps(reply if say.body is None else say.body)
        return web.json_response(text=text[: len(text) // 2] if fault else text)

    def _next(self, asked):
        step = self.script if callable(self.script) else self.script.pop(0) if self.script else researcher
        say = step(asked) if callable(step) else step
        return Say(say) if isinstance(say, str) else say

    def _error(self, status, message, headers=None):
        headers = {"Retry-After": "0.01"} if headers is None and status >= 429 else headers
        body = self.dialect.error(message) if isinstance(message, str) else message
        return web.json_response(body, status=status, headers=headers)

    async def _stream(self, request, events):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in events:
            if self.delay:
                await asyncio.sleep(self.delay)
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
            await response.write(f"{name}data: {data}\n\n".encode())
        await response.write_eof()
        return response
