"""The history that `ask` keeps in a conversation, so that any process or model can go on with it."""

import os
from collections.abc import Callable, Sequence

from groundwire._models.client import ModelClient
from groundwire._models.pairing import without_reasoning
from groundwire._models.storage import dump_messages, load_messages, scrubbed
from groundwire._runtime.records import ConversationRecords
from groundwire._types.messages import Json, Message
from groundwire.errors import StoreError

_NAME = "history"
_VERSION = 1


class Journal:
    """One question's view of the history. Each entry is a whole step, so an interruption leaves it valid."""

    def __init__(
        self, records: ConversationRecords, model: ModelClient, setup: str, learnt: Callable[[], Json]
    ) -> None:
        self._records, self._model, self._learnt = records, model, learnt
        self._question = os.urandom(8).hex()

        self._setup = setup
        """A digest of the system prompt and the tools."""

        self.messages: list[Message] = []
        self._stored = 0

    async def load(self) -> Json | None:
        """Read the earlier questions, each in one piece even if several were asked at once.

        Return what had been learnt of the model by its last step.
        """
        questions: dict[str, list[Json]] = {}
        unchanged, learnt = True, None
        for entry in await self._records.entries(_NAME):
            if entry["version"] > _VERSION:
                raise StoreError(
                    "A newer groundwire wrote this conversation's history. Upgrade to go on with it."
                )
            unchanged &= entry["setup"] == self._setup and entry["after"] == self._stored
            questions.setdefault(entry["question"], []).extend(entry["messages"])
            self._stored += len(entry["messages"])
            learnt = entry.get("learnt", {}).get(self._model.identity, learnt)
        self.messages = [message for steps in questions.values() for message in load_messages(steps)]
        if self._model.adapter.binds_reasoning and not unchanged:
            self.messages = without_reasoning(self.messages)
        return learnt

    async def append(self, *messages: Message, stored_as: Sequence[Message] = ()) -> None:
        """Add a step, and store it with all that was put into `messages` since the last one."""
        unstored = self.messages[self._stored :]
        kept = scrubbed(written := dump_messages([*unstored, *(stored_as or messages)]), self._model.secrets)
        is_as_sent = kept is written and tuple(stored_as) in ((), messages)
        entry = {
            "version": _VERSION,
            "question": self._question,
            # A history that is stored otherwise than it was sent matches no later setup.
            "setup": self._setup if is_as_sent else None,
            "after": self._stored,
            "messages": kept,
            "learnt": {self._model.identity: self._learnt()},
        }
        await self._records.append(_NAME, entry)
        self.messages += messages
        self._stored = len(self.messages)
