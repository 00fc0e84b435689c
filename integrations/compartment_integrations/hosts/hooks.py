"""Compartment's entries among Claude Code's hooks."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from compartment_integrations.hooks.call import last_runs
from compartment_integrations.hosts.config_file import ConfigFile, KeyPath, snippet
from compartment_integrations.hosts.launch import Launch, hook_launch
from compartment_integrations.hosts.steps import Step, add_to_config, remove_from_config

PART = "hooks"
TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Hook:
    event: str  # Claude Code's name for the moment.
    action: str  # The first argument of `compartment-hook`.
    matcher: str | None = None

    @property
    def captures(self) -> bool:
        return self.action == "capture"


HOOKS = (
    Hook("SessionStart", "session-start"),
    Hook("UserPromptSubmit", "prompt"),
    Hook("PreToolUse", "pre-tool"),
    Hook("PostToolUse", "post-tool", "Write|Edit|MultiEdit"),
    Hook("Stop", "capture"),
    Hook("PreCompact", "capture"),
    Hook("SessionEnd", "capture"),
)


@dataclass(frozen=True)
class HookState:
    event: str
    optional: bool
    installed: bool
    command: str | None = None
    vault: Path | None = None
    last_run: datetime | None = None

    @property
    def summary(self) -> str:
        if not self.installed:
            return "not installed" + (" (it captures conversations)" if self.optional else "")
        return when_run(self.last_run)


def when_run(instant: datetime | None) -> str:
    return f"last ran {instant.astimezone():%Y-%m-%d %H:%M}" if instant else "has not run yet"


def configured(settings: Path) -> dict[Hook, Launch]:
    config = ConfigFile(settings)
    return {hook: Launch.read(config.get(*keys)) for hook in HOOKS for keys in _ours(config, hook.event)}


def states(settings: Path) -> list[HookState]:
    present, found = configured(settings), []
    for hook in HOOKS:
        if launch := present.get(hook):
            last_run = last_runs(launch.vault).get(hook.action)
            found.append(HookState(hook.event, hook.captures, True, launch.command, launch.vault, last_run))
        else:
            found.append(HookState(hook.event, hook.captures, False))
    return found


def are_switched_off(settings: Path) -> bool:
    return ConfigFile(settings).get("disableAllHooks") is True


def add(settings: Path, vault: Path, *, capture: bool | None, dry_run: bool) -> Step:
    """With `capture=None`, the hooks that capture conversations stay if they are there."""

    def edit(config: ConfigFile) -> bool:
        present = [hook for hook in HOOKS if _ours(config, hook.event)]
        capturing = any(hook.captures for hook in present) if capture is None else capture
        for hook in HOOKS:
            if hook.captures and not capturing:
                _take_out(config, hook.event)
            elif places := _ours(config, hook.event):
                for name, value in hook_launch(vault, hook.action).as_entry().items():
                    config.set((*places[0], name), value)
            else:
                config.set(
                    ("hooks", hook.event, len(_list(config, "hooks", hook.event))), _group(hook, vault)
                )
        return not present

    groups = {hook.event: [_group(hook, vault)] for hook in HOOKS if capture or not hook.captures}
    return add_to_config(PART, settings, edit, snippet(settings, ("hooks",), groups), dry_run=dry_run)


def remove(settings: Path, *, dry_run: bool) -> list[Step]:
    def edit(config: ConfigFile) -> None:
        for hook in HOOKS:
            _take_out(config, hook.event)

    return remove_from_config(PART, settings, edit, dry_run=dry_run)


def _group(hook: Hook, vault: Path) -> dict[str, Any]:
    # With `args`, Claude Code uses no shell, so no path needs quoting.
    handler = {"type": "command", **hook_launch(vault, hook.action).as_entry(), "timeout": TIMEOUT_SECONDS}
    return ({"matcher": hook.matcher} if hook.matcher else {}) | {"hooks": [handler]}


def _ours(config: ConfigFile, event: str) -> list[KeyPath]:
    return [
        ("hooks", event, group, "hooks", position)
        for group in range(len(_list(config, "hooks", event)))
        for position, handler in enumerate(_list(config, "hooks", event, group, "hooks"))
        if Launch.read(handler).runs("compartment-hook")
    ]


def _take_out(config: ConfigFile, event: str) -> None:
    for keys in reversed(_ours(config, event)):
        has_group_to_itself = len(_list(config, *keys[:-1])) == 1
        config.delete(keys[:-2] if has_group_to_itself else keys)
        config.prune(("hooks", event))


def _list(config: ConfigFile, *keys: str | int) -> list[Any]:
    value = config.get(*keys)
    return value if isinstance(value, list) else []
