"""Each host's way of talking to a hook. The events are written in Claude Code's, and translated here.

The plugins for Hermes, OpenClaw and OpenCode are ours, and speak Claude Code's themselves.
"""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fields = dict[str, Any]

CANNOT_ASK = (
    "This rule needs the user's approval, which cannot be asked for here. Leave the step to the user."
)

# Names of one tool in different hosts, Claude Code's first. A rule for any of them holds for all.
_SAME_TOOLS = (
    ("bash", "shell", "powershell", "run_shell_command", "exec", "exec_command", "shell_command"),
    ("edit", "multiedit", "replace", "apply_patch", "patch"),
    ("write", "write_file", "create", "apply_patch", "patch"),
    ("read", "read_file", "view"),
    ("grep", "grep_search", "rg"),
    ("webfetch", "web_fetch"),
    ("websearch", "web_search", "google_web_search"),
)
# Cursor says only `MCP:TOOL`. The others join the server's name and the tool's.
_UNNAMED_SERVER = "unnamed"
_AFTER_THE_SERVER = {"copilot": "-", "opencode": "_", "openclaw": "__"}
#: Gemini puts a brief before the first prompt, and then drops that prompt when the conversation is resumed.
BRIEFED_WITH_A_PROMPT = ("gemini",)
SHOWS_NO_NOTICE = ("copilot", "cursor", "hermes", "openclaw")
_CANNOT_ASK = ("codex", "cursor", "opencode")


def host_of(named: str, fields: Fields) -> str:
    """Cursor runs Claude Code's hooks too. Its variables prove nothing: Claude may run in its terminal."""
    return "cursor" if named == "claude" and "cursor_version" in fields else named


def cursor_has_own_hooks() -> bool:
    try:
        with open(os.path.expanduser(os.path.join("~", ".cursor", "hooks.json")), "rb") as file:
            return b"compartment-hook" in file.read()
    except OSError:
        return False


def other_names(host: str, tool: str, fields: Fields) -> list[str]:
    """Return what else a rule may call a tool."""
    own = {tool.lower()} | ({"edit"} if (host, tool) == ("cursor", "Write") else set())
    names = [name for same in _SAME_TOOLS if own.intersection(same) for name in same]
    if isinstance(server := fields.get("mcp_context"), dict):
        names.append(f"mcp__{server.get('server_name')}__{server.get('tool_name')}"[:200])
    return names or [name[:200] for name in _as_mcp_tool(host, tool)]


def _as_mcp_tool(host: str, tool: str) -> list[str]:
    """Return what Claude Code might call an MCP tool. A server's name may hold the host's separator too."""
    if host == "cursor":
        return [f"mcp__{_UNNAMED_SERVER}__{tool[4:]}"] if tool.startswith("MCP:") else []
    if not (separator := _AFTER_THE_SERVER.get(host)):
        return []
    parts = tool.split(separator, 8)
    return [f"mcp__{separator.join(parts[:at])}__{separator.join(parts[at:])}" for at in range(1, len(parts))]


def read(host: str, fields: Fields) -> Fields:
    """Return a host's input, with the fields that Claude Code would have sent."""
    reader = {"copilot": _from_copilot, "cursor": _from_cursor, "gemini": _from_gemini}.get(host)
    return fields | reader(fields) if reader else fields


def write(host: str, reply: Fields, fields: Fields) -> Fields:
    """Return a reply as the host takes it."""
    inner = reply.get("hookSpecificOutput", {})
    if inner.get("permissionDecision") == "ask" and host in _CANNOT_ASK:
        # These hosts would run the call unasked.
        reason = f"{inner['permissionDecisionReason']}\n{CANNOT_ASK}"
        inner = inner | {"permissionDecision": "deny", "permissionDecisionReason": reason}
        reply = reply | {"hookSpecificOutput": inner}
    if host == "copilot":
        return _to_copilot(inner, fields)
    if host == "cursor":
        return _to_cursor(inner)
    return _to_gemini(inner, reply.get("systemMessage")) if host == "gemini" else reply


def _from_copilot(fields: Fields) -> Fields:
    arguments = fields.get("toolArgs")
    if isinstance(arguments, str) and arguments.startswith("{"):
        try:  # noqa: SIM105 - contextlib is slow to import
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            pass
    return {
        "session_id": fields.get("sessionId"),
        "transcript_path": fields.get("transcriptPath"),
        "tool_name": fields.get("toolName"),
        "tool_input": arguments,
    }


def _to_copilot(inner: Fields, fields: Fields) -> Fields:
    if inner.get("hookEventName") != "UserPromptSubmit":
        return {name: value for name, value in inner.items() if name != "hookEventName"}
    prompt = fields.get("transformedPrompt") or fields.get("prompt")
    return {"modifiedTransformedPrompt": f"{prompt}\n\n{inner['additionalContext']}"}


def _from_cursor(fields: Fields) -> Fields:
    roots = fields.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots else None
    return {
        "session_id": fields.get("conversation_id") or fields.get("session_id"),
        "cwd": fields.get("cwd") or root,
        "transcript_path": None,
        "turns": _turns(fields.get("generation_id"), fields.get("prompt"), fields.get("text")),
    }


def _to_cursor(inner: Fields) -> Fields:
    if reason := inner.get("permissionDecisionReason"):
        return {"permission": inner["permissionDecision"], "user_message": reason, "agent_message": reason}
    return {"additional_context": inner["additionalContext"]} if inner else {}


def _from_gemini(fields: Fields) -> Fields:
    prompt = fields.get("prompt")
    return {
        "transcript_path": None,
        "turns": _turns(fields.get("timestamp"), prompt, fields.get("prompt_response")),
    }


def _to_gemini(inner: Fields, notice: str | None) -> Fields:
    reply: Fields = {"systemMessage": notice} if notice else {}
    if reason := inner.get("permissionDecisionReason"):
        return {"decision": inner["permissionDecision"], "reason": reason, "systemMessage": reason}
    if inner.get("hookEventName") == "UserPromptSubmit":
        reply["hookSpecificOutput"] = inner | {"hookEventName": "BeforeAgent"}
    return reply


def _turns(exchange: object, prompt: object, answer: object) -> list[Fields]:
    """An exchange may have several answers, so a turn's id also depends on its text."""
    import zlib

    return [
        {
            "id": f"{exchange}-{speaker}-{zlib.crc32(text.encode('utf-8', 'replace')):08x}",
            "speaker": speaker,
            "text": text,
        }
        for speaker, text in (("user", prompt), ("assistant", answer))
        if isinstance(text, str) and text
    ]
