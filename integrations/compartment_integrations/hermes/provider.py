"""Hermes's callbacks. Tools go to the MCP server; recall and capture go to `compartment-hook`."""

from __future__ import annotations

import functools
import json
import logging
import os
import subprocess
import uuid
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from .mcp_client import NO_WINDOW, McpClient, ServerFailed, environment

HOOK_TIMEOUT_SECONDS = 6  # Hermes abandons a prefetch after 8.
MEMORY_FILES = {"memory": "MEMORY.md", "user": "USER.md"}
REMEDY = "The user can run `compartment doctor`."

log = logging.getLogger(__name__)


class CompartmentProvider:
    def __init__(self, launch_file: Path) -> None:
        launch = json.loads(launch_file.read_bytes())
        server, hook = launch["server"], launch["hook"]
        self._hook_command: list[str] = [hook["command"], *hook["args"]]
        self._program: str = server["command"]
        self._server_command = (server["command"], *server["args"])
        self._server_env = tuple(server.get("env", {}).items())
        self._used: set[McpClient] = set()
        self._folder = working_folder()
        self._tools: list[dict[str, Any]] = []
        self._home = launch_file.parents[2]
        self._session = ""
        self._may_write = True

    @property
    def name(self) -> str:
        return "compartment"

    @property
    def _server(self) -> McpClient:
        """A server belongs to one project, and each chat of the gateway may work in another."""
        folder = ("CLAUDE_PROJECT_DIR", self._folder)
        server = _shared_server(self._server_command, (*self._server_env, folder))
        self._used.add(server)
        return server

    def is_available(self) -> bool:
        # A locked vault counts as available: Hermes asks only once, and the user may unlock later.
        return os.path.isfile(self._program)

    def initialize(self, session_id: str, **details: Any) -> None:
        self._session, self._folder = session_id, working_folder()
        self._home = Path(details.get("hermes_home") or self._home)
        self._may_write = details.get("agent_context", "primary") == "primary"

    def on_turn_start(self, *_: Any, **__: Any) -> None:
        # A chat's folder is a context variable, which the threads of `prefetch` and `sync_turn` do not see.
        self._folder = working_folder()

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        self._session = new_session_id

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return [
            {
                "name": tool["name"],
                "description": tool.get("description", ""),
                "parameters": tool["inputSchema"],
            }
            for tool in self._listed_tools()
        ]

    def handle_tool_call(self, tool_name: str, args: Mapping[str, Any], **_: Any) -> str:
        if not self._may_write and not self._only_reads(tool_name):
            text, failed = "Only the primary agent may change memory.", True
        else:
            try:
                text, failed = self._server.call(tool_name, args or {})
            except ServerFailed as error:
                text, failed = f"Compartment did not answer ({error}). {REMEDY}", True
        return json.dumps({"error" if failed else "result": text}, ensure_ascii=False)

    def system_prompt_block(self) -> str:
        self._listed_tools()
        brief = self._hook("session-start", session_id=self._session, source="startup")
        return "\n\n".join(filter(None, (self._server.instructions, brief)))

    def prefetch(self, query: str, *, session_id: str = "", **_: Any) -> str:
        return self._hook("prompt", session_id=session_id or self._session, prompt=query)

    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "", **_: Any) -> None:
        if self._may_write:
            said = (("user", user_content), ("assistant", assistant_content))
            turns = [
                {"id": uuid.uuid4().hex, "speaker": speaker, "text": text} for speaker, text in said if text
            ]
            self._hook("capture", session_id=session_id or self._session, turns=turns)

    def on_memory_write(self, action: str, target: str, content: str, metadata: Any = None, **_: Any) -> None:
        # The file is already written. Reading it whole treats an addition, a replacement and a removal alike.
        if self._may_write and target in MEMORY_FILES:
            path = self._home / "memories" / MEMORY_FILES[target]
            self._hook("post-tool", session_id=self._session, tool_input={"file_path": str(path)})

    def shutdown(self) -> None:
        for server in list(self._used):
            server.close()

    def _listed_tools(self) -> list[dict[str, Any]]:
        if not self._tools:
            try:
                self._tools = self._server.tools()
            except ServerFailed as error:
                log.warning("Compartment's tools are missing (%s). %s", error, REMEDY)
        return self._tools

    def _only_reads(self, name: str) -> bool:
        hints = (tool.get("annotations", {}) for tool in self._listed_tools() if tool["name"] == name)
        return any(hint.get("readOnlyHint") for hint in hints)

    def _hook(self, event: str, **fields: Any) -> str:
        """Return the text that the hook offers the model. A turn never fails for want of memory."""
        program, *options = self._hook_command
        try:
            output = subprocess.run(
                [program, event, *options],
                input=json.dumps({"cwd": self._folder, **fields}).encode(),
                capture_output=True,
                timeout=HOOK_TIMEOUT_SECONDS,
                env=environment({}),
                creationflags=NO_WINDOW,
            ).stdout
            reply = json.loads(output or b"{}")
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            log.warning("Compartment's %s hook failed (%s). %s", event, type(error).__name__, REMEDY)
            return ""
        return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))


def working_folder() -> str:
    """Return where the agent works. The gateway's own process stays where it was installed."""
    try:
        folder: str = os.fspath(import_module("agent.runtime_cwd").resolve_agent_cwd())
    except (ImportError, AttributeError, OSError):
        folder = ""
    if folder and folder != os.getcwd():
        return os.path.abspath(folder)
    # Hermes passes over a folder that is gone or on another machine, but it still names the project.
    configured = os.path.expanduser(os.environ.get("TERMINAL_CWD", "").strip())
    return (
        configured
        if os.path.isabs(configured) and not (folder and os.path.isdir(configured))
        else os.getcwd()
    )


@functools.cache
def _shared_server(command: tuple[str, ...], env: tuple[tuple[str, str], ...]) -> McpClient:
    """Hermes's gateway makes a provider for every chat, and those of one folder use one server."""
    return McpClient(command, dict(env), "hermes")
