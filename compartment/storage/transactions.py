"""Reading and changing records. Every change passes here, to be confined, stamped and logged."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from compartment.errors import AmbiguousId, Conflict, Forbidden, NotFound
from compartment.storage import changes
from compartment.storage.bin import REMAINS, is_in_bin, note, remains_of, with_remains
from compartment.storage.connection import Connection, Row
from compartment.storage.instants import to_micros
from compartment.storage.stamps import Stamps, stamp_of
from compartment.storage.tables import RecordTable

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


def new_id() -> str:
    return os.urandom(16).hex()


def is_erased(db: Connection, table: str, id: str | None) -> bool:
    """Say whether a record has a tombstone, which nothing outweighs."""
    found = db.execute("SELECT 1 FROM tombstones WHERE record_table = ? AND id = ?", (table, id))
    return found.fetchone() is not None


def is_held(db: Connection, table: str, id: str | None) -> bool:
    return db.execute(f"SELECT 1 FROM {table} WHERE id = ?", (id,)).fetchone() is not None


class Snapshot:
    """One state of the vault, as far as the caller's `namespaces` reach (None: all of them)."""

    def __init__(self, db: Connection, now: datetime, namespaces: frozenset[str] | None) -> None:
        self.db = db
        self.now = now
        self.micros = to_micros(now)
        self.namespaces = namespaces

    def select(
        self, table: str, where: str = "1", values: Sequence[object] = (), tail: str = ""
    ) -> list[Row]:
        """Return the records within reach that meet a condition. `tail` orders or limits them."""
        if self.namespaces is not None:
            where = f"({where}) AND namespace IN (SELECT value FROM json_each(?))"
            values = [*values, json.dumps(sorted(self.namespaces))]
        return self.db.execute(f"SELECT * FROM {table} WHERE {where} {tail}", values).fetchall()

    def by_keys(self, table: str, keys: Sequence[int]) -> list[Row]:
        """Return the records with these keys, in this order."""
        found = self.select(table, "key IN (SELECT value FROM json_each(?))", [json.dumps(list(keys))])
        rows = {row["key"]: row for row in found}
        return [rows[key] for key in keys if key in rows]

    def find(self, table: str, prefix: str, noun: str) -> Row:
        """Return the one record whose id starts with `prefix`. One out of reach is as good as absent."""
        # Agents are shown ids in brackets, and some send them back so.
        start = prefix.strip().strip("[]").lower()
        rows = (
            self.select(table, "id >= ? AND id < ?", [start, start + "\U0010ffff"], "LIMIT 2")
            if start
            else []
        )
        if not rows:
            raise NotFound(f"There is no {noun} with the id {prefix[:64]!r}.")
        if len(rows) > 1:
            raise AmbiguousId(f"More than one {noun} has an id that starts with {prefix!r}.")
        return rows[0]


