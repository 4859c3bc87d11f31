"""A small cross-encoder on this machine's CPU."""

import asyncio
import threading
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import attrs

from groundwire.plugin import Context, Ranker, ServiceSettings, ThreadQuota

if TYPE_CHECKING:
    from groundwire_plugins.rankers.cross_encoder import CrossEncoder

# Importing them takes a second, which is left to `load`. That one is missing has to show at once.
for _name in ("onnxruntime", "onnx", "tokenizers", "safetensors", "huggingface_hub", "filelock"):
    if find_spec(_name) is None:
        raise ModuleNotFoundError(name=_name)

# Time grows with tokens. Where passages are long, the least likely ones keep their places by words.
_TOKENS_A_PASSAGE = 62
_TOKENS_AT_LEAST = 2000


@attrs.frozen(kw_only=True)
class LocalRankerSettings(ServiceSettings):
    model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """A folder, or a name on the Hugging Face hub."""

    threads: int = attrs.field(default=2, validator=[attrs.validators.ge(1), attrs.validators.le(8)])
    """How many calls are scored at once, each on one core."""

    def __attrs_post_init__(self) -> None:
        if self.base_url or self.api_key:
            raise ValueError("The local ranker calls no service. base_url and api_key are for 'http'.")
        if not self.model.strip():
            raise ValueError("model is empty. Give a folder or a name on the hub, or leave it out.")


class LocalRanker(Ranker[LocalRankerSettings]):
    """Gives no score for text in a script or a language that its model cannot read."""

    local = True
    _encoder: "CrossEncoder"

    def __init__(self, context: Context[LocalRankerSettings]) -> None:
        super().__init__(context)
        self._threads = ThreadQuota(self.settings.threads)

    async def load(self, *, offline: bool) -> None:
        def opened() -> "CrossEncoder":
            from groundwire_plugins.rankers.model_files import open_model

            return open_model(self.settings.model, self.context.home, offline=offline)

        self._encoder = await asyncio.to_thread(opened)

    async def score(self, query: str, passages: Sequence[str]) -> list[float | None]:
        given_up = threading.Event()
        try:
            return await self._threads.run(partial(self._scores, query, passages, given_up))
        finally:
            given_up.set()

    def _scores(self, query: str, passages: Sequence[str], given_up: threading.Event) -> list[float | None]:
        scores: list[float | None] = [None] * len(passages)
        if self._encoder.reads(query) and self._encoder.knows_language(" ".join(passages)):
            tokens_left = max(_TOKENS_A_PASSAGE * len(passages), _TOKENS_AT_LEAST)
            for index, passage in enumerate(passages):
                if tokens_left > 0 and not given_up.is_set() and self._encoder.reads(passage):
                    scores[index], tokens = self._encoder.score(query, passage)
                    tokens_left -= tokens
        return scores
