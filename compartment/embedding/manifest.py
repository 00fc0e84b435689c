"""The models that this installation knows, and where their files are."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import compartment_models
from compartment.errors import InvalidInput, ModelUnavailable
from compartment.paths import home

BUNDLED = Path(compartment_models.__file__).parent
WEIGHTS = "model.onnx"
TOKENIZER = "tokenizer.json"
#: In a locally prepared model's folder: its identity, and the SHA-256 that each file had when it was made.
RECEIPT = "receipt.json"


@dataclass(frozen=True)
class Calibration:
    """The cosines that a model typically gives to unrelated texts, and to statements on one matter.

    `wording` is the weight of shared words beside this model's view. A model that matches across languages
    gives them less, since a stray word in the query's language would beat the answer in another.
    """

    unrelated: float
    related: float
    wording: float

    @property
    def span(self) -> float:
        return self.related - self.unrelated


@dataclass(frozen=True)
class PublishedFile:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Source:
    """The pinned files from which a model is prepared on the user's machine.

    `recipe` rises with any change that moves the vectors. `notes` is the shipped folder that holds the
    model's architecture, licence and reference vectors.
    """

    repository: str
    revision: str
    weights: PublishedFile
    tokenizer: PublishedFile
    recipe: int
    notes: Path

    @property
    def size(self) -> int:
        return self.weights.size + self.tokenizer.size

    @property
    def identity(self) -> str:
        """The prepared file may differ in a last bit between machines, so its own hash will not do."""
        return hashlib.sha256(f"{self.weights.sha256} recipe {self.recipe}".encode()).hexdigest()

    def read(self, name: str) -> Any:
        return json.loads((self.notes / f"{name}.json").read_bytes())


@dataclass(frozen=True)
class Model:
    """An embedding model: shipped, unless it has a `source`. `sha256` is the identity it should have."""

    name: str
    title: str
    licence: str
    sha256: str
    dimensions: int
    pooling: Literal["mean", "cls"]
    max_tokens: int
    latin_only: bool
    cased: bool
    calibration: Calibration
    folder: Path
    source: Source | None = None

    def identity(self) -> str:
        """Return the identity of the weights that are really there, which a vault records and checks."""
        if self.source is None:
            try:
                return sha256_of(self.folder / WEIGHTS)
            except OSError as error:
                raise ModelUnavailable(f"The {self.name} model cannot be read from {self.folder}.") from error
        if (state := self.state()) != "installed":
            raise ModelUnavailable(
                f"The {self.name} model is {state}.", f"Run `compartment models install {self.name}`."
            )
        return self.sha256

    def state(self) -> Literal["bundled", "installed", "not installed", "outdated", "damaged"]:
        """Check the model's files, which takes as long as reading them."""
        try:
            if self.source is None:
                return "bundled" if sha256_of(self.folder / WEIGHTS) == self.sha256 else "damaged"
            if not self.folder.exists():
                return "not installed"
            receipt = json.loads((self.folder / RECEIPT).read_bytes())
            if receipt["identity"] != self.sha256:
                return "outdated"
            return "installed" if receipt == self.receipt(self.folder) else "damaged"
        except (OSError, ValueError, LookupError, TypeError):
            return "damaged"

    def receipt(self, folder: Path) -> dict[str, str]:
        return {"identity": self.sha256, **{name: sha256_of(folder / name) for name in (WEIGHTS, TOKENIZER)}}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def known_models() -> dict[str, Model]:
    return _models(home())


def find_model(name: str) -> Model:
    models = known_models()
    if name not in models:
        raise InvalidInput(f"There is no model named {name[:64]!r}.", f"Choose from: {', '.join(models)}.")
    return models[name]


def switching_hint() -> str:
    """Tell the user how to move a vault to the multilingual model."""
    steps = "`compartment reindex --re-embed --model multilingual`"
    if not find_model("multilingual").folder.exists():
        steps = f"`compartment models install multilingual`, then {steps}"
    return f"To search other languages by meaning, run {steps}."


@cache
def _models(state_folder: str) -> dict[str, Model]:
    models = {}
    for name, entry in json.loads((BUNDLED / "manifest.json").read_bytes())["embedders"].items():
        entry |= {"calibration": Calibration(**entry["calibration"]), "folder": BUNDLED / name}
        if pinned := entry.get("source"):
            files = {role: PublishedFile(**pinned[role]) for role in ("weights", "tokenizer")}
            source = Source(**pinned | files, notes=BUNDLED / name)
            entry |= {
                "source": source,
                "sha256": source.identity,
                "folder": Path(state_folder, "models", name),
            }
        models[name] = Model(name=name, **entry)
    return models
