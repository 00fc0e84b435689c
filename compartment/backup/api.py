"""Backing up, verifying and salvaging, which `Vault` offers as its own methods, and `vault.audit`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from compartment.core.operations import Capability, Progress, no_progress, operation
from compartment.paths import StrPath, absolute, vault_path
from compartment.records import DateLike, Page

if TYPE_CHECKING:
    from compartment.backup.records import AuditEntry, Backup, Salvaged, Verification


class Audit(Capability, name="audit"):
    """Who changed what and when. The log holds no memory or query text."""

    @operation("owner")
    def log(
        self,
        *,
        agent: str | None = None,
        action: str | None = None,
        record: str | None = None,
        table: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page[AuditEntry]:
        """List changes, the newest first. `record` is an id or its beginning."""
        from compartment.backup.audit import log

        return log(self._session, agent, action, record, table, since, until, limit, cursor)

    @operation("owner")
    def verify(self, *, head: str | None = None) -> Verification:
        """Check the hash chain, and that it still passes through a `head` from an earlier check."""
        from compartment.backup.verify import verify

        return verify(self._session.engine.database, head, no_progress, areas=("audit",))


class Backups(Capability, name="backup"):
    @property
    def audit(self) -> Audit:
        return Audit(self._backend)

    @operation("owner")
    def verify(self, *, head: str | None = None, progress: Progress | None = None) -> Verification:
        """Check every page, the structure, the indexes and the audit log. Agents can go on working."""
        from compartment.backup.verify import verify

        return verify(self._session.engine.database, head, progress or no_progress)

    @operation("owner", path=absolute)
    def backup(self, path: StrPath, *, progress: Progress | None = None) -> Backup:
        """Write a verified copy under the same passphrase, never over a file. In a folder it gets a name."""
        from compartment.backup.copies import back_up

        return back_up(self._session, os.fspath(path), progress or no_progress)

    @staticmethod
    def salvage(
        path: StrPath,
        target: StrPath,
        passphrase: str,
        *,
        keyfile: StrPath | None = None,
        progress: Progress | None = None,
    ) -> Salvaged:
        """Copy what is readable of a damaged vault, which need not open, into a new one at `target`."""
        from compartment.backup.salvage import salvage

        damaged, new = Path(vault_path(path)), Path(absolute(target))
        return salvage(damaged, new, passphrase, keyfile, progress or no_progress)

    @operation("owner")
    def _change_passphrase(
        self, old: str, new: str, new_keyfile: str | None, remove_keyfile: bool, retire: list[str]
    ) -> None:
        from compartment.backup.passphrase import change_passphrase

        change_passphrase(self._session, old, new, new_keyfile, remove_keyfile, retire)

    @operation("owner")
    def _confirm_passphrase(self, passphrase: str) -> None:
        self._session.engine.database.key.confirm(passphrase)
