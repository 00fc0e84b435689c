"""A reference pack as a text file, and those that ship with Compartment."""

from __future__ import annotations

from pathlib import Path

_SHIPPED = Path(__file__).with_name("shipped")


def facts_in(text: str) -> list[str]:
    """Return the facts of a pack's file: one a line, where `#` starts a comment."""
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def shipped() -> dict[str, list[str]]:
    return {file.stem: facts_in(file.read_text(encoding="utf-8")) for file in sorted(_SHIPPED.glob("*.txt"))}
