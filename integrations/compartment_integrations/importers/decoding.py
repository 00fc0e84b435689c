"""A file's text, as it is read."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from compartment.errors import InvalidInput, TooLarge, UnknownFormat
from compartment.text.decoding import ENCODING, cause_of

from . import limits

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
