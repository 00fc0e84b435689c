"""The recipe that turns a ModernBERT checkpoint into an 8-bit ONNX sentence encoder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from compartment.embedding.graph import Graph
from compartment.embedding.safetensors import Weights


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
