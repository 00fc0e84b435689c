"""A JSON or JSON Lines file as a stream of rows that know their line."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from compartment import InvalidInput, Skipped, TooLarge
from compartment_integrations.importers import limits
from compartment_integrations.importers.fields import Fields
from compartment_integrations.importers.records import Record
from compartment_integrations.importers.sources import Text

_LISTS = frozenset({"results", "memories", "entities", "relations", "conversations"})
_BLANK = re.compile(r"[\s\ufeff\x1a]*")
# People leave comments between rows, and the code fence of the chat that they copied the JSON from.
_BETWEEN_ROWS = re.compile(r"(?:[\s\ufeff\x1a,]++|(?://|#|```).*)*+")
# Python refuses to convert integers of thousands of digits, and no field needs one.
_DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 100 else None)


@dataclass(frozen=True)
class Row:
    """One object of the file. A `wrapper` is what stood around the lists of rows, such as a page's `next`."""

    line: int
    fields: dict[str, Any]
    wrapper: bool = False


def looks_like_json(head: str) -> bool:
    return (
        re.match(r'\s*(```\w*\s*)?(\{\s*["}]|\[\s*(\[\s*[\[{"\]]|[{"]|\]\s*$|(null|-?[\d.]+)\s*,))', head)
        is not None
    )


def json_rows(text: Text) -> Iterator[Row | Skipped]:
    """Yield the objects of JSON Lines, of a list, or of the lists in an object such as `{"results": […]}`."""
    return _line_rows(text) if _is_json_lines(text.head) else _Document(text).rows()


def convert(rows: Iterable[Row | Skipped], read: Callable[[Row], Iterable[Record]]) -> Iterator[Record]:
    """Turn each row into its records or, when `read` refuses it, into the reason."""
    for row in rows:
        if isinstance(row, Skipped):
            yield row
            continue
        if row.wrapper:
            nested = {key: value for key, value in row.fields.items() if isinstance(value, dict | list)}
            yield from Fields(nested).left_out()
        try:
            yield from list(read(row))
        except InvalidInput as refusal:
            yield Skipped(row.line, str(refusal).strip())


def _is_json_lines(head: str) -> bool:
    first, second, *_ = [*head[_skip(_BETWEEN_ROWS, head, 0) :].split("\n", 2), ""]
    goes_on = first.startswith("[") or first.rstrip().endswith(("[", "{", ",", ":"))
    # The first line may be a damaged one.
    return _begins_with_row(first) or (not goes_on and _begins_with_row(second))


def _begins_with_row(line: str) -> bool:
    try:
        value, _ = _DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and not any(isinstance(value.get(key), list) for key in _LISTS)


def _line_rows(text: Text) -> Iterator[Row | Skipped]:
    for number, line in text.lines():
        position = _skip(_BETWEEN_ROWS, line, 0)
        while position < len(line):
            try:
                value, position = _decode(line, position, text.name, number)
            except json.JSONDecodeError as error:
                yield Skipped(number, f"It is not valid JSON from column {error.colno} on.")
                break
            yield _row(number, value)
            position = _skip(_BETWEEN_ROWS, line, position)


def _row(line: int, value: object) -> Row | Skipped:
    return Row(line, value) if isinstance(value, dict) else Skipped(line, "It is not a JSON object.")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _decode(buffer: str, start: int, name: str, line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(buffer, start)
        brackets = buffer.count("{", start, end) + buffer.count("[", start, end)
        if brackets <= limits.NESTING or not _too_deep(value):
            return value, end
    except RecursionError:
        pass
    raise TooLarge(
        f"{name} is nested more than {limits.NESTING} levels deep at line {line}.", "Remove that record."
    )


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return False
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    return True


class _Document:
    """Walks the outer lists and objects itself, so that only one row is in memory at a time."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._chunks = text.chunks()
        self._buffer = ""
        self._position = 0
        self._line = 1

    def rows(self) -> Iterator[Row | Skipped]:
        try:
            while opening := self._peek(_BETWEEN_ROWS):
                yield from self._list() if opening == "[" else self._object()
        except json.JSONDecodeError:
            yield Skipped(self._line, "The JSON is damaged or cut off here, so the rest was not read.")

    def _list(self) -> Iterator[Row | Skipped]:
        self._take("[")
        while self._peek(_BETWEEN_ROWS) != "]":
            line = self._line
            yield _row(line, self._value())
        self._take("]")

    def _object(self) -> Iterator[Row | Skipped]:
        line, fields, wrapper = self._line, {}, False
        self._take("{")
        while self._peek(_BETWEEN_ROWS) != "}":
            key = str(self._value())
            self._take(":")
            if self._peek(_BLANK) == "[" and key in _LISTS:
                wrapper = True
                yield from self._list()
            else:
                fields[key] = self._value()
        self._take("}")
        yield Row(line, fields, wrapper)

    def _value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._buffer, self._position, self._text.name, self._line)
            except json.JSONDecodeError as error:
                # No token spans lines, so an error before a line's end is not for want of more text.
                if self._buffer.find("\n", error.pos) < 0 and self._read_more():
                    continue
                self._advance(error.pos)
                raise
            # A number at the buffer's end may go on in the next chunk.
            if len(self._buffer) - end > 2 or not self._read_more():
                self._advance(end)
                return value

    def _peek(self, blank: re.Pattern[str]) -> str:
        while True:
            self._advance(_skip(blank, self._buffer, self._position))
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def _take(self, token: str) -> None:
        if self._peek(_BLANK) != token:
            raise json.JSONDecodeError(f"Expecting {token}", self._buffer, self._position)
        self._advance(self._position + 1)

    def _advance(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double what is unread, so that a long record is parsed only a few times."""
        unread = len(self._buffer) - self._position
        if unread > limits.RECORD_CHARS:
            raise self._text.too_long(self._line)
        more, size = [], 0
        for chunk in self._chunks:
            more.append(chunk)
            size += len(chunk)
            if size > min(unread, limits.RECORD_CHARS - unread):
                break
        if size:
            self._buffer, self._position = self._buffer[self._position :] + "".join(more), 0
        return size > 0
