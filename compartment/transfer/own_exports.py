"""Taking in an export of ours: each row is checked first, and what the user changed in it becomes an edit."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, cast

from compartment.arguments import conform, require_between
from compartment.core.session import Session
from compartment.dependencies import names
from compartment.errors import Conflict, Forbidden, InvalidInput, NotFound
from compartment.memory import judgements, review
from compartment.memory.edits import check_edit, write_edit
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.sources import renewals
from compartment.memory.store import Drafter
from compartment.memory.table import TABLE, encode_tags, find_memory, to_memory
from compartment.memory.twins import same_text
from compartment.records import Kind
from compartment.storage.connection import Row
from compartment.storage.stamps import Stamps, next_wording
from compartment.storage.transactions import Passage, Snapshot, Transaction, is_erased
from compartment.sync.arrivals import UnfitRecord, apply_records
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest
from compartment.transfer.formats import (
    EDITABLE,
    TOMBSTONES,
    columns_of,
    comparable,
    edited_columns,
    is_unchanged,
)
from compartment.transfer.identity import is_held
from compartment.transfer.records import Outcome

_ACTION = "import"
_HARMLESS_TO_CHANGE = (TABLE, "packs", "relations", "turns", "artifacts", "usage")
_Columns = dict[str, Any]
_EDITED_TYPES = {
    "kind": Kind,
    **dict.fromkeys(("source", "project", "depends_on"), str | None),
    **dict.fromkeys(("changed", "state_changed"), int),
    "expires": int | None,
}


@dataclass(frozen=True)
class Edit:
    """`columns` are the new values of a memory."""

    id: str
    columns: dict[str, Any]


def edit_of(
    snapshot: Snapshot, held: Row, columns: Mapping[str, Any], edited: Collection[str] | None
) -> Edit:
    """Return those of a row's `edited` columns that the memory does not have yet.

    Where the file does not say which were edited, only a text that the memory never had is sure to be.
    """
    if edited is None:
        edited = [] if _was_worded(snapshot, held, columns["text"]) else ["text"]
    return Edit(held["id"], {name: columns[name] for name in differing(held, columns) if name in edited})


def differing(held: Row, columns: Mapping[str, Any]) -> list[str]:
    return [name for name in EDITABLE if comparable(name, columns[name]) != comparable(name, held[name])]


def restamped(columns: Mapping[str, Any], edited: Collection[str], micros: int) -> dict[str, Any]:
    """Stamp a row's edits, so that they outdate what was exported wherever the two meet."""
    record = {"wording": "", "state_changed": 0, **columns}
    if "text" in edited and not record.get("revision_of"):
        record |= next_wording(record, micros)
    if fields := {name: record[name] for name in edited if name != "text"}:
        stamps = Stamps(record)
        stamps.decide(fields, micros)
        record["changed"] = max(micros, record["changed"] + 1)
        record |= stamps.columns(record)
    return record


def refuse_shredded(snapshot: Snapshot, memory: Mapping[str, Any]) -> None:
    if ErasedTexts(snapshot).bars({**memory, "digest": digest(memory["text"], memory.get("slot"))}):
        raise Conflict("You erased a memory with this text.", "Only `compartment store` brings it back.")


def make_edits(session: Session, edits: Sequence[Edit], dry_run: bool) -> list[Outcome]:
    if not edits:
        return []
    drafter = Drafter(session)
    with session.read() as snapshot:
        outcomes = [_make(drafter, snapshot, edit, {}, {}) for edit in edits]
    if dry_run or not any(outcome.updated for outcome in outcomes):
        return outcomes
    fit = [edit for edit, outcome in zip(edits, outcomes, strict=True) if outcome.updated]
    reworded = [edit for edit in fit if "text" in edit.columns]
    texts = [edit.columns["text"].strip() for edit in reworded]
    passages = dict(zip(texts, session.engine.passages(texts), strict=True)) if texts else {}
    renewed = renewals(session, "id", [edit.id for edit in reworded if "depends_on" not in edit.columns])
    with session.write() as transaction:
        outcomes = [
            _make(drafter, transaction, edit, passages, renewed) if outcome.updated else outcome
            for edit, outcome in zip(edits, outcomes, strict=True)
        ]
        waiting = judgements.reconcile(transaction)
        waiting += [row["key"] for edit in reworded for row in transaction.select(TABLE, "id = ?", [edit.id])]
    review.judge_now(session, waiting)
    return outcomes


def _make(
    drafter: Drafter,
    state: Snapshot,
    edit: Edit,
    passages: Mapping[str, list[Passage]],
    renewed: Mapping[str, str | None],
) -> Outcome:
    """Say what becomes of an edit and, when `state` is a transaction, make it so."""
    if not edit.columns:
        return Outcome(known=1, id=edit.id)
    changes = dict(edit.columns)
    try:
        row = find_memory(state, edit.id)
        checked = clean_text if row["slot"] else drafter.claim
        text = checked(changes.pop("text")) if "text" in changes else None
        _check_values(state, row, text, changes)
        check_edit(state, row, text, changes)
    except (Conflict, InvalidInput, NotFound) as refusal:
        return Outcome(refusal=str(refusal).strip())
    if isinstance(state, Transaction):
        write_edit(state, row, text, passages[text] if text else [], changes, renewed)
    return Outcome(updated=1, id=edit.id)


def _check_values(state: Snapshot, row: Row, text: str | None, changes: Mapping[str, Any]) -> None:
    if row["pack"] is not None:
        raise InvalidInput("It belongs to a reference pack.", "Store your own version instead.")
    if changes.get("expires") is not None and changes["expires"] <= state.micros:
        raise InvalidInput("Its new expiry has passed.", "Give a later one, or forget the memory.")
    if any(not each.target and each.fault for each in names.decode(changes.get("depends_on"))):
        raise InvalidInput("Its depends_on cannot be read.", "Empty it, or use `compartment edit`.")
    if text is not None and text != row["text"]:
        refuse_shredded(state, {**dict(row), **changes, "text": text})
        # An old file that is imported once more must not undo what came after it.
        if _was_worded(state, row, text) and digest(text, row["slot"]) != row["digest"]:
            raise Conflict(
                f"Memory {row['id'][:8]} had this text before, and was edited since.",
                "To go back to it, use `compartment edit`.",
            )


def _was_worded(snapshot: Snapshot, held: Row, text: str) -> bool:
    return any(
        held["id"] in (it["id"], it["revision_of"])
        for it in same_text(snapshot, held["namespace"], text, held["slot"])
    )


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
    memory = to_memory(cast(Row, {"slot": None, "metadata": None, "pinned": 0} | columns))
    clean_text(conform("text", memory.text, str))
    require_between("importance", memory.importance, 0, 1)
    if not clean_label(conform("namespace", memory.namespace, str), "namespace"):
        raise KeyError("namespace")
    return {"digest": digest(memory.text, memory.key), "discovered": memory.discovered.isoformat()}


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
