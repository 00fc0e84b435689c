"""The `doctor` command: try each part of the set-up, and name the fix for each fault."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click

import compartment
from compartment import Locked, ModelMismatch, ModelUnavailable, VaultError
from compartment.backup.checks import check_file, check_model
from compartment.cli.context import Context, pass_context
from compartment.cli.output import counted, json_option, machine_line, progress_line, report
from compartment.text.display import one_line
from compartment_integrations.hermes.mcp_client import McpClient, ServerFailed
from compartment_integrations.hooks.call import last_runs
from compartment_integrations.hosts import hermes
from compartment_integrations.hosts import hooks as host_hooks
from compartment_integrations.hosts.commands import short
from compartment_integrations.hosts.connection import configured_servers, hook_states, hooks_command
from compartment_integrations.hosts.launch import Launch
from compartment_integrations.hosts.table import Host, all_hosts

HANDSHAKE_SECONDS = 20  # Hosts give up after about 30.
# What marks the top of a folder that a carrier keeps in sync: a file in it, or its own name.
_CARRIERS_FILES = {".stfolder": "Syncthing", ".dropbox.cache": "Dropbox", ".sync/ID": "Resilio"}
_CARRIERS_NAMES = (
    "Dropbox",
    "OneDrive",
    "Google Drive",
    "Nextcloud",
    "Mobile Documents",
    "iCloudDrive",
    "CloudStorage",
)
_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


@dataclass(frozen=True)
class Check:
    """A note is something that the user may well have meant, such as a locked vault."""

    subject: str
    status: Literal["ok", "note", "fault"]
    detail: str
    fix: str | None = None


@click.command()
@json_option
@pass_context
def doctor(context: Context) -> None:
    """Check the vault, model, keeper, hosts and hooks.

    It changes nothing, and exits with 1 if it finds a fault.
    """
    path = Path(context.path)
    checks = [*_vault(path), *_hosts(path)]
    checks += (it for host in all_hosts() if host.hooks or host.plugin for it in _hooks(host, path))
    faults = sum(check.status == "fault" for check in checks)
    width = max(len(check.subject) for check in checks)
    lines = []
    for check in checks:
        status = click.style(check.status.ljust(5), fg=_COLOURS[check.status])
        lines.append(f"{status}  {check.subject:<{width}}  {one_line(check.detail)}")
        if check.fix:
            lines.append(" " * (width + 9) + one_line(check.fix))
    report(
        {"ok": not faults, "checks": checks},
        [*lines, f"{counted(faults, 'fault') if faults else 'No faults'}."],
    )
    click.get_current_context().exit(1 if faults else 0)


def _fault(subject: str, error: VaultError) -> Check:
    return Check(subject, "fault", error.message, error.remedy)


def _vault(path: Path) -> Iterator[Check]:
    yield (file := _file(path))
    if not path.is_file():
        yield _default_model()
        return
    try:
        vault = compartment.connect(path, agent="cli", background=True)
    except Locked as error:
        if file.status != "fault":
            yield Check(
                "keeper", "note", "The vault is locked: agents neither recall nor store.", error.remedy
            )
        yield _default_model()
    except VaultError as error:
        yield _fault("keeper", error)
    else:
        yield Check("keeper", "ok", "It holds the vault and answers.")
        with vault:
            yield from _contents(vault)


def _file(path: Path) -> Check:
    try:
        check_file(path)
    except VaultError as error:
        return _fault("file", error)
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        return Check("file", "fault", f"{short(path)} or its folder is read-only.", "Make both writable.")
    if sys.platform != "win32" and path.stat().st_mode & 0o077:
        return Check(
            "file",
            "fault",
            f"Other users have access to {short(path)}.",
            f"Run `chmod 600 {shlex.quote(str(path))}`.",
        )
    for folder in path.parents:
        marked = (name for file, name in _CARRIERS_FILES.items() if os.path.exists(folder / file))
        if carrier := next(marked, None) or (folder.name.startswith(_CARRIERS_NAMES) and folder.name):
            return Check(
                "file",
                "fault",
                f"{short(path)} lies in a synced folder ({carrier}), which can ruin it.",
                "Lock it, move it out, and run `compartment sync FOLDER` instead.",
            )
    return Check("file", "ok", f"{short(path)} ({path.stat().st_size / 1e6:,.1f} MB)")


def _contents(vault: compartment.Vault) -> Iterator[Check]:
    try:
        with progress_line("Verifying") as progress:
            problems = vault.verify(progress=progress).problems
        if problems:
            yield from (Check("contents", "fault", problem.message, problem.remedy) for problem in problems)
            return
        status = vault.status()
        held = counted(status.memories, "memory", "memories")
        yield Check("contents", "ok", f"{held}; the pages, indexes and audit log are whole.")
        for problem in status.problems:
            what, _, why = problem.partition(". ")
            yield Check("keeper", "fault", f"{what}.", why)
        if status.sync:
            yield from _sync(status.sync)
        if status.model_problem:
            problem, _, remedy = status.model_problem.partition(". ")
            yield Check("model", "fault", f"{problem}.", remedy)
            return
        vault.search("Does the model answer?", top_k=1)
        yield Check("model", "ok", f"{status.model} matches the vault, and a search ran.")
    except VaultError as error:
        yield _fault("model" if isinstance(error, ModelMismatch | ModelUnavailable) else "contents", error)


def _sync(sync: compartment.SyncStatus) -> Iterator[Check]:
    for machine in sync.machines:
        yield Check("sync", "ok" if machine.up_to_date else "note", machine_line(machine))
    for problem in sync.problems:
        what, _, why = problem.partition(". ")
        yield Check("sync", "fault" if sync.machines[0].problem else "note", f"{what}.", why)


def _default_model() -> Check:
    """Which model a vault uses is known only once it is open."""
    try:
        check_model("english")
    except VaultError as error:
        return _fault("model", error)
    return Check("model", "ok", "english is intact and runs.")


def _hosts(vault: Path) -> list[Check]:
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda host: list(_host(host, vault)), all_hosts())
        checks = [check for result in results for check in result]
    return checks or [
        Check("hosts", "note", "No agent host was found.", "See `compartment integrate --list`.")
    ]


def _host(host: Host, vault: Path) -> Iterator[Check]:
    again = f"Run `compartment integrate {host.name}`."
    launches, problems = configured_servers(host)
    yield from (_fault(host.name, error) for error in problems)
    if host.found and not (launches or problems):
        yield Check(host.name, "note", f"{host.title} is here but not connected.", again)
    for path, launch in launches.items():
        yield _handshake(host, path, launch, again)
        yield from _other_vault(host.name, launch.vault, vault, again)
        if host.provider:
            yield _plugin(host, launch, again)


def _plugin(host: Host, launch: Launch, fix: str) -> Check:
    if not hermes.is_current(host.folder):
        return Check(host.name, "fault", "Its plugin is not this version's.", fix)
    recalled = host_hooks.when_run(last_runs(launch.vault, host.name).get("prompt"))
    return Check(host.name, "ok", f"Its plugin is current; its recall {recalled}.")


def _handshake(host: Host, path: Path, launch: Launch, fix: str) -> Check:
    client = McpClient([launch.command, *launch.args], launch.env, "doctor", HANDSHAKE_SECONDS)
    try:
        tools = client.tools()
    except ServerFailed as error:
        return Check(host.name, "fault", f"The server in {short(path)} failed. {error}.", fix)
    finally:
        client.close()
    return Check(host.name, "ok", f"The server in {short(path)} answers, with {counted(len(tools), 'tool')}.")


def _other_vault(subject: str, theirs: Path | None, vault: Path, fix: str) -> Iterator[Check]:
    if theirs is None or os.path.realpath(theirs) == str(vault):
        return
    if theirs.exists():
        yield Check(subject, "note", f"It uses another vault, {short(theirs)}.", f"To use this one: {fix}")
    else:
        yield Check(subject, "fault", f"Its vault, {short(theirs)}, does not exist.", fix)


def _hooks(host: Host, vault: Path) -> Iterator[Check]:
    subject = "hooks" if host.name == "claude" else f"{host.name} hooks"
    again = f"Run `compartment {hooks_command(host)}`."
    try:
        states = hook_states(host.name)
        switched_off = host.hooks and host_hooks.are_switched_off(host.hooks)
    except VaultError as error:
        yield _fault(subject, error)
        return
    if not any(state.installed for state in states):
        if configured_servers(host)[0] or (host.name == "claude" and host.folder.is_dir()):
            yield Check(subject, "note", f"{host.title} has none of Compartment's hooks.", again)
        return
    if host.hooks and switched_off:
        yield Check(
            subject, "fault", f"All hooks are switched off in {short(host.hooks.path)}.", "Undo that."
        )
    if host.hooks and host.hooks.approval and not any(state.last_run for state in states):
        yield Check(subject, "note", "None has run yet.", host.hooks.approval)
    for theirs in {state.vault for state in states}:
        yield from _other_vault(subject, theirs, vault, again)
    for state in states:
        event = state.event if host.name == "claude" else f"{host.name} {state.event}"
        if state.installed and not os.access(state.command or "", os.X_OK):
            yield Check(event, "fault", f"Its program, {state.command}, cannot be run.", again)
        elif state.installed:
            yield Check(event, "ok", state.summary)
        elif not state.optional:
            yield Check(event, "note", state.summary, again)
