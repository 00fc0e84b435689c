"""Feedback. It turns a verdict's text into an anchor of its own, so undoing it is taking that away."""

from __future__ import annotations

from compartment.guard import anchors
from compartment.guard.records import Feedback, Verdict
from compartment.guard.table import ANCHORS, VERDICTS, to_verdict
from compartment.session import Session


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
                columns = anchors.draft(
                    session,
                    row["text"],
                    "follow" if feedback == "dismissed" else "avoid",
                    project=row["project"],
                )
                anchors.insert(
                    transaction, columns | {"namespace": row["namespace"], "verdict": row["id"]}, passages
                )
            judge, judged = (transaction.agent, transaction.micros) if feedback else (None, None)
            judgement = {"feedback": feedback, "judge": judge, "judged": judged}
            row = transaction.update(VERDICTS, row, judgement, "guard-feedback")
        return to_verdict(transaction, row)
