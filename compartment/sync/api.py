"""`vault.merge` and `vault.sync`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from compartment.core.operations import Capability, Progress, no_progress, operation
from compartment.errors import WrongPassphrase
from compartment.paths import StrPath, absolute

if TYPE_CHECKING:
    from compartment.sync.records import Merged, Synced


class Sync(Capability, name="sync"):
    @operation("owner", other=absolute, keyfile=absolute)
    def merge(
        self,
        other: StrPath,
        passphrase: str,
        *,
        keyfile: StrPath | None = None,
        own_passphrase: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Merged:
        """Take in another vault, which `passphrase` and `keyfile` open. If this is cut short, run it again.

        A merge can change rules and erase for good, so it needs this vault's passphrase too:
        give `own_passphrase` if the two differ.
        """
        from compartment.sync.merge import merge, open_other

        try:
            self._session.engine.database.key.confirm(own_passphrase or passphrase)
        except WrongPassphrase as error:
            if own_passphrase is None:
                error.remedy = "A merge needs both vaults' passphrases: give this one's as `own_passphrase`."
            raise
        with open_other(self._session, Path(other), passphrase, keyfile) as source:
            return merge(self._session, source, dry_run, progress or no_progress)

    @operation("owner", folder=absolute, keyfile=absolute)
    def sync(
        self,
        folder: StrPath | None = None,
        *,
        passphrase: str | None = None,
        keyfile: StrPath | None = None,
        own_passphrase: str | None = None,
        name: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Synced:
        """Take in other machines' changes from a folder, and leave this one's there, encrypted.

        The folder is remembered, and a keeper goes on by itself. `name` is what the others call this machine.
        To join with another `passphrase` or `keyfile` than this vault's, give `own_passphrase` too.
        """
        from compartment.sync import service

        passphrases = service.passphrases(self._session, passphrase, keyfile, own_passphrase)
        place = None if folder is None else Path(folder)
        return service.sync(self._session, place, passphrases, name, dry_run, progress or no_progress)

    @operation("owner")
    def stop_syncing(self) -> bool:
        """Leave the sync, and say whether there was one. The folder and the memories stay as they are."""
        from compartment.sync import service

        return service.stop(self._session)
