"""Compartment's entry among a host's MCP servers, and the /remember skill that uses its tools."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from compartment import Conflict, VaultError
from compartment_integrations.hosts.config_file import ConfigFile, KeyPath, snippet
from compartment_integrations.hosts.launch import Launch
from compartment_integrations.hosts.steps import (
    Ask,
    Step,
    add_file,
    add_to_config,
    remove_file,
    remove_from_config,
)
from compartment_integrations.hosts.table import ServerList

NAME = "compartment"
PART = "MCP server"


def configured(servers: ServerList) -> Launch | None:
    """What the host runs under our name, whoever's program that is."""
    config = ConfigFile(servers.path)
    entry = config.get(*_keys(config, servers))
    return None if entry is None else Launch.read(entry)


def add(servers: ServerList, launch: Launch, ask: Ask, *, dry_run: bool, beside_hooks: bool = False) -> Step:
    """`beside_hooks` says that the file holds our hooks already, so its original is from before them."""
    entry = ({"name": NAME} if servers.named_items else {}) | {
        **servers.defaults,
        **launch.as_entry(one_list=servers.one_list),
    }
    # Ask before the file is read for editing: its host may rewrite it while the user thinks.
    agreed = None
    with contextlib.suppress(VaultError):
        if (present := configured(servers)) and _needs_consent(present):
            question = f"`{NAME}` in {servers.path} runs another program, {present.command!r}. Replace it?"
            agreed = present if ask(question) else None

    def edit(config: ConfigFile) -> bool:
        keys = _keys(config, servers)
        present = Launch.read(config.get(*keys))
        if config.get(*keys) is not None and _needs_consent(present) and present != agreed:
            raise Conflict(
                f"`{NAME}` there runs another program, {present.command!r}, and was left alone.",
                "Pass --replace to replace it.",
            )
        if not present.is_our_server:
            replaces = config.get(*keys) is not None
            config.set(keys, entry)
            return replaces or not beside_hooks
        _update(config, keys, servers, present, launch)
        return False

    paste = snippet(servers.path, (*servers.keys, 0 if servers.named_items else NAME), entry)
    return add_to_config(PART, servers.path, edit, paste, dry_run=dry_run)


def remove(servers: ServerList, *, dry_run: bool) -> list[Step]:
    def edit(config: ConfigFile) -> None:
        keys = _keys(config, servers)
        if not Launch.read(config.get(*keys)).is_our_server:
            return
        before = config.original(*servers.keys)
        replaced = config.original(*servers.keys, _key(before, servers))
        if replaced is None or Launch.read(replaced).is_our_server:
            config.delete(keys)
            config.prune(servers.keys)
        else:
            config.set(keys, replaced)

    return remove_from_config(PART, servers.path, edit, dry_run=dry_run)


def _needs_consent(present: Launch) -> bool:
    return not (present.is_this_program or present.is_our_server)


def _update(config: ConfigFile, keys: KeyPath, servers: ServerList, present: Launch, launch: Launch) -> None:
    """Keep what the user added, such as options after `serve` or a list of approved tools."""
    options = present.args[present.args.index("serve") + 1 :] if "serve" in present.args else ()
    names_caller = any(option.partition("=")[0] == "--caller" for option in options)
    launch = replace(launch, args=(launch.args[:3] if names_caller else launch.args) + options)
    for key, value in launch.as_entry(one_list=servers.one_list).items():
        if isinstance(value, dict):
            for name, text in value.items():
                config.set((*keys, key, name), text)
        else:
            config.set((*keys, key), value)
    for name, value in servers.defaults.items():
        if config.get(*keys, name) is None:
            config.set((*keys, name), value)


def _keys(config: ConfigFile, servers: ServerList) -> KeyPath:
    return (*servers.keys, _key(config.get(*servers.keys), servers))


def _key(entries: Any, servers: ServerList) -> str | int:
    if not servers.named_items:
        return NAME
    names = (
        [isinstance(item, dict) and item.get("name") for item in entries] if isinstance(entries, list) else []
    )
    return names.index(NAME) if NAME in names else len(names)


SKILL = "/remember skill"
_SKILL_MARK = b"installed-by: compartment"


def add_skill(skills: Path, *, dry_run: bool) -> Step:
    path = _skill_file(skills)
    # In Claude Code a skill would hide a command of the same name.
    command = skills.parent / "commands" / "remember.md"
    if not _is_our_skill(path) and (taken := next((file for file in (path, command) if file.exists()), None)):
        return Step(SKILL, "skipped", taken, "You have a /remember of your own.")
    return add_file(SKILL, path, (resources.files(__package__) / "SKILL.md").read_bytes(), dry_run=dry_run)


def remove_skill(skills: Path, *, dry_run: bool) -> list[Step]:
    return (
        remove_file(SKILL, _skill_file(skills), dry_run=dry_run) if _is_our_skill(_skill_file(skills)) else []
    )


def _skill_file(skills: Path) -> Path:
    return skills / "remember" / "SKILL.md"


def _is_our_skill(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return _SKILL_MARK in path.read_bytes()
    return False
