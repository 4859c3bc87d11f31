"""An ONNX graph with 8-bit weights, made from the safetensors of a BERT or RoBERTa classifier.

It scores one pair at a time. So nothing is padded, and no passage's score depends on the others.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_FUSED = "com.microsoft"

_BERT = ("bert", "bert.pooler.dense", "classifier")
_ROBERTA = ("roberta", "classifier.dense", "classifier.out_proj")
_NAMES = {"bert": _BERT, "roberta": _ROBERTA, "xlm-roberta": _ROBERTA}
"""What each type of model calls its body, and the two layers of its head."""

# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 64


def is_bert(config: Mapping[str, Any]) -> bool:
    """Say whether this is an architecture that `bert_graph` knows."""
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute"}
    return config.get("model_type") in _NAMES and all(config.get(k, v) == v for k, v in usual.items())


def bert_graph(config: Mapping[str, Any], weights: Path, metadata: dict[str, str]) -> bytes:
    """Return the serialised model."""
    net = _GraphBuilder(load_file(weights), config.get("layer_norm_eps", 1e-12))
    body, pooler, classifier = _NAMES[config["model_type"]]
    first_position = 0 if body == "bert" else config["pad_token_id"] + 1
    state, layers = net.embedded(f"{body}.embeddings", first_position), config["num_hidden_layers"]
    for number in range(layers):
        layer = f"{body}.encoder.layer.{number}"
        # The classifier reads only the first token, so the last layer need not work out the rest.
        asking = (
            net.node("Gather", state, net.constant(np.array([0])), axis=1) if number == layers - 1 else state
        )
        attended = net.node(
            "MultiHeadAttention",
            net.dense(f"{layer}.attention.self.query", asking),
            net.dense(f"{layer}.attention.self.key", state),
            net.dense(f"{layer}.attention.self.value", state),
            domain=_FUSED,
            num_heads=config["num_attention_heads"],
        )
        state = net.normalised(
            f"{layer}.attention.output", net.dense(f"{layer}.attention.output.dense", attended), asking
        )
        wide = net.node("Gelu", net.dense(f"{layer}.intermediate.dense", state), domain=_FUSED)
        state = net.normalised(f"{layer}.output", net.dense(f"{layer}.output.dense", wide), state)
    logits = net.dense(classifier, net.node("Tanh", net.dense(pooler, state)))
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(net.nodes, "bert", inputs, [output], net.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


class _GraphBuilder:
    """Each method adds to the graph, and returns the name of its result."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, name := f"c{len(self.constants)}"))
        return name

    def embedded(self, name: str, first_position: int) -> str:
        def look_up(kind: str, indices: str, start: int = 0) -> str:
            table = self._weights[f"{name}.{kind}_embeddings.weight"][start:].astype(np.float16)
            return self.node("Cast", self.node("Gather", self.constant(table), indices), to=TensorProto.FLOAT)

        zero, one = self.constant(np.array(0)), self.constant(np.array(1))
        places = look_up(
            "position", self.node("Range", zero, self.node("Size", "input_ids"), one), first_position
        )
        words = self.node("Add", look_up("word", "input_ids"), places)
        return self.normalised(name, words, look_up("token_type", "token_type_ids"))

    def dense(self, name: str, state: str) -> str:
        matrix = self._floats(f"{name}.weight").T
        scales = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / _LARGEST_WEIGHT
        rounded, bias = np.rint(matrix / scales).astype(np.int8), self._floats(f"{name}.bias")
        constants = self.constant(rounded), self.constant(scales), "", self.constant(bias)
        return self.node("DynamicQuantizeMatMul", state, *constants, domain=_FUSED)

    def normalised(self, name: str, state: str, residual: str) -> str:
        constants = (self.constant(self._floats(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        return self.node(
            "LayerNormalization", self.node("Add", state, residual), *constants, epsilon=self._epsilon
        )

    def _floats(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)
