"""From a publisher's checkpoint to an ONNX graph with 8-bit weights, without PyTorch."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

_STORED_AS = {"F32": "<f4", "BF16": "<u2"}

Floats = NDArray[np.float32]
# The name of a value in the graph, an array that becomes a constant, or "" for an input left out.
Operand = str | NDArray[Any] | np.generic

_FUSED = "com.microsoft"
_BLOCK = 32


class Weights:
    """The float32 and bfloat16 tensors of a safetensors file, read one at a time as float32."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._start = file.tell()

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        entry = self._header[name]
        begin, end = entry["data_offsets"]
        stored_as = np.dtype(_STORED_AS[entry["dtype"]])
        count = (end - begin) // stored_as.itemsize
        values = np.fromfile(self._path, stored_as, count, offset=self._start + begin)
        if entry["dtype"] == "BF16":
            # A bfloat16 is the upper half of a float32.
            values = values.astype(np.uint32)
            values <<= 16
        return values.view(np.float32).reshape(entry["shape"])


def quantise(values: Floats, limit: int = 127) -> tuple[NDArray[np.int8], Floats]:
    """Return whole numbers within ±`limit`, and one scale for each run along the last axis."""
    peaks = np.maximum(values.max(axis=-1, keepdims=True), -values.min(axis=-1, keepdims=True))
    scales = np.where(peaks > 0, peaks / np.float32(limit), np.float32(1))
    steps = values / scales
    return np.rint(steps, out=steps).astype(np.int8), scales


class Graph:
    """A graph from token ids, shaped (batch, tokens), to one float result."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs = inputs
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._names = (f"v{number}" for number in count())

    def constant(self, value: NDArray[Any] | np.generic) -> str:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add a standard operator and return the name of its result."""
        return self._node(kind, operands, 1, attributes)[0]

    def fused(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add one of ONNX Runtime's own operators."""
        return self.op(kind, *operands, domain=_FUSED, **attributes)

    def split(self, value: str, parts: int) -> list[str]:
        """Cut the last axis into equal parts."""
        return self._node("Split", [value], parts, {"axis": -1})

    def lookup(self, table: Floats, ids: str) -> str:
        """Take rows of `table`, which is kept in 8 bits with a scale for each row."""
        rows, scales = quantise(table)
        whole = self.op("Cast", self.op("Gather", rows, ids), to=TensorProto.FLOAT)
        return self.op("Mul", whole, self.op("Gather", scales, ids))

    def blockwise_linear(self, value: str, weight: Floats) -> str:
        """Return `value @ weight.T`, with a scale for every 32 weights and every 32 activations.

        A few huge activations then cost precision in their own block only. With one scale for the whole
        tensor, they round everything else to zero.
        """
        outputs, inputs = weight.shape
        blocks, scales = quantise(weight.reshape(outputs, -1, _BLOCK))
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        # Accuracy level 4 multiplies in 8-bit integers.
        return self.fused("MatMulNBits", value, unsigned, scales.ravel(), accuracy_level=4, **shape)

    def expose(self, value: str, name: str, shape: Sequence[str | int]) -> None:
        """Make a value a further output."""
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def serialise(self, result: str, name: str, shape: Sequence[str | int]) -> bytes:
        """Return the model file, in which `result` is the output called `name`."""
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [result], [name])],
            name,
            [helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "tokens"]) for n in self._inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape), *self._outputs],
            self._constants,
        )
        # Fixed versions keep the bytes the same under every release of the onnx package.
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    def _node(
        self, kind: str, operands: Sequence[Operand], results: int, attributes: dict[str, Any]
    ) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        outputs = [next(self._names) for _ in range(results)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs


class ModernBert:
    """The graph takes unpadded `input_ids` and gives the first token's state, shaped (batch, 1, width)."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, max_tokens: int) -> None:
        self._config = config
        self._weights = weights
        self._max_tokens = max_tokens
        self._heads = config["num_attention_heads"]
        self._graph = Graph(["input_ids"])
        self._rotations = {reach: self._rotation(reach) for reach in ("global", "local")}

    def build(self) -> bytes:
        graph = self._graph
        embedded = graph.lookup(self._weights["embeddings.tok_embeddings.weight"], "input_ids")
        hidden = self._norm("embeddings.norm", embedded)
        window = self._window()
        for layer in range(self._config["num_hidden_layers"]):
            hidden = self._attend(layer, hidden, window)
            hidden = graph.op("Add", hidden, self._feed_forward(f"layers.{layer}", hidden))
        shape = ("batch", 1, int(self._config["hidden_size"]))
        return graph.serialise(self._norm("final_norm", hidden), "first_token", shape)

    def _attend(self, layer: int, hidden: str, window: str) -> str:
        graph, name = self._graph, f"layers.{layer}"
        is_global = layer % self._config["global_attn_every_n_layers"] == 0
        normed = self._norm(f"{name}.attn_norm", hidden) if layer else hidden
        query, key, value = graph.split(self._linear(f"{name}.attn.Wqkv", normed), 3)
        rotation = self._rotations["global" if is_global else "local"]
        query, key = (
            graph.fused("RotaryEmbedding", part, np.array([0], np.int64), *rotation) for part in (query, key)
        )
        bias = "" if is_global else window
        attended = graph.fused("MultiHeadAttention", query, key, value, "", "", bias, num_heads=self._heads)
        if layer == self._config["num_hidden_layers"] - 1:
            # Only the first token is pooled, so the rest of the last layer skips the others.
            first = np.array([0], np.int64)
            hidden, attended = (graph.op("Gather", part, first, axis=1) for part in (hidden, attended))
        return graph.op("Add", hidden, self._linear(f"{name}.attn.Wo", attended))

    def _feed_forward(self, name: str, hidden: str) -> str:
        graph = self._graph
        signal, gate = graph.split(self._linear(f"{name}.mlp.Wi", self._norm(f"{name}.mlp_norm", hidden)), 2)
        silu = graph.fused("QuickGelu", signal, alpha=1.0)
        return self._linear(f"{name}.mlp.Wo", graph.op("Mul", silu, gate))

    def _rotation(self, reach: str) -> tuple[str, str]:
        """Return the tables of cosines and sines that encode each position."""
        width = self._config["hidden_size"] // self._heads
        frequencies = self._config[f"{reach}_rope_theta"] ** -(np.arange(0, width, 2) / width)
        angles = np.outer(np.arange(self._max_tokens), frequencies)
        cosines, sines = (self._graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin))
        return cosines, sines

    def _window(self) -> str:
        """Return the bias, shaped (1, 1, tokens, tokens), that hides far tokens from a local layer."""
        graph = self._graph
        tokens = graph.op("Gather", graph.op("Shape", "input_ids"), np.int64(1))
        positions = graph.op("Range", np.int64(0), tokens, np.int64(1))
        column = graph.op("Reshape", positions, np.array([1, 1, -1, 1], np.int64))
        distances = graph.op("Abs", graph.op("Sub", column, positions))
        far = graph.op("Greater", distances, np.int64(self._config["local_attention"] // 2))
        return graph.op("Where", far, np.float32(-1e9), np.float32(0))

    def _linear(self, name: str, value: str) -> str:
        return self._graph.blockwise_linear(value, self._weights[f"{name}.weight"])

    def _norm(self, name: str, value: str) -> str:
        scale = self._weights[f"{name}.weight"]
        return self._graph.op("LayerNormalization", value, scale, epsilon=self._config["norm_eps"])
