"""Erasing artifacts: on request, once they expire, and to stay within the quota."""

from __future__ import annotations

from compartment.artifacts.table import CONTENTS, SAME_CONTENT, TABLE
from compartment.dependencies.naming import REF_PREFIX, REFERENCE, ref_of
from compartment.errors import TooLarge
from compartment.known_settings import read_setting
from compartment.session import Session
from compartment.storage.bin import GRACE_DAYS, Wait
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.transactions import Snapshot, Transaction

#: A record of any table refers to an artifact by holding its reference in one of these.
_REFERRING_COLUMNS = frozenset({"depends_on", "inputs", "evidence"})
_ORPHANS = (
    f"SELECT key, id FROM {CONTENTS} AS c WHERE NOT EXISTS "
    f"(SELECT 1 FROM {TABLE} AS a WHERE a.sha256 = c.sha256 AND a.namespace = c.namespace)"
)


def quota_bytes(snapshot: Snapshot) -> int:
    return int(read_setting(snapshot, "artifact_quota_mb") * 2**20)


def used_bytes(snapshot: Snapshot, namespace: str | None) -> int:
    """Count the contents and what is noted about them, in one namespace or all."""
    sizes = {
        CONTENTS: "length(content)",
        TABLE: "length(text) + length(params) + ifnull(length(depends_on), 0)",
    }
    query = "SELECT ifnull(sum({}), 0) FROM {} WHERE namespace = ifnull(?, namespace)"
    return sum(
        snapshot.db.execute(query.format(size, table), (namespace,)).fetchone()[0]
        for table, size in sizes.items()
    )


def erase(transaction: Transaction, row: Row, action: str) -> int:
    """Erase an artifact, with its content unless another has the same. Return the bytes that this frees."""
    # Only a user's decision leaves a tombstone. Another vault may have more room, or a later expiry.
    remove = transaction.drop if action in ("expire", "clear") else transaction.erase
    remove(TABLE, row, action)
    freed = len(row["text"]) + len(row["params"]) + len(row["depends_on"] or "")
    content = (row["sha256"], row["namespace"])
    if not transaction.select(TABLE, SAME_CONTENT, content, "LIMIT 1"):
        held = f"SELECT key, id, length(content) AS size FROM {CONTENTS} WHERE {SAME_CONTENT}"
        for copy in transaction.db.execute(held, content).fetchall():
            remove(CONTENTS, copy, action)
            freed += copy["size"]
    return freed


def make_room(transaction: Transaction, new: Row) -> None:
    """Clear what nothing refers to, replaced versions and then the oldest first, or else refuse `new`."""
    namespace, quota = new["namespace"], quota_bytes(transaction)
    excess = used_bytes(transaction, namespace) - quota
    if excess > 0:
        expired = transaction.select(TABLE, "expires <= ? AND namespace = ?", [transaction.micros, namespace])
        excess -= sum(erase(transaction, row, "expire") for row in expired)
    while excess > 0:
        kept = _referred_to(transaction) | {ref_of(new["id"])}
        rows = transaction.select(TABLE, "namespace = ?", [namespace], "ORDER BY replaced DESC, confirmed")
        if not (spare := [row for row in rows if ref_of(row["id"]) not in kept]):
            raise TooLarge(
                f"This does not fit the quota of {quota / 2**20:g} MB beside what is still referred to.",
                "Forget some, or raise the setting `artifact_quota_mb`.",
            )
        for row in spare:
            if excess > 0:
                excess -= erase(transaction, row, "clear")


def erase_expired(session: Session) -> None:
    wait = Wait(TABLE, "expires <= :until", to_micros(session.now()), GRACE_DAYS)
    session.sweep(wait, lambda transaction, row: erase(transaction, row, "expire"))


def sweep(session: Session) -> None:
    """Erase what has expired, and content that a merge has left without an artifact."""
    erase_expired(session)
    with session.read() as snapshot:
        if not snapshot.db.execute(_ORPHANS).fetchone():
            return
    with session.write() as transaction:
        for orphan in transaction.db.execute(_ORPHANS).fetchall():
            # No tombstone: the rest of an interrupted import may yet bring its artifact.
            transaction.remove(CONTENTS, orphan, "clear")


def _referred_to(transaction: Transaction) -> set[str]:
    return {
        ref
        for table in transaction.tables.values()
        for name in _REFERRING_COLUMNS.intersection(table.columns)
        for (text,) in transaction.db.execute(
            f"SELECT {name} FROM {table.name} WHERE instr({name}, ?)", (REF_PREFIX,)
        )
        for ref in REFERENCE.findall(text)
    }
