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


def delete_passages(db: Connection, table: str, key: int) -> None:
    span = (key << WINDOW_BITS, (key + 1 << WINDOW_BITS) - 1)
    keys = f"SELECT key FROM {table}_passages WHERE key BETWEEN ? AND ?"
    db.execute(f"DELETE FROM {table}_words WHERE rowid IN ({keys})", span)
    db.execute(f"DELETE FROM {table}_passages WHERE key BETWEEN ? AND ?", span)
    for (model,) in db.execute("SELECT number FROM models").fetchall():
        db.execute(
            f"DELETE FROM {table}_vectors WHERE key BETWEEN ? AND ?", [vector_key(model, end) for end in span]
        )
