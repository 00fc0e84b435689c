"""A reindex: passages and keywords brought in line with the text, then vectors, then clearing up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from compartment.core.engine import proven_embedder
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.embedding.embedder import Embedder
from compartment.reindex import vectors
from compartment.reindex.records import Reindexed
from compartment.reindex.vectors import passage_text, searchable_tables
from compartment.storage.connection import Connection, Row
from compartment.storage.transactions import WINDOW_BITS, Snapshot, Transaction, delete_passages
from compartment.text.sentences import windows
from compartment.text.terms import terms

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


def reindex(
    session: Session, re_embed: bool, model: str | None, dry_run: bool, progress: Progress
) -> Reindexed:
    """`progress` counts each passage that is checked, and then each that is embedded."""
    current = session.engine.model()
    successor = _successor(current, re_embed, model)
    tables = searchable_tables(session)
    with session.read() as snapshot:
        passages = vectors.count_lacking(snapshot.db, tables, vectors.NO_MODEL)
        lacking = vectors.count_lacking(snapshot.db, tables, _to_fill(snapshot.db, current, successor))
    resumed = passages - lacking if successor else 0

    checked = rekeyed = embedded = 0

    def report() -> None:
        progress(checked + embedded, max(checked + embedded, passages + lacking))

    for table in tables:
        for seen, wrong in correct_keywords(session, table, dry_run):
            checked += seen
            rekeyed += wrong
            report()
    if not dry_run:
        if successor:
            batches = vectors.Filling(session, vectors.begin(session, successor)).sweep_and_switch()
        else:
            if model is not None:
                vectors.abandon(session)
            batches = vectors.Filling(session, current).sweep()
        for count in batches:
            embedded += count
            report()
        _finish(session, tables)
    name = successor.model.name if successor else current["name"]
    return Reindexed(
        name, current["name"], checked, rekeyed, lacking if dry_run else embedded, resumed, dry_run
    )


def _successor(current: Row, re_embed: bool, model: str | None) -> Embedder | None:
    """Return the model to make every vector with, or None if the present vectors stay."""
    if model is None and not re_embed:
        return None
    embedder = proven_embedder(current["name"] if model is None else model)
    return embedder if re_embed or embedder.identity != current["sha256"] else None


def _to_fill(db: Connection, current: Row, successor: Embedder | None) -> int:
    if successor is None:
        return int(current["number"])
    begun = vectors.next_model(db)
    return begun["number"] if begun and begun["sha256"] == successor.identity else vectors.NO_MODEL


def _finish(session: Session, tables: list[str]) -> None:
    with session.write() as transaction:
        for table in tables:
            transaction.log("reindex", table)
    vectors.delete_retired(session)
