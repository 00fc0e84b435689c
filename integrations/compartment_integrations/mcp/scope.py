"""Reading within an agent's scope, and telling it how much lies outside."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from compartment.operations import table
from compartment.records import Page
from compartment_integrations.mcp.tools import Call

T = TypeVar("T")

_MOST_COUNTED = 50


class Scoped(NamedTuple, Generic[T]):
    """What was found, and the note on what was left out, which may be empty."""

    found: T
    note: str = ""


def noted(render: Callable[[T, Call], str]) -> Callable[[Scoped[T], Call], str]:
    return lambda scoped, call: f"{render(scoped.found, call)}\n{scoped.note}".rstrip()


def search(call: Call) -> Scoped[list[Any]]:
    """Run a tool's search. A conversation that is named by its id is wanted wherever it is."""
    row, arguments = call.tool.row, dict(call.arguments)
    assert row is not None
    if arguments.pop("everywhere", False) or "conversation" in arguments:
        return Scoped(row.call(call.vault, arguments))
    hits = row.call(call.vault, arguments | {"scope": "here"})
    rest = row.call(call.vault, arguments | {"scope": "elsewhere", "top_k": _MOST_COUNTED, "thorough": False})
    return Scoped(hits, _note(len(rest), " or more" if len(rest) == _MOST_COUNTED else ""))


def listing(call: Call, operation: str | None = None) -> Scoped[Page[Any]]:
    """Run a tool's listing, or another operation in its place. A `project` that is named is a filter."""
    row, arguments = table()[operation or str(call.tool.operation)], dict(call.arguments)
    if arguments.pop("everywhere", False) or "project" in arguments:
        return Scoped(row.call(call.vault, arguments))
    arguments["project"] = call.project
    page = row.call(call.vault, arguments | {"scope": "here"})
    rest = row.call(call.vault, arguments | {"scope": "elsewhere", "limit": 1, "cursor": None})
    return Scoped(page, _note(rest.total))


def _note(count: int, more: str = "") -> str:
    if not count:
        return ""
    return f"In other projects or namespaces: {count:,}{more}. If the user means those, set `everywhere`."
