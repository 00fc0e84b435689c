"""The tools for passing work between agents."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from compartment import Finding, Forbidden, Handoff, InvalidInput, Page
from compartment.handoffs.records import State, notes_on, particulars
from compartment.handoffs.references import EvidenceLike, Verbatim, is_bare_id, named_evidence
from compartment.text.display import one_line, origin_notes
from compartment.text.frame import frame
from compartment_integrations.mcp.results import page_text, record_line
from compartment_integrations.mcp.tools import LIMIT, PROJECT, Call, Parameter, Tool, ToolSet

_MOST_FINDINGS = 50
_PARTICULAR_CHARS = 20_000


def _line(handoff: Handoff, call: Call) -> str:
    origin = origin_notes(handoff.project, handoff.namespace, call.labels)
    return record_line(handoff.id, handoff.title, *notes_on(handoff), *origin)


def _whole(handoff: Handoff, call: Call) -> str:
    lines = (f"{name}: {one_line(value, _PARTICULAR_CHARS)}" for name, value in particulars(handoff))
    return frame([_line(handoff, call), *lines])


def _brief(handoff: Handoff, call: Call) -> str:
    return f"Handoff {handoff.id[:8]} is {handoff.state}."


def _listed(page: Page[Handoff], call: Call) -> str:
    return page_text(page, lambda handoff: _line(handoff, call), "handoffs")


def _findings(findings: list[Finding], call: Call) -> str:
    if not findings:
        return "Nothing is overdue, and every closure holds."
    lines = [
        record_line(it.handoff_id, f"{it.title}: {it.detail}", it.problem) for it in findings[:_MOST_FINDINGS]
    ]
    return f"{frame(lines)}\nShown: {len(lines)} of {len(findings):,} findings."


def _evidence(call: Call, items: list[str]) -> list[EvidenceLike]:
    """Only a folder that the caller may name is asked whether it has a file or a commit."""
    folder = Path(call.folders[0]) if call.folders else None
    return [_by_id(item, folder) if is_bare_id(item, folder) else call.dependency(item) for item in items]


def _by_id(id: str, folder: Path | None) -> EvidenceLike:
    named = named_evidence(id, folder) if folder else id
    return Verbatim(id) if isinstance(named, str) else named


def _input(call: Call, given: str) -> Verbatim:
    """Make a path absolute if it exists, which is only asked where the caller may name files."""
    with suppress(Forbidden, InvalidInput):
        if given and os.path.exists(path := call.path(given)):
            return Verbatim(os.path.normpath(path))
    return Verbatim(given)


_ID = {"id": ""}

_TOOLS = [
    Tool(
        "handoff_open",
        "handoffs.open",
        "Ask another agent for a piece of work.",
        {
            "title": "What is asked for, in a line",
            "details": "What the receiver needs to know, and what counts as done",
            "to": "The agent's name. Without it, anyone may claim it",
            "due": "A date, or 2h, 3d",
            "inputs": Parameter(
                "Paths, artifact references or memory ids to start from",
                type=list[str],
                prepare=lambda call, given: [_input(call, item) for item in given],
            ),
            "after": "Ids of handoffs that must be closed first",
            "project": PROJECT,
            "namespace": "",
        },
        _brief,
    ),
    Tool(
        "handoff_list",
        "handoffs.list",
        "List handoffs, the most urgent first.",
        {
            "state": Parameter(default="unfinished", type=Literal["unfinished", State]),
            "agent": "Only this agent's, and those for anyone",
            "namespace": "",
            "limit": LIMIT,
            "cursor": "",
        },
        _listed,
    ),
    Tool("handoff_get", "handoffs.get", "Read one handoff in full.", _ID, _whole),
    Tool(
        "handoff_claim",
        "handoffs.claim",
        "Take a handoff on before you start. Only one agent can.",
        _ID,
        _whole,
    ),
    Tool("handoff_release", "handoffs.release", "Give up your claim, or free an abandoned one.", _ID, _brief),
    Tool(
        "handoff_close",
        "handoffs.close",
        "Finish a handoff. The evidence is fingerprinted, and audited later.",
        {
            **_ID,
            "evidence": Parameter(
                "Files, commit hashes, memory ids or artifact references", type=list[str], prepare=_evidence
            ),
            "note": "",
        },
        _brief,
    ),
    Tool(
        "handoff_cancel",
        "handoffs.cancel",
        "Withdraw a handoff that is no longer wanted.",
        {**_ID, "note": ""},
        _brief,
        destructive=True,
    ),
    Tool(
        "handoff_audit",
        "handoffs.audit",
        "Find overdue work and false closures.",
        {"namespace": ""},
        _findings,
    ),
]

TOOLSET = ToolSet(
    _TOOLS,
    "- Pass work on with handoff_open. Claim a handoff before you start it, and close it with evidence.",
)
