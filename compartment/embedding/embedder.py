"""Unit vectors for texts, and the int8 form in which they are kept."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from compartment.embedding.manifest import Model
from compartment.errors import ModelUnavailable
from compartment.text.scripts import has_letters, is_mostly_latin

if TYPE_CHECKING:
    from compartment.embedding.runtime import Network

Vector = NDArray[np.float32]


class Embedder:
    """One model, loaded when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.identity = model.identity()
        self._network: Network | None = None
        self._loading = threading.Lock()

    def reads(self, text: str) -> bool:
        """Say whether the model's view of a text means anything. To MiniLM, all Chinese looks alike."""
        return is_mostly_latin(text) if self.model.latin_only else has_letters(text)

    def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        """Return a unit vector for each text, or None for one that the model cannot read."""
        vectors: list[Vector | None] = [None] * len(texts)
        readable = [position for position, text in enumerate(texts) if self.reads(text)]
        for group, states in self._loaded().run([texts[position] for position in readable]):
            pooled = states[:, 0] if self.model.pooling == "cls" else states.sum(axis=1)
            norms = np.sqrt(np.einsum("ij,ij->i", pooled, pooled))
            if not 0 < norms.min() <= norms.max() < np.inf:
                raise ModelUnavailable(f"The {self.model.name} model gave a meaningless vector.")
            for position, vector in zip(group, pooled / norms[:, None], strict=True):
                vectors[readable[position]] = vector
        return vectors

    def _loaded(self) -> Network:
        with self._loading:
            if self._network is None:
                from compartment.embedding.runtime import Network

                folder = self.model.folder
                self._network = Network(
                    folder / "model.onnx", folder / "tokenizer.json", self.model.max_tokens
                )
            return self._network


@cache
def shared_embedder(model: Model) -> Embedder:
    """Return the process's one copy of a model, however many vaults are open."""
    return Embedder(model)


def quantise(vector: Vector) -> NDArray[np.int8]:
    """Scale a vector to fill the int8 range. Only its direction is kept."""
    quantised: NDArray[np.int8] = np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8)
    return quantised
