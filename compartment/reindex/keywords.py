"""Bringing passages and their keywords back in line with the text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from compartment.reindex.texts import passage_text
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.passages import WINDOW_BITS, delete_passages
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.terms import terms
from compartment.text.windows import windows

_BATCH_RECORDS = 256

#: A row of a table of passages: key, start, stop and terms.
_Window = tuple[int, int, int, str]


def correct_keywords(session: Session, table: str, dry_run: bool) -> Iterator[tuple[int, int]]:
    """Correct a table batch by batch, and yield how many passages each had, and how many were wrong."""
    if not dry_run:
        # First, since taking a passage out of a damaged index would fail.
        with session.write() as transaction:
            transaction.db.execute(f"INSERT INTO {table}_words ({table}_words) VALUES ('rebuild')")
    after = 0
    while True:
        with session.read() as snapshot:
            records = snapshot.select(table, "key > ?", [after], f"ORDER BY key LIMIT {_BATCH_RECORDS}")
            if not records:
                return
            after = records[-1]["key"]
            stored = _stored(snapshot, table, records[0]["key"], after)
        due = {record["key"]: _due(record) for record in records}
        wrong = {key: rows for key, rows in due.items() if rows != stored[key]}
        if wrong and not dry_run:
            with session.write() as transaction:
                _correct(transaction, table, wrong)
        yield sum(map(len, due.values())), sum(map(len, wrong.values()))


def _due(record: Row) -> list[_Window]:
    return [
        (key, start, stop, " ".join(terms(passage_text(record, start, stop))))
        for key, (start, stop) in enumerate(windows(record["text"]), record["key"] << WINDOW_BITS)
    ]


def _stored(snapshot: Snapshot, table: str, first: int, last: int) -> defaultdict[int, list[_Window]]:
    """Return the passages of the records whose keys lie in a range."""
    found = defaultdict(list)
    for key, start, stop, words in snapshot.db.execute(
        f"SELECT key, start, stop, terms FROM {table}_passages WHERE key >= ? AND key < ? ORDER BY key",
        (first << WINDOW_BITS, last + 1 << WINDOW_BITS),
    ):
        found[key >> WINDOW_BITS].append((key, start, stop, words))
    return found


def _correct(transaction: Transaction, table: str, due: dict[int, list[_Window]]) -> None:
    db = transaction.db
    stored = _stored(transaction, table, min(due), max(due))
    recut = False
    # A record that was erased meanwhile must not get its words back.
    for record in transaction.by_keys(table, list(due)):
        rows = due[record["key"]]
        if [row[:3] for row in rows] == [row[:3] for row in stored[record["key"]]]:
            db.executemany(f"DELETE FROM {table}_words WHERE rowid = ?", [row[:1] for row in rows])
        else:
            # The vectors go too, as they are of other windows.
            delete_passages(db, table, record["key"])
            recut = True
        db.executemany(f"INSERT OR REPLACE INTO {table}_passages VALUES (?, ?, ?, ?)", rows)
        words = [(key, words) for key, _, _, words in rows]
        db.executemany(f"INSERT INTO {table}_words (rowid, terms) VALUES (?, ?)", words)
    if recut:
        # Indexes in RAM count on a record's passages staying the same.
        transaction.log("reindex", table)
