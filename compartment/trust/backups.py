"""Copying a vault while it is in use."""

from __future__ import annotations

import os
from contextlib import closing
from itertools import count
from pathlib import Path

from compartment.errors import FileUnusable, VaultDamaged
from compartment.operations import Progress, no_progress
from compartment.session import Session
from compartment.storage.connection import connect, storage_errors
from compartment.storage.database import Database, copy_of, new_file
from compartment.text.dates import local_time
from compartment.trust.records import Backup
from compartment.trust.verifying import verify


def back_up(session: Session, destination: str, progress: Progress) -> Backup:
    path = _file_for(session, destination)
    with new_file(path) as draft:
        head = verified_copy(session.engine.database, draft, progress, "No backup was kept")
    return Backup(path, path.stat().st_size, head)


def verified_copy(database: Database, draft: Path, progress: Progress, otherwise: str) -> str:
    """Fill an empty file with a copy that passes every check, and return the head of its audit log."""
    with closing(copy_of(database, draft, progress)) as copy:
        checked = verify(copy, None, no_progress)
    if not checked.head or not checked.ok:
        problem = checked.problems[0]
        raise VaultDamaged(f"{otherwise}, as the copy fails a check. {problem.message}", problem.remedy)
    return checked.head


def _file_for(session: Session, destination: str) -> Path:
    if "\0" in destination:
        raise FileUnusable("A path cannot hold a NUL character.")
    if not (os.path.isdir(destination) or destination.endswith(os.sep)):
        return Path(destination)
    name = f"{session.engine.database.path.stem}-{local_time(session.now()):%Y-%m-%d-%H%M%S}"
    paths = (Path(destination, f"{name}{f'-{number}' if number > 1 else ''}.vault") for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))
