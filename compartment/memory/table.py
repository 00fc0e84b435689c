"""The `memories` table as the rest of this package sees it."""

from __future__ import annotations

import json
from datetime import date
from functools import lru_cache

from compartment.dependencies.column import described
from compartment.errors import Forbidden, NotFound
from compartment.records import Memory
from compartment.search.catalogue import Collection
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, from_optional_micros
from compartment.storage.transactions import Snapshot

TABLE = "memories"
NEVER = 2**63 - 1

MEMORIES = Collection(
    TABLE,
    numbers={
        "day": ("CAST(julianday(discovered) - 1721424.5 AS INTEGER)", "int32"),  # as date.toordinal() counts
        "created": ("created", "int64"),
        "confirmed": ("confirmed", "int64"),
        # In the bin from then on.
        "until": (f"iif(forgotten IS NULL, coalesce(expires, {NEVER}), 0)", "int64"),
        "ends": ("coalesce(forgotten, expires) IS NOT NULL", "bool"),
        "importance": ("importance", "float32"),
        "superseded": ("superseded_by IS NOT NULL", "bool"),
        "reworded": ("revision_of IS NOT NULL", "bool"),
        "quarantined": ("quarantined", "bool"),
        "reference": ("pack IS NOT NULL", "bool"),
    },
    labels={
        "kind": "kind",
        "agent": "agent",
        "project": "project",
        "tags": "'[' || tags || ',' || auto_tags || ']'",
    },
)


def to_memory(row: Row) -> Memory:
    return Memory(
        id=row["id"],
        text=row["text"],
        kind=row["kind"],
        source=row["source"],
        agent=row["agent"],
        namespace=row["namespace"],
        project=row["project"],
        tags=_tags(row["tags"]),
        auto_tags=_tags(row["auto_tags"]),
        importance=row["importance"],
        discovered=date.fromisoformat(row["discovered"]),
        created=from_micros(row["created"]),
        confirmed=from_micros(row["confirmed"]),
        expires=from_optional_micros(row["expires"]),
        quarantined=bool(row["quarantined"]),
        superseded_by=row["superseded_by"],
        forgotten=from_optional_micros(row["forgotten"]),
        pack=row["pack"],
        stale=None,
        depends_on=described(row["depends_on"]),
    )


@lru_cache(maxsize=1024)
def _tags(encoded: str) -> tuple[str, ...]:
    return tuple(json.loads(encoded))


def encode_tags(tags: list[str]) -> str:
    return json.dumps(tags, ensure_ascii=False, separators=(",", ":"))


def is_binned(row: Row, snapshot: Snapshot) -> bool:
    return row["forgotten"] is not None or (row["expires"] is not None and row["expires"] <= snapshot.micros)


def is_live(row: Row, snapshot: Snapshot) -> bool:
    return row["superseded_by"] is None and not is_binned(row, snapshot)


def find_memory(snapshot: Snapshot, id: str) -> Row:
    """Return a memory that is not in the bin."""
    row = snapshot.find(TABLE, id, "memory")
    if is_binned(row, snapshot):
        fate = "has expired" if row["forgotten"] is None else "was forgotten"
        short = row["id"][:8]
        raise NotFound(
            f"Memory {short} {fate}, and is in the bin.", f"`compartment restore {short}` brings it back."
        )
    return row


def refuse_reference(row: Row) -> None:
    if row["pack"] is not None:
        raise Forbidden(
            f"Memory {row['id'][:8]} belongs to the reference pack {row['pack']!r}, which is read-only.",
            "Store a memory of your own, which ranks above it, or remove the pack.",
        )
