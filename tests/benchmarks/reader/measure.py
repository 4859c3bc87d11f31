"""Measure speed, titles, dates and refusals: python -m tests.benchmarks.reader.measure DATA [--every N]"""

import argparse
import time
from collections import Counter
from pathlib import Path

import trafilatura

from groundwire._reader.html import read_html, read_web_page
from groundwire.errors import UnreadablePage
from tests.benchmarks.reader.corpus import CORPORA, load, words

TURN = 25

READERS = {
    "trafilatura": lambda page: trafilatura.extract(
        page["html"], url=page["url"], output_format="markdown", include_links=True, include_comments=False
    ),
    "read_html": lambda page: read_html(page["html"], page["url"]),
    "read_web_page": lambda page: fetched(page),
}


def fetched(page):
    try:
        return read_web_page(page["html"].encode(errors="replace"), page["url"], charset="utf-8")
    except UnreadablePage as error:
        return error


def report_speed(pages):
    """The readers take turns, so that a change in the machine's load touches them alike."""
    seconds = Counter()
    for read in READERS.values():
        read(pages[0])
    for start in range(0, len(pages), TURN):
        for name, read in READERS.items():
            began = time.process_time()
            for page in pages[start : start + TURN]:
                read(page)
            seconds[name] += time.process_time() - began
    for name, spent in seconds.items():
        print(f"  {name:14}{spent / len(pages) * 1000:6.2f} ms a page, {seconds['trafilatura'] / spent:.1f}x")


def report_metadata(pages):
    counts = Counter()
    for page in pages:
        document = fetched(page)
        if isinstance(document, UnreadablePage):
            counts[f"refused as {document.code}"] += 1
            print(f"  {document.code}: {page['id']}, {len(words(page['text'] or ''))} words labelled")
            continue
        if page["title"]:
            counts["titles labelled"] += 1
            counts["titles exact"] += words(document.title) == words(page["title"])
        if page["date"]:
            counts["dates labelled"] += 1
            if document.published_at:
                counts["dates given"] += 1
                counts["dates right"] += document.published_at.date().isoformat() == page["date"][:10]
    print(" ", dict(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pages-*-dev.jsonl.xz")
    parser.add_argument("--every", type=int, default=1, help="time every Nth page")
    arguments = parser.parse_args()
    for corpus in CORPORA:
        pages = load(arguments.data, corpus)
        print(corpus)
        report_metadata(pages)
        if corpus == "mixed":
            report_speed(pages[:: arguments.every])


if __name__ == "__main__":
    main()
