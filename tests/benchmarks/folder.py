"""Ranking and speed of the folder provider: `python -m tests.benchmarks.folder DATA_FOLDER`.

DATA_FOLDER holds `passages-dev.jsonl.xz`. A file is a page of WiCE, or a paragraph of XQuAD.
"""

import random
import re
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from groundwire import Web
from tests.benchmarks.evidence import data_folder, rows_of

MOST_QUESTIONS = 300


def collections_in(data):
    """Return, for each set, its texts and its questions with the text that answers each."""
    sets = defaultdict(lambda: ([], []))
    for row in rows_of(data, "passages-dev"):
        texts, questions = sets[row["set"]]
        parts = [row["text"]] if row["set"] == "wice" else list(filter(None, row["text"].split("\n")))
        for question in row["questions"]:
            holders = [at for at, part in enumerate(parts) if question["evidence"][0][0].strip() in part]
            questions += [(question["query"], len(texts) + at) for at in holders[:1]]
        texts += parts
    return sets


@contextmanager
def folder_of(texts):
    with tempfile.TemporaryDirectory() as scratch:
        for number, text in enumerate(texts):
            path = Path(scratch, "files", str(number // 100), f"{number}.md")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        with Web(
            home=f"{scratch}/home", providers={"folder": {"path": f"{scratch}/files", "wait": 600}}
        ) as web:
            yield web


def plain_fts5(texts):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE t USING fts5 (body, tokenize = 'porter unicode61')")
    database.executemany("INSERT INTO t (rowid, body) VALUES (?, ?)", enumerate(texts))

    def first(query):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        return database.execute(
            "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT 1", [words]
        ).fetchone()

    return first


def ranking(name, texts, questions):
    questions = random.Random(0).sample(questions, min(len(questions), MOST_QUESTIONS))
    first = plain_fts5(texts)
    plain = statistics.mean(first(query) == (answer,) for query, answer in questions)
    with folder_of(texts) as web:
        ours = statistics.mean(
            any(hit.url.endswith(f"/{answer}.md") for hit in web.search(query, count=1))
            for query, answer in questions
        )
    print(
        f"{name}: {len(texts)} files, {len(questions)} queries, first hit right {ours:.3f}, FTS5 {plain:.3f}"
    )


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def speed(files, texts, questions):
    lines, chance = [line for text in texts for line in text.split("\n")], random.Random(0)
    made = ["\n\n".join(chance.sample(lines, 40)) for _ in range(files)]
    with folder_of(made) as web:
        indexing = cpu_seconds(web.search, "first")
        search = statistics.median(
            cpu_seconds(web.search, " ".join(q.split()[:8])) for q, _ in questions[:30]
        )
    size = sum(map(len, made)) / 1e6
    print(f"{files} files, {size:.0f} MB: indexing {indexing:.1f} s, a search {search * 1000:.0f} ms")


if __name__ == "__main__":
    sets = collections_in(data_folder(__doc__))
    for name, (texts, questions) in sets.items():
        ranking(name, texts, questions)
    for files in 1000, 10_000:
        speed(files, *sets["wice"])
