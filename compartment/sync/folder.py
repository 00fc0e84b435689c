"""The files in the folder: finding, reading, writing and deleting them. None is ever changed.

An *event* is one sending of a machine's changes, under a random number. A file of changes says which events
a reader must have and which it then gains, and a *card* says how far a machine has got. Nothing rests on a
file's name, on a clock or on a machine's identity, so copies, clones and restored backups do no harm.
"""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, BinaryIO, Literal

from compartment import files
from compartment.errors import FileUnusable
from compartment.storage.migrations import FORMAT
from compartment.sync import cipher
from compartment.sync.cipher import Header, Unreadable

_NAME = re.compile(r"[0-9a-f]{32}(?![0-9a-f]).*\.cms\b|[0-9a-f]{32}\.cms")
_ID = re.compile(r"[0-9a-f]{32}")
_PLACEHOLDER = ".icloud"

ARRIVING = "has not arrived in full, or is damaged"


@dataclass(frozen=True)
class Manifest:
    """The first message of a file. `heads`, `count` and `shreds` sum up the events that its writer had."""

    kind: Literal["snapshot", "changes", "card"]
    heads: list[int]
    count: int
    shreds: int
    #: Whoever has the events of `base` gains `events` by merging the file. A card that asks lists its own.
    base: list[int] = field(default_factory=list)
    events: list[int] = field(default_factory=list)
    records: int = 0
    #: The name and the SHA-256 of the model that made the vectors.
    model: tuple[str, str] = ("", "")
    #: The id of the card that asked for this file.
    answers: str | None = None
    card: dict[str, Any] = field(default_factory=dict)
    format: int = FORMAT

    def heads_after(self, heads: Iterable[int], known: Set[int]) -> list[int]:
        """Return the heads of a vault that had these, and knew of `known`, once it has merged the file."""
        passed = {*self.base, *self.events} - {*self.heads}
        return sorted({*heads} - passed | {*self.heads} - known)


@dataclass(eq=False)
class File:
    """`manifest` is set once a key has opened it, and `fault` says why it cannot be used."""

    path: Path
    id: str
    stamp: list[int]
    header: Header | None = None
    key: bytes | None = None
    manifest: Manifest | None = None
    fault: str | None = None

    @property
    def size(self) -> int:
        return self.stamp[0]

    @property
    def about(self) -> Manifest:
        assert self.manifest
        return self.manifest

    def open_with(self, key: bytes) -> None:
        self.key = key
        with self.noting_faults():
            first = next(self._messages())
            if first.get("format", 0) > FORMAT:
                self.fault = "was written by a newer Compartment, so upgrade this one"
            else:
                self.manifest = Manifest(**{it.name: first[it.name] for it in fields(Manifest)})

    def check(self) -> None:
        """Read all of it, so that nothing is merged, and nothing deleted, on the word of a damaged file."""
        with self.noting_faults(), self._body() as (file, header, key):
            for _ in cipher.chunks(file, header, key):
                pass

    def parts(self) -> Iterator[Any]:
        """Yield what follows the manifest. Call it within `noting_faults`."""
        messages = self._messages()
        next(messages)
        yield from messages

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self.fault = str(error) or ARRIVING

    def _messages(self) -> Iterator[Any]:
        with self._body() as opened:
            yield from map(_decode, cipher.messages(*opened))

    @contextmanager
    def _body(self) -> Iterator[tuple[BinaryIO, Header, bytes]]:
        assert self.header
        assert self.key
        with _reading(self.path) as file:
            if Header.read(file) != self.header:
                raise Unreadable
            yield file, self.header, self.key


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with files.open_user_file(path) as file:
            yield file
    except (OSError, FileUnusable):
        raise Unreadable("cannot be read just now") from None


def survey(folder: Path) -> list[File]:
    """Return our files with their headers. Any others, such as a carrier's own, are left alone."""
    found = []
    with files.file_errors("read", folder):
        names = sorted(os.listdir(folder))
    for name in names:
        path, placeholder = folder / name, name.endswith(_PLACEHOLDER)
        if not _NAME.match(name.removeprefix(".") if placeholder else name) or name.endswith(".partial"):
            continue
        try:
            file = File(path, _ID.findall(name)[0], _stamp(path))
        except OSError:
            continue
        with file.noting_faults():
            if placeholder:
                raise Unreadable("is a placeholder, so have the carrier keep this folder downloaded")
            with _reading(path) as content:
                file.header = Header.read(content)
            file.id = file.header.id.hex()
        found.append(file)
    return found


def write(
    folder: Path, salt: bytes, generation: int, key: bytes, manifest: Manifest, parts: Iterable[Any] = ()
) -> File:
    """Add a file under a new, random name. It appears whole or not at all."""
    header = Header.new(salt, generation, key)
    path = folder / f"{header.id.hex()}.cms"
    with files.write_atomically(path) as file:
        writer = cipher.Writer(file, header, key)
        writer.add(_encode(vars(manifest), compress=False))
        for part in parts:
            # Sizes that could be watched often must not depend on how much two texts have in common.
            writer.add(_encode(part, compress=manifest.kind == "snapshot"))
        writer.finish()
        size = file.tell()
    stamp = [size]
    # A carrier may have taken it away already.
    with suppress(OSError):
        stamp = _stamp(path)
    return File(path, header.id.hex(), stamp, header, key, manifest)


def delete(file: File) -> bool:
    try:
        file.path.unlink(missing_ok=True)
    except OSError:
        file.fault = "is no longer needed but cannot be deleted, so check the folder's permissions"
        return False
    return True


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _encode(value: Any, *, compress: bool) -> bytes:
    """A flag, the length of some JSON, the JSON, and the bytes for which it has `{"bytes": length}`."""
    blobs: list[bytes] = []

    def set_aside(blob: bytes) -> dict[str, int]:
        blobs.append(blob)
        return {"bytes": len(blob)}

    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=set_aside)
    encoded = text.encode("utf-8", "surrogatepass")
    encoded = zlib.compress(encoded, 1) if compress else encoded
    return b"".join([bytes([compress]), len(encoded).to_bytes(4), encoded, *blobs])


def _decode(message: bytes) -> Any:
    position = 5 + int.from_bytes(message[1:5])
    encoded = zlib.decompress(message[5:position]) if message[0] else message[5:position]

    def put_back(value: dict[str, Any]) -> Any:
        nonlocal position
        if value.keys() != {"bytes"}:
            return value
        position += value["bytes"]
        return message[position - value["bytes"] : position]

    return json.loads(encoded.decode("utf-8", "surrogatepass"), object_hook=put_back)


@dataclass
class Chain:
    """The files from which a new machine would get all that it can: a snapshot, then changes."""

    files: list[File] = field(default_factory=list)
    events: set[int] = field(default_factory=set)
    heads: list[int] = field(default_factory=list)

    @classmethod
    def among(cls, candidates: Sequence[File]) -> Chain:
        """Machines that see the same files choose the same, so none deletes what another counts on."""
        chain = cls()
        ranked = sorted(candidates, key=lambda it: (-it.about.count, it.id, len(it.path.name), it.path.name))
        following = next((file for file in ranked if file.about.kind == "snapshot"), None)
        rest = [file for file in ranked if file.about.kind == "changes"]
        while following:
            chain.files.append(following)
            chain.heads = following.about.heads_after(chain.heads, chain.events)
            chain.events.update(following.about.events)
            rest = [file for file in rest if not chain.events.issuperset(file.about.heads)]
            following = next((file for file in rest if chain.events.issuperset(file.about.base)), None)
        return chain
