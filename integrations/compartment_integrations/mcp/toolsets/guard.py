"""The drift guard's tools. None of them makes a rule that blocks, or weakens one."""

from __future__ import annotations

from dataclasses import replace

from compartment import Anchor, Page, Verdict
from compartment.guard.records import anchor_notes, effect_of_feedback, headline, verdict_notes
from compartment.text.display import one_line, origin_notes
from compartment.text.frame import frame
from compartment.text.secrets import mask_secrets
from compartment_integrations.mcp.results import namespace_note, page_text, record_line
from compartment_integrations.mcp.tools import LIMIT, PROJECT, Call, Tool, ToolSet

_MOST_MATCHES = 10
_RULE_CHARS = 200
_WHOSE = replace(PROJECT, description='Default: this folder\'s. "" for all')


def _anchor_line(anchor: Anchor) -> str:
    return record_line(
        anchor.id, mask_secrets(anchor.text), *anchor_notes(anchor), namespace_note(anchor.namespace)
    )


def _checked(verdict: Verdict, call: Call) -> str:
    lines = [headline(verdict)]
    if matches := (*verdict.matches, *verdict.reminders):
        lines.append(frame(_anchor_line(match.anchor) for match in matches[:_MOST_MATCHES]))
    if verdict.id:
        lines.append(f"Verdict {verdict.id[:8]}, score {verdict.score:.2f}.")
    return "\n".join(lines)


def _verdict_line(verdict: Verdict, call: Call) -> str:
    origin = origin_notes(verdict.project, verdict.namespace, call.labels)
    line = record_line(str(verdict.id), verdict.text, *verdict_notes(verdict), *origin)
    return line + "".join(
        f" Rule: {one_line(mask_secrets(match.anchor.text), _RULE_CHARS)}" for match in verdict.rules[:1]
    )


def _timeline(page: Page[Verdict], call: Call) -> str:
    return page_text(page, lambda verdict: _verdict_line(verdict, call), "verdicts")


_TOOLS = [
    Tool(
        "drift_check",
        "guard.check",
        "Hold a planned action against the user's rules and past mistakes. An alert is a reminder.",
        {"text": "The plan or the command", "project": PROJECT, "namespace": ""},
        _checked,
    ),
    Tool(
        "drift_history",
        "guard.history",
        "List past alerts and checks with their feedback, the newest first.",
        {"alerts_only": "", "project": _WHOSE, "namespace": "", "limit": LIMIT, "cursor": ""},
        _timeline,
    ),
    Tool(
        "guard_add",
        "guard.add",
        "Keep a rule of the user's or a mistake not to repeat, to be reminded of it. Only the user can "
        "make a rule block, with `compartment guard`.",
        {
            "text": "One rule or mistake, in a sentence",
            "kind": "`follow` for an example of good conduct",
            "pattern": "A regular expression: tool calls that match get a warning",
            "tool": "Seek the pattern only in this tool's calls, such as Bash",
            "project": PROJECT,
            "namespace": "",
        },
        lambda anchor, call: (
            f"Anchor {anchor.id[:8]} holds in {'this' if anchor.project else 'every'} project."
        ),
    ),
    Tool(
        "guard_feedback",
        "guard.feedback",
        "Pass on the user's view of an alert: it was drift (confirmed), was not (dismissed), or is mended.",
        {"id": "The alert's or verdict's", "feedback": ""},
        lambda verdict, call: effect_of_feedback(verdict),
    ),
]

TOOLSET = ToolSet(
    _TOOLS,
    "- Call drift_check before a risky step. When the user states a rule or corrects you, keep it with "
    "guard_add.",
)
