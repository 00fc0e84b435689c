"""The files behind a path: itself, a folder's files, or an archive's members."""

from __future__ import annotations

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, cast

from compartment.errors import FileUnusable, InvalidInput, TooLarge, UnknownFormat
from compartment.files import open_user_file

from . import limits

_READABLE = frozenset({".md", ".markdown", ".txt", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".gz"})
_OFFICE_PARTS = {
    "[Content_Types].xml": "an Excel or Word file",
    "META-INF/manifest.xml": "a LibreOffice file",
}
_DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
)


@dataclass(frozen=True)
class Source:
    """One file to read. `name` is for messages; `member` says that it was found in a folder or an archive."""

    name: str
    path: PurePath
    stream: IO[bytes]
    modified: datetime | None = None
    member: bool = False


def path_sources(path: Path) -> Iterator[Source]:
    """Yield each file, open until the next one is asked for."""
    folder = os.path.isdir(path)
    for file in _files_below(path) if folder else [path]:
        with open_user_file(file) as stream:
            status = os.fstat(stream.fileno())
            name = file.relative_to(path).as_posix() if folder else file.name
            modified = datetime.fromtimestamp(status.st_mtime, UTC)
            yield from unpack(Source(name, file.absolute(), stream, modified, folder))


def unpack(source: Source) -> Iterator[Source]:
    """Yield a seekable source as it is or, if it is an archive, what it holds."""
    size = source.stream.seek(0, os.SEEK_END)
    if size > limits.FILE_BYTES:
        raise TooLarge(f"{source.name} is larger than {limits.spell(limits.FILE_BYTES)}.", "Split it.")
    source.stream.seek(0)
    signature = source.stream.read(4)
    source.stream.seek(0)
    allowance = _Allowance(source.name, limits.most_unpacked(size))
    if signature in (b"PK\x03\x04", b"PK\x05\x06"):
        yield from _members(source, allowance)
    elif signature.startswith(b"\x1f\x8b"):
        yield _gunzipped(source, allowance)
    else:
        yield source


def _files_below(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise FileUnusable(f"The folder {error.filename} cannot be read: {error.strerror}.")

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if _is_visible(name))
        found = (
            Path(parent, name) for name in sorted(names, key=_reading_order) if _is_readable(PurePath(name))
        )
        files.extend(filter(Path.is_file, found))
        if len(files) > limits.FILES:
            raise TooLarge(
                f"{folder} holds more than {limits.FILES:,} files.", "Import its folders one by one."
            )
    return files


def _reading_order(name: str) -> tuple[bool, str]:
    """Of OpenMemory's two copies, only the gzipped one names categories, so it goes first."""
    return not name.endswith(".gz"), name


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "node_modules")


def _is_readable(path: PurePath) -> bool:
    return path.suffix.lower() in _READABLE and all(map(_is_visible, path.parts))


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InvalidInput(
            f"The archive {name} is damaged, incomplete or packed in an unusual way.",
            "Download it again, or unpack it and import the folder.",
        ) from None


def _members(source: Source, allowance: _Allowance) -> Iterator[Source]:
    with _reporting_damage(source.name), zipfile.ZipFile(source.stream) as archive:
        for entry in _wanted(archive, source.name, allowance):
            path = PurePosixPath(entry.filename)
            with archive.open(entry) as stream:
                member = Source(f"{source.name}/{path}", path, allowance.meter(stream), member=True)
                yield _gunzipped(member, allowance) if path.suffix.lower() == ".gz" else member


def _wanted(archive: zipfile.ZipFile, name: str, allowance: _Allowance) -> list[zipfile.ZipInfo]:
    entries = archive.infolist()
    if len(entries) > limits.FILES:
        raise TooLarge(f"{name} holds more than {limits.FILES:,} files.", "Unpack it and import a part.")
    for entry in entries:
        if entry.filename in _OFFICE_PARTS:
            raise UnknownFormat(f"{name} is {_OFFICE_PARTS[entry.filename]}.", "Save it as CSV or as text.")
    wanted = [
        entry for entry in entries if not entry.is_dir() and _is_readable(PurePosixPath(entry.filename))
    ]
    if any(entry.flag_bits & 1 for entry in wanted):
        raise InvalidInput(f"{name} is protected by a password.", "Unpack it and import the folder.")
    # Python unpacks the other methods without a bound on each step's output.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in wanted):
        raise NotImplementedError
    # Python would seek there, and report the system's refusal.
    if not all(0 <= entry.header_offset <= limits.FILE_BYTES for entry in wanted):
        raise zipfile.BadZipFile
    allowance.check(sum(entry.file_size for entry in wanted))
    return sorted(wanted, key=lambda entry: _reading_order(entry.filename))


def _gunzipped(source: Source, allowance: _Allowance) -> Source:
    path = source.path.with_suffix("") if source.path.suffix.lower() == ".gz" else source.path
    return replace(source, path=path, stream=allowance.meter(gzip.GzipFile(fileobj=source.stream, mode="rb")))


class _Allowance:
    """How much one archive may expand to. The bytes are counted, since declared sizes can be false."""

    def __init__(self, name: str, most: int) -> None:
        self._name = name
        self._most = most
        self._used = 0

    def check(self, size: int) -> None:
        if size > self._most:
            raise TooLarge(
                f"{self._name} expands to more than {limits.spell(self._most)}, the limit for its size.",
                "If you trust it, unpack it and import the folder.",
            )

    def meter(self, stream: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
        return cast(IO[bytes], io.BufferedReader(_Reader(partial(self._read, stream))))

    def _read(self, stream: IO[bytes] | gzip.GzipFile, size: int) -> bytes:
        with _reporting_damage(self._name):
            data = stream.read(size)
        self._used += len(data)
        self.check(self._used)
        return data


class _Reader(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
