"""Score passage selection: `python -m tests.benchmarks.evidence DATA`.

DATA holds the files that docs/benchmarks.md describes.
"""

import argparse
import json
import lzma
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import mean

from groundwire import FetchError, select_passages
from groundwire._reader.html import read_web_page
from groundwire._text.excerpt import Excerpts
from groundwire._text.reading import Reading

BUDGET = 1500


def data_folder(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    return parser.parse_args().data


def rows_of(folder, name):
    return [
        json.loads(line) for line in lzma.decompress((folder / f"{name}.jsonl.xz").read_bytes()).splitlines()
    ]


def evidence_kept(shown, question):
    """Return the share that is shown of the question's best covered set of evidence."""
    shown = "".join(shown.split())
    return max(mean("".join(part.split()) in shown for part in parts) for parts in question["evidence"])


def print_means(title, groups):
    print(title, *(f"{name} {mean(values):.3f}" for name, values in sorted(groups.items())), sep="  ")


def print_claim_scores(title, labels, verdicts):
    accepted = defaultdict(list)
    for label, verdict in zip(labels, verdicts, strict=True):
        accepted[label].append(bool(verdict))
    wrongly = mean(verdict for label, each in accepted.items() if label != "supported" for verdict in each)
    balanced = (mean(accepted["supported"]) + 1 - wrongly) / 2
    print_means(f"{title}: balanced accuracy {balanced:.3f}; accepted:", accepted)


def cpu_ms(function, calls):
    """Return the results, and the least CPU time a call over three rounds."""
    rounds = []
    for _ in range(3):
        started = time.process_time()
        results = [function(*arguments) for arguments in calls]
        rounds.append((time.process_time() - started) * 1000 / len(calls))
    return results, min(rounds)


def score_passages(rows):
    kept = defaultdict(list)
    for row in rows:
        for question in row["questions"]:
            kept[row["set"]].append(
                evidence_kept(select_passages(row["text"], question["query"], BUDGET), question)
            )
    print_means(f"Evidence kept in {BUDGET} characters:", kept)


def time_passages(pages):
    """Compare with reading, on the pages that have about 30,000 characters of content."""
    read = partial(read_web_page, charset="utf-8")
    sized = []
    for page in pages:
        download = page["html"].encode(errors="replace"), page["url"]
        with suppress(FetchError):
            if 20_000 <= len((document := read(*download)).content) <= 40_000:
                sized.append((download, document))
    _, reading = cpu_ms(read, [download for download, _ in sized])
    _, selecting = cpu_ms(select_passages, [(page.content, page.title, 6000) for _, page in sized])
    both = [(page, read(*download, full=True)) for download, page in sized]
    _, fetching = cpu_ms(lambda page, whole: passages(page, whole, page.title).text, both)
    print(f"CPU ms on {len(sized)} such pages: read {reading:.2f}, select from the content {selecting:.2f},")
    print(f"select from all visible text {fetching:.2f}")
    gaps = sum(passages(page, whole, page.title).text.count("[…]") for page, whole in both) / len(both)
    print(f"Gaps in a result, with the title as the query: {gaps:.1f}")


def passages(page, whole, query):
    main, full = (Reading(each.content, each.anchors, each.terms) for each in (page, whole))
    return Excerpts(main, 6000, full).part(query=query)


if __name__ == "__main__":
    data = data_folder(__doc__)
    score_passages(rows_of(data, "passages-dev"))
    time_passages(rows_of(data, "pages-wcxb-dev"))
