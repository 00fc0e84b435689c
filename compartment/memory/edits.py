"""Correcting a memory. Its id stays, and an earlier wording goes into its history."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from compartment.arguments import require_between
from compartment.core.session import Session
from compartment.dependencies.records import DependencyLike
from compartment.errors import Conflict, Forbidden, InvalidInput
from compartment.memory import judgements, review
from compartment.memory.sources import checked, renewals
from compartment.memory.store import Drafter
from compartment.memory.table import (
    TABLE,
    encode_metadata,
    encode_tags,
    find_memory,
    refuse_reference,
    to_memory,
)
from compartment.memory.twins import live_twins, next_stamp
from compartment.records import DateLike, Kind, Memory
from compartment.storage.connection import Row
from compartment.storage.stamps import earlier_wording, next_wording
from compartment.storage.transactions import Passage, Snapshot, Transaction
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest


def edit(
    session: Session,
    id: str,
    text: str | None,
    source: str | None,
    kind: Kind | None,
    tags: Iterable[str] | None,
    importance: float | None,
    expires: DateLike | timedelta | None,
    quarantined: bool | None,
    project: str | None,
    depends_on: Iterable[DependencyLike] | None,
    pinned: bool | None,
    metadata: Mapping[str, Any] | None,
) -> Memory:
    drafter = Drafter(session)
    require_between("importance", importance, 0, 1)
    given: dict[str, tuple[object, Any]] = {
        "source": (source, clean_label(source, "source")),
        "kind": (kind, kind),
        "tags": (tags, encode_tags(clean_tags(tags or ()))),
        "importance": (importance, importance),
        "expires": (expires, drafter.expiry(expires)),
        "quarantined": (quarantined, quarantined),
        "project": (project, clean_label(project, "project")),
        "depends_on": (depends_on, drafter.sources(depends_on)),
        "pinned": (pinned, pinned),
        "metadata": (metadata, encode_metadata(metadata)),
    }
    changes = {column: value for column, (argument, value) in given.items() if argument is not None}
    if text is None and not changes:
        raise InvalidInput("There is nothing to change.", "Give a new text, tags, expiry or another field.")
    passages, renewed = [], {}
    if text is not None:
        with session.read() as snapshot:
            row = find_memory(snapshot, id)
        text = clean_text(text) if row["slot"] else drafter.claim(text)
        passages = session.engine.passages([text])[0]
        renewed = renewals(session, "id", [row["id"]]) if depends_on is None else {}
    with session.write() as transaction:
        row = find_memory(transaction, id)
        refuse_reference(row)
        if quarantined and not row["quarantined"] and (text is not None or len(changes) > 1):
            raise Forbidden(
                f"A quarantined write cannot change the trusted memory {row['id'][:8]}.",
                "Store it as a quarantined memory of its own.",
            )
        check_edit(transaction, row, text, changes)
        row = write_edit(transaction, row, text, passages, changes, renewed)
        waiting = judgements.reconcile(transaction)
    if text is not None or project is not None or quarantined is False:
        waiting.append(row["key"])
    review.judge_now(session, waiting)
    with session.read() as snapshot:
        (row,) = snapshot.by_keys(TABLE, [row["key"]]) or [row]
    return checked(session, [to_memory(row)])[0]


def check_edit(snapshot: Snapshot, row: Row, text: str | None, changes: Mapping[str, Any]) -> None:
    wanted = _edited(row, text, changes)
    if row["superseded_by"] is not None and wanted["text"] != row["text"]:
        raise Conflict(
            f"Memory {row['id'][:8]} was replaced by {row['superseded_by'][:8]}.",
            "Edit that one: history is not reworded.",
        )
    if wanted["pinned"] and not row["pinned"]:
        short = row["id"][:8]
        if successor := row["superseded_by"]:
            raise Conflict(
                f"Memory {short} was replaced, so no brief would hold it.",
                f"Pin {successor[:8]}, or run `compartment restore {short}` first.",
            )
        if wanted["quarantined"]:
            raise Conflict(
                f"Memory {short} is quarantined, so no brief would hold it.",
                f"If you trust it, run `compartment edit {short} --trusted` first.",
            )
    if row["superseded_by"] is None and any(wanted[it] != row[it] for it in ("text", "project")):
        for twin in live_twins(snapshot, wanted):
            if twin["key"] != row["key"]:
                raise Conflict(f"Memory {twin['id'][:8]} already says that.", "Forget this one instead.")


def write_edit(
    transaction: Transaction,
    row: Row,
    text: str | None,
    passages: list[Passage],
    changes: dict[str, Any],
    renewed: Mapping[str, str | None],
) -> Row:
    """Make an edit that has passed `check_edit`. `renewed` has the present state of its dependencies."""
    wanted = _edited(row, text, changes)
    stamp = next_stamp(transaction, wanted)
    if wanted["project"] != row["project"]:
        # To the other project it is as good as stored now, even if the text was once erased there.
        changes |= {"confirmed": row["confirmed"], "changed": stamp}
    if text is not None and text != row["text"]:
        row = _reword(transaction, row, text, passages, stamp)
        # A new wording speaks of the sources as they are now.
        if row["depends_on"] in renewed:
            changes.setdefault("depends_on", renewed[row["depends_on"]])
    moves = wanted["project"] != row["project"]
    row = transaction.update(TABLE, row, changes, "edit") if changes else row
    if moves:
        judgements.withdraw_out_of_reach(transaction, row)
    return row


def _edited(row: Row, text: str | None, changes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **dict(row),
        **changes,
        **({} if text is None else {"text": text, "digest": digest(text, row["slot"])}),
    }


def _reword(transaction: Transaction, row: Row, text: str, passages: list[Passage], stamp: int) -> Row:
    """The old record, passages and all, steps back under a new id, and a new record takes its id."""
    transaction.update(TABLE, row, earlier_wording(dict(row)), "revise")
    reworded = {
        **{column: value for column, value in dict(row).items() if column != "key"},
        **next_wording(dict(row), stamp),
        "text": text,
        "digest": digest(text, row["slot"]),
        "auto_tags": "[]",
    }
    return transaction.insert(TABLE, reworded, "edit", passages)
