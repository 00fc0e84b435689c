"""Downloading and preparing a model, which appears whole or not at all. This is the only network client."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np
from filelock import FileLock, Timeout
from huggingface_hub import constants, hf_hub_download

from compartment import files
from compartment.embedding.conversion import Weights
from compartment.embedding.embedder import unit_vectors
from compartment.embedding.manifest import RECEIPT, TOKENIZER, WEIGHTS, Model, PublishedFile, Source
from compartment.embedding.runtime import Network
from compartment.errors import Busy, InvalidInput, ModelUnavailable

HUB = "https://huggingface.co"

_CHUNK_BYTES = 1 << 20
_OFFLINE_REMEDY = (
    "Check the connection and try again, set HF_ENDPOINT to a mirror, "
    "or fetch the files elsewhere and pass their folder with --from."
)

#: The cosine that every probe's vector must have with that of the publisher's float model.
LEAST_AGREEMENT = 0.995


def obtain(
    source: Source, file: PublishedFile, folder: Path | None, target: Path, progress: Callable[[int], None]
) -> None:
    """Write a file to `target`, from `folder` or else the hub, and refuse it unless it is the pinned one.

    A download passes through a folder beside that of `target`, which the caller clears away.
    """
    origin = folder / file.name if folder else _download(source, file, target.parent.with_name("download"))
    digest = hashlib.sha256()
    with files.open_user_file(origin) as found, files.file_errors("write", target), target.open("wb") as copy:
        while copy.tell() <= file.size and (chunk := found.read(_CHUNK_BYTES)):
            digest.update(chunk)
            copy.write(chunk)
            progress(copy.tell())
        copy.flush()
        os.fsync(copy.fileno())
    if digest.hexdigest() != file.sha256:
        raise ModelUnavailable(
            f"{origin if folder else file.name} is not what the publisher released: its SHA-256 differs.",
            f"Take it from revision {source.revision} of {source.repository}." if folder else _OFFLINE_REMEDY,
        )


def _download(source: Source, file: PublishedFile, folder: Path) -> Path:
    hub = os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or HUB
    if not hub.startswith(("https://", "http://")):
        raise InvalidInput("HF_ENDPOINT is not a web address.", "Start it with https://, or unset it.")
    try:
        with _without_telemetry():
            path = hf_hub_download(
                source.repository,
                file.name,
                revision=source.revision,
                endpoint=hub,
                local_dir=folder,
                # The model is public, so no account of the user's is named to the hub or to a mirror.
                token=False,
            )
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f"Cannot download {file.name} from {hub}: {reason}.", _OFFLINE_REMEDY
        ) from error
    return Path(path)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The library read its variables on import. Its Xet client has reports and a cache of its own."""
    before = constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET = before


def install(
    model: Model, folder: Path | None = None, progress: Callable[[int, int], None] = lambda *_: None
) -> float | None:
    """Prepare a model from the publisher's files, in `folder` or else on the hub. `progress` counts bytes.

    Return the lowest cosine with the float model, or None if the model was there already.
    """
    if (source := model.source) is None:
        return None
    with files.file_errors("write", model.folder), _workshop(model) as draft:
        if model.state() == "installed":
            return None
        from compartment.embedding.conversion import ModernBert

        weights, head = draft / source.weights.name, source.tokenizer.size
        obtain(source, source.tokenizer, folder, draft / TOKENIZER, lambda done: progress(done, source.size))
        obtain(source, source.weights, folder, weights, lambda done: progress(head + done, source.size))
        graph = ModernBert(source.read("architecture"), Weights(weights), model.max_tokens).build()
        weights.unlink()
        _write(draft / WEIGHTS, graph)
        del graph
        agreement = _agreement(model, source, draft)
        if not agreement >= LEAST_AGREEMENT:
            raise ModelUnavailable(
                f"On this machine the prepared model strays from the publisher's (cosine {agreement:.3f}).",
                "Upgrade onnxruntime and try again. The english model still works.",
            )
        _write(draft / "LICENSE", (source.notes / "LICENSE").read_bytes())
        _write(draft / RECEIPT, json.dumps(model.receipt(draft), indent=2).encode())
        if os.path.lexists(model.folder):
            model.folder.rename(draft.with_name("replaced"))
        files.publish(draft, model.folder, overwrite=True)
    return agreement


@contextmanager
def _workshop(model: Model) -> Iterator[Path]:
    """Yield an empty folder beside the model's, to one installer at a time, and clear up after it."""
    workshop = model.folder.with_name(f".{model.name}.installing")
    # The parent may be the folder of all the user's state, made here for the first time.
    model.folder.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    model.folder.parent.mkdir(exist_ok=True)
    try:
        lock = FileLock(model.folder.with_name(f".{model.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise Busy(f"Another program is installing the {model.name} model.") from None
    with lock:
        # A killed installer leaves its workshop behind.
        shutil.rmtree(workshop, ignore_errors=True)
        try:
            (workshop / "draft").mkdir(parents=True)
            yield workshop / "draft"
        finally:
            shutil.rmtree(workshop, ignore_errors=True)


def _write(path: Path, content: bytes) -> None:
    with files.write_atomically(path, mode=0o644) as file:
        file.write(content)


def _agreement(model: Model, source: Source, draft: Path) -> float:
    """Integer kernels differ between processors, so the check is made where the model will run."""
    probes = source.read("probes")
    network = Network(draft / WEIGHTS, draft / TOKENIZER, model.max_tokens)
    ours = unit_vectors(network, model, [probe["text"] for probe in probes])
    theirs = np.array([probe["vector"] for probe in probes])
    return float(((ours * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)).min())
