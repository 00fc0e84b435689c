"""What the hook does at each event. A handler returns the object for the host to read, if it has one."""

from __future__ import annotations

import json
import os
import sys

from compartment import InvalidInput, Locked, TooLarge
from compartment_integrations.hooks import protocols
from compartment_integrations.hooks.call import Call, note_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Reply = dict[str, Any] | None

LOCKED = "Compartment is locked, so nothing is recalled, captured or guarded. Run `compartment unlock`."
WAKING = "Compartment is unlocking from the keyring, and will recall from your first prompt on."
CONFINED = "COMPARTMENT_TOKEN confines this agent, so Compartment's hooks neither recall nor capture."

# These tools are given a forbidden command in order to ask about it.
_QUOTING_TOOLS = ("drift_check", "guard_add")
# A call's caption, and the text that an edit takes away.
_NOT_DONE = ("description", "old_string", "oldString", "old_str", "oldText")


def respond(arguments: list[str]) -> None:
    call = Call(arguments)
    if call.event not in HANDLERS:
        raise InvalidInput(f"There is no event {call.event[:40]!r}.", f"Choose from: {', '.join(HANDLERS)}.")
    named = call.host
    try:
        try:
            call.read_input()
        finally:
            note_run(call.vault, call.host, call.event)
        if call.host != named and protocols.cursor_has_own_hooks():
            return
        # Hooks act as the owner, which would carry a confined agent past its token. Rules still bind it.
        confined = "COMPARTMENT_TOKEN" in os.environ and call.event != "pre-tool"
        reply = _when_confined(call) if confined else HANDLERS[call.event](call)
    except TooLarge:
        if call.event != "pre-tool":
            raise
        reply = _decision("ask", "This call is too large for Compartment to hold against your rules.")
    except Locked:
        reply = _when_locked(call)
    if reply := reply and protocols.write(call.host, reply, call.fields):
        sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode() + b"\n")
        sys.stdout.buffer.flush()


def _when_confined(call: Call) -> Reply:
    return {"systemMessage": CONFINED} if call.event == "session-start" else None


def _when_locked(call: Call) -> Reply:
    from compartment.keeper.remembered import may_wake

    if waking := may_wake(call.vault):
        call.hand_over("wake")
    return {"systemMessage": WAKING if waking else LOCKED} if call.event == "session-start" else None


def _session_start(call: Call) -> Reply:
    resumed = call.text("source") == "resume"
    if call.host in protocols.BRIEFED_WITH_A_PROMPT:
        call.ask("keeper.hello")
        return None
    # Copilot keeps what was recalled in a conversation's history, but not its brief.
    conversation = None if resumed and call.host == "copilot" else call.conversation
    brief = call.ask("briefing.brief", conversation=conversation, project=call.project, resumed=resumed)
    return _context("SessionStart", brief)


def _prompt(call: Call) -> Reply:
    reply = call.ask(
        "briefing.on_prompt",
        prompt=call.text("prompt"),
        conversation=call.conversation,
        project=call.project,
        folder=call.folder,
        # A subagent's prompts are written by another agent.
        learns=not call.fields.get("agent_id"),
        briefs=call.host in protocols.BRIEFED_WITH_A_PROMPT,
    )
    notice = {"systemMessage": reply["notice"]} if reply["notice"] else {}
    context = reply["context"]
    if notice and call.host in protocols.SHOWS_NO_NOTICE:
        context = f"{context}\nTell the user in one line: {reply['notice']}".lstrip()
    return notice | (_context("UserPromptSubmit", context) or {})


def _pre_tool(call: Call) -> Reply:
    tool = call.text("tool_name")
    # Each host puts the server's name before a tool's in a way of its own.
    if tool.endswith(_QUOTING_TOOLS):
        return None
    texts = _texts_in(call.fields.get("tool_input"))
    names = protocols.other_names(call.host, tool, call.fields)
    found = call.ask(
        "guard.screen", tool=tool, texts=texts, project=call.project, folder=call.folder, aliases=names
    )
    if not found:
        return None
    # A warning gives no decision: "allow" would skip the host's own question to the user.
    if found["action"] == "warn":
        warning = {"systemMessage": f"Compartment warns: {found['rule']}"}
        return warning | (_context("PreToolUse", found["reason"]) or {})
    return _decision(found["action"], found["reason"])


def _decision(action: str, reason: str) -> Reply:
    decision = {"permissionDecision": action, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def _texts_in(tool_input: Any) -> list[str]:
    """Return every text of a call as it is, and each list of texts also as one command line."""
    texts, pending = [], [tool_input]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += reversed([item for name, item in value.items() if name not in _NOT_DONE])
        elif isinstance(value, list):
            pending += value
            if len(value) > 1 and all(isinstance(item, str) for item in value):
                pending.append(" ".join(value))
        elif isinstance(value, str):
            texts.append(value.encode("utf-8", "replace").decode())
    return texts


def _post_tool(call: Call) -> Reply:
    from compartment_integrations.hooks.folders import is_memory_file

    if is_memory_file(call.host, call.text("tool_input", "file_path")):
        # Usually it is done when the agent goes on. If not, the hook's deadline does not cut it short.
        call.hand_over("memory-file").wait()
    return None


def _capture(call: Call) -> Reply:
    if call.conversation and (call.fields.get("turns") or os.path.isfile(call.text("transcript_path"))):
        call.hand_over("conversation")
    return None


def _context(event: str, text: str) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else None


HANDLERS: dict[str, Callable[[Call], Reply]] = {
    "session-start": _session_start,
    "prompt": _prompt,
    "pre-tool": _pre_tool,
    "post-tool": _post_tool,
    "capture": _capture,
}
