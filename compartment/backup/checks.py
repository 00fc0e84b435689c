"""What can be checked without a passphrase. Each function raises the fault that it finds."""

from __future__ import annotations

from pathlib import Path

from compartment.errors import ModelUnavailable


def check_file(path: Path) -> None:
    """The file must be there, and begin as a vault does."""
    from compartment.storage import header

    header.hold(path)
    header.release(path)


def check_model(name: str) -> None:
    """The model must be the one that was shipped, and run."""
    from compartment.embedding.embedder import Embedder
    from compartment.embedding.manifest import find_model

    embedder = Embedder(find_model(name))
    if embedder.identity != embedder.model.sha256:
        raise ModelUnavailable(f"The {name} model's file is not the one that was shipped.")
    embedder.embed(["Does the model answer?"])
