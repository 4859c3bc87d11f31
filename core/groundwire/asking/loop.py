"""Where `ask` begins. The work runs on the background loop, and its callbacks where the caller waits."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TYPE_CHECKING, Unpack

from groundwire.asking.answer import Answer, Step
from groundwire.asking.modes import MODES
from groundwire.asking.options import AskOptions, check
from groundwire.asking.research import Research
from groundwire.errors import InvalidRequest
from groundwire.history.client import ModelClient
from groundwire.history.exchange import Request
from groundwire.history.messages import Message, Text
from groundwire.runtime import loop

if TYPE_CHECKING:
    from groundwire.access import Access
    from groundwire.conversation import Conversation

# Text, progress, or None for the end.
_News = Step | str | None


def ask_and_wait(
    conversation: "Conversation", question: str, *, model: str, mode: str, **options: Unpack[AskOptions]
) -> Answer:
    """Answer a question, calling back on this thread."""
    if loop.on_loop():
        raise InvalidRequest("A plugin or observer cannot wait for `ask`; use `aask`.")
    news: SimpleQueue[_News] = SimpleQueue()
    work = _start(conversation, question, model, mode, options, news.put)
    try:
        while (item := news.get()) is not None:
            if inspect.iscoroutine(result := _call_back(item, options)):
                result.close()
                raise InvalidRequest("An async callback needs `aask`.")
        return work.result()
    finally:
        work.cancel()


async def ask(
    conversation: "Conversation", question: str, *, model: str, mode: str, **options: Unpack[AskOptions]
) -> Answer:
    """Answer a question, calling back on this loop."""
    news: asyncio.Queue[_News] = asyncio.Queue()
    here = asyncio.get_running_loop()

    def send(item: _News) -> None:
        if not here.is_closed():
            here.call_soon_threadsafe(news.put_nowait, item)

    work = _start(conversation, question, model, mode, options, send)
    try:
        while (item := await news.get()) is not None:
            if inspect.isawaitable(result := _call_back(item, options)):
                await result
        return work.result()
    finally:
        work.cancel()


async def complete(access: "Access", model: str, prompt: str) -> str:
    """Return a model's reply to one prompt, with no tools and no history."""

    async def on_loop() -> str:
        client = ModelClient.for_model(access, model, access._engine.http)
        return (await client.complete(Request(messages=[Message("user", (Text(prompt),))]))).message.text

    return await loop.arun(on_loop())


def _start(
    conversation: "Conversation",
    question: str,
    model: str,
    mode: str,
    options: AskOptions,
    send: Callable[[_News], None],
) -> Future[Answer]:
    check(question, model, mode, options)
    # A shell hands over bytes that it cannot decode as surrogates, which JSON cannot hold.
    question = question.encode(errors="replace").decode()

    def emit(item: Step | str) -> None:
        if options.get("on_text" if isinstance(item, str) else "on_event"):
            send(item)

    async def answer() -> Answer:
        research = Research(conversation, model, options, emit)
        asked = research.redact(question)
        await research.begin(asked)
        reply, limit = await MODES[mode](research, asked)
        return await research.finish(reply, mode, limit)

    work = loop.submit(answer())
    work.add_done_callback(lambda _: send(None))
    return work


def _call_back(item: Step | str, options: AskOptions) -> object:
    on_text, on_event = options.get("on_text"), options.get("on_event")
    return (on_text and on_text(item)) if isinstance(item, str) else (on_event and on_event(item))
