"""A cross-encoder's forward pass in plain numpy, and small models with random weights."""

import json
import math

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

erf = np.vectorize(math.erf)


def logits(folder, query, passage):
    config, weights = (
        json.loads((folder / "config.json").read_text()),
        load_file(folder / "model.safetensors"),
    )
    pair = Tokenizer.from_file(folder / "tokenizer.json").compile().encode((query, passage))
    is_bert, heads, size = config["model_type"] == "bert", config["num_attention_heads"], len(pair)
    weights = {name.removeprefix("bert.").removeprefix("roberta."): each for name, each in weights.items()}

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_eps"])
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {
        "word": pair.ids,
        "token_type": pair.type_ids,
        "position": np.arange(size) + (0 if is_bert else 2),
    }
    x = norm(
        "embeddings", sum(weights[f"embeddings.{kind}_embeddings.weight"][at] for kind, at in rows.items())
    )
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        q, k, v = (
            dense(f"{layer}.attention.self.{part}", x).reshape(size, heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = np.exp(np.float64(q @ k.swapaxes(1, 2)) / math.sqrt(q.shape[-1]))
        attended = (attention / attention.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(size, -1)
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", attended))
        wide = dense(f"{layer}.intermediate.dense", x)
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", wide * (1 + erf(wide / 2**0.5)) / 2))
    pooler, last = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
    return dense(last, np.tanh(dense(pooler, x[0])))


def random_model(folder, model_type="bert", labels=1, seed=0, letters="abcdefghijklmnopqrstuvwxyz"):
    """Write a model of two narrow layers that spells each word out."""
    random, width, weights = np.random.default_rng(seed), 32, {}
    body, is_bert = model_type.removeprefix("xlm-"), model_type == "bert"
    vocabulary = ["[CLS]", "[SEP]", "[UNK]", *letters, *(f"##{letter}" for letter in letters)]

    def dense(name, rows=width, columns=width):
        weights[f"{name}.weight"] = random.normal(size=(rows, columns)) / columns**0.5
        weights[f"{name}.bias"] = random.normal(size=rows) / 10

    def norm(name):
        weights[f"{name}.LayerNorm.weight"] = random.uniform(0.5, 1.5, width)
        weights[f"{name}.LayerNorm.bias"] = random.normal(size=width) / 10

    for kind, rows in {"word": len(vocabulary), "position": 514, "token_type": 2}.items():
        weights[f"{body}.embeddings.{kind}_embeddings.weight"] = random.normal(size=(rows, width))
    norm(f"{body}.embeddings")
    for layer in (f"{body}.encoder.layer.{number}" for number in range(2)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            dense(f"{layer}.attention.{part}")
        dense(f"{layer}.intermediate.dense", rows=2 * width)
        dense(f"{layer}.output.dense", columns=2 * width)
        norm(f"{layer}.attention.output")
        norm(f"{layer}.output")
    dense("bert.pooler.dense" if is_bert else "classifier.dense")
    dense("classifier" if is_bert else "classifier.out_proj", rows=labels)
    config = {
        "architectures": ["AnyForSequenceClassification"],
        "model_type": model_type,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "layer_norm_eps": 1e-5,
        "pad_token_id": 1,
    }
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 0], "sep": ["[SEP]", 1]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: number for number, piece in enumerate(vocabulary)},
        },
    }
    folder.mkdir(exist_ok=True)
    save_file({name: each.astype(np.float32) for name, each in weights.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
