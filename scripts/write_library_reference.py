"""Write the reference that ends docs/library.md from the code itself. A test keeps it current."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import compartment
from public_api import MODULES, capabilities, default_text, exported, members, parameters

PAGE = Path(__file__).parent.parent / "docs" / "library.md"

_HEADING = "## Reference\n"
_INTRODUCTION = """
`scripts/write_library_reference.py` writes the rest of this page; `help()` gives the types of arguments."""


def _summary(thing: Any) -> str:
    first = (thing.__doc__ or "").strip().split("\n\n")[0]
    return " ".join(first.split()).replace("|", r"\|")


def _call(name: str, function: Callable[..., Any]) -> str:
    parts: list[str] = []
    for it in parameters(function):
        if it.kind is it.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        parts.append(it.name if it.default is it.empty else f"{it.name}={default_text(it.default)}")
    result = function.__annotations__["return"].replace("Self", "Vault").replace("|", r"\|")
    return f"| `{name}({', '.join(parts)})` | `{result}` | {_summary(function)} |"


def _functions() -> Iterator[str]:
    for module in MODULES:
        yield f"\n### `{module}`\n\n| Function | Returns | Effect |\n|---|---|---|"
        yield from (_call(name, it) for name, it in exported(module).items() if inspect.isfunction(it))
        if module == "compartment":
            yield from _methods()


def _methods() -> Iterator[str]:
    for prefix, owner in capabilities():
        yield f"\n### `{prefix}`\n"
        if owner.__doc__:
            yield f"{_summary(owner)}\n"
        yield "| Method | Returns | Effect |\n|---|---|---|"
        for name, member in sorted(members(owner).items()):
            if not isinstance(member, property):
                on_class = not inspect.isfunction(inspect.getattr_static(owner, name))
                yield _call(f"Vault.{name}" if on_class else name, member)


def _records() -> Iterator[str]:
    yield "\n### Records\n\n| Record | Fields | Note |\n|---|---|---|"
    for module in MODULES:
        prefix = "" if module == compartment.__name__ else f"{module.split('.')[-1]}."
        for name, kind in exported(module).items():
            if dataclasses.is_dataclass(kind):
                fields = " ".join([*(field.name for field in dataclasses.fields(kind)), *members(kind)])
                # A dataclass without a docstring is given its signature as one.
                note = "" if re.match(rf"{name}\(", kind.__doc__) else _summary(kind)
                yield f"| `{prefix}{name}` | `{fields}` | {note} |"


def page() -> str:
    written = PAGE.read_text(encoding="utf-8").partition(_HEADING)[0]
    return written + _HEADING + "\n".join([_INTRODUCTION, *_functions(), *_records()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
