"""The steps of connecting a host that need the vault open."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from compartment import Locked, VaultError, VaultMissing
from compartment.cli.output import counted
from compartment_integrations.hosts.config_file import ConfigFile
from compartment_integrations.hosts.steps import Status, Step
from compartment_integrations.hosts.table import Host

if TYPE_CHECKING:
    from compartment import Vault

OpenVault = Callable[[str], "Vault"]
CAPTURE_SETTING = "capture_conversations"


def set_capture(open_vault: OpenVault, wanted: bool, *, dry_run: bool) -> Step:
    part, detail = "capture", f"{CAPTURE_SETTING} = {str(wanted).lower()}"
    try:
        with open_vault("cli") as vault:
            if vault.settings[CAPTURE_SETTING] == wanted:
                return Step(part, "unchanged", detail=detail)
            if not dry_run:
                vault.settings[CAPTURE_SETTING] = wanted
    except VaultError as error:
        return Step(part, "failed", detail=f"{error} Then run this command again.")
    return Step(part, "written", detail=detail)


def capture_notice(open_vault: OpenVault) -> list[Step]:
    """Hermes follows the vault's setting, which may have been turned on for another host."""
    with contextlib.suppress(VaultError), open_vault("cli") as vault:
        if vault.settings[CAPTURE_SETTING]:
            detail = "Its conversations are kept. To stop that, pass --no-capture-conversations."
            return [Step("capture", "unchanged", detail=detail)]
    return []


def import_memory_files(open_vault: OpenVault, host: Host, *, dry_run: bool) -> list[Step]:
    if host.name != "openclaw":
        return _import_folder(open_vault, host, host.folder, dry_run)
    folders = _openclaw_workspaces(host)
    steps = [step for folder in folders for step in _import_folder(open_vault, host, folder, dry_run)]
    return [*steps, *_other_openclaw_profiles(host)]


def _import_folder(open_vault: OpenVault, host: Host, folder: Path, dry_run: bool) -> list[Step]:
    from compartment_integrations.hooks import memory_files

    part = "memory files"
    if not memory_files.memory_files(host.name, folder):
        return []
    try:
        with open_vault(host.name) as vault:
            report = memory_files.import_host(vault, host.name, folder, dry_run=dry_run)
    except VaultError as error:
        status: Status = "skipped" if isinstance(error, Locked | VaultMissing) else "failed"
        return [Step(part, status, folder, f"{error} Then run `compartment integrate {host.name}` again.")]
    detail = f"{counted(report.stored, 'new memory', 'new memories')} in {counted(report.files, 'file')}."
    if report.refused:
        detail += f" {counted(report.refused, 'claim')} could not be stored."
    if report.skipped:
        left_out = counted(len(report.skipped), "line")
        detail += f" {left_out} left out, such as links; `compartment import --dry-run` names them."
    done = Step(part, "imported" if report.stored or report.superseded else "unchanged", folder, detail)
    return [done, *(Step(part, "skipped", detail=problem) for problem in report.problems)]


def _openclaw_workspaces(host: Host) -> list[Path]:
    """Return each place where an agent's workspace may be. Most of them will not exist."""
    agents = None
    with contextlib.suppress(VaultError):
        agents = ConfigFile(host.servers[0].path).get("agents")
    shared = _workspace_of(_entry(agents, "defaults"))
    folders = [shared or os.environ.get("OPENCLAW_WORKSPACE_DIR") or host.folder / "workspace"]
    entries, listed = _entry(agents, "entries"), _entry(agents, "list")
    roster = list(entries.items()) if isinstance(entries, dict) else []
    # OpenClaw's settings keep the older list until its doctor has run.
    roster += [(_entry(agent, "id"), agent) for agent in listed] if isinstance(listed, list) else []
    for id, agent in roster:
        if folder := _workspace_of(agent) or (shared and os.path.join(shared, str(id))):
            folders.append(folder)
    folders += sorted(host.folder.glob("workspace-*"))
    return list(
        {
            os.path.realpath(path): path for path in (Path(os.path.expanduser(each)) for each in folders)
        }.values()
    )


def _workspace_of(agent: object) -> str | None:
    return folder if isinstance(folder := _entry(agent, "workspace"), str) else None


def _entry(table: object, key: str) -> object:
    return table.get(key) if isinstance(table, dict) else None


def _other_openclaw_profiles(host: Host) -> Iterator[Step]:
    """People keep profiles to keep things apart, so the others are named and not read."""
    for folder in sorted(host.folder.parent.glob(".openclaw*")):
        name, _, profile = folder.name.partition("-")
        if name == ".openclaw" and folder != host.folder and any(folder.glob("workspace*")):
            detail = f"Another profile. To connect it, run this with OPENCLAW_PROFILE={profile or 'default'}."
            yield Step("memory files", "skipped", folder, detail)
