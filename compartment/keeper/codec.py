"""Arguments, results and errors as JSON, so that they arrive as the types that were sent.

What JSON lacks becomes `{"$": type, "value": ...}`. The only classes that a frame can name are the
dataclasses of our own `records` modules.
"""

from __future__ import annotations

import base64
import dataclasses
import importlib
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from compartment import errors
from compartment.errors import InvalidInput, KeeperOutdated, VaultError
from compartment.records import Page

_RECORD_NAME = re.compile(r"(compartment(?:\.[a-z_]+)?\.records):([A-Z]\w*)")


def encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) is list:
        return [encode(item) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) and key != "$" for key in value):
        return {key: encode(item) for key, item in value.items()}
    if tagged := _tagged(value):
        return {"$": tagged[0], "value": tagged[1]}
    if isinstance(value, Iterable):
        return [encode(item) for item in value]
    raise InvalidInput(f"A vault takes no {type(value).__name__}.", "Give text, a number, a date or a list.")


def _tagged(value: Any) -> tuple[str, Any] | None:
    if dataclasses.is_dataclass(value):
        kind: Any = type(value)
        return f"{kind.__module__}:{kind.__name__}", {
            name: encode(getattr(value, name)) for name in _fields(kind)
        }
    if isinstance(value, date):
        return "datetime" if isinstance(value, datetime) else "date", value.isoformat()
    if isinstance(value, tuple):
        return "tuple", [encode(item) for item in value]
    if isinstance(value, Page):
        return "page", [[encode(item) for item in value], value.total, value.cursor]
    if isinstance(value, Mapping):
        return "dict", [[encode(key), encode(item)] for key, item in value.items()]
    if isinstance(value, timedelta):
        return "timedelta", [value.days, value.seconds, value.microseconds]
    if isinstance(value, os.PathLike):
        return "path", os.fspath(value)
    if isinstance(value, bytes | bytearray):
        return "bytes", base64.b64encode(value).decode()
    return None


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: decode(item) for key, item in value.items()}
    try:
        return _untagged(value["$"], value["value"])
    except VaultError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError, ImportError) as error:
        raise InvalidInput(
            f"A value tagged {reprlib.repr(value['$'])} is malformed.", "Send it with `compartment.connect`."
        ) from error


def _untagged(tag: object, sent: object) -> Any:
    match tag, sent:
        case "tuple", list(items):
            return tuple(map(decode, items))
        case "dict", list(pairs) if all(isinstance(pair, list) for pair in pairs):
            return {decode(key): decode(item) for key, item in pairs}
        case "page", [list(items), int(total), str() | None as cursor]:
            return Page(map(decode, items), total, cursor)
        case "datetime" | "date", str(text):
            return (date if tag == "date" else datetime).fromisoformat(text)
        case "timedelta", [int(days), int(seconds), int(microseconds)]:
            return timedelta(days, seconds, microseconds)
        case "path", str(text):
            return Path(text)
        case "bytes", str(text):
            return base64.b64decode(text, validate=True)
        case str(name), dict(fields):
            return _record(_record_class(name), fields)
    raise ValueError


def _record(kind: Any, sent: dict[str, Any]) -> Any:
    # Fields that only a newer keeper knows are left out, so that a server started before an upgrade goes on.
    if not sent.keys() >= set(_fields(kind)):
        raise KeeperOutdated("This program is newer than the keeper that holds the vault.")
    return kind(**{name: decode(sent[name]) for name in _fields(kind)})


@cache
def _fields(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


@cache
def _record_class(name: str) -> Any:
    if parts := _RECORD_NAME.fullmatch(name):
        kind = getattr(importlib.import_module(parts[1]), parts[2], None)
        if dataclasses.is_dataclass(kind):
            return kind
    raise InvalidInput(f"A vault takes no {name[:80]}.")


def encode_error(error: VaultError) -> dict[str, Any]:
    return {**encode(vars(error)), "code": error.code, "remedy": error.remedy}


def decode_error(sent: dict[str, Any]) -> VaultError:
    kind = next((kind for kind in _error_classes() if kind.code == sent["code"]), VaultError)
    error = kind(sent["message"])
    vars(error).update(decode(sent))
    return error


def _error_classes() -> Iterator[type[VaultError]]:
    return (kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, VaultError))
