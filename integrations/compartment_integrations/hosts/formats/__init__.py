"""Editors that change one value of a settings file and leave the rest of its text as it is."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

KeyPath = tuple[str | int, ...]


class Format(Protocol):
    """What each module of this package offers. They raise `ValueError` for text that they cannot handle."""

    def parse(self, text: str) -> Any: ...

    def render(self, data: dict[str, Any]) -> str: ...

    def assign(self, text: str, keys: KeyPath, value: Any) -> str:
        """Set a member of a container that exists. An index one past the end appends."""

    def delete(self, text: str, keys: KeyPath) -> str: ...


def format_of(path: Path) -> Format:
    """Import on demand: the panel lists hosts often, and most people have no YAML or TOML host."""
    module = {".toml": "toml_text", ".yaml": "yaml_text"}.get(path.suffix, "json_text")
    return cast(Format, import_module(f"{__name__}.{module}"))
