"""The outer limit on the size of every argument. An operation may set a lower one of its own.

It goes by the value alone, so a new argument is bounded before anyone thinks of it.
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from compartment.errors import TooLarge
from compartment.text.cleaning import MAX_TEXT_CHARS

MAX_DEPTH = 128
MAX_NUMBER_BITS = 2048


class Bound(NamedTuple):
    """Of a lone text, of the items of a list or a mapping, and of all the characters in those."""

    text: int
    items: int
    total: int


ORDINARY = Bound(MAX_TEXT_CHARS, 10_000, 10_000_000)
#: For batches and contents. It lets through what fits one request to the keeper.
BULK = Bound(128 << 20, 1_000_000, 128 << 20)


def bounded(name: str, value: Any, bound: Bound) -> Any:
    """Return the value, with each iterator in it read into a list, or refuse it as soon as it is too much."""
    # A callback is no data: weighing one that is a dataclass would drain its iterators, and call a copy.
    if value is None or isinstance(value, bool | float) or callable(value):
        return value
    lone = isinstance(value, str | bytes | bytearray | os.PathLike)
    return _Scale(name, bound.text if lone else bound.total).weigh(value, bound.items, 0)


class _Scale:
    def __init__(self, name: str, most: int) -> None:
        self._name = name
        self._most = most
        self._weight = 0

    def weigh(self, value: Any, items: int, depth: int) -> Any:
        """Return the very same object unless an iterator in it had to be read."""
        if isinstance(value, str | bytes | bytearray):
            self._add(len(value))
        elif value is None or isinstance(value, float):
            pass
        elif isinstance(value, int):
            if value.bit_length() > MAX_NUMBER_BITS:
                raise TooLarge(f"`{self._name}` holds a number of more than {MAX_NUMBER_BITS:,} bits.", "")
        elif isinstance(value, os.PathLike):
            self._add(len(os.fspath(value)))
        elif depth == MAX_DEPTH:
            raise TooLarge(f"`{self._name}` is nested more than {MAX_DEPTH} levels deep.", "Flatten it.")
        elif isinstance(value, Mapping):
            self._members(value.keys(), items, depth)
            if read := self._members(value.values(), items, depth):
                return dict(zip(value, read, strict=True))
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            if read := self._members(fields.values(), BULK.items, depth):
                return dataclasses.replace(value, **dict(zip(fields, read, strict=True)))
        elif (read := self._members(value, items, depth)) is not None:
            return read
        return value

    def _members(self, value: Any, items: int, depth: int) -> list[Any] | None:
        """Return the members if they have to take the place of `value`."""
        try:
            members = iter(value)
        except TypeError:
            return None
        read, replaced = list[Any](), not isinstance(value, Collection)
        for member in members:
            if len(read) == items:
                raise TooLarge(f"`{self._name}` has more than {items:,} items.", "Work in smaller batches.")
            self._add(1)
            read.append(self.weigh(member, BULK.items, depth + 1))
            replaced = replaced or read[-1] is not member
        return read if replaced else None

    def _add(self, weight: int) -> None:
        self._weight += weight
        if self._weight > self._most:
            raise TooLarge(
                f"`{self._name}` is too long: the limit is {self._most:,} characters.",
                "Shorten it, or send it in parts.",
            )
