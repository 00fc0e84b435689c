"""Bytes to text, however the file was saved."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from compartment.errors import InvalidInput, TooLarge, UnknownFormat

from . import limits

_CHUNK = 256 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_STRAYS_AS_CP1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


class Text:
    """A stream's text, with every line ending as `\\n`. `head` is its beginning, to tell the format by."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None = None) -> None:
        self.name = name
        self.guessed_encoding = False
        self._rest = _with_unix_newlines(self._decode(stream, encoding))
        self.head = next(self._rest, "").lstrip("\ufeff")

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
        chunks, size = [], 0
        for chunk in self.chunks():
            chunks.append(chunk)
            if (size := size + len(chunk)) > limits.NOTE_CHARS:
                raise TooLarge(
                    f"{self.name} is a note of more than {limits.spell(limits.NOTE_CHARS)}.", "Split it."
                )
        return "".join(chunks)

    def too_long(self, line: int) -> TooLarge:
        return TooLarge(
            f"{self.name} has a record of more than {limits.spell(limits.RECORD_CHARS)} at line {line}.",
            "Remove or split that record.",
        )

    def _decode(self, stream: IO[bytes], encoding: str | None) -> Iterator[str]:
        data = stream.read(_CHUNK)
        encoding = _marked_encoding(data) or _checked(encoding) or self._unmarked_encoding(data)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "strict"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        try:
            while data:
                yield self._mend(decoder.decode(data))
                data = stream.read(_CHUNK)
            yield self._mend(decoder.decode(b"", final=True))
        except UnicodeError:
            raise InvalidInput(
                f"{self.name} is not valid {encoding} text.", "Save it as UTF-8, or name its --encoding."
            ) from None

    def _unmarked_encoding(self, data: bytes) -> str:
        for signature, what in _SIGNATURES.items():
            if data.startswith(signature):
                raise UnknownFormat(f"{self.name} is {what}.")
        sample = data[:4096]
        even, odd = sample[::2].count(0), sample[1::2].count(0)
        if max(even, odd) > len(sample) / 8 and min(even, odd) * 10 < max(even, odd):
            return "utf-16-be" if even > odd else "utf-16-le"
        if len(_CONTROL_BYTES.findall(sample)) > len(sample) / 50:
            raise UnknownFormat(f"{self.name} is not a text file.")
        return "utf-8"

    def _mend(self, text: str) -> str:
        """Read bytes that are not UTF-8 as Windows-1252, unless whole words are made of them."""
        strays = _STRAY_BYTES.findall(text)
        if not strays:
            return text
        if sum(map(len, strays)) > 2 * len(strays) + 1:
            raise InvalidInput(
                f"{self.name} is neither Unicode nor Western European text.",
                "Save it as UTF-8, or name its --encoding, such as cp1251 or gb18030.",
            )
        self.guessed_encoding = True
        return text.translate(_STRAYS_AS_CP1252)


def _marked_encoding(data: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)


def _checked(encoding: str | None) -> str | None:
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise InvalidInput(
                f"There is no text encoding named {encoding!r}.", "Use a name such as cp1251 or gb18030."
            ) from None
    return encoding


def _with_unix_newlines(chunks: Iterator[str]) -> Iterator[str]:
    held = ""
    for chunk in chunks:
        joined = held + chunk
        held = "\r" if joined.endswith("\r") else ""
        yield re.sub(r"\r\r?\n|\r", "\n", joined.removesuffix("\r"))
    if held:
        yield "\n"
