"""Whether a text is about the user or about a code base: a linear head on its vector and its words.

`models/training/personal.py` fits a head for each model, with a bias that leans towards the code base.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from compartment.embedding.embedder import Embedder, Vector

HEADS = Path(__file__).with_name("personal.json")


@dataclass(frozen=True)
class _Head:
    bias: float
    weights: Vector
    terms: Mapping[str, float]

    def score(self, text: str, vector: Vector) -> float:
        known = [self.terms[term] for term in terms_in(text) if term in self.terms]
        return self.bias + float(vector @ self.weights) + math.fsum(known) / math.sqrt(len(known) or 1)


def are_personal(embedder: Embedder, texts: Sequence[str]) -> list[bool]:
    """What the model cannot read, or has no head for, is not taken as personal."""
    if (head := _heads().get(embedder.identity)) is None:
        return [False] * len(texts)
    pairs = zip(texts, embedder.embed(texts), strict=True)
    return [vector is not None and head.score(text, vector) > 0 for text, vector in pairs]


def terms_in(text: str) -> set[str]:
    """Return the words and pairs of words. A vector holds the topic, but little of whom it is said about."""
    words = re.findall(r"\w+", text.casefold())
    return {*words, *map(" ".join, pairwise(["^", *words]))}


@cache
def _heads() -> dict[str, _Head]:
    return {
        head["identity"]: _Head(head["bias"], np.array(head["weights"], np.float32), head["terms"])
        for head in json.loads(HEADS.read_bytes()).values()
    }
