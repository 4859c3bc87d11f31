"""Score `check_claim`: `python -m tests.benchmarks.claims DATA`.

DATA holds the files that docs/benchmarks.md describes.
"""

import re
from collections import defaultdict

from groundwire import check_claim
from tests.benchmarks.evidence import cpu_ms, data_folder, print_claim_scores, print_means, rows_of

NAME = r"[A-Z][a-z]{2,}(?: [A-Z][a-z]+){0,2}"
LISTED = re.compile(rf"(?<=[a-z] )({NAME})((?:, {NAME})*,? (?:and|or) )({NAME})(?=[.,]| [a-z])")


def score_labelled(name, rows):
    checks, ms = cpu_ms(check_claim, [(row["claim"], row["text"]) for row in rows])
    print_claim_scores(
        f"{name}, {len(rows)} claims, {ms:.1f} CPU ms each", [row["label"] for row in rows], checks
    )


def reordered_lists(texts):
    """Yield true claims: sentences in which the first and the last name of a list have changed places."""
    for text in texts:
        for sentence in re.split(r"(?<=[a-z]{3}\.)\s+|\n", text):
            if 30 < len(sentence) < 300 and LISTED.search(sentence):
                yield {"set": "reordered", "claim": LISTED.sub(r"\3\2\1", sentence, count=1), "text": text}


def score_flipped(rows):
    accepted = defaultdict(list)
    for row in [*rows, *reordered_lists(sorted({row["text"] for row in rows}))]:
        accepted[row["set"]].append(check_claim(row["claim"], row["text"]).supported)
    print_means("Accepted:", {f"{name} ({len(each)})": each for name, each in accepted.items()})


if __name__ == "__main__":
    data = data_folder(__doc__)
    score_labelled("wice", rows_of(data, "claims-dev"))
    answers = rows_of(data, "answers-dev")
    for name in "lfqa", "expertqa":
        score_labelled(name, [row for row in answers if row["set"] == name])
    score_flipped(rows_of(data, "flipped-dev"))
