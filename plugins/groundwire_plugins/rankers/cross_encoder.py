"""A model that reads a query and a passage together, and says how well they fit."""

import os
import re
import threading
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, Truncation

from groundwire import ConfigError
from groundwire.plugin import during_fork

# Its official builds report to their maker unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_MOST_TOKENS = 256

# A vocabulary has a few hundred pieces of a script that the model met only by chance.
_PIECES_OF_A_KNOWN_SCRIPT = 1000
_SAMPLE_STEP = 7
_READABLE_SHARE = 2 / 3

# Of the distinct words of its own language, a vocabulary has most whole. Names are left out.
_WORD = re.compile(r"[^\W\d_]{3,}")
_WORDS_TO_TELL = 30
_WHOLE_SHARE = 0.4

_turnstile = threading.Lock()
_working: set[object] = set()


@contextmanager
def _native_work() -> Iterator[None]:
    with _turnstile:
        _working.add(token := object())
    try:
        yield
    finally:
        _working.discard(token)


@during_fork
@contextmanager
def _no_native_work() -> Iterator[None]:
    """The runtime has locks of its own, which a child would find held."""
    with _turnstile:
        while _working:
            time.sleep(0.001)
        yield


class CrossEncoder:
    """Any number of threads may use it. Each works on one core, as threads that it kept would miss a fork."""

    def __init__(self, graph: Path | bytes, tokenizer: str | None = None) -> None:
        """The tokenizer is the text of a `tokenizer.json`, unless the graph holds that."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        with _native_work():
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            tokenizer = tokenizer or self._session.get_modelmeta().custom_metadata_map["tokenizer"]
            self._tokenizer = Tokenizer.from_str(tokenizer).compile()
            sample = range(0, self._tokenizer.get_vocab_size(), _SAMPLE_STEP)
            pieces = [self._tokenizer.decode([number]) for number in sample]
        counts = Counter(script for piece in pieces for script in set(map(_script, piece)) if script)
        enough = min(_PIECES_OF_A_KNOWN_SCRIPT / _SAMPLE_STEP, max(counts.values()))
        self._scripts = {script for script, count in counts.items() if count >= enough}
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.score("tea", "Tea is a drink.")

    def reads(self, text: str) -> bool:
        """Say whether the text is mostly in scripts that the model knows."""
        if text.isascii():
            return "LATIN" in self._scripts
        # By bytes, a Chinese character weighs about as much as the letters that would say the same.
        letters = [(script, len(letter.encode())) for letter in text if (script := _script(letter))]
        known = sum(size for script, size in letters if script in self._scripts)
        return known >= _READABLE_SHARE * sum(size for _, size in letters)

    def knows_language(self, text: str) -> bool:
        """Say whether a model of one script knows this text's words. One of several is taken to."""
        words = set(filter(str.islower, _WORD.findall(text)))
        if len(self._scripts) > 1 or len(words) < _WORDS_TO_TELL:
            return True
        with _native_work():
            pieces = (
                self._tokenizer.encode(f" {word}", add_special_tokens=False, padding=None) for word in words
            )
            return sum(len(each) == 1 for each in pieces) >= _WHOLE_SHARE * len(words)

    def score(self, query: str, passage: str) -> tuple[float, int]:
        """Return the model's logit for the pair, and how many tokens it read."""
        with _native_work():
            pair = self._tokenizer.encode(
                (query, passage),
                encode_special_tokens=True,
                padding=None,
                truncation=Truncation(_MOST_TOKENS),
            )
            given = {
                "input_ids": pair.ids,
                "token_type_ids": pair.type_ids,
                "attention_mask": pair.attention_mask,
            }
            logits, *_ = self._session.run(
                None, {name: np.array([given[name]], np.int64) for name in self._inputs}
            )
        if logits.size > 2:
            raise ConfigError(
                f"it gives {logits.size} numbers for a passage, where a ranker gives one or two."
            )
        *against, fitting = logits.ravel().tolist()
        return float(fitting - sum(against)), len(pair)


def _script(letter: str) -> str:
    script = unicodedata.name(letter, "").partition(" ")[0] if letter.isalpha() else ""
    return "HIRAGANA" if script.startswith("KATAKANA") else script
