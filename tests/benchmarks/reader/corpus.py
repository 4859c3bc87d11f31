"""The labelled pages, and how a reader's output is compared with their labels."""

import json
import lzma
import re
import zlib
from collections import Counter, defaultdict
from statistics import fmean
from urllib.parse import urlsplit

TRAINED_ON = ("wcxb", "news", "mixed")
CORPORA = (*TRAINED_ON, "forums", "world")
FOLDS = 5
NGRAM = {"news": 4}

_NOT_WORDS = re.compile(
    r"(?<=\])\((?:<[^>\n]*>|(?:[^()\s]|\([^()\s]*\))*)\)|<https?://[^>\s]+>|<br>"
    r"|^[ \t>]*`{3,}[\w+#.-]*$|^[ \t>#*]*\d{1,3}[.)](?=\s)",
    re.MULTILINE,
)


def load(folder, corpus):
    with lzma.open(folder / f"pages-{corpus}-dev.jsonl.xz") as lines:
        return [{**json.loads(line), "corpus": corpus} for line in lines]


def host_of(page):
    """The site that a page is from, looking through the Wayback Machine's addresses."""
    url = re.sub(r"^https?://web\.archive\.org/web/\w+/", "", page["url"] or "")
    return (urlsplit(url).hostname or page["id"]).removeprefix("www.")


def fold_of(page):
    return zlib.crc32(host_of(page).encode()) % FOLDS


def words(text):
    """The words of a text, without link targets, code fences and list numbers."""
    return re.findall(r"[^\W_]+", _NOT_WORDS.sub(" ", text).lower())


def ngrams(tokens, n):
    return list(zip(*(tokens[start:] for start in range(n)), strict=False))


def _tokens(text):
    """Words, or characters in Chinese and Japanese."""
    return words(re.sub("([\u3040-\u30ff\u3400-\u9fff])", r" \1 ", text))


def _counts(page, output, n):
    return [Counter(ngrams(_tokens(text), n)) for text in (output, page["text"])]


def page_f1(page, output):
    found, wanted = _counts(page, output, NGRAM.get(page["corpus"], 1))
    total = found.total() + wanted.total()
    return 2 * (found & wanted).total() / total if total else 1.0


def losses(pages, documents):
    """What F1 hides: losses of half a text with no note, and lines that are missing amid others."""
    figures = defaultdict(list)
    for page, document in zip(pages, documents, strict=True):
        if page["text"] and document.content:
            found, wanted = _counts(page, document.content, 1)
            recall = (found & wanted).total() / max(wanted.total(), 1)
            letters = "".join(_tokens(document.content))
            lines = [line for line in map(_tokens, page["text"].split("\n")) if len(line) >= 10]
            kept = "".join("01"["".join(line)[:40] in letters] for line in lines)
            figures["recall"].append(recall)
            figures["holes"].append("0" in kept.strip("0"))
            figures["silent losses"].append(recall < 0.5 and not document.note)
            figures["needless notes"] += [bool(document.note)] * (recall >= 0.98)
    return {name: fmean(values) for name, values in figures.items() if values}


def corpus_f1(pages, outputs):
    """Mean F1 a page where the whole text is labelled; otherwise F1 over all the snippets."""
    if pages[0]["text"] is not None:
        return fmean(map(page_f1, pages, outputs))
    good = bad = 0
    for page, output in zip(pages, outputs, strict=True):
        letters = "".join(words(output))
        good += _count_present(page["must"], letters)
        bad += _count_present(page["must_not"], letters)
    return 2 * good / (good + bad + sum(len(page["must"]) for page in pages))


def _count_present(snippets, letters):
    return sum(
        bool(snippet) and snippet in letters for snippet in ("".join(words(each)) for each in snippets)
    )
