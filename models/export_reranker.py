"""Rebuild compartment_models/reranker/model.onnx from the publisher's float weights.

python models/export_reranker.py
"""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto

from compartment.embedding.conversion import Graph, Weights, quantise

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
REVISION = "233902d25c440f23af6f7d6e94d2946bac0bee0a"
TARGET = Path(__file__).parent / "compartment_models" / "reranker" / "model.onnx"

LAYERS = 6
HEADS = 12
# Without VNNI, x86 sums pairs of byte products in 16 bits, which weights beyond ±63 can overflow.
WEIGHT_LIMIT = 63


class CrossEncoder:
    """BERT with a one-number head, in the operators that ONNX Runtime runs fastest on a CPU."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._graph = Graph(["input_ids", "attention_mask", "token_type_ids"])

    def build(self) -> bytes:
        graph = self._graph
        mask = graph.op("Cast", "attention_mask", to=TensorProto.INT32)
        hidden = self._embeddings()
        for layer in range(LAYERS):
            # The head reads the first token alone, so the last layer computes nothing else.
            wanted = graph.op("Gather", hidden, np.int64([0]), axis=1) if layer == LAYERS - 1 else hidden
            hidden = self._layer(f"bert.encoder.layer.{layer}", hidden, wanted, mask)
        first = graph.op("Gather", hidden, np.int64(0), axis=1)
        pooled = graph.op("Tanh", graph.op("Gemm", first, *self._pair("bert.pooler.dense"), transB=1))
        logits = graph.op("Gemm", pooled, *self._pair("classifier"), transB=1)
        return graph.serialise(logits, "logits", ["batch", 1])

    def _embeddings(self) -> str:
        graph = self._graph
        word, kind, position = (
            self._weights[f"bert.embeddings.{table}_embeddings.weight"]
            for table in ("word", "token_type", "position")
        )
        positions = graph.op("Slice", position, np.int64([0]), graph.op("Shape", "input_ids", start=1))
        offsets = graph.op("Add", graph.op("Gather", kind, "token_type_ids"), positions)
        return self._add_and_norm("bert.embeddings", graph.lookup(word, "input_ids"), offsets)

    def _layer(self, name: str, hidden: str, wanted: str, mask: str) -> str:
        query = self._linear(f"{name}.attention.self.query", wanted)
        key = self._linear(f"{name}.attention.self.key", hidden)
        value = self._linear(f"{name}.attention.self.value", hidden)
        attended = self._graph.fused("MultiHeadAttention", query, key, value, "", mask, num_heads=HEADS)
        attended = self._linear(f"{name}.attention.output.dense", attended)
        hidden = self._add_and_norm(f"{name}.attention.output", attended, wanted)
        wide = self._graph.fused("Gelu", self._linear(f"{name}.intermediate.dense", hidden))
        return self._add_and_norm(f"{name}.output", self._linear(f"{name}.output.dense", wide), hidden)

    def _linear(self, name: str, value: str) -> str:
        weight, bias = self._pair(name)
        rows, scales = quantise(weight, WEIGHT_LIMIT)
        return self._graph.fused("DynamicQuantizeMatMul", value, rows.T, scales.ravel(), "", bias)

    def _add_and_norm(self, name: str, value: str, residual: str) -> str:
        # The fused SkipLayerNormalization takes three times as long as these two on a CPU.
        total = self._graph.op("Add", value, residual)
        return self._graph.op("LayerNormalization", total, *self._pair(f"{name}.LayerNorm"), epsilon=1e-12)

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def main() -> None:
    source = Path(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    model = CrossEncoder(Weights(source)).build()
    TARGET.write_bytes(model)
    print(hashlib.sha256(model).hexdigest(), TARGET)


if __name__ == "__main__":
    main()
