"""The models that this installation knows, and where their files are."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import compartment_models
from compartment.errors import InvalidInput, ModelUnavailable

BUNDLED = Path(compartment_models.__file__).parent


@dataclass(frozen=True)
class Calibration:
    """The cosines that a model typically gives to unrelated texts, and to statements on one matter."""

    unrelated: float
    related: float

    @property
    def span(self) -> float:
        return self.related - self.unrelated


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    licence: str
    sha256: str
    dimensions: int
    pooling: Literal["mean", "cls"]
    max_tokens: int
    latin_only: bool
    calibration: Calibration
    folder: Path

    def identity(self) -> str:
        """Return the hash of the weights that are really there, which a vault records and checks."""
        try:
            with (self.folder / "model.onnx").open("rb") as weights:
                return hashlib.file_digest(weights, "sha256").hexdigest()
        except OSError as error:
            raise ModelUnavailable(f"The {self.name} model cannot be read from {self.folder}.") from error


@cache
def find_model(name: str) -> Model:
    entries = json.loads((BUNDLED / "manifest.json").read_text(encoding="utf-8"))
    if name not in entries:
        raise InvalidInput(f"There is no model named {name!r}.", f"Choose from: {', '.join(entries)}.")
    entry = {**entries[name], "calibration": Calibration(**entries[name]["calibration"])}
    return Model(name=name, folder=BUNDLED / name, **entry)
