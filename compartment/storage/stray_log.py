"""A log that is not the file's own: a backup was copied over a vault whose last writer had been killed.

SQLite would replay it into the backup, and wreck that for good.
"""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

from compartment.errors import VaultDamaged, WrongPassphrase
from compartment.storage.connection import connect, met_bad_page, storage_errors
from compartment.storage.keys import Key


def refuse_stray_log(path: Path, key: Key) -> None:
    log = f"{path}-wal"
    try:
        of_file, of_log = os.stat(path), os.stat(log)
    except OSError:
        return
    # A file is newer than its own log only after a checkpoint, so the slow checks are rare.
    if not of_log.st_size or max(of_file.st_mtime_ns, of_file.st_ctime_ns) <= of_log.st_mtime_ns:
        return
    if not _is_whole(path, key, alone=False) and _is_whole(path, key, alone=True):
        raise VaultDamaged(
            f"{log} is left from another state of this vault, and would damage it.",
            f"If you copied a backup here, move that file and {path.name}-shm away, then try again.",
        )


def _is_whole(path: Path, key: Key, *, alone: bool) -> bool:
    try:
        with closing(connect(path, key, rescue=True, alone=alone)) as db, storage_errors(path):
            return db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok" and not met_bad_page(db)
    except (VaultDamaged, WrongPassphrase):
        return False
