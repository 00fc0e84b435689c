"""Whether a text is about the user or about a code base: a linear head on its vector.

`models/training/personal.py` fits a head for each model, with a bias that leans towards the code base.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from compartment.embedding.embedder import Embedder, Vector

HEADS = Path(__file__).with_name("personal.json")


def are_personal(embedder: Embedder, texts: Sequence[str]) -> list[bool]:
    """What the model cannot read, or has no head for, is not taken as personal."""
    if (head := _heads().get(embedder.identity)) is None:
        return [False] * len(texts)
    weights, bias = head
    return [vector is not None and bool(vector @ weights + bias > 0) for vector in embedder.embed(texts)]


@cache
def _heads() -> dict[str, tuple[Vector, float]]:
    return {
        head["identity"]: (np.array(head["weights"], np.float32), head["bias"])
        for head in json.loads(HEADS.read_bytes()).values()
    }
