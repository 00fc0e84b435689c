"""Getting a publisher's files, from the model hub or a folder. This is the product's only network code."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import constants, hf_hub_download

from compartment import files
from compartment.embedding.manifest import PublishedFile, Source
from compartment.errors import InvalidInput, ModelUnavailable

HUB = "https://huggingface.co"

_CHUNK_BYTES = 1 << 20
_OFFLINE_REMEDY = (
    "Check the connection and try again, set HF_ENDPOINT to a mirror, "
    "or fetch the files elsewhere and pass their folder with --from."
)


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
