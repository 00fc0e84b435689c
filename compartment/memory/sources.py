"""Memories whose sources have changed. These read users' files, so call them with no index held."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from compartment.core.session import Session
from compartment.dependencies import names
from compartment.dependencies.fingerprints import Inspector
from compartment.memory.judgements import with_newer
from compartment.memory.table import TABLE
from compartment.records import Hit, Memory
from compartment.storage.connection import Row

_AMONG = "depends_on IS NOT NULL AND {} IN (SELECT value FROM json_each(?))"


def checked(session: Session, memories: Iterable[Memory]) -> list[Memory]:
    """Return the memories with `stale`, `outdated_by` and `newer_text` filled in."""
    with session.read() as snapshot:
        memories = with_newer(snapshot, list(memories))
        if not (ids := [memory.id for memory in memories if memory.depends_on]):
            return memories
        rows = snapshot.select(TABLE, _AMONG.format("id"), [json.dumps(ids)])
    inspector = Inspector(session, quick=True)
    stale = {row["id"]: inspector.stale(row["depends_on"]) for row in rows}
    return [replace(memory, stale=why) if (why := stale.get(memory.id)) else memory for memory in memories]


def checked_hits(session: Session, hits: Sequence[Hit]) -> list[Hit]:
    memories = checked(session, (hit.memory for hit in hits))
    return [
        hit if memory is hit.memory else replace(hit, memory=memory)
        for hit, memory in zip(hits, memories, strict=True)
    ]


def stale_among(session: Session, rows: Iterable[Row]) -> list[int]:
    """Return the keys of the stale ones."""
    inspector = Inspector(session, quick=True)
    return [row["key"] for row in rows if inspector.stale(row["depends_on"])]


def renewals(session: Session, by: str, values: Sequence[object]) -> dict[str, str | None]:
    """Map the `depends_on` of the memories whose column `by` has one of `values` to its state now.

    A dependency that cannot be read keeps its old fingerprint: it is stale until it comes back.
    """
    with session.read() as snapshot:
        rows = snapshot.select(TABLE, _AMONG.format(by), [json.dumps(values)])
    inspector = Inspector(session)
    return {
        old: names.encode(
            now if (now := inspector.again(then)).digest else then for then in names.decode(old)
        )
        for old in {row["depends_on"] for row in rows}
    }
