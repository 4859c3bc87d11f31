"""The `/rerank` API of Cohere, which Jina, Voyage, llama.cpp and vLLM share, and TEI's variant of it."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Literal

import attrs

from groundwire import BadKey, BadRequest, NoCredit, Outage, ProviderError
from groundwire.plugin import Context, Ranker, ServiceSettings, dig

# llama.cpp, vLLM and TEI refuse a whole request for one pair that is too long, which for most models is 512
# tokens. As a rule this pattern finds more pieces in a text than their tokenizers do.
_PIECE = re.compile(r"[a-z]{1,2}|\S")
_QUERY_PIECES = 150
_PAIR_PIECES = 450

_TEI_BATCH = 32


@attrs.frozen(kw_only=True)
class HttpRankerSettings(ServiceSettings):
    model: str | None = None
    """A server that runs one model needs none."""

    dialect: Literal["cohere", "tei"] = "cohere"

    def __attrs_post_init__(self) -> None:
        if not self.base_url:
            raise ValueError("The http ranker needs a base_url, such as 'http://localhost:8080/v1'.")


class HttpRanker(Ranker[HttpRankerSettings]):
    """Sends only the fields that all these servers take, since some refuse any that they do not know."""

    key_header = "Authorization"
    errors: ClassVar[Mapping[str | int, type[ProviderError]]] = {
        "AUTHZ_INSUFFICIENT_BALANCE": NoCredit,  # Jina, with a 403
        "AUTHZ_RESOURCE_LIMIT_EXCEEDED": NoCredit,
        424: Outage,  # TEI's model failed
        498: BadKey,  # Cohere
        499: Outage,
        501: BadRequest,  # llama.cpp without --reranking
    }
    advice: ClassVar[Mapping[type[ProviderError], str]] = {
        BadRequest: "check model, dialect and candidates in [passages], and that base_url has any /v1 or /v2"
    }

    def __init__(self, context: Context[HttpRankerSettings]) -> None:
        super().__init__(context)
        if self.settings.dialect == "tei":
            self.candidates = _TEI_BATCH

    async def score(self, query: str, passages: Sequence[str]) -> list[float]:
        query = _start(query, _QUERY_PIECES)
        texts = [_start(passage, _PAIR_PIECES - len(_PIECE.findall(query))) for passage in passages]
        if self.settings.dialect == "tei":
            fields: dict[str, object] = {"texts": texts, "truncate": True}
        else:
            fields = {"documents": texts, "model": self.settings.model}
        is_whole = (self.settings.base_url or "").rstrip("/").endswith("/rerank")
        body = await self.request("" if is_whole else "/rerank", json={"query": query, **fields})
        rows = body if isinstance(body, list) else dig(body, "results") or dig(body, "data")
        scores = {}
        for row in rows if isinstance(rows, list) else ():
            index, stated = dig(row, "index"), (dig(row, "relevance_score"), dig(row, "score"))
            score = next((each for each in stated if type(each) in (int, float)), None)
            if type(index) is int and 0 <= index < len(texts) and score is not None:
                scores[index] = score
        if not scores:
            raise Outage("answered without any score; check its base_url")
        # A server that lists only some lists the best.
        return [scores.get(index, -math.inf) for index in range(len(texts))]

    def error_kind(self, status: int, body: Any) -> type[ProviderError]:
        said = str(dig(body, "message") or dig(body, "error.message"))
        if status == 429 and "calls / month" in said:  # Cohere's trial keys
            return NoCredit
        return BadRequest if "physical batch size" in said else super().error_kind(status, body)


def _start(text: str, pieces: int) -> str:
    beyond = next(islice(_PIECE.finditer(text), pieces, None), None)
    return text[: beyond.start()] if beyond else text
