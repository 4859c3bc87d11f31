"""The `http` ranker, against servers that refuse what the real ones refuse."""

import math
import re
from typing import ClassVar

import pytest

from groundwire import BadKey, BadRequest, ConfigError, NoCredit, Outage, Throttled
from groundwire._testing.services import LoopbackServer
from groundwire.testing import HttpReply, ServiceRankerContract, make_plugin
from groundwire_plugins.rankers.http import HttpRanker

KEY = "rerank-key-0123456789abcdef"


class Vendor(ServiceRankerContract):
    plugin = HttpRanker
    settings: ClassVar = {"api_key": KEY, "model": "m"}
    required, optional = {"model", "query", "documents"}, set()
    texts, most, most_tokens = "documents", 1000, math.inf

    def answer(self, request, score):
        body = request.json
        assert (request.method, request.path) == ("POST", "/rerank")
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        assert request.headers["Content-Type"] == "application/json"
        assert self.required <= set(body) <= self.required | self.optional
        texts = body[self.texts]
        assert 0 < len(texts) <= self.most
        for text in texts:
            assert text.strip()
            assert len(re.findall(r"[a-z]{1,3}|\S", f"{body['query']} {text}")) + 4 <= self.most_tokens
        return HttpReply(200, self.listing(sorted(enumerate(map(score, texts)), key=lambda row: -row[1])))

    def listing(self, ranked):
        return {"results": [{"index": index, "relevance_score": score} for index, score in ranked]}


def trial(limit):
    return HttpReply(429, {"id": "1", "message": f"You are using a Trial key, which is limited to {limit}."})


def llama(status, message, kind):
    return HttpReply(status, {"error": {"code": status, "message": message, "type": kind}})


class TestCohere(Vendor):
    optional: ClassVar = {"top_n"}  # All that versions 1 and 2 have in common.
    errors = (
        (HttpReply(401, {"message": "invalid api token"}), BadKey),
        (HttpReply(498, {"message": "invalid token"}), BadKey),
        (HttpReply(404, {"message": "model 'm' not found"}), BadRequest),
        (HttpReply(499, {"message": "request cancelled"}), Outage),
        (trial("10 API calls / minute"), Throttled),
        (trial("1000 API calls / month"), NoCredit),
    )


class TestJina(Vendor):
    optional: ClassVar = {"top_n", "return_documents"}
    errors = tuple(
        (HttpReply(status, {"detail": "No.", "code": code, "request_id": "1"}), kind)
        for status, code, kind in [
            (400, "INPUT_MODEL_NOT_FOUND", BadRequest),
            (401, "AUTH_INVALID_API_KEY", BadKey),
            (403, "AUTHZ_INSUFFICIENT_BALANCE", NoCredit),
            (403, "AUTHZ_RESOURCE_LIMIT_EXCEEDED", NoCredit),
            (429, "RATE_TOKEN_LIMIT_EXCEEDED", Throttled),
            (504, "SERVICE_TIMEOUT", Outage),
        ]
    )


class TestVoyage(Vendor):
    optional: ClassVar = {"top_k", "return_documents", "truncation"}
    errors = ((HttpReply(401, {"detail": "Provided API key is invalid."}), BadKey),)

    def listing(self, ranked):
        return {"object": "list", "data": super().listing(ranked)["results"], "usage": {"total_tokens": 8}}


class TestLlamaCpp(Vendor):
    settings: ClassVar = {"api_key": KEY}
    required, optional, most_tokens = {"query", "documents"}, {"top_n"}, 512
    errors = (
        (llama(401, "Invalid API Key", "authentication_error"), BadKey),
        (llama(501, "This server does not support reranking.", "not_supported_error"), BadRequest),
        (
            llama(500, "input is too large to process. increase the physical batch size", "server_error"),
            BadRequest,
        ),
        (llama(503, "Loading model", "unavailable_error"), Outage),
    )

    def listing(self, ranked):
        return super().listing([(index, math.log(score)) for index, score in ranked])


class TestVllm(Vendor):
    most_tokens = 512
    errors = (
        (HttpReply(401, {"error": "Unauthorized"}), BadKey),
        (llama(404, "The model `m` does not exist.", "NotFoundError"), BadRequest),
    )

    def listing(self, ranked):
        return {"results": [{**row, "document": {"text": "…"}} for row in super().listing(ranked)["results"]]}


class TestTei(Vendor):
    settings: ClassVar = {"api_key": KEY, "dialect": "tei"}
    required, optional, texts, most = {"query", "texts"}, {"truncate", "raw_scores"}, "texts", 32
    errors = (
        (HttpReply(413, {"error": "batch size 40 > maximum allowed batch size 32"}), BadRequest),
        (HttpReply(424, {"error": "Inference failed", "error_type": "Backend"}), Outage),
        (HttpReply(429, {"error": "Model is overloaded", "error_type": "Overloaded"}), Throttled),
    )

    def listing(self, ranked):
        return [{"index": index, "score": score} for index, score in ranked]


async def scores_from(rows, path=""):
    with LoopbackServer(lambda _: HttpReply(200, {"results": rows})) as server:
        scores = await make_plugin(HttpRanker, base_url=server.url + path).score("q", ["a", "b", "c"])
    return scores, server.requests[0]


@pytest.mark.parametrize("ending", ["", "/", "/rerank", "/rerank/"])
@pytest.mark.parametrize("prefix", ["", "/v1", "/v2", "/rerank/v1"])
async def test_the_base_url_may_end_in_rerank(prefix, ending):
    _, request = await scores_from([{"index": 0, "relevance_score": 1}], prefix + ending)
    assert (request.path, request.headers["Authorization"]) == (f"{prefix}/rerank", None)


async def test_passages_that_are_not_listed_come_last_and_malformed_rows_lose_no_other():
    malformed = [None, {}, {"index": 1}, {"index": 1, "score": "9"}]
    misplaced = [{"index": index, "relevance_score": 9} for index in (3, -1, True, "1", [1])]
    listed = [{"index": 2, "relevance_score": 0}, {"index": 0, "relevance_score": -7.5}]
    assert (await scores_from([*listed, *malformed, *misplaced]))[0] == [-7.5, -math.inf, 0]


@pytest.mark.parametrize("given", [{}, {"api_key": KEY, "model": "rerank-v3.5"}])
def test_no_vendor_is_assumed(make_web, brave, given):
    with pytest.raises(ConfigError, match="needs a base_url"):
        make_web(providers={"brave": brave.settings}, passages={"ranker": "http", **given}).check()


def test_a_refusal_is_logged_in_the_servers_words_without_the_key(make_web, site, caplog):
    url = site.page("/", "".join(f"<p>Ferry {n} leaves. {'It is green. ' * 30}</p>" for n in range(9)))
    with LoopbackServer(lambda _: HttpReply(401, {"message": f"invalid api token {KEY}"})) as server:
        passages = {"ranker": "http", "base_url": server.url, "api_key": KEY}
        web = make_web(passages=passages, fetch={"allow_private": [site.address]})
        assert "chosen by their words" in web.fetch(url, query="ferry", max_chars=600).text
    assert "invalid api token" in caplog.text
    assert KEY not in f"{caplog.text} {list(web.records())} {web.explain_settings()}"
