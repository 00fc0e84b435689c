"""Results as the model reads them: about one line for each record."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import TypeVar

from compartment.caller import DEFAULT_NAMESPACE
from compartment.cli.showing import local_time
from compartment.records import Memory, Page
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

T = TypeVar("T")

LINE_CHARS = 500
_DETAIL_CHARS = 80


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
