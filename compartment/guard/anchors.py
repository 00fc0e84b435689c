"""Adding, listing and taking away anchors. Feedback on a verdict makes its text an anchor too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from compartment.core.scope import as_json, labels_of
from compartment.core.session import Session
from compartment.errors import Conflict, Forbidden, InvalidInput, TooLarge
from compartment.guard import likeness
from compartment.guard.patterns import compiled
from compartment.guard.records import Action, Anchor, AnchorKind, Feedback, Verdict
from compartment.guard.table import (
    ANCHORS,
    STRICTEST_FIRST,
    STRICTNESS,
    VERDICTS,
    copies,
    once_each,
    to_anchor,
    to_verdict,
)
from compartment.records import Page
from compartment.storage.connection import Row
from compartment.storage.transactions import Passage, Transaction
from compartment.text.cleaning import clean_label, clean_text

MAX_ANCHOR_CHARS = 2000
MAX_ANCHORS = 5000
MAX_PATTERNS = 500

Draft = dict[str, Any]


def draft(
    session: Session,
    text: str,
    kind: AnchorKind,
    pattern: str | None = None,
    action: Action = "warn",
    tool: str | None = None,
    project: str | None = None,
) -> Draft:
    """Return the columns of a valid anchor."""
    tool = clean_label(tool, "tool's name", 200)
    if pattern is None:
        if action != "warn" or tool:
            raise InvalidInput("Only a rule with a pattern can block, or name a tool.", "Give a pattern.")
    elif not session.caller.owner:
        # A pattern sees the tool calls of all the user's agents.
        raise Forbidden("A token's bearer cannot add a rule with a pattern.")
    elif kind != "avoid":
        raise InvalidInput("A pattern says what to avoid.", "Leave it out, or use the kind `avoid`.")
    else:
        compiled(pattern)
    return {
        "text": clean_text(text, MAX_ANCHOR_CHARS),
        "kind": kind,
        "pattern": pattern,
        "tool": tool,
        "action": action,
        "project": clean_label(project, "project"),
    }


def starter_set(session: Session, project: str | None) -> list[Draft]:
    drafts = [draft(session, text, "avoid", project=project) for text in likeness.starter_rules()]
    drafts += [draft(session, text, "follow", project=project) for text in likeness.shipped_lines("follow")]
    return [columns | {"starter": 1} for columns in drafts]


def add(session: Session, drafts: Sequence[Draft], namespace: str | None) -> list[Anchor]:
    namespace = session.namespace_to_write(namespace)
    embedded = session.engine.passages([columns["text"] for columns in drafts])
    with session.write() as transaction:
        return [
            to_anchor(_add(transaction, columns | {"namespace": namespace}, passages))
            for columns, passages in zip(drafts, embedded, strict=True)
        ]


def _add(transaction: Transaction, columns: Draft, passages: list[Passage]) -> Row:
    for row in copies(transaction, columns):
        if STRICTNESS[columns["action"]] > STRICTNESS[row["action"]]:
            return transaction.update(ANCHORS, row, {"action": columns["action"]}, "guard-tighten")
        return row
    return insert(transaction, columns, passages)


def insert(transaction: Transaction, columns: Draft, passages: list[Passage]) -> Row:
    anchors, patterns = transaction.db.execute(
        f"SELECT count(*), count(pattern) FROM {ANCHORS} WHERE namespace = ?", [columns["namespace"]]
    ).fetchone()
    full = anchors >= MAX_ANCHORS or (columns["pattern"] and patterns >= MAX_PATTERNS)
    # Whoever fills the namespace must not thereby keep the user from blocking.
    if full and columns["action"] == "warn":
        raise TooLarge(
            f"A namespace holds at most {MAX_ANCHORS:,} anchors, {MAX_PATTERNS} of them with a pattern.",
            "Remove some with `compartment guard remove`.",
        )
    stamps = {"agent": transaction.agent, "created": transaction.micros}
    return transaction.insert(ANCHORS, columns | stamps, "guard-add", passages)


def remove(session: Session, id: str, passphrase: str | None) -> Anchor:
    confirmed = _confirm(session, passphrase)
    with session.write() as transaction:
        row = transaction.find(ANCHORS, id, "anchor")
        for copy in copies(transaction, dict(row)):
            if to_anchor(copy).blocks:
                _require(confirmed)
            transaction.erase(ANCHORS, copy, "guard-remove")
    return to_anchor(row)


def remove_starter(session: Session, namespace: str | None) -> int:
    namespace = session.namespace_to_write(namespace)
    with session.write() as transaction:
        rows = transaction.select(ANCHORS, "starter AND action = 'warn' AND namespace = ?", [namespace])
        for row in rows:
            transaction.erase(ANCHORS, row, "guard-remove")
    return len(once_each(rows))


def set_action(session: Session, id: str, action: Action, passphrase: str | None) -> Anchor:
    confirmed = _confirm(session, passphrase)
    with session.write() as transaction:
        row = transaction.find(ANCHORS, id, "anchor")
        if row["pattern"] is None:
            raise Conflict("This anchor has no pattern, so it only reminds.", "Add it anew with a pattern.")
        for copy in copies(transaction, dict(row)):
            if weakens := STRICTNESS[action] < STRICTNESS[copy["action"]]:
                _require(confirmed)
            verb = "guard-weaken" if weakens else "guard-tighten"
            transaction.update(ANCHORS, copy, {"action": action}, verb)
        return to_anchor(transaction.find(ANCHORS, row["id"], "anchor"))


def _confirm(session: Session, passphrase: str | None) -> bool:
    """This is slow by design, so it comes before the transaction. A token's bearer gets no guesses."""
    if passphrase is None or not session.caller.owner:
        return False
    session.engine.database.key.confirm(passphrase)
    return True


