"""Checking a vault. Each check reads the disk through a connection of its own, and holds up no writer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import get_args

from compartment.backup.audit import follow_chain, parse_head
from compartment.backup.records import Area, Problem, Verification
from compartment.core.operations import Progress
from compartment.errors import VaultDamaged
from compartment.storage.connection import Connection, bad_pages
from compartment.storage.database import Database
from compartment.storage.tables import record_tables
from compartment.storage.transactions import WINDOW_BITS, active_model, vector_key

_MOST_NAMED = 10
_REMEDIES: dict[Area, str] = {
    "pages": VaultDamaged.remedy,
    "structure": VaultDamaged.remedy,
    "indexes": "Run `compartment reindex`.",
    "audit": "Unless you restored a backup yourself, find a newer copy and merge it into this one.",
}


def verify(
    database: Database, head: str | None, progress: Progress, areas: Sequence[Area] = get_args(Area)
) -> Verification:
    kept = None if head is None else parse_head(head)
    checks = {"pages": _check_pages, "structure": _check_structure, "indexes": _check_indexes}
    problems, head = [], None
    for done, area in enumerate(areas):
        progress(done, len(areas))
        try:
            with database.read(fresh=True) as db:
                if area == "audit":
                    head, found = follow_chain(db, kept)
                else:
                    found = list(checks[area](db))
            problems += [Problem(area, message, _REMEDIES[area]) for message in found]
        except VaultDamaged as error:
            problems.append(Problem(area, "Damage cut this check short.", error.remedy))
    if "audit" in areas:
        problems += [Problem("audit", loss.message, loss.remedy) for loss in database.receipt.losses()]
    progress(len(areas), len(areas))
    return Verification(not problems, tuple(areas), tuple(problems), head)


def _check_pages(db: Connection) -> Iterator[str]:
    db.rollback()
    if bad := bad_pages(db):
        named = ", ".join(map(str, sorted(bad)[:_MOST_NAMED]))
        more = f" and {len(bad) - _MOST_NAMED:,} more" if len(bad) > _MOST_NAMED else ""
        yield f"These pages are altered or incomplete: {named}{more}."


def _check_structure(db: Connection) -> Iterator[str]:
    for (fault,) in db.execute(f"PRAGMA integrity_check({_MOST_NAMED})"):
        if fault != "ok":
            yield " ".join(fault.removeprefix("*** in database main ***").split())


def _check_indexes(db: Connection) -> Iterator[str]:
    model = vector_key(active_model(db), 0)
    for table in (table.name for table in record_tables(db).values() if table.searchable):
        passages, words = f"{table}_passages", f"SELECT doc FROM {table}_postings"
        faults = {
            "records that a search cannot find": (
                f"SELECT key FROM {table} WHERE key << {WINDOW_BITS} NOT IN (SELECT key FROM {passages})"
            ),
            "passages of records that are gone": (
                f"SELECT key FROM {passages} WHERE key >> {WINDOW_BITS} NOT IN (SELECT key FROM {table})"
            ),
            "passages without a vector": (
                f"SELECT key FROM {passages} WHERE key + {model} NOT IN (SELECT key FROM {table}_vectors)"
            ),
            "passages missing from the keyword index": (
                f"SELECT key FROM {passages} WHERE terms != '' EXCEPT {words}"
            ),
            "passages left behind in the keyword index": f"{words} EXCEPT SELECT key FROM {passages}",
        }
        for fault, query in faults.items():
            if count := db.execute(f"SELECT count(*) FROM ({query})").fetchone()[0]:
                yield f"In {table}, {fault}: {count:,}."
