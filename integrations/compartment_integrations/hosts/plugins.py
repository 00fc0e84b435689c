"""The plugins for hosts that run no hook commands. Each is a little JavaScript that calls the hook."""

from __future__ import annotations

import json
import re
from importlib import resources
from pathlib import Path

from compartment import __version__
from compartment_integrations.hosts.backups import TrackedFile
from compartment_integrations.hosts.config_file import ConfigFile, snippet
from compartment_integrations.hosts.hooks import HookState, state_of
from compartment_integrations.hosts.launch import Launch, hook_launch
from compartment_integrations.hosts.steps import (
    Step,
    add_file,
    add_to_config,
    remove_file,
    remove_from_config,
)
from compartment_integrations.hosts.table import Hook, Plugin

NAME, PART = "compartment", "plugin"

_HOOKS = [Hook(action, action) for action in ("session-start", "prompt", "pre-tool", "capture")]
_LAUNCH = re.compile(r"^const HOOK = (.*);$", re.MULTILINE)
_ENTRY, _ALLOWED = ("plugins", "entries", NAME), ("plugins", "allow")
# Without the second, OpenClaw shows a plugin no prompt.
_ENABLED = {"enabled": True, "hooks": {"allowConversationAccess": True}}


def configured(plugin: Plugin) -> Launch | None:
    found = _LAUNCH.search((TrackedFile(plugin.script).content or b"").decode(errors="replace"))
    try:
        return Launch.read(json.loads(found[1])) if found else None
    except ValueError:
        return None


def states(plugin: Plugin) -> list[HookState]:
    launch = configured(plugin)
    return [state_of(hook, plugin.host, launch) for hook in _HOOKS]


def add(plugin: Plugin, vault: Path, *, dry_run: bool) -> list[Step]:
    if plugin.script.exists() and not configured(plugin):
        return [Step(PART, "failed", plugin.script, "It is another program's. Move it away, and try again.")]
    files = _files(plugin, hook_launch(vault, "--host", plugin.host))
    steps = [add_file(PART, path, text.encode(), dry_run=dry_run) for path, text in files.items()]
    steps = [step for step in steps if step.status == "failed"] or steps[-1:]

    def enable(config: ConfigFile) -> bool:
        config.set((*_ENTRY, "enabled"), True)
        config.set((*_ENTRY, "hooks", "allowConversationAccess"), True)
        # An empty list allows every plugin.
        if isinstance(allowed := config.get(*_ALLOWED), list) and allowed and NAME not in allowed:
            config.set((*_ALLOWED, len(allowed)), NAME)
        return False

    if plugin.settings and steps[0].status != "failed":
        paste = snippet(plugin.settings, _ENTRY, _ENABLED)
        steps.append(add_to_config(PART, plugin.settings, enable, paste, dry_run=dry_run))
    return steps


def remove(plugin: Plugin, *, dry_run: bool) -> list[Step]:
    if not (launch := configured(plugin)):
        return []

    def disable(config: ConfigFile) -> None:
        # Taking out the last name would allow every plugin.
        if isinstance(allowed := config.get(*_ALLOWED), list) and NAME in allowed and len(allowed) > 1:
            config.delete((*_ALLOWED, allowed.index(NAME)))
        if config.get(*_ENTRY) is not None:
            config.delete(_ENTRY)
            config.prune(_ENTRY[:-1])

    steps = (
        remove_from_config(PART, plugin.settings, disable, dry_run=dry_run, shared=True)
        if plugin.settings
        else []
    )
    files = [
        step for path in reversed(_files(plugin, launch)) for step in remove_file(PART, path, dry_run=dry_run)
    ]
    return steps + ([step for step in files if step.status == "failed"] or files[:1])


def _files(plugin: Plugin, launch: Launch) -> dict[Path, str]:
    scripts = resources.files(__package__) / "scripts"
    runner, own = ((scripts / f"{name}.js").read_text("utf-8") for name in ("run_hook", plugin.host))
    runner = _LAUNCH.sub(lambda _: f"const HOOK = {json.dumps(launch.as_entry())};", runner)
    manifests = {
        "package.json": {
            "name": NAME,
            "version": __version__,
            "type": "module",
            "openclaw": {"extensions": [f"./{plugin.script.name}"]},
        },
        "openclaw.plugin.json": {
            "id": NAME,
            "configSchema": {"type": "object", "properties": {}},
            "activation": {"onStartup": True},
        },
    }
    beside = {
        plugin.script.with_name(name): json.dumps(it, indent=2) + "\n" for name, it in manifests.items()
    }
    return (beside if plugin.host == "openclaw" else {}) | {plugin.script: f"{runner}\n{own}"}
