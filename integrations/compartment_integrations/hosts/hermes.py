"""Put the memory provider among Hermes's plugins, and select it."""

from __future__ import annotations

import contextlib
import json
import shutil
from dataclasses import replace
from importlib import resources
from pathlib import Path

from compartment import Conflict, VaultError, __version__
from compartment_integrations.hosts.backups import TrackedFile
from compartment_integrations.hosts.config_file import ConfigFile, snippet
from compartment_integrations.hosts.launch import Launch, hook_launch, server_launch
from compartment_integrations.hosts.steps import (
    Ask,
    Step,
    add_file,
    add_to_config,
    remove_file,
    remove_from_config,
)

NAME = "compartment"
PLUGIN, CHOICE = "plugin", "memory provider"
_KEYS = ("memory", "provider")
_LAUNCH_FILE, _MANIFEST = "launch.json", "plugin.yaml"
_DESCRIPTION = "Encrypted, offline memory shared with your other agents."


def configured(home: Path) -> Launch | None:
    """The server that the plugin starts, if the plugin is installed and selected."""
    launch_file = _folder(home) / _LAUNCH_FILE
    if ConfigFile(home / "config.yaml").get(*_KEYS) != NAME or not launch_file.exists():
        return None
    return Launch.read(ConfigFile(launch_file).get("server"))


def is_current(home: Path) -> bool:
    return all(TrackedFile(_folder(home) / name).content == content for name, content in _code().items())


def add(home: Path, vault: Path, ask: Ask, *, dry_run: bool) -> list[Step]:
    folder, config_path = _folder(home), home / "config.yaml"
    if _rival(home) and not ask(f"{_rival(home)} Replace it?"):
        refusal = Conflict(f"{_rival(home)} It was left alone.", "Pass --replace to replace it.")
        return [Step(CHOICE, "failed", config_path, str(refusal))]

    def choose(config: ConfigFile) -> bool:
        config.set(_KEYS, NAME)
        return True

    launch = {"server": server_launch(vault, "hermes"), "hook": hook_launch(vault, "--host", "hermes")}
    entries = {name: command.as_entry() for name, command in launch.items()}
    files = _code() | {_LAUNCH_FILE: json.dumps(entries, indent=2).encode() + b"\n"}
    plugin = _as_one(
        [add_file(PLUGIN, folder / name, text, dry_run=dry_run) for name, text in files.items()], folder
    )
    if plugin.status == "failed":
        return [plugin]
    return [
        plugin,
        add_to_config(CHOICE, config_path, choose, snippet(config_path, _KEYS, NAME), dry_run=dry_run),
    ]


def remove(home: Path, *, dry_run: bool) -> list[Step]:
    folder = _folder(home)
    if _is_another_plugin(folder):
        return []

    def unchoose(config: ConfigFile) -> None:
        if config.get(*_KEYS) == NAME:
            config.revert(_KEYS)
            config.prune(_KEYS[:1])

    restore = _replaced_another_plugin(folder)
    was_chosen_before = restore and not TrackedFile(home / "config.yaml").tracked
    steps = (
        []
        if was_chosen_before
        else remove_from_config(CHOICE, home / "config.yaml", unchoose, dry_run=dry_run)
    )
    if not dry_run:
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    names = reversed([*_code(), _LAUNCH_FILE])
    removed = [
        step
        for name in names
        for step in remove_file(PLUGIN, folder / name, dry_run=dry_run, restore=restore)
    ]
    return [*steps, _as_one(removed, folder)] if removed else steps


def _rival(home: Path) -> str | None:
    if _is_another_plugin(_folder(home)):
        return f"{_folder(home)} holds another program's plugin."
    with contextlib.suppress(VaultError):
        if (provider := ConfigFile(home / "config.yaml").get(*_KEYS)) and provider != NAME:
            return f"Hermes takes one memory provider, and uses {provider!r}."
    return None


def _is_another_plugin(folder: Path) -> bool:
    entry_point = folder / "__init__.py"
    return (
        entry_point.exists() and not (folder / _LAUNCH_FILE).exists() and not TrackedFile(entry_point).tracked
    )


def _replaced_another_plugin(folder: Path) -> bool:
    launch_file = TrackedFile(folder / _LAUNCH_FILE)
    was_created = launch_file.tracked and launch_file.original is None
    return was_created and TrackedFile(folder / "__init__.py").original is not None


def _folder(home: Path) -> Path:
    return home / "plugins" / NAME


def _code() -> dict[str, bytes]:
    package = resources.files("compartment_integrations") / "hermes"
    sources = sorted(
        (file for file in package.iterdir() if file.name.endswith(".py")), key=lambda file: file.name
    )
    manifest = f'name: {NAME}\nversion: "{__version__}"\ndescription: {_DESCRIPTION}\n'
    return {file.name: file.read_bytes() for file in sources} | {_MANIFEST: manifest.encode()}


def _as_one(steps: list[Step], folder: Path) -> Step:
    worst = min(steps, key=lambda step: (step.status != "failed", step.status == "unchanged"))
    return replace(worst, path=folder, backup=None)
