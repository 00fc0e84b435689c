"""Checking an operation's arguments for their size and their type, so that every front end refuses alike.

It goes by the value alone, so a new argument is bounded before anyone thinks of it.
"""

from __future__ import annotations

import dataclasses
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from compartment.errors import InvalidInput, TooLarge
from compartment.text.cleaning import MAX_TEXT_CHARS

MAX_DEPTH = 128
MAX_NUMBER_BITS = 2048

_NAMES: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    NoneType: "nothing",
}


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


class _Unfit(Exception):
    pass


def conform(name: str, value: Any, annotation: Any) -> Any:
    """Return the value as its annotation describes it. Where a list is wanted, one string makes one."""
    try:
        return _conform(name, value, annotation)
    except _Unfit:
        found = repr(value[:40]) if isinstance(value, str) else _describe(type(value))
        raise InvalidInput(f"`{name}` must be {_describe(annotation)}, not {found}.") from None


def _conform(name: str, value: Any, annotation: Any) -> Any:
    origin, parameters = get_origin(annotation), get_args(annotation)
    if origin is None:
        return _conform_plain(name, value, annotation)
    if origin in (Union, UnionType):
        for option in parameters:
            try:
                return _conform(name, value, option)
            except _Unfit:
                continue
    elif origin is Literal:
        if value in parameters:
            return value
    elif origin in (Callable, os.PathLike, Mapping, dict):
        if isinstance(value, origin):
            return value
    elif isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
        items = [value] if isinstance(value, str) else value
        return [conform(f"{name}[{position}]", item, parameters[0]) for position, item in enumerate(items)]
    raise _Unfit


def _conform_plain(name: str, value: Any, annotation: Any) -> Any:
    if annotation is Any or annotation is object:
        return value
    accepted = (int, float) if annotation is float else annotation
    if not isinstance(value, accepted) or (isinstance(value, bool) and annotation is not bool):
        raise _Unfit
    if isinstance(value, int | float) and not (abs(value) < 2**63 and math.isfinite(value)):
        raise InvalidInput(f"`{name}` is out of range.")
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InvalidInput(f"`{name}` is not valid Unicode.", "Check its encoding.") from None
    return value


def _describe(annotation: Any) -> str:
    origin, parameters = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(
            dict.fromkeys(_describe(option) for option in parameters if option is not NoneType)
        )
    if origin is Literal:
        return " or ".join(map(repr, parameters))
    if origin is not None and origin not in (Callable, os.PathLike, Mapping, dict):
        return "a list"
    return _NAMES.get(annotation) or f"a {(origin or annotation).__name__.lower()}"


def require_between(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InvalidInput(f"`{name}` must be between {low:,} and {high:,}, not {value}.")


def cursor_parts(cursor: str, pattern: str) -> re.Match[str]:
    """Take a listing's cursor apart, or refuse one that the listing cannot have given."""
    if parts := re.fullmatch(pattern, cursor, re.ASCII):
        return parts
    raise InvalidInput("That is not a cursor of this listing.", "Use the cursor of the page before.")
