"""Write compartment_models/judge/ from the weights that `train.py` saved.

PYTHONPATH=. python models/training/judge/export.py WEIGHTS.pt
"""

from __future__ import annotations

import hashlib
import json
import math
import sys
from pathlib import Path

import numpy as np
import torch
from network import EPSILON, HEADS, LEVELS, MAX_TOKENS, PROTECTED_FROM, WIDTH, Judge, Layer, published
from onnx import TensorProto
from torch import Tensor, nn

from compartment.embedding.conversion import Graph, quantise
from compartment.embedding.labels import CHANGE

MODELS = Path(__file__).parents[2] / "compartment_models"
# Without VNNI, x86 sums pairs of byte products in 16 bits, which weights beyond ±63 can overflow.
WEIGHT_LIMIT = 63


class JudgeGraph:
    """`Judge` for one pair at a time, so there is no padding and no mask."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._graph = graph = Graph(["input_ids", "token_type_ids"])
        self._ids, self._sides = (
            graph.op("Squeeze", name, np.int64([0])) for name in ("input_ids", "token_type_ids")
        )
        length = graph.op("Squeeze", graph.op("Shape", self._ids))
        places = graph.op("Range", np.int64(0), length, np.int64(1))
        last = graph.op("Sub", length, np.int64(1))
        self._near = graph.op(
            "Range",
            graph.op("Sub", np.int64(MAX_TOKENS), length),
            graph.op("Add", np.int64(MAX_TOKENS), last),
            np.int64(1),
        )
        apart = graph.op("Add", graph.op("Sub", self._column(places), places), last)
        self._apart = graph.op("Mul", apart, np.ones((HEADS, 1, 1), np.int64))
        self._apart_back = graph.op("Transpose", self._apart, perm=[0, 2, 1])

    def build(self) -> bytes:
        graph, judge = self._graph, self._judge
        hidden = self._embeddings()
        older = graph.op("Cast", graph.op("Equal", self._sides, np.int64(CHANGE)), to=TensorProto.FLOAT)
        count = graph.op("Max", graph.op("ReduceSum", older), np.float32(1))
        shares = graph.op("Unsqueeze", graph.op("Div", older, count), np.int64([0]))
        for depth, layer in enumerate(judge.layers):
            if depth == PROTECTED_FROM:
                protected = self._exact(judge.protected, graph.op("MatMul", shares, hidden))
            tokens, hidden = hidden, self._layer(layer, hidden, first_only=layer is judge.layers[-1])
        pooled = graph.fused("Gelu", self._exact(judge.pool, hidden))
        self._of_a_sentence(tokens)
        verdicts, breaks = (self._exact(head, pooled) for head in (judge.verdicts, judge.breaks))
        return graph.serialise(
            graph.op("Concat", verdicts, protected, breaks, axis=1), "logits", ["batch", 5]
        )

    def _of_a_sentence(self, tokens: str) -> None:
        graph, judge = self._graph, self._judge
        graph.expose(
            self._exact(judge.sorts, graph.op("ReduceMean", tokens, axes=[0])), "sorts", [1, "sorts"]
        )
        graph.expose(self._exact(judge.tags, tokens), "tags", ["tokens", "tags"])
        subjects, objects = graph.split(self._linear(judge.ends.weight, judge.ends.bias, tokens), 2)
        pairs = graph.op("Relu", graph.op("Add", self._column(subjects), objects))
        links = graph.op(
            "Add", graph.op("MatMul", pairs, _array(judge.links.weight).T), _array(judge.links.bias)
        )
        graph.expose(links, "links", ["tokens", "tokens", "predicates"])

    def _embeddings(self) -> str:
        graph, judge = self._graph, self._judge
        high, low = np.split(_array(judge.levels).astype(np.uint8), 2, axis=1)
        packed = graph.op("Cast", graph.op("Gather", high * LEVELS + low, self._ids), to=TensorProto.FLOAT)
        upper = graph.op("Floor", graph.op("Div", packed, np.float32(LEVELS)))
        lower = graph.op("Sub", packed, graph.op("Mul", upper, np.float32(LEVELS)))
        levels = graph.op("Sub", graph.op("Concat", upper, lower, axis=1), np.float32((LEVELS - 1) / 2))
        words = graph.op("Mul", levels, graph.op("Gather", _array(judge.steps), self._ids))
        same, together = (graph.op("Equal", self._column(each), each) for each in (self._ids, self._sides))
        across = graph.op("Cast", graph.op("And", same, graph.op("Not", together)), to=TensorProto.INT64)
        shared = graph.op("ReduceMax", across, axes=[1], keepdims=0)
        role = graph.op("Add", graph.op("Mul", self._sides, np.int64(2)), shared)
        return self._add_and_norm(judge.norm, words, graph.op("Gather", _array(judge.roles), role))

    def _layer(self, layer: Layer, hidden: str, first_only: bool) -> str:
        graph, offsets = self._graph, self._judge.offsets
        scale = 1 / math.sqrt(3 * WIDTH / HEADS)
        weight = torch.cat([layer.query.weight * scale, layer.key.weight, layer.value.weight])
        bias = torch.cat([layer.query.bias * scale, layer.key.bias, layer.value.bias])
        query, key, value = (
            self._heads(part, [1, 0, 2]) for part in graph.split(self._linear(weight, bias, hidden), 3)
        )
        # What the offsets become in a layer does not depend on the text.
        offset_keys, offset_queries = (
            self._heads(graph.lookup(_array(table), self._near), [1, 2, 0])
            for table in (layer.key(offsets), layer.query(offsets) * scale)
        )
        forth = graph.op("GatherElements", graph.op("MatMul", query, offset_keys), self._apart, axis=2)
        back = graph.op("GatherElements", graph.op("MatMul", key, offset_queries), self._apart_back, axis=2)
        content = graph.fused("FusedMatMul", query, key, transB=1)
        scores = graph.op("Sum", content, forth, graph.op("Transpose", back, perm=[0, 2, 1]))
        attended = graph.op(
            "Transpose", graph.op("MatMul", graph.op("Softmax", scores), value), perm=[1, 0, 2]
        )
        attended = graph.op("Reshape", attended, np.int64([0, WIDTH]))
        if first_only:
            attended, hidden = (graph.op("Gather", each, np.int64([0])) for each in (attended, hidden))
        mixed = self._linear(layer.mix.weight, layer.mix.bias, attended)
        hidden = self._add_and_norm(layer.mix_norm, mixed, hidden)
        wide = graph.fused("Gelu", self._linear(layer.widen.weight, layer.widen.bias, hidden))
        return self._add_and_norm(
            layer.norm, self._linear(layer.narrow.weight, layer.narrow.bias, wide), hidden
        )

    def _linear(self, weight: Tensor, bias: Tensor, value: str) -> str:
        rows, scales = quantise(_array(weight), WEIGHT_LIMIT)
        return self._graph.fused("DynamicQuantizeMatMul", value, rows.T, scales.ravel(), "", _array(bias))

    def _exact(self, linear: nn.Linear, value: str) -> str:
        return self._graph.op("Gemm", value, _array(linear.weight), _array(linear.bias), transB=1)

    def _add_and_norm(self, norm: nn.LayerNorm, value: str, residual: str) -> str:
        total = self._graph.op("Add", value, residual)
        return self._graph.op(
            "LayerNormalization", total, _array(norm.weight), _array(norm.bias), epsilon=EPSILON
        )

    def _heads(self, value: str, order: list[int]) -> str:
        return self._graph.op(
            "Transpose", self._graph.op("Reshape", value, np.int64([0, HEADS, -1])), perm=order
        )

    def _column(self, value: str) -> str:
        return self._graph.op("Unsqueeze", value, np.int64([1]))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


def vocabulary() -> bytes:
    """Each piece on a line, an empty line, then the log-probability of each."""
    pieces, scores = zip(*json.loads(published("tokenizer.json").read_bytes())["model"]["vocab"], strict=True)
    return "\n".join([*pieces, "", *(f"{score:.2f}" for score in scores)]).encode()


def main(weights: str) -> None:
    judge = Judge()
    judge.load_state_dict(torch.load(weights))
    manifest = json.loads((MODELS / "manifest.json").read_bytes())
    files = {
        "sha256": ("model.onnx", JudgeGraph(judge).build()),
        "pieces_sha256": ("pieces.txt", vocabulary()),
    }
    for field, (name, content) in files.items():
        (MODELS / "judge" / name).write_bytes(content)
        manifest["judge"][field] = hashlib.sha256(content).hexdigest()
    (MODELS / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
