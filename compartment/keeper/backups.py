"""Going back to a backup, whether the vault is unlocked, locked, damaged or gone."""

from __future__ import annotations

from pathlib import Path

from compartment.keeper.control import lock
from compartment.operations import Progress, no_progress
from compartment.paths import StrPath, vault_path
from compartment.trust.records import BackupRestored

__all__ = ["restore_backup"]


def restore_backup(
    backup: StrPath,
    passphrase: str,
    path: StrPath | None = None,
    *,
    keyfile: StrPath | None = None,
    own_passphrase: str | None = None,
    own_keyfile: StrPath | None = None,
    revive: bool = False,
    progress: Progress | None = None,
) -> BackupRestored:
    """Verify a backup and make a copy of it the vault, which is then locked. The old file is set aside.

    `passphrase` and `keyfile` are the backup's. What the old file has shredded or revoked stays so, unless
    you `revive` it: give its `own_passphrase` or `own_keyfile` if they differ. Close any `Vault.open` first.
    """
    from compartment.trust.restoring import restore

    source, vault = Path(vault_path(backup)), Path(vault_path(path))
    # Who gives the old file's passphrase also says whether it has a keyfile.
    own = (own_passphrase, own_keyfile) if own_passphrase else (passphrase, own_keyfile or keyfile)
    return restore(
        source, vault, (passphrase, keyfile), own, revive, lambda: lock(vault), progress or no_progress
    )
