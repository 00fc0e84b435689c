"""What a file of changes holds: records with their passages, then tombstones. One machine's own stay out."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from compartment.core.scope import TABLE as PROJECTS
from compartment.core.session import Session
from compartment.core.settings import DEFINITIONS
from compartment.memory.table import TABLE as MEMORIES
from compartment.storage.bin import REMAINS
from compartment.storage.connection import Connection, Row
from compartment.storage.stamps import Record
from compartment.storage.tables import RecordTable
from compartment.storage.transactions import Passage, active_model, read_passages
from compartment.sync.arrivals import batches
from compartment.sync.erasures import SHRED, TOMBSTONES
from compartment.sync.merge import Merge, leaders_first

#: The action of a change that only made a record what another machine had sent, and so is not sent on.
RECEIVED = "sync"

_LOCAL_TABLES = ("usage",)
_LOCAL_COLUMNS = {PROJECTS: "folder"}
_AMONG = "IN (SELECT value FROM json_each(?))"

Tables = Mapping[str, RecordTable]


def _shared(tables: Tables) -> list[str]:
    return [name for name in tables if name not in _LOCAL_TABLES]


def _is_local(table: str, id: str) -> bool:
    return table == "settings" and id in DEFINITIONS and DEFINITIONS[id].local


@dataclass
class Selection:
    """The ids of some records by table, and some tombstones."""

    ids: dict[str, set[str]] = field(default_factory=dict)
    tombstones: list[tuple[str, str, int]] = field(default_factory=list)
    shreds: bool = False

    def __len__(self) -> int:
        return sum(map(len, self.ids.values())) + len(self.tombstones)

    @classmethod
    def changed(cls, db: Connection, tables: Tables, since: int, *, echo: bool) -> Selection:
        """Select what has changed after a revision. Without `echo`, leave out what is as it was received."""
        chosen, named, shared = cls(), defaultdict(set), _shared(tables)
        erased, shredded = set(), set()
        query = (
            "SELECT action, record_table, record_id FROM changes WHERE revision > ? AND record_id IS NOT NULL"
        )
        for action, table, id in db.execute(f"{query} ORDER BY revision", (since,)):
            if action == RECEIVED and not echo:
                named[table].discard(id)
                if table == TOMBSTONES:
                    erased.discard(id)
                    shredded.discard(id)
            elif not _is_local(table, id):
                named[table].add(id)
                erased.add(id)
                if action == SHRED or (table == TOMBSTONES and action != RECEIVED):
                    shredded.add(id)
        chosen.shreds = bool(shredded)
        for table in (table for table in shared if named[table]):
            chosen.ids[table] = _ids(db, table, "id", named[table])
        if erased or not since:
            # Some tombstones are older than the habit of logging them.
            query = f"SELECT * FROM {TOMBSTONES} WHERE record_table {_AMONG}" + f" AND id {_AMONG}" * bool(
                since
            )
            values = [json.dumps(shared), *([json.dumps(list(erased))] if since else [])]
            chosen.tombstones = [(table, id, at) for table, id, at in db.execute(query, values)]
        return chosen

    def with_kin(self, db: Connection, tables: Tables) -> Selection:
        """Add what a merge of the whole vault would bring to bear on these records.

        A record that the reader has erased may come back, and then needs its dependants again. A dependant
        stays out if the record that it names does.
        """
        ids = defaultdict(set, {table: set(chosen) for table, chosen in self.ids.items()})
        links = [(table.name, *link) for table in tables.values() for link in table.dependants]
        links.append((MEMORIES, MEMORIES, "twin_of"))
        revived = {table: _ids(db, REMAINS, "record_id", ids[table], "record_id") for table in list(ids)}
        revived[MEMORIES] = _ids(db, MEMORIES, "id", ids[MEMORIES], where="wording != ''") | revived.get(
            MEMORIES, set()
        )
        downward = [(parent, child, column, "id") for parent, child, column in links]
        for table, found in _closure(db, revived, downward).items():
            ids[table] |= found
        upward = [(child, parent, "id", column) for parent, child, column in links]
        whole = _closure(db, ids, upward)
        return Selection({table: whole[table] for table in _shared(tables) if whole[table]}, self.tombstones)


def _closure(
    db: Connection, start: Mapping[str, set[str]], steps: list[tuple[str, str, str, str]]
) -> defaultdict[str, set[str]]:
    """Follow each step from a table to another, whose `match` column equals the `given` one, to the end."""
    reached = defaultdict(set, {table: set(ids) for table, ids in start.items()})
    fresh = dict(start)
    while any(fresh.values()):
        last, fresh = fresh, defaultdict(set)
        for origin, target, match, given in steps:
            if ids := last.get(origin):
                values = ids if given == "id" else _ids(db, origin, "id", ids, given)
                fresh[target] |= _ids(db, target, match, values) - reached[target]
                reached[target] |= fresh[target]
    return reached


def _ids(
    db: Connection, table: str, match: str, values: Iterable[str], wanted: str = "id", where: str = "1"
) -> set[str]:
    query = f"SELECT {wanted} FROM {table} WHERE {match} {_AMONG} AND {wanted} IS NOT NULL AND {where}"
    return {id for (id,) in db.execute(query, (json.dumps(list(values)),))}


def total(db: Connection, tables: Tables) -> int:
    counts = (
        db.execute(f"SELECT count(*) FROM {name}").fetchone() for name in [*_shared(tables), TOMBSTONES]
    )
    return sum(count for (count,) in counts)


def parts(db: Connection, tables: Tables, chosen: Selection | None) -> Iterator[list[Any]]:
    """Yield a selection, or all that is shared, in the order in which it is to be merged."""
    for name in _shared(tables) if chosen is None else chosen.ids:
        among, values = (f"id {_AMONG}", [json.dumps(list(chosen.ids[name]))]) if chosen else ("1", [])
        for condition in leaders_first(name):
            rows = db.execute(f"SELECT * FROM {name} WHERE {condition} AND {among} ORDER BY key", values)
            for batch in batches(row for row in rows if not _is_local(name, row["id"])):
                yield _part(db, tables[name], batch)
    tombstones = db.execute(f"SELECT * FROM {TOMBSTONES}") if chosen is None else chosen.tombstones
    for batch in batches(tombstones):
        yield [TOMBSTONES, [], [list(row) for row in batch], []]


def _part(db: Connection, table: RecordTable, batch: list[Row]) -> list[Any]:
    columns = [column for column in table.columns if column not in ("key", _LOCAL_COLUMNS.get(table.name))]
    model = active_model(db)
    passages = [
        [
            [it.start, it.stop, it.terms, it.vector]
            for it in read_passages(db, table.name, row["key"], model, 0) or ()
        ]
        for row in (batch if table.searchable else ())
    ]
    return [table.name, columns, [[row[column] for column in columns] for row in batch], passages]


def take(session: Session, merge: Merge, part: list[Any], model: str) -> None:
    """Merge one part of a file, whose vectors were made by the model with this SHA-256."""
    table, columns, values, passages = part
    if table == TOMBSTONES:
        merge.bury([(name, id, erased) for name, id, erased in values])
        return
    merge.require_known([table])
    rows = [dict(zip(columns, row, strict=True)) for row in values]
    ours = session.engine.model()
    usable = zip(rows, passages, strict=False) if ours["sha256"] == model else ()
    by_id = {
        row["id"]: [Passage(start, stop, terms, ours["number"], vector) for start, stop, terms, vector in its]
        for row, its in usable
    }
    if table not in _LOCAL_TABLES:
        rows = [_with_own(session, table, row) for row in rows if not _is_local(table, row["id"])]
        merge.take(table, rows, by_id.get)


def _with_own(session: Session, table: str, row: Record) -> Record:
    if (column := _LOCAL_COLUMNS.get(table)) is None:
        return row
    with session.read() as snapshot:
        held = snapshot.select(table, "id = ?", [row["id"]])
    return row | {column: held[0][column] if held else None}
