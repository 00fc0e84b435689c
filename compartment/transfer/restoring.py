"""Taking in the rows of a full export. They come from a text file, so each is checked first."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, cast

from compartment.arguments import conform, require_between
from compartment.errors import Conflict, Forbidden, InvalidInput
from compartment.memory.table import TABLE, encode_tags, to_memory
from compartment.records import Kind
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.stamps import Stamps
from compartment.storage.transactions import is_erased
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest
from compartment.transfer.edits import Edit, edit_of, make_edits, refuse_shredded, restamped
from compartment.transfer.export_format import EDITABLE, TOMBSTONES, columns_of, edited_columns, is_unchanged
from compartment.transfer.identity import is_held
from compartment.transfer.records import Outcome
from compartment.trust.applying import UnfitRecord, apply_records

_ACTION = "import"
_HARMLESS_TO_CHANGE = (TABLE, "packs", "relations", "turns", "artifacts", "usage")
_Columns = dict[str, Any]
_EDITED_TYPES = {
    "kind": Kind,
    **dict.fromkeys(("source", "project", "depends_on"), str | None),
    **dict.fromkeys(("changed", "state_changed"), int),
    "expires": int | None,
}


def restore(
    session: Session, rows: Sequence[Mapping[str, Any]], confirmed: bool, dry_run: bool
) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    edits: dict[int, Edit] = {}
    runs = []
    for table, positions in groupby(range(len(rows)), lambda position: str(rows[position].get("table"))):
        checked: dict[int, _Columns] = {}
        for position in positions:
            try:
                columns = _checked(session, table, rows[position])
                if table == TABLE and not is_unchanged(rows[position]):
                    columns, edit = _edited(session, columns, rows[position].get("check"))
                    edits |= {position: edit} if edit and edit.columns else {}
                checked[position] = columns
            except (Conflict, InvalidInput) as refusal:
                outcomes[position] = Outcome(refusal=str(refusal).strip())
        if checked:
            runs.append((table, checked))
    if not (confirmed or dry_run):
        for table, checked in runs:
            _refuse_what_needs_the_passphrase(session, table, checked)
    for table, checked in runs:
        outcomes |= _apply(session, table, checked, dry_run)
    edits = {position: edit for position, edit in edits.items() if not outcomes[position].refusal}
    outcomes |= zip(edits, make_edits(session, list(edits.values()), dry_run), strict=True)
    return [outcomes[position] for position in range(len(rows))]


def _checked(session: Session, table: str, row: Mapping[str, Any]) -> _Columns:
    if table != TOMBSTONES and table not in session.engine.tables:
        raise InvalidInput(f"This version has no table named {table[:40]!r}.", "Upgrade Compartment.")
    # Only for memories is it known here what makes a value valid.
    if table != TABLE and not is_unchanged(row):
        raise InvalidInput("It was changed after the export.", "Only memories can be edited there.")
    try:
        columns = columns_of(row)
        if table == TABLE:
            columns |= _checked_memory(columns)
            columns |= {} if is_unchanged(row) else _checked_edit(columns)
        elif table == TOMBSTONES:
            for name, kind in (("record_table", str), ("id", str), ("erased", int)):
                conform(name, columns[name], kind)
        conform("id", columns["id"], str)
    except InvalidInput:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else "holds a value that is not valid"
        raise InvalidInput(f"The record {fault}.", "") from None
    return columns


def _checked_memory(columns: _Columns) -> _Columns:
    """Return the columns that follow from the others, having read the memory as the vault will."""
    for name in ("tags", "auto_tags"):
        if not isinstance(tags := json.loads(columns[name]), list):
            raise TypeError(name)
        clean_tags(conform(name, tags, list[str]))
    memory = to_memory(cast(Row, columns))
    clean_text(conform("text", memory.text, str))
    require_between("importance", memory.importance, 0, 1)
    if not clean_label(conform("namespace", memory.namespace, str), "namespace"):
        raise KeyError("namespace")
    return {"digest": digest(memory.text), "discovered": memory.discovered.isoformat()}


def _checked_edit(columns: _Columns) -> _Columns:
    """Return what a person may have typed in the form that the vault keeps."""
    Stamps(columns)
    int(columns["wording"][:16] or "0", 16)
    for name, kind in _EDITED_TYPES.items():
        conform(name, columns[name], kind)
    return {
        "tags": encode_tags(clean_tags(json.loads(columns["tags"]))),
        "quarantined": bool(columns["quarantined"]),
        **{name: clean_label(columns[name], name) for name in ("source", "project")},
    }


def _edited(session: Session, columns: _Columns, check: object) -> tuple[_Columns, Edit | None]:
    """Part a memory that was changed in the file into a record to join, and an edit to make after that."""
    edited = edited_columns(columns, check)
    with session.read() as snapshot:
        held = next(iter(snapshot.select(TABLE, "id = ?", [columns["id"]])), None)
        if held is not None and (edited == () or held["namespace"] != columns["namespace"]):
            raise InvalidInput("It has a change that is no edit.", f"Change only: {', '.join(EDITABLE)}.")
        if held is None or held["wording"] < columns["wording"]:
            edited = ("text",) if edited is None else edited
            if "text" in edited:
                refuse_shredded(snapshot, columns)
            return restamped(columns, edited, snapshot.micros), None
        if edited is None and all(held[stamp] == columns[stamp] for stamp in ("changed", "wording")):
            edited = EDITABLE
        edit = edit_of(snapshot, held, columns, edited)
    as_held = (*(EDITABLE if edited is None else edited), "text", "digest", "wording")
    return columns | {name: held[name] for name in as_held}, edit


def _refuse_what_needs_the_passphrase(session: Session, table: str, rows: dict[int, _Columns]) -> None:
    """A rule is weakened by changing it, so only what is known to hold no rule may change unconfirmed."""
    if table in (*_HARMLESS_TO_CHANGE, TOMBSTONES):
        return
    if any(outcome.updated for outcome in _apply(session, table, rows, dry_run=True).values()):
        raise Forbidden(f"This export would change the vault's {table}.", "Give the vault's passphrase.")


def _apply(session: Session, table: str, rows: dict[int, _Columns], dry_run: bool) -> dict[int, Outcome]:
    if table == TOMBSTONES:
        return dict(zip(rows, _keep_tombstones(session, list(rows.values()), dry_run), strict=True))
    outcomes, fit = {}, dict(rows)
    while True:
        try:
            results = apply_records(session, table, list(fit.values()), action=_ACTION, dry_run=dry_run)
            break
        except UnfitRecord as unfit:
            position = list(fit)[unfit.position]
            outcomes[position] = Outcome(refusal=unfit.message)
            del fit[position]
    for (position, columns), result in zip(fit.items(), results, strict=True):
        outcomes[position] = Outcome(
            added=(columns["id"],) if result == "added" else (),
            updated=int(result == "updated"),
            known=int(result in ("unchanged", "erased")),
        )
    return outcomes


def _keep_tombstones(session: Session, rows: list[_Columns], dry_run: bool) -> list[Outcome]:
    """An import erases nothing, so the tombstone of a record that the vault holds is left out."""
    outcomes = []
    with session.write() as transaction:
        for row in rows:
            table, id = row["record_table"], row["id"]
            if table in session.engine.tables and is_held(transaction, table, id):
                refusal = (
                    f"The exported vault had erased {id[:8]}, which this one holds. An import erases nothing."
                )
                outcomes.append(Outcome(refusal=refusal))
            elif is_erased(transaction.db, table, id):
                outcomes.append(Outcome(known=1))
            else:
                outcomes.append(Outcome((f"{table} {id}",)))
                if not dry_run:
                    transaction.db.execute(
                        "INSERT INTO tombstones VALUES (?, ?, ?)", (table, id, row["erased"])
                    )
                    transaction.log(_ACTION, TOMBSTONES, id)
    return outcomes
