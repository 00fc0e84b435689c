"""A host's settings file. Every edit is parsed again, and must differ by exactly what was asked."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from compartment import FileUnusable
from compartment_integrations.hosts.backups import TrackedFile

KeyPath = tuple[str | int, ...]


class Format(Protocol):
    """A module that changes one value and leaves the other text. It raises `ValueError` if it cannot."""

    def parse(self, text: str) -> Any: ...

    def render(self, data: dict[str, Any]) -> str: ...

    def assign(self, text: str, keys: KeyPath, value: Any) -> str:
        """Set a member of a container that exists. An index one past the end appends."""

    def delete(self, text: str, keys: KeyPath) -> str: ...


def format_of(path: Path) -> Format:
    """Import on demand: the panel lists hosts often, and most people have no YAML or TOML host."""
    module = {".toml": "toml_text", ".yaml": "yaml_text"}.get(path.suffix, "json_text")
    return cast(Format, import_module(f"{__package__}.{module}"))


_ABSENT: Any = object()


class ConfigFile:
    """Edits collect in memory until `save` or `release`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = TrackedFile(path)
        self._format = format_of(path)
        content = self._file.content or b""
        self._bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        self._crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
        self._text, self._data = self._parse(content)
        self.changed = False

    @property
    def is_as_it_was(self) -> bool:
        return self._data == self._original_data()

    def get(self, *keys: str | int) -> Any:
        return None if (value := _at(self._data, keys)) is _ABSENT else value

    def original(self, *keys: str | int) -> Any:
        """The value from before Compartment's first edit of this file."""
        return None if (value := _at(self._original_data(), keys)) is _ABSENT else value

    def set(self, keys: KeyPath, value: Any) -> None:
        """Set a value, creating the containers above it. An index one past the end appends."""
        if _at(self._data, keys) == value:
            return
        while len(keys) > 1 and self.get(*keys[:-1]) is None:
            keys, value = keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value}
        kind, name = (list, "a list") if isinstance(keys[-1], int) else (dict, "a table of names")
        if not isinstance(self.get(*keys[:-1]), kind):
            raise self._refusal(f"`{'.'.join(map(str, keys[:-1]))}` is not {name}")
        self._edit(lambda: self._format.assign(self._text, keys, value), _with(self._data, keys, value))

    def delete(self, keys: KeyPath) -> None:
        self._edit(lambda: self._format.delete(self._text, keys), _with(self._data, keys, _ABSENT))

    def revert(self, keys: KeyPath) -> None:
        """Give a key its original value, or delete it if it had none."""
        if (value := _at(self._original_data(), keys)) is not _ABSENT:
            self.set(keys, value)
        elif _at(self._data, keys) is not _ABSENT:
            self.delete(keys)

    def prune(self, keys: KeyPath) -> None:
        """Take away the empty containers along `keys` that were only made to hold what we added."""
        # Without a record, a top-level key may be one that the host requires.
        for length in range(len(keys), 0 if self._file.tracked else 1, -1):
            if self.get(*keys[:length]) in ({}, []) and self.original(*keys[:length]) is None:
                self.revert(keys[:length])

    def save(self, *, first: bool) -> Path | None:
        """Write the edits and return the backup. `first` says that the file held nothing of ours."""
        return self._file.write(self._encoded(), first=first)

    def release(self) -> Path | None:
        """Write the edits that took our part out. If nobody else edited, the old bytes come back."""
        if self._file.untouched and self.is_as_it_was:
            return self._file.release(self._file.original)
        return self._file.release(self._encoded())

    def _encoded(self) -> bytes:
        return self._bom + (self._text.replace("\n", "\r\n") if self._crlf else self._text).encode()

    def _original_data(self) -> dict[str, Any]:
        return self._parse(self._file.original or b"")[1]

    def _parse(self, content: bytes) -> tuple[str, dict[str, Any]]:
        try:
            text = content.decode("utf-8-sig")
            text = text.replace("\r\n", "\n") if self._crlf else text
            data = self._format.parse(text)
        except UnicodeDecodeError as error:
            raise self._refusal("it is not UTF-8 text") from error
        except RecursionError as error:
            raise self._refusal("it is nested too deeply") from error
        except ValueError as error:
            raise self._refusal(str(error)) from error
        if not isinstance(data, dict):
            raise self._refusal("it does not hold named settings")
        return text, data

    def _edit(self, splice: Callable[[], str], expected: dict[str, Any]) -> None:
        try:
            text = splice()
            exact = self._format.parse(text) == expected
        except ValueError:
            exact = False
        if not exact:
            raise self._refusal("the edit would also change something else")
        self._text, self._data, self.changed = text, expected, True

    def _refusal(self, reason: str) -> FileUnusable:
        return FileUnusable(
            f"{self.path} was left alone: {reason.rstrip('.')}.",
            "Correct the file and run the command again, or make the change yourself.",
        )


def snippet(path: Path, keys: KeyPath, value: Any) -> str:
    """The text that a person would paste into `path` to set `keys`."""
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return format_of(path).render(value)


def _at(data: Any, keys: KeyPath) -> Any:
    for key in keys:
        members = dict(enumerate(data)) if isinstance(data, list) else data
        if not isinstance(members, dict) or key not in members:
            return _ABSENT
        data = members[key]
    return data


def _with(data: Any, keys: KeyPath, value: Any) -> Any:
    """A copy along one path only, so that values which YAML aliases share do not change together."""
    key, copy = keys[0], data.copy()
    if len(keys) > 1:
        copy[key] = _with(data[key], keys[1:], value)
    elif value is _ABSENT:
        del copy[key]
    elif isinstance(data, list) and key == len(data):
        copy.append(value)
    else:
        copy[key] = value
    return copy
