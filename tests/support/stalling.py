"""Ways to make a `MockModel` misbehave."""

import asyncio

from aiohttp import web

from tests.support import models_anthropic, models_chat

KEEP_ALIVES = [
    ("chat", b": keep-alive\n\n"),
    ("chat", b'data: {"choices": [{"delta": {"role": "assistant", "content": ""}}]}\n\n'),
    ("chat", b'data: {"choices": [{"delta": {"content": " "}}]}\n\n'),
    ("anthropic", b'event: ping\ndata: {"type": "ping"}\n\n'),
    ("anthropic", b"\n"),
    ("responses", b'data: {"type": "response.in_progress", "response": {"id": "resp_1"}}\n\n'),
    ("responses", b" "),
]


def keep_alive(model, beat, first=b""):
    """Have a model send `first`, and then `beat` for ever."""

    async def answer(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(first)
        while True:
            await response.write(beat)
            await asyncio.sleep(0.01)

    model.routes[model.dialect.path] = answer


def think_aloud(monkeypatch, thought):
    """Set the reasoning of the models that show theirs."""
    for dialect in models_anthropic, models_chat:
        monkeypatch.setattr(dialect, "THOUGHT", thought)
