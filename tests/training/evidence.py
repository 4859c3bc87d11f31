"""Fit and cross-validate both sets of weights: `python -m tests.training.evidence DATA`."""

from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

from groundwire import select_passages
from groundwire._text import ranking
from groundwire._text.matching import match
from groundwire._text.selection import longest_unit
from groundwire._text.units import split_units
from groundwire._verify import claims
from tests.benchmarks.evidence import (
    BUDGET,
    data_folder,
    evidence_kept,
    print_claim_scores,
    print_means,
    rows_of,
)

# XQuAD has three texts a language. Translations of one text share a fold.
PASSAGE_FOLDS = 3

# XQuAD has eight times as many questions.
WICE_WEIGHT = 8

# Accepting a wrong claim is worse than doubting a right one.
CAUTION = 1.25


def fit(names, table, targets, weights, strength):
    """Return the weights of a logistic regression whose targets may lie between 0 and 1."""
    centre, scale = table.mean(axis=0), table.std(axis=0) + 1e-9
    scaled, some = (table - centre) / scale, targets > 0
    model = LogisticRegression(C=strength, max_iter=500).fit(
        np.vstack([scaled, scaled[some]]),
        np.r_[np.zeros(len(scaled)), np.ones(some.sum())],
        sample_weight=np.r_[weights * (1 - targets), (weights * targets)[some]],
    )
    slopes = model.coef_[0] / scale
    fitted = dict(zip(names, slopes, strict=True)) | {"bias": model.intercept_[0] - slopes @ centre}
    return {name: round(float(weight), 2) for name, weight in fitted.items()}


def passage_examples(rows):
    seen = Counter()
    for row in rows:
        text = row["text"]
        units = split_units(text, longest_unit(BUDGET))
        starts, ends = np.array([unit[:2] for unit in units]).T
        seen[row["set"]] += 1
        for question in row["questions"]:
            targets = np.zeros(len(units))
            for part in (part for parts in question["evidence"] for part in parts if part in text):
                at = text.index(part)
                targets[(starts < at + len(part)) & (ends > at)] += 1 / len(question["evidence"])
            matches = match(text, units, question["query"])
            yield {
                **row,
                "question": question,
                "fold": seen[row["set"]] % PASSAGE_FOLDS,
                "features": ranking.features(units, matches, ranking.weighted(matches)),
                "targets": targets.clip(0, 1),
                "weights": np.full(len(units), WICE_WEIGHT if row["set"] == "wice" else 1),
            }


def fit_passages(examples):
    table = np.hstack([list(example["features"].values()) for example in examples]).T
    targets, weights = (
        np.concatenate([example[key] for example in examples]) for key in ("targets", "weights")
    )
    return fit(examples[0]["features"], table, targets, weights, 0.03)


def validate_passages(title, examples, key):
    kept = defaultdict(list)
    for held_out in {example[key] for example in examples}:
        with patch.dict(ranking.WEIGHTS, fit_passages([e for e in examples if e[key] != held_out])):
            for example in (e for e in examples if e[key] == held_out):
                shown = select_passages(example["text"], example["question"]["query"], BUDGET)
                kept[example["set"]].append(evidence_kept(shown, example["question"]))
    print_means(title, kept)


def fit_claims(findings, supported):
    """Fit on the claims that no rule has already refused, with classes balanced over all claims."""
    weights = np.where(supported, 0.5 / supported.mean(), 0.5 * CAUTION / (1 - supported.mean()))
    rest = [i for i, found in enumerate(findings) if found.passage and not (found.missing or found.negated)]
    table = np.array([list(findings[i].features.values()) for i in rest])
    return fit(findings[rest[0]].features, table, supported[rest].astype(float), weights[rest], 0.1)


def validate_claims(rows):
    findings = [claims.compare(row["claim"], row["text"], claims.sentences_of(row["text"])) for row in rows]
    supported = np.array([row["label"] == "supported" for row in rows])
    print("claims.WEIGHTS =", fit_claims(findings, supported))
    labels, verdicts = [], []
    for train, test in RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0).split(
        rows, supported
    ):
        with patch.dict(claims.WEIGHTS, fit_claims([findings[i] for i in train], supported[train])):
            labels += [rows[i]["label"] for i in test]
            verdicts += [claims.weigh(findings[i]).supported for i in test]
    print_claim_scores("Claims, cross-validated", labels, verdicts)


if __name__ == "__main__":
    data = data_folder(__doc__)
    validate_claims(rows_of(data, "claims-dev"))
    examples = list(passage_examples(rows_of(data, "passages-dev")))
    print("ranking.WEIGHTS =", fit_passages(examples))
    validate_passages("Evidence kept, cross-validated by text:", examples, "fold")
    validate_passages("Evidence kept, fitted without that set:", examples, "set")
