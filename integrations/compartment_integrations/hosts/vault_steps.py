"""The steps of connecting a host that need the vault open."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from compartment.cli.output import counted
from compartment.errors import Locked, VaultError, VaultMissing
from compartment_integrations.hosts.config_file import ConfigFile
from compartment_integrations.hosts.steps import Status, Step
from compartment_integrations.hosts.table import Host

if TYPE_CHECKING:
    from compartment.vault import Vault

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
    from compartment_integrations.hooks import host_memory

    part, folder = "memory files", _openclaw_workspace(host) if host.name == "openclaw" else host.folder
    if not host_memory.memory_files(host.name, folder):
        return []
    try:
        with open_vault(host.name) as vault:
            report = host_memory.import_host(vault, host.name, folder, dry_run=dry_run)
    except VaultError as error:
        status: Status = "skipped" if isinstance(error, Locked | VaultMissing) else "failed"
        return [Step(part, status, folder, f"{error} Then run `compartment integrate {host.name}` again.")]
    detail = f"{counted(report.stored, 'new memory', 'new memories')} in {counted(report.files, 'file')}."
    if report.refused:
        detail += f" {counted(report.refused, 'claim')} could not be stored."
    done = Step(part, "imported" if report.stored or report.superseded else "unchanged", folder, detail)
    return [done, *(Step(part, "skipped", detail=problem) for problem in report.problems)]


def _openclaw_workspace(host: Host) -> Path:
    chosen = None
    with contextlib.suppress(VaultError):
        chosen = ConfigFile(host.servers[0].path).get("agents", "defaults", "workspace")
    chosen = chosen if isinstance(chosen, str) else os.environ.get("OPENCLAW_WORKSPACE_DIR")
    return Path(os.path.expanduser(chosen)) if chosen else host.folder / "workspace"
