"""Getting a publisher's files, from the model hub or a folder. This is the product's only network code."""

from __future__ import annotations

import hashlib
import http.client
import os
import ssl
import urllib.error
import urllib.request
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

import truststore

from compartment import files
from compartment.embedding.manifest import PublishedFile, Source
from compartment.errors import InvalidInput, ModelUnavailable

HUB = "https://huggingface.co"

_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60
_FRUITLESS_TRIES = 3
_OFFLINE_REMEDY = (
    "Check the connection and try again, set HF_ENDPOINT to a mirror, "
    "or fetch the files elsewhere and pass their folder with --from."
)


def obtain(
    source: Source, file: PublishedFile, folder: Path | None, target: Path, progress: Callable[[int], None]
) -> None:
    """Write a file to `target`, from `folder` or else the hub, and refuse it unless it is the pinned one."""
    origin = os.fspath(folder / file.name) if folder else address(source, file)
    chunks = _read(origin) if folder else _download(origin, file.size)
    digest = hashlib.sha256()
    with closing(chunks), files.file_errors("write", target), target.open("wb") as copy:
        for chunk in chunks:
            digest.update(chunk)
            if copy.tell() + len(chunk) > file.size:
                break
            copy.write(chunk)
            progress(copy.tell())
        copy.flush()
        os.fsync(copy.fileno())
    if digest.hexdigest() != file.sha256:
        raise ModelUnavailable(
            f"{origin} is not the file that the publisher released: its SHA-256 differs.",
            f"Take it from revision {source.revision} of {source.repository}." if folder else _OFFLINE_REMEDY,
        )


def address(source: Source, file: PublishedFile) -> str:
    hub = os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or HUB
    if not hub.startswith(("https://", "http://")):
        raise InvalidInput("HF_ENDPOINT is not a web address.", "Start it with https://, or unset it.")
    return f"{hub}/{source.repository}/resolve/{source.revision}/{file.name}"


def _read(path: str) -> Generator[bytes, None, None]:
    with files.open_user_file(path) as file, files.file_errors("read", path):
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _download(url: str, size: int) -> Generator[bytes, None, None]:
    """Yield a file's bytes, carrying on from where a connection broke."""
    received = fruitless = 0
    while True:
        before, problem = received, "the connection closed early"
        try:
            for chunk in _from_offset(url, received):
                received += len(chunk)
                yield chunk
        except urllib.error.HTTPError as error:
            error.close()
            problem = f"the server answered {error.code}"
        except (OSError, ValueError, http.client.HTTPException) as error:
            problem = str(getattr(error, "reason", error))
        if received >= size:
            return
        fruitless = 0 if received > before else fruitless + 1
        if fruitless == _FRUITLESS_TRIES:
            raise ModelUnavailable(f"Cannot download {url}: {problem}.", _OFFLINE_REMEDY)


def _from_offset(url: str, offset: int) -> Iterator[bytes]:
    request = urllib.request.Request(url, headers={"Range": f"bytes={offset}-"} if offset else {})
    # Python from python.org has no certificates of its own on macOS, and companies add theirs to the system.
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=context) as response:
        # A server that knows no ranges starts again from the first byte.
        skip = 0 if response.status == http.client.PARTIAL_CONTENT else offset
        while chunk := response.read(_CHUNK_BYTES):
            yield chunk[skip:]
            skip = max(0, skip - len(chunk))
