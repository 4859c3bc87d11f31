"""How often the answer is in what a model is shown: `python -m tests.benchmarks.answers DATA`.

DATA holds `search-dev`, `natural-dev` and `pages-wcxb-dev`. Set GROUNDWIRE_PASSAGES__RANKER to try a ranker.
"""

import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager

from groundwire import Web
from groundwire._text.words import fold
from tests.benchmarks.evidence import data_folder, rows_of
from tests.support.providers import Hit, MockProvider
from tests.support.server import Server

MARKDOWN = "text/markdown; charset=utf-8"


def share_shown(text, evidence):
    """A question lists alternative sets of evidence, and the best covered one counts."""

    def spelt(words):
        return f" {' '.join(re.findall(r'[㐀-鿿]|[^ 㐀-鿿]+', fold(words)))} "

    shown = spelt(text)
    return max(statistics.fmean(spelt(part) in shown for part in parts) for parts in evidence)


@contextmanager
def small_web():
    with Server() as site, MockProvider("brave") as provider, tempfile.TemporaryDirectory() as home:
        fetch = {"allow_private": [site.address], "rate_per_host": 0}
        with Web(providers={"brave": provider.settings}, fetch=fetch, home=home) as web:
            yield web, site, provider


def needs_reading(row):
    titles, pages = (" ".join(hit[key] or "" for hit in row["hits"]) for key in ("title", "text"))
    return row["set"] != "rtqa" or share_shown(pages, row["evidence"]) > share_shown(titles, row["evidence"])


def searches(rows):
    scores = defaultdict(list)
    with small_web() as (web, site, provider):
        for number, row in enumerate(filter(needs_reading, rows)):
            provider.hits = [
                Hit(
                    url=site.page(
                        f"/{number}/{place}", (hit["text"] or "").encode(errors="replace"), MARKDOWN
                    ),
                    title=hit["title"] or "",
                    snippet=hit["snippet"] or (hit["text"] or "")[:160],
                )
                for place, hit in enumerate(row["hits"])
            ]
            query = row["query"]
            plain = web.search(query, fresh=True)
            ways = {
                "plain": plain.text,
                "then a fetch": plain.text
                + web.toolbox().call("web_fetch", {"url": plain[0].url, "query": query}).text,
                "read": web.search(query, read=True).text,
                "read in 4,500": web.search(query, read=True, max_chars=4500).text,
            }
            for way, text in ways.items():
                scores[row["set"], way].append(share_shown(text, row["evidence"]))
    return scores


def single_pages(rows):
    scores = defaultdict(list)
    with small_web() as (web, site, _):
        for number, row in enumerate(rows):
            url = site.page(f"/{number}", row["text"].encode(errors="replace"), MARKDOWN)
            for question in row["questions"]:
                for size in 1500, 6000:
                    text = web.fetch(url, query=question["query"], max_chars=size).content
                    kind = "news page" if row["set"] == "rtqa" else "natural"
                    scores[kind, f"{size:,}"].append(share_shown(text, question["evidence"]))
    return scores


def added_cpu(rows):
    """Return the medians for five new pages and for five cached ones. The servers' threads are left out."""
    rows, added = random.Random(0).sample(rows, 500), defaultdict(list)
    with small_web() as (web, site, provider):

        def seconds(query, **options):
            started = time.process_time() - site.cpu_seconds() - provider.cpu_seconds()
            web.search(query, **options)
            return time.process_time() - site.cpu_seconds() - provider.cpu_seconds() - started

        for first in range(0, len(rows), 5):
            five = enumerate(rows[first : first + 5], first)
            provider.hits = [
                Hit(url=site.page(f"/{n}", row["html"].encode(errors="replace"))) for n, row in five
            ]
            seconds(query := f"{rows[first]['title']} {first}")
            plain = seconds(query)
            for state in "new", "cached":
                added[state].append(seconds(query, read=True) - plain)
    return {state: statistics.median(times) for state, times in added.items()}


if __name__ == "__main__":
    data = data_folder(__doc__)
    for found in searches(rows_of(data, "search-dev")), single_pages(rows_of(data, "natural-dev")):
        for (name, way), shares in sorted(found.items()):
            print(f"{name:10} {way:14} {len(shares):4} questions  {statistics.fmean(shares):.3f}")
    for state, seconds in added_cpu(list(rows_of(data, "pages-wcxb-dev"))).items():
        print(f"five {state} HTML pages add {seconds * 1000:.0f} ms of CPU")
