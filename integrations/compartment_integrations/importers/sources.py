"""The files behind a path and their text: a file, a folder, or an archive."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, TypeAlias, cast

from compartment import FileUnusable, InvalidInput, Skipped, TooLarge, UnknownFormat
from compartment.files import open_user_file
from compartment.text.cleaning import ENCODING, cause_of
from compartment_integrations.importers import limits

_CHUNK = 256 * 1024
_SIGNATURES = {
    b"%PDF-": "a PDF document",
    b"SQLite format 3\0": "an SQLite database",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file",
    b"{\\rtf": "an RTF document",
    b"PK\x03\x04": "an archive within an archive",
    b"\x1f\x8b": "an archive within an archive",
}
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")

_READABLE = frozenset(
    {".md", ".markdown", ".txt", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".gz", ".zip"}
)
_GZIP = b"\x1f\x8b"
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


class Undecodable(InvalidInput):
    remedy = "Name its --encoding, such as utf-16, cp1252, cp1250 or gb18030, or save it as UTF-8."


class Text:
    """A stream's text, with every line ending as `\\n`. `head` is its beginning, to tell the format by."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None = None) -> None:
        self.name = name
        self._rest = self._decode(stream, encoding)
        self.head = next(self._rest, "").lstrip("\ufeff")
        sample = self.head[:4096]
        if len(_CONTROLS.findall(sample)) > len(sample) / 50:
            raise UnknownFormat(
                f"{name} is not a text file.", "If it is UTF-16 text, pass --encoding utf-16-le."
            )

    def chunks(self) -> Iterator[str]:
        return chain([self.head], self._rest)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line, without its ending, after its number."""
        number, begun, size = 1, list[str](), 0
        for chunk in self.chunks():
            *whole, rest = chunk.split("\n")
            for line in whole:
                # Files joined with `cat` keep their byte-order marks.
                yield number, "".join([*begun, line]).lstrip("\ufeff")
                number, begun, size = number + 1, [], 0
            begun.append(rest)
            size += len(rest)
            if size > limits.RECORD_CHARS:
                raise self.too_long(number)
        if size:
            yield number, "".join(begun)

    def whole_note(self) -> str:
        """Return all of a file in which any line can change the meaning of the next ones."""
        self.require_within(limits.NOTE_CHARS, "a note")
        return "".join(self.chunks())

    def require_within(self, most: int, kind: str) -> None:
        """Read ahead to the end, which takes a moment where reading the records would take minutes."""
        rest, size = [], len(self.head)
        for chunk in self._rest:
            rest.append(chunk)
            if (size := size + len(chunk)) > most:
                raise TooLarge(f"{self.name} is {kind} of more than {limits.spell(most)}.", "Split it.")
        self._rest = iter(rest)

    def too_long(self, line: int) -> TooLarge:
        return TooLarge(
            f"{self.name} has a record of more than {limits.spell(limits.RECORD_CHARS)} at line {line}.",
            "Remove or split that record.",
        )

    def _decode(self, stream: IO[bytes], encoding: str | None) -> Iterator[str]:
        decoder = io.IncrementalNewlineDecoder(_decoder(encoding or ENCODING), translate=True)
        data, line = stream.read(_CHUNK), 1
        for signature, what in _SIGNATURES.items():
            if data.startswith(signature):
                raise UnknownFormat(f"{self.name} is {what}.")
        try:
            while data:
                yield (chunk := decoder.decode(data))
                data, line = stream.read(_CHUNK), line + chunk.count("\n")
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            cause = cause_of(error, line) if isinstance(error, UnicodeDecodeError) else error
            raise Undecodable(f"{self.name} is not {encoding or 'UTF-8'} text: {cause}.") from None


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        # Unlike a look-up, this also refuses codecs that are not for text, such as `hex`.
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InvalidInput(
            f"There is no text encoding named {encoding!r}.", "Use a name such as cp1252 or gb18030."
        ) from None
    return codecs.getincrementaldecoder(encoding)()


@dataclass(frozen=True)
class Source:
    """One file to read. `name` is for messages.

    `member` says that it was found in a folder or an archive, and `zipped` that it was the latter.
    """

    name: str
    path: PurePath
    stream: IO[bytes]
    modified: datetime | None = None
    member: bool = False
    zipped: bool = False

    @property
    def is_openclaws(self) -> bool:
        """Each of OpenClaw's profiles has a folder of its own."""
        return any(re.fullmatch(r"\.openclaw(-.+)?", part) for part in self.path.parts)


@dataclass(frozen=True)
class Unread:
    """A file or a folder that is hidden, or of a kind that is never imported."""

    name: str


Found: TypeAlias = Source | Unread | Skipped


def path_sources(path: Path) -> Iterator[Found]:
    """Yield each file, open until the next one is asked for."""
    folder = os.path.isdir(path)
    for file in _below(path) if folder else [path]:
        name = file.relative_to(path).as_posix() if folder else file.name
        if folder and not (_is_readable(PurePath(name)) and file.is_file()):
            yield Unread(name)
            continue
        with open_user_file(file) as stream:
            modified = datetime.fromtimestamp(os.fstat(stream.fileno()).st_mtime, UTC)
            yield from unpack(Source(name, file.absolute(), stream, modified, folder))


