"""Taking in records from elsewhere, by their stamps. Merge, sync, salvage and import all use this."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from compartment.core.engine import model_in_use
from compartment.core.session import Session
from compartment.errors import InvalidInput
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.table import TABLE as MEMORIES
from compartment.memory.twins import is_folded
from compartment.packs.contents import is_outdated
from compartment.storage.bin import is_in_bin, with_remains
from compartment.storage.connection import Connection, DriverError, Row, connect_in_memory
from compartment.storage.stamps import Record, earlier_wording, join
from compartment.storage.tables import RecordTable
from compartment.storage.transactions import Passage, Snapshot, Transaction, is_erased, is_held, read_passages

# Small enough that an agent's write never waits long for a batch.
_BATCH_ROWS = 200
_BATCH_BYTES = 4 * 1024 * 1024

#: "erased": the record, its text or a record that it depends on was erased here, so it was left out.
Outcome = Literal["added", "updated", "unchanged", "erased"]
#: Finds the passages of a record where it comes from, to spare embedding it again.
PassageSource = Callable[[str], list[Passage] | None]
#: A searchable record's heading and text.
_Wording = tuple[str, str]
_Values = TypeVar("_Values", bound=Iterable[Any])


def batches(rows: Iterable[_Values]) -> Iterator[list[_Values]]:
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


@dataclass(frozen=True)
class _Step:
    outcome: Outcome
    held: Row | None
    record: Record
    #: Set when the record needs new passages.
    wording: _Wording | None = None


class UnfitRecord(InvalidInput):
    """The table does not take the row at `position`. Nothing of its batch was written."""

    position = 0


class _MovedOn(Exception):
    """Another writer changed a record between embedding and writing."""


def apply_records(
    session: Session,
    table: str,
    rows: Sequence[Mapping[str, Any]],
    *,
    action: str = "import",
    as_sent: str | None = None,
    dry_run: bool = False,
    passages_of: PassageSource | None = None,
) -> list[Outcome]:
    """Join a batch of rows, each with the stored columns but `key`, with the vault's own records.

    Rows may come in any order, and again. Nothing is erased, and a wording that loses goes into its
    record's history. Embedding comes first, then the batch is one transaction. A change that makes a record
    just what came is logged `as_sent`.
    """
    layout = session.engine.tables[table]
    embedded: dict[_Wording, list[Passage]] = {}
    with closing(_Form(session, layout)) as form:
        records = [form.complete(row, position) for position, row in enumerate(rows)]
        while True:
            with session.read() as snapshot:
                plans = _Planner(snapshot, session.engine.tables, form).plan(records)
            steps = [step for plan in plans for step in plan if step.outcome in ("added", "updated")]
            if dry_run or not steps:
                return [_outcome(plan) for plan in plans]
            _embed(session, steps, records, embedded, passages_of)
            try:
                with session.write() as transaction:
                    planner = _Planner(transaction, transaction.tables, form)
                    actions = action, as_sent or action
                    return [_write(transaction, planner, record, embedded, actions) for record in records]
            except _MovedOn:
                continue


class _Form:
    """An empty twin of the table, in RAM. It checks a row, fills in defaults and works out its heading."""

    def __init__(self, session: Session, table: RecordTable) -> None:
        self.table = table
        with session.read() as snapshot:
            found = snapshot.db.execute("SELECT sql FROM sqlite_schema WHERE name = ?", (table.name,))
            (definition,) = found.fetchone()
        self._db = connect_in_memory()
        self._db.execute(definition)

    def complete(self, row: Mapping[str, Any], position: int) -> Record:
        try:
            record = self.table.record(self._stored(row))
            # This reads its stamps, and writes them in their one form.
            return join(record, record)
        except (DriverError, OverflowError, ValueError, TypeError, AttributeError) as error:
            unfit = UnfitRecord(f"This is no valid record of `{self.table.name}`: {error}.")
            unfit.position = position
            raise unfit from None

    def wording(self, record: Record) -> _Wording:
        return _wording(self._stored(record))

    def close(self) -> None:
        self._db.close()

    def _stored(self, row: Mapping[str, Any]) -> Row:
        given = [column for column in self.table.columns if column in row and column != "key"] or ["key"]
        try:
            self._db.execute(
                f"INSERT INTO {self.table.name} ({', '.join(given)}) VALUES ({', '.join('?' * len(given))})",
                [row.get(column) for column in given],
            )
            stored: Row = self._db.execute(f"SELECT * FROM {self.table.name}").fetchone()
            return stored
        finally:
            self._db.rollback()


class _Planner:
    """Works out what records would change, as if the steps planned so far had been taken."""

    def __init__(self, snapshot: Snapshot, tables: Mapping[str, RecordTable], form: _Form) -> None:
        self.table = form.table
        self._snapshot = snapshot
        self._db = snapshot.db
        self._form = form
        self._tables = tables
        self._erased_texts = ErasedTexts(snapshot) if self.table.name == MEMORIES else None
        self._planned: dict[str, Record] = {}

    def plan(self, records: Sequence[Record]) -> list[list[_Step]]:
        """Return the steps for each record: its own, then that of a wording which it displaces."""
        self._planned.clear()
        return [list(self._steps(record)) for record in records]

    def _steps(self, theirs: Record) -> Iterator[_Step]:
        name, id = self.table.name, theirs["id"]
        held = self._db.execute(f"SELECT * FROM {name} WHERE id = ?", (id,)).fetchone()
        if theirs.get("pack") and is_outdated(self._db, theirs):
            yield _Step("unchanged", held, theirs)
            return
        ours = self._planned.get(id) or (held and self.table.record(held))
        record = join(ours, theirs) if ours else theirs
        swept = False
        if "forgotten" in record and not ours:
            record, swept = after_sweeps(self._snapshot, self._tables, name, record, self._planned)
        if record == ours:
            yield _Step("unchanged", held, record)
        elif swept or self._is_shredded(record, ours):
            yield _Step("erased", held, record)
            return
        else:
            self._planned[id] = record
            wording = self._form.wording(record) if self.table.searchable else None
            kept = wording and held and wording == _wording(held)
            yield _Step("updated" if ours else "added", held, record, None if kept else wording)
        if ours and "wording" in ours and ours["wording"] != theirs["wording"]:
            loser = min(ours, theirs, key=lambda copy: copy["wording"])
            yield from self._steps(loser | earlier_wording(loser))

    def _is_shredded(self, record: Record, ours: Record | None) -> bool:
        named = [(self.table.name, record["id"]), *parents_of(self._tables, self.table.name, record)]
        if any(is_erased(self._db, *other) for other in named):
            return True
        if not self._erased_texts or (ours and ours["digest"] == record["digest"]):
            return False
        return self._erased_texts.condemns(record)


def parents_of(tables: Mapping[str, RecordTable], table: str, record: Record) -> list[tuple[str, str]]:
    """Return the table and id of each record with which this one would be erased."""
    return [
        (parent.name, record[column])
        for parent in tables.values()
        for dependant, column in parent.dependants
        if dependant == table and record[column] is not None
    ]


def after_sweeps(
    snapshot: Snapshot,
    tables: Mapping[str, RecordTable],
    table: str,
    record: Record,
    coming: Container[str] = (),
) -> tuple[Record, bool]:
    """Return a record with what sweeps knew of it, and whether their erasure stands.

    It stands if they had seen all of the record, and this vault's clock agrees that it belongs in the bin.
    """
    record, seen = with_remains(snapshot.db, table, record)
    if not seen or is_in_bin(record, snapshot.micros):
        return record, seen
    leaders = parents_of(tables, table, record)
    if table == MEMORIES and is_folded(record):
        leaders.append((table, record["twin_of"]))
    return record, not all(id in coming or is_held(snapshot.db, name, id) for name, id in leaders)


def _wording(row: Row) -> _Wording:
    return dict(row).get("heading") or "", row["text"]


def _outcome(plan: Sequence[_Step]) -> Outcome:
    gained_history = any(step.outcome in ("added", "updated") for step in plan)
    return "updated" if plan[0].outcome == "unchanged" and gained_history else plan[0].outcome


def _embed(
    session: Session,
    steps: Sequence[_Step],
    records: Sequence[Record],
    embedded: dict[_Wording, list[Passage]],
    passages_of: PassageSource | None,
) -> None:
    arrived = {record["id"]: record for record in records}
    for step in steps:
        as_it_came = arrived.get(step.record["id"]) == step.record
        if passages_of and step.wording and as_it_came and (found := passages_of(step.record["id"])):
            embedded[step.wording] = found
    wanted = [step.wording for step in steps]
    # A record that comes twice in a batch may end with the wording that the vault has now.
    wanted += [_wording(step.held) for step in steps if step.held and step.wording]
    if missing := list(dict.fromkeys(wording for wording in wanted if wording and wording not in embedded)):
        headings, texts = zip(*missing, strict=True)
        embedded |= zip(missing, session.engine.passages(texts, headings), strict=True)


def _write(
    transaction: Transaction,
    planner: _Planner,
    record: Record,
    embedded: Mapping[_Wording, list[Passage]],
    actions: tuple[str, str],
) -> Outcome:
    table = planner.table.name
    (plan,) = planner.plan([record])
    for step in plan:
        if step.outcome not in ("added", "updated"):
            continue
        action = actions[step.record == record]
        if step.held and not step.wording:
            transaction.update(table, step.held, step.record, action)
            continue
        if step.wording and step.wording not in embedded:
            raise _MovedOn
        if step.held:
            transaction.remove(table, step.held, action)
        transaction.insert(table, step.record, action, embedded[step.wording] if step.wording else None)
    return _outcome(plan)
