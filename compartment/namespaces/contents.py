"""Counting and erasing a namespace's records. It goes by the schema, so a new table is covered at once."""

from __future__ import annotations

from collections import defaultdict

from compartment.core.session import Session
from compartment.errors import Forbidden, NotFound
from compartment.guard.table import ANCHORS, to_anchor
from compartment.memory.shred import finish_shred, shred_memory
from compartment.memory.table import TABLE
from compartment.namespaces.records import Namespace
from compartment.packs.contents import remove as remove_pack
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import normalise

#: They are erased like the rest, but a user knows them as part of an artifact.
_UNCOUNTED = ("artifact_contents",)


def namespaces(session: Session) -> list[Namespace]:
    with session.read() as snapshot:
        return [Namespace(name, counts) for name, counts in sorted(_counts(session, snapshot).items())]


def erase(session: Session, name: str, passphrase: str | None, dry_run: bool) -> Namespace:
    name = normalise(name)
    if passphrase is not None:
        session.engine.database.key.confirm(passphrase)
    with session.read() as snapshot:
        if not (counts := _counts(session, snapshot).get(name)):
            raise NotFound(
                f"The namespace {name[:80]!r} holds nothing.", "`compartment namespaces` lists them."
            )
        if dry_run:
            return Namespace(name, counts)
        _refuse_to_lift_rules(snapshot, name, passphrase)
        query = f"SELECT DISTINCT pack FROM {TABLE} WHERE namespace = ? AND pack IS NOT NULL"
        packs = [pack for (pack,) in snapshot.db.execute(query, (name,))]
    # Shredded, the facts of a pack could never be added again.
    for pack in packs:
        remove_pack(session, pack, False, None)
    with session.write() as transaction:
        _refuse_to_lift_rules(transaction, name, passphrase)
        for table in _tables(session):
            keys = transaction.db.execute(f"SELECT key FROM {table} WHERE namespace = ?", (name,)).fetchall()
            # One at a time: a row may be large, and erasing one may take another with it.
            for (key,) in keys:
                for row in transaction.by_keys(table, [key]):
                    if table == TABLE:
                        shred_memory(transaction, row)
                    else:
                        transaction.erase(table, row, "shred")
    finish_shred(session)
    return Namespace(name, counts)


def _refuse_to_lift_rules(snapshot: Snapshot, name: str, passphrase: str | None) -> None:
    if passphrase is None and any(
        to_anchor(row).blocks for row in snapshot.select(ANCHORS, "namespace = ?", [name])
    ):
        raise Forbidden(
            f"The namespace {name!r} has a rule that blocks, which only the user can remove.",
            "Give the vault's passphrase.",
        )


def _tables(session: Session) -> list[str]:
    return [table.name for table in session.engine.tables.values() if "namespace" in table.columns]


def _counts(session: Session, snapshot: Snapshot) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for table in (table for table in _tables(session) if table not in _UNCOUNTED):
        for name, count in snapshot.db.execute(f"SELECT namespace, count(*) FROM {table} GROUP BY namespace"):
            if snapshot.namespaces is None or name in snapshot.namespaces:
                counts[name][table] = count
    return counts