class Transaction(Snapshot):
    """A snapshot that may be changed. `action` is the verb that the audit log shows."""

    def __init__(
        self,
        db: Connection,
        now: datetime,
        namespaces: frozenset[str] | None,
        agent: str | None,
        tables: Mapping[str, RecordTable],
    ) -> None:
        super().__init__(db, now, namespaces)
        self.agent = agent
        self.tables = tables

    def insert(
        self, table: str, values: Mapping[str, Any], action: str, passages: list[Passage] | None = None
    ) -> Row:
        """Add a record, with a new id and stamp unless `values` brings its own."""
        self._confine(values)
        values = {"id": new_id(), "changed": self.micros, **values}
        marks = ", ".join("?" * len(values))
        statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
        key = self.db.execute(statement, tuple(values.values())).lastrowid
        assert key is not None
        if passages is not None:
            insert_passages(self.db, table, key, passages)
        return self._logged(table, key, action)

    def update(self, table: str, row: Row, values: Mapping[str, Any], action: str) -> Row:
        """Change columns of a record. Searchable text cannot change under its key: remove and insert.

        A stamp among the `values` stands in for the clock. With `"changed": 0`, fields get the least stamp
        that outdates their old values, and so lose a merge to whatever was decided elsewhere meanwhile.
        """
        self._confine(dict(row))
        self._confine(values)
        values = self._stamped(self.tables[table].columns, row, values)
        assignments = ", ".join(f"{column} = ?" for column in values)
        self.db.execute(f"UPDATE {table} SET {assignments} WHERE key = ?", (*values.values(), row["key"]))
        return self._logged(table, row["key"], action)

    def remove(self, table: str, row: Row, action: str) -> None:
        """Take a record out without a tombstone, so that its id can be inserted again."""
        self._confine(dict(row))
        if self.tables[table].searchable:
            delete_passages(self.db, table, row["key"])
        self.db.execute(f"DELETE FROM {table} WHERE key = ?", (row["key"],))
        self.log(action, table, row["id"], row["key"])

    def erase(self, table: str, row: Row, action: str = "erase") -> None:
        """Remove a record and its dependants for good. Copies stay in the log until a checkpoint."""
        self.remove(table, row, action)
        self.bury(table, row["id"], self.micros, action)

    def bury(self, table: str, id: str, erased: int, action: str) -> None:
        """Give an id that the vault does not hold a tombstone, and erase the records that depend on it."""
        self.db.execute(
            "INSERT INTO tombstones VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET erased = min(erased, excluded.erased)",
            (table, id, erased),
        )
        note(self.db, table, id, None)
        for other, dependant in self._dependants(table, id):
            self._unconfined().erase(other, dependant, action)

    def drop(self, table: str, row: Row, action: str) -> None:
        """Remove a record and its dependants without tombstones, so that another version may yet arrive."""
        self.remove(table, row, action)
        note(self.db, table, row["id"], None)
        for other, dependant in self._dependants(table, row["id"]):
            self._unconfined().drop(other, dependant, action)

    def sweep(self, table: str, row: Row, action: str = "erase") -> None:
        """Remove a record and its dependants from the bin, leaving remains that say what was known of it."""
        record = self.tables[table].record(row)
        if not with_remains(self.db, table, record)[1]:
            self.insert(REMAINS, remains_of(table, record), action)
        self.remove(table, row, action)
        note(self.db, table, row["id"], None)
        for other, dependant in self._dependants(table, row["id"]):
            self._unconfined().sweep(other, dependant, action)

    def log(
        self, action: str, table: str | None = None, id: str | None = None, key: int | None = None
    ) -> None:
        """Add to the audit log. An entry that names a table but no key makes its indexes reload."""
        changes.append(self.db, changes.Change(self.micros, self.agent, action, table, id, key))

    def _stamped(self, columns: Sequence[str], row: Row, values: Mapping[str, Any]) -> Mapping[str, Any]:
        stamps = {column: stamp_of(column, columns) for column in values if column != "id"}
        # A stamp grows even when the clock goes back.
        stamped = {
            stamp: max(self.micros, row[stamp] + 1) for stamp in stamps.values() if stamp not in values
        }
        stamped |= values
        fields = {column: values[column] for column, stamp in stamps.items() if column != stamp == "changed"}
        if not fields or "stamps" not in columns or "stamps" in values:
            return stamped
        at, noted = values.get("changed", self.micros), Stamps(dict(row))
        noted.decide(fields, at)
        stamped["changed"] = max(at, row["changed"] + 1)
        return stamped | noted.columns(dict(row) | stamped)

    def _dependants(self, table: str, id: str) -> Iterator[tuple[str, Row]]:
        for other, column in self.tables[table].dependants:
            # One at a time: removing one may take another with it.
            query = f"SELECT * FROM {other} WHERE {column} = ? LIMIT 1"
            while dependant := self.db.execute(query, (id,)).fetchone():
                yield other, dependant

    def _unconfined(self) -> Transaction:
        """What depends on an erased record goes with it, in whichever namespace it is."""
        return Transaction(self.db, self.now, None, self.agent, self.tables)

    def _logged(self, table: str, key: int, action: str) -> Row:
        row: Row = self.db.execute(f"SELECT * FROM {table} WHERE key = ?", (key,)).fetchone()
        self.log(action, table, row["id"], key)
        if "forgotten" in self.tables[table].columns:
            note(self.db, table, row["id"], self.micros if is_in_bin(dict(row), self.micros) else None)
        return row

    def _confine(self, values: Mapping[str, Any]) -> None:
        if (
            self.namespaces is not None
            and "namespace" in values
            and values["namespace"] not in self.namespaces
        ):
            raise Forbidden(f"This caller may not write to the namespace {values['namespace']!r}.")
