"""Unit vectors for texts, and the int8 form in which they are kept."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from compartment.embedding.manifest import TOKENIZER, WEIGHTS, Model
from compartment.embedding.runtime import OnDemand
from compartment.errors import ModelUnavailable
from compartment.text.language import has_letters, is_mostly_latin

if TYPE_CHECKING:
    from compartment.embedding.runtime import Network

Vector = NDArray[np.float32]


class Embedder:
    """One model, loaded when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.identity = model.identity()
        self._network = OnDemand(self._load)
        self._centre = np.array(model.source.read("centre"), np.float32) if model.source else None

    def reads(self, text: str) -> bool:
        """Say whether the model's view of a text means anything. To MiniLM, all Chinese looks alike."""
        return is_mostly_latin(text) if self.model.latin_only else has_letters(text)

    def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        """Return a unit vector for each text, or None for one that the model cannot read."""
        readable = [self.reads(text) for text in texts]
        chosen = [text for text, reads in zip(texts, readable, strict=True) if reads]
        if self.model.cased:
            chosen = [_as_mid_sentence(text) for text in chosen]
        vectors = unit_vectors(self._network.get(), self.model, chosen)
        if self._centre is not None:
            # Granite gives any two texts a cosine near 0.7. Without what all share, unrelated ones get 0.
            vectors = _normalised(vectors - self._centre, self.model)
        rows = iter(vectors)
        return [next(rows) if reads else None for reads in readable]

    def load(self) -> None:
        self._network.get()

    def unload(self) -> None:
        """Free the model's memory until it is needed again."""
        self._network.drop()

    def _load(self) -> Network:
        from compartment.embedding.runtime import Network

        return Network(self.model.folder / WEIGHTS, self.model.folder / TOKENIZER, self.model.max_tokens)


_shared: dict[Model, Embedder] = {}
_sharing = threading.Lock()


def shared_embedder(model: Model) -> Embedder:
    """Return the process's one copy of a model, however many vaults and threads there are."""
    with _sharing:
        if model not in _shared:
            _shared[model] = Embedder(model)
        return _shared[model]


def unit_vectors(network: Network, model: Model, texts: Sequence[str]) -> NDArray[np.float32]:
    """Return a row for each text, pooled as the model's publisher does it."""
    pooled = np.empty((len(texts), model.dimensions), np.float32)
    for positions, states in network.run(texts):
        pooled[positions] = states[:, 0] if model.pooling == "cls" else np.add.reduce(states, axis=1)
    return _normalised(pooled, model)


def _as_mid_sentence(text: str) -> str:
    """A cased vocabulary has most words only in lower case after a space, and cuts other forms to pieces."""
    first, rest = text[0], text[1:]
    if first.lower() == first.upper():
        return text
    return f" {text}" if rest[:1].isupper() else f" {first.lower()}{rest}"


def _normalised(vectors: NDArray[np.float32], model: Model) -> NDArray[np.float32]:
    norms = np.sqrt(np.vecdot(vectors, vectors))
    if not all(0 < norm < math.inf for norm in norms.tolist()):
        raise ModelUnavailable(f"The {model.name} model gave a meaningless vector.")
    units: NDArray[np.float32] = vectors / norms[:, None]
    return units


def quantise(vector: Vector) -> NDArray[np.int8]:
    """Scale a vector to fill the int8 range. Only its direction is kept."""
    sizes = np.abs(vector)
    quantised: NDArray[np.int8] = np.rint(vector * (127 / (sizes[sizes.argmax()] or 1))).astype(np.int8)
    return quantised