def unpack(source: Source) -> Iterator[Found]:
    """Yield a seekable source as it is or, if it is an archive, what it holds."""
    size = source.stream.seek(0, os.SEEK_END)
    if size > limits.FILE_BYTES:
        raise TooLarge(f"{source.name} is larger than {limits.spell(limits.FILE_BYTES)}.", "Split it.")
    source.stream.seek(0)
    signature = source.stream.read(4)

    def contents() -> Iterator[Found]:
        source.stream.seek(0)
        allowance = _Allowance(source.name, limits.most_unpacked(size))
        if signature in (b"PK\x03\x04", b"PK\x05\x06"):
            yield from _members(source, allowance, 1)
        else:
            yield _gunzipped(source, allowance) if signature.startswith(_GZIP) else source

    # Gzip declares no size that holds, and unpacking is a hundred times as fast as reading the records.
    for found in contents():
        if isinstance(found, Source) and (
            signature.startswith(_GZIP) or (found.zipped and _is_gz(found.name))
        ):
            while found.stream.read(limits.MIB):
                pass
    yield from contents()


def _below(folder: Path) -> list[Path]:
    """Return the files below a folder, and the folders that are not entered."""

    def refuse(error: OSError) -> None:
        raise FileUnusable(f"The folder {error.filename} cannot be read: {error.strerror}.")

    paths: list[Path] = []
    readable = 0
    for parent, folders, names in os.walk(folder, onerror=refuse):
        closed = {name for name in folders if not _is_visible(name) or Path(parent, name).is_symlink()}
        folders[:] = sorted(set(folders) - closed)
        paths.extend(Path(parent, name) for name in sorted([*names, *closed], key=_reading_order))
        readable += sum(_is_readable(PurePath(name)) for name in names)
        if readable > limits.FILES:
            raise TooLarge(
                f"{folder} holds more than {limits.FILES:,} files.", "Import its folders one by one."
            )
    return paths


def _is_gz(name: str) -> bool:
    return name.lower().endswith(".gz")


def _reading_order(name: str) -> tuple[bool, str]:
    """Of OpenMemory's two copies, only the gzipped one names categories, so it goes first."""
    return not _is_gz(name), name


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


def _members(source: Source, allowance: _Allowance, depth: int) -> Iterator[Found]:
    try:
        with _reporting_damage(source.name):
            archive = zipfile.ZipFile(source.stream)
            wanted = _wanted(archive, source.name, depth)
    except InvalidInput as refusal:
        if isinstance(refusal, TooLarge) or not source.member:
            raise
        yield Skipped(1, str(refusal), source.name)
        return
    # No member is read beyond the size that it declares.
    allowance.spend(sum(entry.file_size for entry in wanted))
    chosen = set(wanted)
    for entry in archive.infolist():
        if entry not in chosen and not entry.is_dir():
            yield Unread(f"{source.name}/{entry.filename}")
    with _reporting_damage(source.name), archive:
        for entry in wanted:
            path = PurePosixPath(entry.filename)
            with archive.open(entry) as stream:
                member = Source(f"{source.name}/{path}", path, stream, member=True, zipped=True)
                if path.suffix.lower() == ".zip":
                    yield from _members(member, allowance, depth + 1)
                elif _is_gz(path.name):
                    yield _gunzipped(member, allowance)
                else:
                    yield replace(member, stream=_guarded(stream, source.name, lambda size: None))


def _wanted(archive: zipfile.ZipFile, name: str, depth: int) -> list[zipfile.ZipInfo]:
    if depth > limits.ZIPS_DEEP:
        raise TooLarge(
            f"{name} lies within {limits.ZIPS_DEEP} other zips.", "Unpack it and import the folder."
        )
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
    # Going back in a zip that lies within another unpacks it again from its start.
    if depth > 1:
        return sorted(wanted, key=lambda entry: (not _is_gz(entry.filename), entry.header_offset))
    return sorted(wanted, key=lambda entry: _reading_order(entry.filename))


def _gunzipped(source: Source, allowance: _Allowance) -> Source:
    path = source.path.with_suffix("") if _is_gz(source.path.name) else source.path
    stream = gzip.GzipFile(fileobj=source.stream, mode="rb")
    return replace(source, path=path, stream=_guarded(stream, source.name, allowance.spend))


def _guarded(stream: IO[bytes] | gzip.GzipFile, name: str, spend: Callable[[int], None]) -> IO[bytes]:
    def read(size: int) -> bytes:
        with _reporting_damage(name):
            data = stream.read(size)
        spend(len(data))
        return data

    return cast(IO[bytes], io.BufferedReader(_Reader(read)))


class _Allowance:
    """How much one archive may expand to, with all the archives in it."""

    def __init__(self, name: str, most: int) -> None:
        self._name = name
        self._most = most
        self._used = 0

    def spend(self, size: int) -> None:
        self._used += size
        if self._used > self._most:
            raise TooLarge(
                f"{self._name} expands to more than {limits.spell(self._most)}, the limit for its size.",
                "If you trust it, unpack it and import the folder.",
            )


class _Reader(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
