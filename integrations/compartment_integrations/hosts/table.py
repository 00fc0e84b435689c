"""The hosts that Compartment can connect, and where each keeps its settings on this machine."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from compartment import InvalidInput


@dataclass(frozen=True)
class ServerList:
    """A file's list of MCP servers."""

    path: Path
    keys: tuple[str, ...] = ("mcpServers",)
    defaults: Mapping[str, Any] = field(
        default_factory=dict
    )  # What this host's entries need besides a command.
    caller: str | None = None  # The name on what is stored through it, if not the host's.
    named_items: bool = False  # A list of entries that each have a `name`, and not a table of names.
    one_list: bool = False  # The command and its arguments are one list, and `env` is `environment`.
    in_use: bool = True  # Lists that are not in use get no entry, but lose one on removal.


@dataclass(frozen=True)
class Hook:
    event: str  # The host's name for the moment.
    action: str  # The first argument of `compartment-hook`.
    matcher: str | None = None

    @property
    def captures(self) -> bool:
        return self.action == "capture"


@dataclass(frozen=True)
class HookFile:
    """The file that lists a host's hook commands."""

    host: str
    path: Path
    hooks: tuple[Hook, ...]
    defaults: Mapping[str, Any]  # What an entry needs besides a command.
    line_key: str | None = "command"  # The key of a shell line. With None, a program and its `args`.
    grouped: bool = True  # Entries stand in groups, each with a matcher.
    required: Mapping[str, Any] = field(default_factory=dict)  # What the file needs besides hooks.
    failure_blocks: bool = False  # A hook that cannot be run stops the agent's call.
    shared: bool = False  # The file lists the MCP servers too.
    approval: str | None = None  # What the user must do before the host runs them.


@dataclass(frozen=True)
class Plugin:
    """A script that the host loads, and the settings file in which it must be enabled."""

    host: str
    script: Path
    settings: Path | None = None


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    program: str
    folder: Path
    servers: tuple[ServerList, ...] = ()
    skills: Path | None = None
    hooks: HookFile | None = None
    plugin: Plugin | None = None
    provider: bool = False  # Whether it takes the Hermes plugin.
    has_memory_files: bool = False

    @property
    def can_capture(self) -> bool:
        return bool(self.provider or self.hooks or self.plugin)

    @property
    def found(self) -> bool:
        in_use = (servers.path for servers in self.servers if servers.in_use)
        return self.folder.is_dir() or any(map(os.path.exists, in_use)) or bool(shutil.which(self.program))


