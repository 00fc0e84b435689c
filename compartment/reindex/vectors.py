"""Embedding what a model has no vector for, changing the model, and noticing a better one.

A vault's next model gets a row in `models` and its vectors are written beside the present ones, so the file
itself says how far a re-embedding got. A row whose `sha256` is NULL only waits for its vectors to be deleted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from compartment.core.engine import embedder_for, vector_bytes
from compartment.core.session import Session
from compartment.embedding.embedder import Embedder
from compartment.embedding.manifest import known_models, switching_hint
from compartment.errors import Conflict
from compartment.storage.connection import Connection, Row
from compartment.storage.transactions import MODEL_SHIFT, WINDOW_BITS, Snapshot, active_model, vector_key
from compartment.text.language import has_letters, is_english

#: A number that no model has, so every passage lacks a vector of it.
NO_MODEL = 0

_MAX_MODEL = (1 << 63 - MODEL_SHIFT) - 1
_BATCH_PASSAGES = 128
# The switch holds up writers while it embeds the last arrivals, or they could outrun it for ever.
_MAX_STRAGGLERS = 32
_DELETED_AT_ONCE = 4096
_LACKING = "FROM {0}_passages AS p WHERE NOT EXISTS (SELECT 1 FROM {0}_vectors WHERE key = p.key + ?)"

_LATEST = 200
_FEWEST = 3
_SHARE = 0.2


def searchable_tables(session: Session) -> list[str]:
    return [table.name for table in session.engine.tables.values() if table.searchable]


def passage_text(record: Row, start: int, stop: int) -> str:
    """Return a window of a record as it is indexed: with the record's heading, if its table has one."""
    heading = record["heading"] if "heading" in record.keys() else None  # noqa: SIM118 (`in` looks at values)
    return str((heading or "") + record["text"][start:stop])


def next_model(db: Connection) -> Row | None:
    """Return the model of an unfinished re-embedding."""
    query = "SELECT * FROM models WHERE sha256 IS NOT NULL AND number != ?"
    row: Row | None = db.execute(query, (active_model(db),)).fetchone()
    return row


def count_lacking(db: Connection, tables: Sequence[str], model: int) -> int:
    offset = [vector_key(model, 0)]
    return sum(db.execute(f"SELECT count(*) {_LACKING.format(t)}", offset).fetchone()[0] for t in tables)


def begin(session: Session, embedder: Embedder) -> Row:
    """Return the row of the vault's next model. Unfinished work is kept, if it was for this one."""
    with session.write() as transaction:
        db = transaction.db
        if (begun := next_model(db)) and begun["sha256"] == embedder.identity:
            return begun
        _retire_the_unused(db)
        # Numbers go round, since another process may still have an earlier one's vectors in RAM.
        taken = {number for (number,) in db.execute("SELECT number FROM models")}
        number = active_model(db)
        while number in taken:
            number = number % _MAX_MODEL + 1
        db.execute("INSERT INTO models VALUES (?, ?, ?)", (number, embedder.model.name, embedder.identity))
        row: Row = db.execute("SELECT * FROM models WHERE number = ?", (number,)).fetchone()
        return row


