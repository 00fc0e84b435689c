"""Two copies of a record become one. The result is the same in any order, and however often it is done."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from compartment.storage.connection import Row
from compartment.storage.stamps import Record as Record
from compartment.storage.stamps import join_fields

#: The columns that `state_changed` stamps, in a table that has it.
STATE_COLUMNS = frozenset({"superseded_by", "revision_of", "twin_of", "forgotten"}) | frozenset(
    {"state", "claimant", "claimed", "closed", "note", "evidence", "citations"}  # of a handoff
)
#: The columns that `wording` stamps, in a table that has it.
WORDING_COLUMNS = frozenset({"text", "digest"})

_OWN_STAMPS = {"state_changed": STATE_COLUMNS, "wording": WORDING_COLUMNS, "tagged": frozenset({"auto_tags"})}

# In microseconds: more than merges add to a stamp by folding twins, and less than lies between two decisions.
_ABOVE_FOLDING = 100


def stamp_of(column: str, columns: Collection[str]) -> str:
    """Return the column that stamps another. Under `changed`, a table with `stamps` goes field by field."""
    own = (stamp for stamp, stamped in _OWN_STAMPS.items() if column == stamp or column in stamped)
    return next((stamp for stamp in own if stamp in columns), "changed")


def join(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Record:
    """Take each group of columns from the copy with the later stamp. The values themselves break a tie."""
    joined: Record = {}
    for stamp, columns in _groups(tuple(ours)).items():
        if "stamps" in columns:
            joined |= join_fields(ours, theirs, columns)
            continue
        one, other = ([copy[column] for column in columns] for copy in (ours, theirs))
        if ours[stamp] != theirs[stamp]:
            winner = one if ours[stamp] > theirs[stamp] else other
        else:
            winner = one if one == other else max(one, other, key=repr)
        joined |= zip(columns, winner, strict=True)
    return joined


def earlier_wording(record: Mapping[str, Any]) -> Record:
    """Return the columns that move a record's text into its own history.

    Every vault derives the same id for it, so two of them never keep one wording twice, and the tombstone
    of a shredded wording holds in both. The id says nothing about the text.
    """
    id = hashlib.sha256(f"{record['id']}:{record['wording']}".encode()).hexdigest()[:32]
    return {"id": id, "superseded_by": record["id"], "revision_of": record["id"]}


def worded_at(record: Mapping[str, Any] | Row) -> int:
    """Return the instant in the stamp of a record's text, or 0 if it was never reworded."""
    return int(record["wording"][:16] or "0", 16)


def next_wording(record: Mapping[str, Any], micros: int) -> Record:
    """Return the stamps of a record whose text is being replaced."""
    stamp = max(micros, worded_at(record) + 1)
    return {
        "wording": f"{stamp:016x}{os.urandom(4).hex()}",
        "state_changed": record["state_changed"] + _ABOVE_FOLDING,
    }


@cache
def _groups(columns: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for column in sorted(columns):
        groups.setdefault(stamp_of(column, columns), []).append(column)
    return groups
