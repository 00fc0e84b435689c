"""Checking an operation's arguments against its annotations, so that every front end refuses alike."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from compartment.errors import InvalidInput

_NAMES: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    NoneType: "nothing",
}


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
