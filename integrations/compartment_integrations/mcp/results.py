"""Results as the model reads them: a line for each record, what lay outside its scope, and errors."""

from __future__ import annotations

import os
import shlex
import traceback
from collections.abc import Callable, Container
from typing import Any, Generic, NamedTuple, TypeVar

from compartment import Locked, Memory, NotOneClaim, Page, VaultError, VaultMissing
from compartment.caller import DEFAULT_NAMESPACE
from compartment.cli.output import local_time
from compartment.paths import vault_path
from compartment.text.display import (
    WHOLE_CHARS,
    newer_note,
    one_line,
    origin_notes,
    stale_note,
    whole_or_part,
)
from compartment.text.frame import QUARANTINE_WARNING, frame
from compartment.text.secrets import mask_secrets
from compartment.vault import operations
from compartment_integrations.mcp.tools import Call

T = TypeVar("T")

LINE_CHARS = 500
MOST_LINES = 50
_DETAIL_CHARS = 80
_MOST_COUNTED = 50
_PIECES_SHOWN = 12
_MESSAGE_CHARS = 1000


def record_line(id: str, text: str, *details: object, quarantined: bool = False) -> str:
    """Return `[short id] text (details)`, safe to put in a frame. Empty details are left out."""
    line = one_line(text)
    shown = line if len(line) <= WHOLE_CHARS else f"{line[:LINE_CHARS]}… [CUT]"
    return _line(id, shown, *details, quarantined=quarantined)


def _line(id: str, text: str, *details: object, quarantined: bool) -> str:
    notes = "; ".join(one_line(str(detail), _DETAIL_CHARS) for detail in details if detail)
    warning = f"{QUARANTINE_WARNING} " if quarantined else ""
    return f"[{id[:8]}] {warning}{text}" + (f" ({notes})" if notes else "")


def memory_line(memory: Memory, own: Container[str], passage: str | None = None, *flags: str | None) -> str:
    """`own` are the labels of the project that the agent works in."""
    return _line(
        memory.id,
        whole_or_part(memory.text, passage, "memory_get"),
        memory.source,
        str(memory.discovered),
        "opinion" if memory.kind == "opinion" else None,
        *origin_notes(memory.project, memory.namespace, own),
        memory.pack and "general reference",
        memory.expires and f"expires {local_time(memory.expires)}",
        memory.superseded_by and f"replaced by {memory.superseded_by[:8]}",
        stale_note(memory.stale, _DETAIL_CHARS),
        *flags,
        quarantined=memory.quarantined,
    ) + newer_note(memory, whole_or_part(mask_secrets(memory.newer_text or ""), None, "memory_get"))


def namespace_note(namespace: str) -> str | None:
    return None if namespace == DEFAULT_NAMESPACE else f"namespace {namespace}"


def page_text(page: Page[T], line: Callable[[T], str], plural: str) -> str:
    """Return a page in a frame, with the total and the way to the next page."""
    if not page:
        return f"No {plural} match."
    more = f' For more, call again with cursor "{page.cursor}".' if page.cursor else ""
    return f"{frame(map(line, page))}\nShown: {len(page):,} of {page.total:,} {plural}.{more}"


class Scoped(NamedTuple, Generic[T]):
    """What was found, and the note on what was left out, which may be empty."""

    found: T
    note: str = ""


def noted(render: Callable[[T, Call], str]) -> Callable[[Scoped[T], Call], str]:
    return lambda scoped, call: f"{render(scoped.found, call)}\n{scoped.note}".rstrip()


def scoped_search(call: Call) -> Scoped[list[Any]]:
    """Run a tool's search. A conversation that is named by its id is wanted wherever it is."""
    row, arguments = call.tool.row, dict(call.arguments)
    assert row is not None
    if arguments.pop("everywhere", False) or "conversation" in arguments:
        return Scoped(row.call(call.vault, arguments))
    hits = row.call(call.vault, arguments | {"scope": "here"})
    rest = row.call(call.vault, arguments | {"scope": "elsewhere", "top_k": _MOST_COUNTED, "thorough": False})
    return Scoped(hits, outside_note(len(rest), " or more" if len(rest) == _MOST_COUNTED else ""))


def scoped_listing(call: Call) -> Scoped[Page[Any]]:
    """Run a tool's listing. A `project` that is named is a filter."""
    row, arguments = operations()[str(call.tool.operation)], dict(call.arguments)
    if arguments.pop("everywhere", False) or "project" in arguments:
        return Scoped(row.call(call.vault, arguments))
    arguments["project"] = call.project
    page = row.call(call.vault, arguments | {"scope": "here"})
    rest = row.call(call.vault, arguments | {"scope": "elsewhere", "limit": 1, "cursor": None})
    return Scoped(page, outside_note(rest.total))


def memories_text(memories: list[Memory], call: Call) -> str:
    if not memories:
        return "No memories yet."
    earlier = len(memories) - MOST_LINES
    lines = frame(memory_line(memory, call.labels) for memory in memories[-MOST_LINES:])
    return f"{lines}\n{earlier:,} earlier ones are left out." if earlier > 0 else lines


def outside_note(count: int, more: str = "") -> str:
    if not count:
        return ""
    return f"In other projects or namespaces: {count:,}{more}. If the user means those, set `everywhere`."


def refusal(error: VaultError, vault: str) -> str:
    """The model can mend its own call, but only the user can run a command."""
    return f"Error ({error.code}): {one_line(error.message, _MESSAGE_CHARS)} {_remedy(error, vault)}"


def fault(error: Exception) -> str:
    """Describe a bug by its type and place alone."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Error: an unexpected {type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno}. "
        "Tell the user that this is a fault in Compartment."
    )


def _remedy(error: VaultError, vault: str) -> str:
    program = "compartment" if vault == vault_path(None) else f"compartment --vault {shlex.quote(vault)}"
    if isinstance(error, Locked | VaultMissing):
        command = "unlock" if isinstance(error, Locked) else "init"
        return (
            f"Ask the user to run `{program} {command}` in their own terminal, then call again. "
            "Never ask for the passphrase."
        )
    if isinstance(error, NotOneClaim):
        advice = "Send short claims that each stand alone to memory_store_many."
        if not (error.fit and 0 < len(error.pieces) <= _PIECES_SHOWN):
            return advice
        pieces = (f"- {one_line(piece, _MESSAGE_CHARS)}" for piece in error.pieces)
        return "\n".join([f"{advice} These would be accepted; name the subject in each:", *pieces])
    remedy = one_line(error.remedy, _MESSAGE_CHARS)
    return f"For the user: {remedy}" if "`compartment " in remedy else remedy
