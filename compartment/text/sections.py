"""Context for an agent: titled lists of lines, cut to a budget and framed as data."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from compartment.records import Memory
from compartment.text.dates import local_time
from compartment.text.display import WHOLE_CHARS, cut_note, newer_note, one_line, origin_notes, stale_note
from compartment.text.frame import frame
from compartment.text.secrets import MASK, mask_secrets

MAX_BYTES = 2000

_TEXT_BYTES = 600
_NEWER_BYTES = 300
_CUT = "… [CUT]"
_DETAIL_CHARS = 80
# Text this far beyond an excerpt can show that the excerpt holds part of a credential.
_CONTEXT_CHARS = 4000
_INTRODUCTION = "From Compartment, the user's memory across conversations."


@dataclass(frozen=True)
class Section:
    """`lines` are in the order of their worth, and each has passed `one_line`. The first `lead` go first."""

    title: str
    lines: Sequence[str]
    lead: int = 0


def excerpt(text: str, size: int = _TEXT_BYTES, passage: str | None = None) -> str:
    """Return text, or a passage of it, as one line of about `size` bytes at most, with credentials masked."""
    start = max(0, text.find(passage or ""))
    near = max(0, start - _CONTEXT_CHARS)
    shown = mask_secrets(text[near : start + size + _CONTEXT_CHARS])
    if passage:
        lead = mask_secrets(text[near:start])
        # Where the passage starts inside a credential, the lead is no prefix of what is shown.
        alike = sum(takewhile(bool, map(str.__eq__, lead, shown)))
        shown = passage if passage in shown else shown[alike:]
    line = one_line(shown).encode()
    return line[:size].decode(errors="ignore") + (_CUT if len(line) > size else "")


def memory_line(memory: Memory, own: Container[str], passage: str | None = None) -> str:
    text = excerpt(memory.text, WHOLE_CHARS)
    if text.endswith(_CUT) or len(memory.text) > _CONTEXT_CHARS:
        part = excerpt(memory.text, passage=passage).removesuffix(_CUT)
        reader = f"memory_get or `compartment get {memory.id[:8]}`"
        text = f"{'' if memory.text.startswith(passage or '') else '…'}{part}… {cut_note(reader)}"
    details = [
        str(memory.discovered),
        *origin_notes(memory.project, memory.namespace, own),
        memory.expires and f"until {local_time(memory.expires):%Y-%m-%d}",
        stale_note(memory.stale, _DETAIL_CHARS),
        MASK in text and MASK not in memory.text and "search shows the credential",
    ]
    notes = "; ".join(one_line(detail, _DETAIL_CHARS) for detail in details if detail)
    # On one line, so that no cut to the budget can part the two.
    newer = newer_note(memory, excerpt(memory.newer_text or "", _NEWER_BYTES))
    return f"[{memory.id[:8]}] {text} ({notes}){newer}"


def compose(sections: Iterable[Section], told: set[int]) -> str:
    """Return the lines that are not yet in `told` and that fit, or "", and add them to `told`.

    After their leading lines the sections take turns, so that a long one cannot crowd out those after it.
    """
    sections = list(sections)
    chosen: dict[str, list[str]] = {each.title: [] for each in sections}
    queue = [
        (rank >= each.lead, rank - each.lead * (rank >= each.lead), place, line)
        for place, each in enumerate(sections)
        for rank, line in enumerate(line for line in each.lines if hash(line) not in told)
    ]
    for *_, place, line in sorted(queue):
        if hash(line) not in told:
            (lines := chosen[sections[place].title]).append(line)
            if len(_framed(chosen).encode()) <= MAX_BYTES:
                told.add(hash(line))
            else:
                lines.pop()
    return _framed(chosen) if any(chosen.values()) else ""


def _framed(chosen: dict[str, list[str]]) -> str:
    body = (line for title, lines in chosen.items() if lines for line in (f"{title}:", *lines))
    return frame([_INTRODUCTION, *body])
