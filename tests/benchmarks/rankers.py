"""Compare a ranker with word matching: `python -m tests.benchmarks.rankers DATA [KEY=VALUE ...]`.

DATA holds the files that docs/benchmarks.md describes. Each pair is a setting of `[passages]`, and the
default is `ranker=local`. A site and a provider on loopback serve the pages and the hits.
"""

import argparse
import re
import tempfile
import time
import unicodedata
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean, quantiles

from aiohttp.web import json_response

from groundwire import Web
from tests.benchmarks.evidence import evidence_kept, rows_of
from tests.support.server import Server

MARKDOWN = "text/markdown; charset=utf-8"


def words(text):
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()
    return " ".join(["", *re.findall(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+", plain), ""])


def shown_share(text, evidence):
    text = words(text)
    return max(mean(words(part) in text for part in parts) for parts in evidence)


def searches(folder, server):
    """Yield each question's set, a function that scores a result, and one that asks it of a `Web`."""
    for row in rows_of(folder, "search-dev"):
        titles, texts = (" ".join(hit[key] or "" for hit in row["hits"]) for key in ("title", "text"))
        is_in_a_page = shown_share(texts, row["evidence"]) and not shown_share(titles, row["evidence"])
        if row["set"] == "rtqa" and not is_in_a_page:
            continue
        hits = [
            {
                "url": server.page(f"/{row['id']}/{n}", text, MARKDOWN, 200 if text else 404),
                "title": hit["title"],
                "content": hit["snippet"] or text[:160],
            }
            for n, hit in enumerate(row["hits"])
            for text in [(hit["text"] or "").encode(errors="replace").decode()]
        ]

        async def results(_, hits=hits):
            return json_response({"results": hits})

        server.routes["/search"] = results
        yield (
            f"search, {row['set']}",
            partial(shown_share, evidence=row["evidence"]),
            partial(Web.search, query=row["query"], read=True, max_chars=4500),
        )


def fetches(folder, server):
    xquad = [row for row in rows_of(folder, "passages-dev") if row["set"].startswith("xquad")]
    for number, row in enumerate([*rows_of(folder, "natural-dev"), *xquad]):
        url = server.page(f"/page/{number}", row["text"].encode(errors="replace"), MARKDOWN)
        name, step = (row["set"], 4) if row in xquad else ("natural", 1)
        for question in row["questions"][::step]:
            yield (
                f"fetch, {name}",
                partial(evidence_kept, question=question)
                if row in xquad
                else partial(shown_share, evidence=question["evidence"]),
                partial(Web.fetch, url=url, query=question["query"], max_chars=1500),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--only", default="", help="a regular expression for the sets to score")
    given = parser.parse_args()
    passages = {"ranker": "local", "timeout": 60} | dict(pair.split("=", 1) for pair in given.settings)
    found = defaultdict(list)
    with Server() as server, tempfile.TemporaryDirectory() as home:
        make = partial(
            Web,
            providers={"searxng": {"base_url": server.url, "rate_per_second": 0}},
            search={"providers": ["searxng"], "read_timeout": 60},
            fetch={"allow_private": [server.address], "rate_per_host": 0},
        )
        with (
            make(home=f"{home}/a", passages={"ranker": "words"}) as plain,
            make(home=f"{home}/b", passages=passages) as ranked,
        ):
            ranked.check()
            for questions in (searches, fetches):
                for name, judge, ask in questions(given.data, server):
                    if re.search(given.only, name):
                        found[name].append([*measured(ask, plain, judge), *measured(ask, ranked, judge)])
    for name, rows in found.items():
        by_words, plain_ms, by_ranker, ranked_ms = zip(*rows, strict=True)
        added = [more - less for less, more in zip(plain_ms, ranked_ms, strict=True)]
        slow = quantiles(added, n=20, method="inclusive")[-1]
        print(
            f"{name:18} {len(rows):4} questions  words {mean(by_words):.3f}  ranker {mean(by_ranker):.3f}  "
            f"added CPU ms: mean {mean(added):.0f}, 95th percentile {slow:.0f}"
        )


def measured(ask, web, judge):
    started = time.process_time()
    result = ask(web)
    ms = (time.process_time() - started) * 1000
    assert "chosen by their words" not in result.text, "The ranker failed"
    return judge(getattr(result, "content", result.text)), ms


if __name__ == "__main__":
    main()