def _require(confirmed: bool) -> None:
    if not confirmed:
        raise Forbidden(
            "Only the user can weaken or remove a rule that blocks.", "Give the vault's passphrase."
        )


def list_anchors(
    session: Session, kind: AnchorKind | None, blocking: bool, project: str | None, namespace: str | None
) -> Page[Anchor]:
    where = (
        "kind = coalesce(?, kind) AND (NOT ? OR action != 'warn') AND namespace = coalesce(?, namespace) "
        "AND (? OR project IS NULL OR project IN (SELECT value FROM json_each(?)))"
    )
    with session.read() as snapshot:
        values = [kind, blocking, namespace, not project, as_json(labels_of(snapshot, project))]
        anchors = once_each(snapshot.select(ANCHORS, where, values, STRICTEST_FIRST))
    return Page(anchors, len(anchors))


def give_feedback(session: Session, id: str, feedback: Feedback | None) -> Verdict:
    with session.read() as snapshot:
        row = snapshot.find(VERDICTS, id, "verdict")
    # A pattern has found a tool call already, and prompts are not like tool calls.
    teaches = feedback is not None and row["text"] and row["action"] in (None, "remind")
    embedded = session.engine.passages([row["text"]]) if teaches else []
    with session.write() as transaction:
        row = transaction.find(VERDICTS, row["id"], "verdict")
        if row["feedback"] != feedback:
            for example in transaction.select(ANCHORS, "verdict = ?", [row["id"]]):
                transaction.erase(ANCHORS, example, "guard-remove")
            for passages in embedded:
                columns = draft(
                    session,
                    row["text"],
                    "follow" if feedback == "dismissed" else "avoid",
                    project=row["project"],
                )
                insert(transaction, columns | {"namespace": row["namespace"], "verdict": row["id"]}, passages)
            judge, judged = (transaction.agent, transaction.micros) if feedback else (None, None)
            judgement = {"feedback": feedback, "judge": judge, "judged": judged}
            row = transaction.update(VERDICTS, row, judgement, "guard-feedback")
        return to_verdict(transaction, row)
