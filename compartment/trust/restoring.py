"""Putting a backup in a vault's place. Nothing is deleted: what was there is set aside."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from compartment import files
from compartment.errors import InvalidInput
from compartment.operations import Progress
from compartment.paths import StrPath
from compartment.storage.database import Database
from compartment.text.dates import local_time
from compartment.trust.backups import verified_copy
from compartment.trust.records import BackupRestored


def restore(
    backup: Path,
    vault: Path,
    passphrase: str,
    keyfile: StrPath | None,
    vacate: Callable[[], object],
    progress: Progress,
) -> BackupRestored:
    """`vacate` ends the vault's keeper. It is called only once a whole copy stands ready."""
    if backup == vault:
        raise InvalidInput(f"{backup} is this vault itself.", "Name the backup.")
    with files.file_errors("write", vault):
        vault.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.staged(vault) as draft:
        with closing(Database.open(backup, passphrase, keyfile)) as source:
            head = verified_copy(source, draft, progress, "Nothing was restored")
        vacate()
        with files.file_errors("write", vault):
            aside = _set_aside(vault)
            files.publish(draft, vault, overwrite=False)
    return BackupRestored(vault, head, aside)


def _set_aside(vault: Path) -> Path | None:
    """The logs go with their file. Left behind, they would be replayed into the backup."""
    if not (present := [suffix for suffix in files.VAULT_SUFFIXES if os.path.lexists(f"{vault}{suffix}")]):
        return None
    stem = f"{vault.stem}-replaced-{local_time(datetime.now(UTC)):%Y-%m-%d-%H%M%S}"
    names = (vault.with_stem(f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    for suffix in present:
        os.rename(f"{vault}{suffix}", f"{aside}{suffix}")
    return aside if "" in present else None
