"""Compartment's entries among the hooks of the hosts that run commands."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from compartment_integrations.hooks.call import last_runs
from compartment_integrations.hosts.config_file import ConfigFile, KeyPath, snippet
from compartment_integrations.hosts.launch import Launch, hook_launch
from compartment_integrations.hosts.steps import Step, add_to_config, remove_from_config
from compartment_integrations.hosts.table import Hook, HookFile

PART = "hooks"


@dataclass(frozen=True)
class HookState:
    event: str
    optional: bool
    installed: bool
    command: str | None = None
    vault: Path | None = None
    last_run: datetime | None = None
    action: str = ""

    @property
    def summary(self) -> str:
        if not self.installed:
            return "not installed" + (" (it captures conversations)" if self.optional else "")
        return when_run(self.last_run)


def when_run(instant: datetime | None) -> str:
    return f"last ran {instant.astimezone():%Y-%m-%d %H:%M}" if instant else "has not run yet"


def configured(file: HookFile) -> dict[Hook, Launch]:
    config = ConfigFile(file.path)
    return {
        hook: Launch.read_hook(config.get(*keys)) for hook in file.hooks for keys in _ours(config, file, hook)
    }


def states(file: HookFile) -> list[HookState]:
    present = configured(file)
    return [state_of(hook, file.host, present.get(hook)) for hook in file.hooks]


def are_switched_off(file: HookFile) -> bool:
    config = ConfigFile(file.path)
    return config.get("disableAllHooks") is True or config.get("hooksConfig", "enabled") is False


def state_of(hook: Hook, host: str, launch: Launch | None) -> HookState:
    if launch is None:
        return HookState(hook.event, hook.captures, False, action=hook.action)
    last_run = last_runs(launch.vault, host).get(hook.action)
    return HookState(hook.event, hook.captures, True, launch.command, launch.vault, last_run, hook.action)


def add(file: HookFile, vault: Path, *, capture: bool | None, dry_run: bool) -> Step:
    """With `capture=None`, the hooks that capture conversations stay if they are there."""

    def edit(config: ConfigFile) -> bool:
        present = [hook for hook in file.hooks if _ours(config, file, hook)]
        capturing = any(hook.captures for hook in present) if capture is None else capture
        for name, value in file.required.items():
            if config.get(name) is None:
                config.set((name,), value)
        for hook in file.hooks:
            if hook.captures and not capturing:
                _take_out(config, file, hook)
            elif places := _ours(config, file, hook):
                for name, value in _command(file, hook, vault).items():
                    config.set((*places[0], name), value)
            else:
                end = len(_list(config, "hooks", hook.event))
                config.set(("hooks", hook.event, end), _entry(file, hook, vault))
        return not (present or file.shared)

    entries: dict[str, list[Any]] = {}
    for hook in file.hooks:
        if capture or not hook.captures:
            entries.setdefault(hook.event, []).append(_entry(file, hook, vault))
    paste = snippet(file.path, (), {**file.required, "hooks": entries})
    return add_to_config(PART, file.path, edit, paste, dry_run=dry_run)


def remove(file: HookFile, *, dry_run: bool) -> list[Step]:
    def edit(config: ConfigFile) -> None:
        for hook in file.hooks:
            _take_out(config, file, hook)
        if config.changed and config.get("hooks") is None:
            for name in file.required:
                config.revert((name,))

    return remove_from_config(PART, file.path, edit, dry_run=dry_run, shared=file.shared)


def _command(file: HookFile, hook: Hook, vault: Path) -> dict[str, Any]:
    named = () if file.host == "claude" else ("--host", file.host)
    launch = hook_launch(vault, hook.action, *named)
    if file.line_key is None:
        return launch.as_entry()
    return {file.line_key: launch.as_line(never_fail=file.failure_blocks)}


def _entry(file: HookFile, hook: Hook, vault: Path) -> dict[str, Any]:
    handler = {"type": "command", **_command(file, hook, vault), **file.defaults}
    if not file.grouped:
        return handler
    return ({"matcher": hook.matcher} if hook.matcher else {}) | {"hooks": [handler]}


def _ours(config: ConfigFile, file: HookFile, hook: Hook) -> list[KeyPath]:
    places: list[KeyPath] = [("hooks", hook.event, n) for n in range(len(_list(config, "hooks", hook.event)))]
    if file.grouped:
        places = [(*keys, "hooks", n) for keys in places for n in range(len(_list(config, *keys, "hooks")))]
    launches = ((keys, Launch.read_hook(config.get(*keys))) for keys in places)
    return [keys for keys, launch in launches if launch.is_our_hook and launch.args[:1] == (hook.action,)]


def _take_out(config: ConfigFile, file: HookFile, hook: Hook) -> None:
    for keys in reversed(_ours(config, file, hook)):
        has_group_to_itself = file.grouped and len(_list(config, *keys[:-1])) == 1
        config.delete(keys[:-2] if has_group_to_itself else keys)
        config.prune(("hooks", hook.event))


def _list(config: ConfigFile, *keys: str | int) -> list[Any]:
    value = config.get(*keys)
    return value if isinstance(value, list) else []