class Filling:
    """Gives every passage a vector of one model. Keys only grow, so one sweep also meets new records."""

    def __init__(self, session: Session, model: Row) -> None:
        self._session = session
        self._model = model
        self._after = dict.fromkeys(searchable_tables(session), 0)

    def sweep(self) -> Iterator[int]:
        """Commit batch after batch, and yield the size of each."""
        for table in self._after:
            while True:
                with self._session.read() as snapshot:
                    texts = self._lacking(snapshot, table, _BATCH_PASSAGES)
                    last = snapshot.db.execute(f"SELECT max(key) FROM {table}_passages").fetchone()[0]
                if texts:
                    vectors = self._embed(texts)
                    with self._session.write() as transaction:
                        self._keep(transaction.db, table, vectors)
                    self._after[table] = max(texts)
                    yield len(texts)
                if len(texts) < _BATCH_PASSAGES:
                    # So that the switch, which holds up writers, need not look through the table again.
                    self._after[table] = last or 0
                    break

    def sweep_and_switch(self) -> Iterator[int]:
        """Sweep, then put the model to use in the transaction that gives the last passage its vector."""
        while True:
            yield from self.sweep()
            with self._session.write() as transaction:
                db = transaction.db
                late = {
                    table: self._lacking(transaction, table, _MAX_STRAGGLERS + 1) for table in self._after
                }
                if (count := sum(map(len, late.values()))) > _MAX_STRAGGLERS:
                    continue
                for table, texts in late.items():
                    self._keep(db, table, self._embed(texts))
                db.execute("UPDATE vault SET model = ?", (self._model["number"],))
                _retire_the_unused(db)
                transaction.log("re-embed")
            self._session.engine.model()  # so that this process takes note at once
            yield count
            return

    def _lacking(self, snapshot: Snapshot, table: str, limit: int) -> dict[int, str]:
        passages = snapshot.db.execute(
            f"SELECT key, start, stop {_LACKING.format(table)} AND key > ? ORDER BY key LIMIT ?",
            (vector_key(self._model["number"], 0), self._after[table], limit),
        ).fetchall()
        owners = snapshot.by_keys(table, list({key >> WINDOW_BITS for key, _, _ in passages}))
        records = {record["key"]: record for record in owners}
        # A passage without a record, in a damaged file, gets an empty vector.
        return {
            key: passage_text(record, start, stop) if (record := records.get(key >> WINDOW_BITS)) else ""
            for key, start, stop in passages
        }

    def _embed(self, texts: dict[int, str]) -> dict[int, bytes]:
        vectors = embedder_for(self._model).embed(list(texts.values()))
        return dict(zip(texts, map(vector_bytes, vectors), strict=True))

    def _keep(self, db: Connection, table: str, vectors: dict[int, bytes]) -> None:
        number, identity = self._model["number"], self._model["sha256"]
        if not db.execute(
            "SELECT 1 FROM models WHERE (number, sha256) = (?, ?)", (number, identity)
        ).fetchone():
            raise Conflict(
                "Another `reindex` has taken over, with a different model.", "Let that one finish."
            )
        # A passage that was erased meanwhile must not leave a vector behind.
        db.executemany(
            f"INSERT OR IGNORE INTO {table}_vectors SELECT key + ?, ? FROM {table}_passages WHERE key = ?",
            [(vector_key(number, 0), vector, key) for key, vector in vectors.items()],
        )


def abandon(session: Session) -> None:
    """Give up an unfinished re-embedding."""
    with session.write() as transaction:
        _retire_the_unused(transaction.db)


def delete_retired(session: Session) -> None:
    """Delete the vectors of earlier models, in short transactions. Erasing needs their row till then."""
    while True:
        with session.write() as transaction:
            db = transaction.db
            if not (retired := db.execute("SELECT number FROM models WHERE sha256 IS NULL").fetchone()):
                return
            span = (vector_key(retired[0], 0), vector_key(retired[0] + 1, 0) - 1)
            deleted = 0
            for table in searchable_tables(session):
                keys = f"SELECT key FROM {table}_vectors WHERE key BETWEEN ? AND ? LIMIT {_DELETED_AT_ONCE}"
                deleted += db.execute(f"DELETE FROM {table}_vectors WHERE key IN ({keys})", span).rowcount
            if not deleted:
                db.execute("DELETE FROM models WHERE number = ?", (retired[0],))


def _retire_the_unused(db: Connection) -> None:
    db.execute("UPDATE models SET sha256 = NULL WHERE number != ?", (active_model(db),))


def clear_up(session: Session) -> None:
    """Clear up after a re-embedding that was killed between its switch and its end."""
    with session.read() as snapshot:
        retired = snapshot.db.execute("SELECT 1 FROM models WHERE sha256 IS NULL").fetchone()
    if retired:
        delete_retired(session)


def advice_once(session: Session, place: str) -> str | None:
    with session.read() as snapshot:
        if snapshot.db.execute("SELECT 1 FROM advised WHERE place = ?", (place,)).fetchone():
            return None

    def note() -> None:
        with session.write() as transaction:
            transaction.db.execute("INSERT OR IGNORE INTO advised VALUES (?)", (place,))

    if found := advice(session):
        session.in_passing(note)
    return found


def advice(session: Session) -> str | None:
    with session.read() as snapshot:
        current = session.engine.model_in(snapshot.db)["name"]
        if begun := next_model(snapshot.db):
            return (
                "A re-embedding is under way, or was cut short. If so, "
                f"`compartment reindex --re-embed --model {begun['name']}` carries on from there."
            )
        if current not in known_models() or not known_models()[current].latin_only:
            return None
        # Table by table, so that English transcripts do not hide memories in another language.
        samples = [
            [record["text"] for record in snapshot.select(table, tail=f"ORDER BY key DESC LIMIT {_LATEST}")]
            for table in searchable_tables(session)
        ]
    for texts in samples:
        foreign = sum(has_letters(text) and not is_english(text) for text in texts)
        if foreign >= max(_FEWEST, _SHARE * len(texts)):
            return f"Much of this vault is not in English. {switching_hint()}"
    return None
