"""Copying what is readable from a damaged vault into a new one. The damaged file is only read."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

from compartment.caller import Caller
from compartment.engine import Engine, model_in_use
from compartment.operations import Progress
from compartment.paths import StrPath
from compartment.session import Session
from compartment.storage.changes import Change
from compartment.storage.connection import Row
from compartment.storage.database import new_file
from compartment.storage.passages import Passage
from compartment.storage.transactions import is_erased
from compartment.trust.applying import apply_records
from compartment.trust.auditing import linked
from compartment.trust.records import Salvaged
from compartment.trust.sources import batches, passages_for
from compartment.trust.wreck import Wreck, open_wreck

_ACTION = "salvage"


def salvage(
    path: Path, target: Path, passphrase: str, keyfile: StrPath | None, progress: Progress
) -> Salvaged:
    with new_file(target) as draft, open_wreck(path, passphrase, keyfile, target) as wreck:
        model = wreck.attempt(model_in_use)
        draft.unlink()
        name = model["name"] if model else "english"
        with closing(Engine.create(draft, passphrase, keyfile, wreck.key.profile, name, None)) as engine:
            session = Session(engine, Caller(_ACTION))
            _copy_past(wreck, session)
            copied: Counter[str] = Counter()
            for table in engine.tables:
                passages_of = partial(_passages, wreck, engine.model(), table)
                for batch in batches(wreck.rows(table)):
                    rows = [dict(row) for row in batch]
                    outcomes = apply_records(session, table, rows, action=_ACTION, passages_of=passages_of)
                    copied[table] += outcomes.count("added")
                    progress(copied.total(), None)
            lost = {
                table: _lost(wreck, session, table) for table in sorted(wreck.damaged & engine.tables.keys())
            }
    named = {table: ids for table, ids in lost.items() if ids}
    return Salvaged(target, dict(copied), named, tuple(sorted(wreck.damaged)))


def _copy_past(wreck: Wreck, session: Session) -> None:
    """Keep the tombstones, and the audit log as far as its chain is whole, so that old heads still hold."""
    with session.write() as transaction:
        transaction.db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", wreck.tombstones())
        columns = ("revision", *Change._fields, "link")
        transaction.db.executemany(
            f"INSERT INTO changes ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
            ([entry[column] for column in columns] for entry in linked(wreck.rows("changes"))),
        )
        transaction.log(_ACTION)


def _passages(wreck: Wreck, model: Row, table: str, id: str) -> list[Passage] | None:
    return wreck.attempt(lambda db: passages_for(model, db, table, id))


def _lost(wreck: Wreck, session: Session, table: str) -> list[str]:
    if (indexed := wreck.query(f"SELECT id FROM {table} ORDER BY id")) is not None:
        known = {id for (id,) in indexed}
    else:
        known = {entry["record_id"] for entry in wreck.rows("changes") if entry["record_table"] == table}
    with session.read() as snapshot:
        known.difference_update(id for (id,) in snapshot.db.execute(f"SELECT id FROM {table}"))
        return sorted(id for id in known if id and not is_erased(snapshot.db, table, id))
