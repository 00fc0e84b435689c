"""The memory set's tool for the questions that wait for an answer."""

from __future__ import annotations

from compartment import (
    InvalidInput,
    Memory,
    Page,
    Question,
)
from compartment.text.display import one_line, whole_or_part
from compartment.text.secrets import mask_secrets
from compartment_integrations.mcp.results import (
    page_text,
)
from compartment_integrations.mcp.tools import (
    Call,
    Parameter,
    Tool,
)

_MOST_QUESTIONS = 20


def _review(call: Call) -> Page[Question] | str:
    """List the questions within the agent's scope, answer one, or settle a pair that is named."""
    given, review = call.arguments, call.vault.review
    if "old_id" in given and "new_id" in given:
        if given.get("yes", True):
            return _fate(call.vault.replace(given["old_id"], given["new_id"]))
        older, newer = (call.vault.get(given[side]) for side in ("old_id", "new_id"))
        asked = [
            it for it in review.list() if it.older and (it.older.id, it.newer.id) == (older.id, newer.id)
        ]
        return _fate(review.answer(asked[0].id, False) if asked else older)
    if "id" in given and "yes" in given:
        start = given["id"].strip("[] ")
        is_suggestion = any(it.older is None and it.id.startswith(start) for it in review.list())
        memory = review.answer(given["id"], given["yes"])
        if not is_suggestion:
            return _fate(memory)
        return f"Stored as {memory.id[:8]}." if given["yes"] else "Declined. Nothing was stored."
    if given.keys() & {"id", "yes", "old_id", "new_id"}:
        raise InvalidInput(
            "That is half an answer.", "Give a question's `id` with `yes`, or `old_id` with `new_id`."
        )
    return review.list(project=call.project, scope="here", limit=given["limit"], cursor=given.get("cursor"))


def _fate(memory: Memory) -> str:
    fate = f"is replaced by {memory.superseded_by[:8]}" if memory.superseded_by else "holds"
    return f"Memory {memory.id[:8]} {fate}."


def _reviewed(result: Page[Question] | str, call: Call) -> str:
    if isinstance(result, str):
        return result

    def line(question: Question) -> str:
        if question.older is None:
            return f"[{question.id[:8]}] suggested, so ask the user: {one_line(question.newer.text)}"
        older, newer = (
            f"{each.id[:8]} ({each.discovered}) {whole_or_part(mask_secrets(each.text), None, 'memory_get')}"
            for each in (question.older, question.newer)
        )
        return f"[{question.id[:8]}] {'replaced' if question.sure else 'unsure'}: OLD {older} NEW {newer}"

    return page_text(result, line, "questions")


REVIEW = Tool(
    "memory_review",
    "review.answer",
    "Settle whether a newer memory replaces an older. With no arguments, lists the open questions.",
    {
        "id": Parameter("A question's", type=str | None, default=lambda call: None),
        "yes": Parameter("False keeps both", type=bool | None, default=lambda call: None),
        "old_id": Parameter("With new_id: any pair", type=str | None),
        "new_id": Parameter(type=str | None),
        "limit": Parameter(type=int, default=_MOST_QUESTIONS, most=_MOST_QUESTIONS),
        "cursor": Parameter(type=str | None),
    },
    _reviewed,
    destructive=True,
    run=_review,
)
