"""Where `ask` begins. The work runs on the background loop, and its callbacks where the caller waits."""

from functools import partial
from typing import TYPE_CHECKING, Unpack

from groundwire._ask.answer import Answer, Step
from groundwire._ask.modes import MODES
from groundwire._ask.options import AskOptions, check
from groundwire._ask.research import Research
from groundwire._models.client import ModelClient
from groundwire._runtime import loop
from groundwire._types.exchange import Request
from groundwire._types.messages import Message, Text

if TYPE_CHECKING:
    from groundwire._web.access import Access, Conversation


def ask_and_wait(
    conversation: "Conversation", question: str, *, model: str, mode: str, **options: Unpack[AskOptions]
) -> Answer:
    """Answer a question, calling back on this thread."""
    check(question, model, mode, options)
    work = partial(_answer, conversation, question, model, mode, options)
    return loop.relay(work, partial(_call_back, options=options))


async def ask(
    conversation: "Conversation", question: str, *, model: str, mode: str, **options: Unpack[AskOptions]
) -> Answer:
    """Answer a question, calling back on this loop."""
    check(question, model, mode, options)
    work = partial(_answer, conversation, question, model, mode, options)
    return await loop.arelay(work, partial(_call_back, options=options))


async def complete(access: "Access", model: str, prompt: str) -> str:
    """Return a model's reply to one prompt, with no tools and no history."""

    async def on_loop() -> str:
        client = ModelClient.for_model(access, model, access._engine.http)
        return (await client.complete(Request(messages=[Message("user", (Text(prompt),))]))).message.text

    return await loop.arun(on_loop())


async def _answer(
    conversation: "Conversation", question: str, model: str, mode: str, options: AskOptions, send: loop.Send
) -> Answer:
    def emit(item: Step | str) -> None:
        if options.get("on_text" if isinstance(item, str) else "on_event"):
            send(item)

    research = Research(conversation, model, options, emit)
    # A shell hands over bytes that it cannot decode as surrogates, which JSON cannot hold.
    asked = research.redact(question.encode(errors="replace").decode())
    await research.begin(asked)
    reply, limit = await MODES[mode](research, asked)
    return await research.finish(reply, mode, limit)


def _call_back(item: Step | str, options: AskOptions) -> object:
    on_text, on_event = options.get("on_text"), options.get("on_event")
    return (on_text and on_text(item)) if isinstance(item, str) else (on_event and on_event(item))
