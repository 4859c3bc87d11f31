"""Train the reader's network: python -m tests.training.reader DATA [--cross-validate]"""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np

from groundwire._reader.html.network import Network
from groundwire._reader.html.reader import read_main
from groundwire._reader.html.tree import parse
from tests.benchmarks.reader.corpus import CORPORA, FOLDS, TRAINED_ON, corpus_f1, fold_of, load, losses
from tests.training.reader.fitting import Recipe, fit
from tests.training.reader.labels import example_of


def cross_validate(pages, examples):
    """Score the whole reader on each page, with a network that saw nothing from that page's host."""
    networks = [
        Network.from_arrays(fit([example for example in examples if example.fold != fold], Recipe()))
        for fold in range(FOLDS)
    ]
    for corpus in CORPORA:
        own = [page for page in pages if page["corpus"] == corpus]
        documents = [
            read_main(parse(page["html"]), page["url"], networks[fold_of(page)], sparing=True).document
            for page in own
        ]
        figures = {"F1": corpus_f1(own, [each.content for each in documents]), **losses(own, documents)}
        print(f"{corpus:6}", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pages-*-dev.jsonl.xz")
    parser.add_argument("--cross-validate", action="store_true", help="print scores and write nothing")
    arguments = parser.parse_args()
    pages = [page for corpus in CORPORA for page in load(arguments.data, corpus)]
    examples = list(filter(None, (example_of(page) for page in pages if page["corpus"] in TRAINED_ON)))
    if arguments.cross_validate:
        cross_validate(pages, examples)
    else:
        np.savez_compressed(files("groundwire._reader.html") / "network.npz", **fit(examples, Recipe()))


if __name__ == "__main__":
    main()