def all_hosts() -> list[Host]:
    """Built on each call, since the paths follow the environment."""
    home, stdio = Path.home(), {"type": "stdio"}
    claude = _moved("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _moved("CODEX_HOME", home / ".codex")
    cursor = home / ".cursor"
    gemini = _moved("GEMINI_CLI_HOME", home) / ".gemini"
    hermes = _moved("HERMES_HOME", _local_data() / "hermes" if sys.platform == "win32" else home / ".hermes")
    openclaw = _moved("OPENCLAW_STATE_DIR", _openclaw_profile(_moved("OPENCLAW_HOME", home)))
    copilot = _moved("COPILOT_HOME", home / ".copilot")
    opencode = _moved("XDG_CONFIG_HOME", home / ".config") / "opencode"
    vscode = _applications() / "Code" / "User"
    zed = {"win32": _applications() / "Zed", "darwin": home / ".config" / "zed"}.get(
        sys.platform, _applications() / "zed"
    )
    claude_code = ServerList(
        _moved("CLAUDE_CONFIG_DIR", home) / ".claude.json", defaults=stdio, caller="claude-code"
    )
    # Without a timeout of its own, OpenClaw gives the tool list 1.5 s.
    openclaw_servers = ServerList(
        _moved("OPENCLAW_CONFIG_PATH", openclaw / "openclaw.json"),
        ("mcp", "servers"),
        {"requestTimeoutMs": 60_000},
    )
    codex_servers = ServerList(codex / "config.toml", ("mcp_servers",), {"startup_timeout_sec": 30})
    vscode_servers = ServerList(vscode / "mcp.json", ("servers",), stdio)
    return [
        Host(
            "claude",
            "Claude",
            "claude",
            claude,
            (claude_code, _claude_desktop()),
            claude / "skills",
            hooks=_claude_hooks(claude),
            has_memory_files=True,
        ),
        Host(
            "hermes", "Hermes", "hermes", hermes, (), hermes / "skills", provider=True, has_memory_files=True
        ),
        Host(
            "openclaw",
            "OpenClaw",
            "openclaw",
            openclaw,
            (openclaw_servers,),
            openclaw / "skills",
            plugin=Plugin("openclaw", openclaw / "extensions/compartment/index.js", openclaw_servers.path),
            has_memory_files=True,
        ),
        Host("codex", "Codex", "codex", codex, (codex_servers,), codex / "skills", _codex_hooks(codex)),
        Host(
            "cursor",
            "Cursor",
            "cursor",
            cursor,
            (ServerList(cursor / "mcp.json", defaults=stdio),),
            cursor / "skills",
            _cursor_hooks(cursor),
        ),
        Host(
            "gemini",
            "Gemini CLI",
            "gemini",
            gemini,
            (ServerList(gemini / "settings.json"),),
            gemini / "skills",
            _gemini_hooks(gemini),
        ),
        Host(
            "opencode",
            "OpenCode",
            "opencode",
            opencode,
            _opencode(opencode),
            opencode / "skills",
            plugin=Plugin("opencode", opencode / "plugins" / "compartment.js"),
        ),
        Host(
            "copilot",
            "Copilot CLI",
            "copilot",
            copilot / "session-state",
            (ServerList(copilot / "mcp-config.json", defaults={"type": "local", "tools": ["*"]}),),
            # VS Code's skill lies in this host's folder, and serves both.
            hooks=_copilot_hooks(copilot),
        ),
        Host(
            "cline",
            "Cline",
            "cline",
            home / ".cline",
            _cline(home / ".cline", vscode),
            home / ".cline" / "skills",
        ),
        Host("continue", "Continue", "cn", home / ".continue", _continue(home / ".continue")),
        Host("zed", "Zed", "zed", zed, (ServerList(zed / "settings.json", ("context_servers",)),)),
        Host(
            "vscode",
            "VS Code",
            "code",
            vscode,
            (vscode_servers,),
            copilot / "skills",
        ),
    ]


_PRODUCTS = {
    "claudecode": "claude",
    "claudedesktop": "claude",
    "codexcli": "codex",
    "copilotcli": "copilot",
    "geminicli": "gemini",
    "hermesagent": "hermes",
    "visualstudiocode": "vscode",
}


def host_named(name: str) -> Host:
    """Take a host's name or its product's, such as `claude-code` or `VS Code`."""
    hosts = {host.name: host for host in all_hosts()}
    spelt = "".join(filter(str.isalnum, name.lower()))
    if (host := hosts.get(_PRODUCTS.get(spelt, spelt))) is None:
        raise InvalidInput(f"There is no host named {name[:40]!r}.", f"Choose from {', '.join(hosts)}.")
    return host


def _hooks(start: str, prompt: str, tool: str, *captures: str) -> tuple[Hook, ...]:
    telling = Hook(start, "session-start"), Hook(prompt, "prompt"), Hook(tool, "pre-tool")
    return (*telling, *(Hook(event, "capture") for event in captures))


def _claude_hooks(folder: Path) -> HookFile:
    hooks = _hooks("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "PreCompact", "SessionEnd")
    edits = Hook("PostToolUse", "post-tool", "Write|Edit|MultiEdit")
    return HookFile(
        "claude", folder / "settings.json", (*hooks[:3], edits, *hooks[3:]), {"timeout": 10}, None
    )


def _codex_hooks(folder: Path) -> HookFile:
    hooks = _hooks("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
    approval = "Codex skips a hook until you trust it: start Codex and review them with /hooks."
    return HookFile("codex", folder / "hooks.json", hooks, {"timeout": 10}, approval=approval)


def _gemini_hooks(folder: Path) -> HookFile:
    hooks = _hooks("SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent")
    return HookFile("gemini", folder / "settings.json", hooks, {"timeout": 10_000}, shared=True)


def _cursor_hooks(folder: Path) -> HookFile:
    hooks = _hooks(
        "sessionStart", "beforeSubmitPrompt", "preToolUse", "beforeSubmitPrompt", "afterAgentResponse"
    )
    return HookFile(
        "cursor", folder / "hooks.json", hooks, {"timeout": 10}, grouped=False, required={"version": 1}
    )


def _copilot_hooks(folder: Path) -> HookFile:
    return HookFile(
        "copilot",
        folder / "hooks" / "compartment.json",
        _hooks("sessionStart", "userPromptTransformed", "preToolUse", "agentStop"),
        {"timeoutSec": 10},
        "powershell" if sys.platform == "win32" else "bash",
        grouped=False,
        required={"version": 1},
        failure_blocks=True,
    )


def _opencode(folder: Path) -> tuple[ServerList, ...]:
    commented = (folder / "opencode.jsonc").exists()
    return tuple(
        ServerList(folder / name, ("mcp",), {"type": "local"}, one_list=True, in_use=in_use)
        for name, in_use in (("opencode.json", not commented), ("opencode.jsonc", commented))
    )


def _claude_desktop() -> ServerList:
    folder = _applications() / "Claude"
    if sys.platform == "win32":
        # The Microsoft Store's build reads a copy of the folder inside its package.
        folder = next(_local_data().glob("Packages/Claude_*/LocalCache/Roaming/Claude"), folder)
    return ServerList(folder / "claude_desktop_config.json", caller="claude-desktop", in_use=folder.is_dir())


def _cline(folder: Path, vscode: Path) -> tuple[ServerList, ...]:
    name = "settings/cline_mcp_settings.json"
    extension = vscode / "globalStorage" / "saoudrizwan.claude-dev"
    return (
        ServerList(
            _moved("CLINE_MCP_SETTINGS_PATH", folder / "data" / name),
            in_use=(folder / "data").is_dir()
            or "CLINE_MCP_SETTINGS_PATH" in os.environ
            or not extension.is_dir(),
        ),
        ServerList(extension / name, in_use=extension.is_dir()),
    )


def _continue(folder: Path) -> tuple[ServerList, ...]:
    # A config.yaml of our making would take the place of the user's models, so we never create one.
    config = folder / "config.yaml"
    return (
        ServerList(config, named_items=True, in_use=config.exists()),
        ServerList(folder / "mcpServers" / "compartment.json", in_use=not config.exists()),
    )


def _openclaw_profile(home: Path) -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    return home / (".openclaw" if profile.lower() in ("", "default") else f".openclaw-{profile}")


def _applications() -> Path:
    if sys.platform == "win32":
        return _moved("APPDATA", Path.home() / "AppData" / "Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return _moved("XDG_CONFIG_HOME", Path.home() / ".config")


def _local_data() -> Path:
    return _moved("LOCALAPPDATA", Path.home() / "AppData" / "Local")


def _moved(variable: str, default: Path) -> Path:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else default
