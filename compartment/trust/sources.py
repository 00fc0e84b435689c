"""Another file as a source of records, for a merge or a salvage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compartment.engine import model_in_use
from compartment.storage.connection import Connection, Row
from compartment.storage.passages import Passage, read_passages

# Small enough that an agent's write never waits long for a batch.
_BATCH_ROWS = 200
_BATCH_BYTES = 4 * 1024 * 1024


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def passages_for(model: Row, db: Connection, table: str, id: str) -> list[Passage] | None:
    """Return the passages that the source has for a record, if they were made with this model."""
    theirs = model_in_use(db)
    record = db.execute(f"SELECT key FROM {table} WHERE id = ?", (id,)).fetchone()
    if not record or theirs["sha256"] != model["sha256"]:
        return None
    return read_passages(db, table, record["key"], theirs["number"], known_as=model["number"])
