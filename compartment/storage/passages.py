"""The keyword index and the vectors of a searchable table, as the file keeps them."""

from __future__ import annotations

from dataclasses import dataclass

from compartment.errors import Conflict
from compartment.storage.connection import Connection

WINDOW_BITS = 12
MODEL_SHIFT = 52


@dataclass(frozen=True)
class Passage:
    """One window of a text, ready to store. `vector` is empty when the model cannot read the text."""

    start: int
    stop: int
    terms: str
    model: int
    vector: bytes


def active_model(db: Connection) -> int:
    number: int = db.execute("SELECT model FROM vault").fetchone()[0]
    return number


def vector_key(model: int, passage_key: int) -> int:
    return model << MODEL_SHIFT | passage_key


def insert_passages(db: Connection, table: str, key: int, passages: list[Passage]) -> None:
    model = active_model(db)
    for passage_key, passage in enumerate(passages, key << WINDOW_BITS):
        if passage.model != model:
            raise Conflict("The vault changed its model during this write.", "Send it again.")
        db.execute(
            f"INSERT INTO {table}_passages VALUES (?, ?, ?, ?)",
            (passage_key, passage.start, passage.stop, passage.terms),
        )
        db.execute(f"INSERT INTO {table}_words (rowid, terms) VALUES (?, ?)", (passage_key, passage.terms))
        db.execute(
            f"INSERT INTO {table}_vectors VALUES (?, ?)", (vector_key(model, passage_key), passage.vector)
        )


def read_passages(db: Connection, table: str, key: int, model: int, known_as: int) -> list[Passage] | None:
    """Return a record's passages for a vault in which `model` has the number `known_as`, if all are whole."""
    rows = db.execute(
        f"SELECT start, stop, terms, vector FROM {table}_passages AS p "
        f"LEFT JOIN {table}_vectors AS v ON v.key = p.key + ? WHERE p.key BETWEEN ? AND ? ORDER BY p.key",
        (vector_key(model, 0), *_span(key)),
    ).fetchall()
    if not rows or any(row["vector"] is None for row in rows):
        return None
    return [Passage(start, stop, terms, known_as, vector) for start, stop, terms, vector in rows]


def delete_passages(db: Connection, table: str, key: int) -> None:
    span = _span(key)
    keys = f"SELECT key FROM {table}_passages WHERE key BETWEEN ? AND ?"
    db.execute(f"DELETE FROM {table}_words WHERE rowid IN ({keys})", span)
    db.execute(f"DELETE FROM {table}_passages WHERE key BETWEEN ? AND ?", span)
    for (model,) in db.execute("SELECT number FROM models").fetchall():
        db.execute(
            f"DELETE FROM {table}_vectors WHERE key BETWEEN ? AND ?", [vector_key(model, end) for end in span]
        )


def _span(key: int) -> tuple[int, int]:
    return key << WINDOW_BITS, (key + 1 << WINDOW_BITS) - 1
