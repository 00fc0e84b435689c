"""What the user changed in an export of ours, made as edits of the memories that the vault holds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from compartment.dependencies import column
from compartment.errors import Conflict, InvalidInput, NotFound
from compartment.memory import judgements, review
from compartment.memory.drafts import Drafter
from compartment.memory.editing import check_edit, write_edit
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.staleness import renewals
from compartment.memory.table import TABLE, find_memory
from compartment.memory.twins import same_text
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.joining import next_wording
from compartment.storage.passages import Passage
from compartment.storage.stamps import Stamps
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import digest
from compartment.transfer.export_format import EDITABLE, comparable
from compartment.transfer.records import Outcome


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
    if ErasedTexts(snapshot).bars({**memory, "digest": digest(memory["text"])}):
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
        text = drafter.claim(changes.pop("text")) if "text" in changes else None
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
    if any(not each.target and each.fault for each in column.decode(changes.get("depends_on"))):
        raise InvalidInput("Its depends_on cannot be read.", "Empty it, or use `compartment edit`.")
    if text is not None and text != row["text"]:
        refuse_shredded(state, {**dict(row), **changes, "text": text})
        # An old file that is imported once more must not undo what came after it.
        if _was_worded(state, row, text) and digest(text) != row["digest"]:
            raise Conflict(
                f"Memory {row['id'][:8]} had this text before, and was edited since.",
                "To go back to it, use `compartment edit`.",
            )


def _was_worded(snapshot: Snapshot, held: Row, text: str) -> bool:
    return any(
        held["id"] in (it["id"], it["revision_of"]) for it in same_text(snapshot, held["namespace"], text)
    )
