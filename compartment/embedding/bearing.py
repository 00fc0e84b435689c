"""Which memories bear on a task. They seldom resemble it, so a trained projection says where they lie.

`models/training/bearing/train.py` fits it to the English model's vectors.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from compartment.embedding.embedder import Embedder, Vector
from compartment.embedding.manifest import BUNDLED

FILE = BUNDLED / "english" / "bearing.npz"


class Bearing(NamedTuple):
    """`direction @ vector + offset` is the log-odds that the memory with that vector bears on the task."""

    direction: Vector
    offset: float


def bearing_of(embedder: Embedder, task: Vector) -> Bearing | None:
    """Return None for a model that has no projection."""
    if embedder.identity != (weights := _weights())["model"]:
        return None
    hidden = np.maximum(np.vecdot(weights["widen"], task) + weights["widen_bias"], 0)
    out = np.vecdot(weights["narrow"], hidden) + weights["narrow_bias"]
    return Bearing((weights["likeness"] * task + out[:-1]).astype(np.float32), float(out[-1]))


@cache
def _weights() -> dict[str, Vector]:
    with np.load(FILE) as stored:
        return {name: it.astype(np.float32) if it.dtype.kind == "f" else it for name, it in stored.items()}
