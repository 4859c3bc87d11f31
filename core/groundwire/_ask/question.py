"""Where `ask` begins. The work runs on the background loop, and its callbacks where the caller waits."""

from typing import cast

from groundwire._ask.answer import Answer, AskOptions, Step
from groundwire._ask.modes import MODES
from groundwire._ask.research import Research
from groundwire._base.wording import suggestion
from groundwire._models.client import ModelClient
from groundwire._runtime.loop import Send
from groundwire._runtime.records import ConversationRecords
from groundwire._tools.toolbox import Toolbox
from groundwire._types.options import ToolOptions, checked, string
from groundwire.errors import InvalidRequest

MAX_QUESTION_CHARS = 1_000_000


class Question:
    """The arguments of `ask`, which are refused before anything is spent if one is bad."""

    def __init__(self, text: str, model: str, mode: str, options: AskOptions) -> None:
        if not string("question", text).strip():
            raise InvalidRequest("The question is empty. Say what to find out.")
        if len(text) > MAX_QUESTION_CHARS:
            raise InvalidRequest(f"A question may have at most {MAX_QUESTION_CHARS:,} characters.")
        if mode not in tuple(MODES):
            raise InvalidRequest(f"There is no mode {mode!r}. {suggestion(mode, MODES)}")
        # A shell hands over bytes that it cannot decode as surrogates, which JSON cannot hold.
        self._text = text.encode(errors="replace").decode()
        self.model, self._mode = string("model", model), mode
        self._options = checked(AskOptions, options)
        self.tool_options = cast(
            ToolOptions, {k: v for k, v in self._options.items() if k in ToolOptions.__annotations__}
        )

    async def answer(
        self, client: ModelClient, toolbox: Toolbox, records: ConversationRecords, page_chars: int, send: Send
    ) -> Answer:
        """Do the work, and `send` what the callbacks want to hear of."""

        def emit(item: Step | str) -> None:
            if ("on_text" if isinstance(item, str) else "on_event") in self._options:
                send(item)

        research = Research(client, toolbox, records, {"fetch_chars": page_chars, **self._options}, emit)
        asked = client.secrets.redact_content(self._text)
        await research.begin(asked)
        reply, limit = await MODES[self._mode](research, asked)
        return await research.finish(reply, self._mode, limit)

    def call_back(self, item: Step | str) -> object:
        """Hand over an item that was sent."""
        on_text, on_event = self._options.get("on_text"), self._options.get("on_event")
        return (on_text and on_text(item)) if isinstance(item, str) else (on_event and on_event(item))
