"""Copying a vault while it is in use, and putting a copy in its place. What was there is set aside."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from compartment import files
from compartment.backup.audit import follow_chain
from compartment.backup.records import Backup, BackupRestored
from compartment.backup.salvage import open_damaged
from compartment.backup.verify import verify
from compartment.caller import Caller
from compartment.core.engine import Engine
from compartment.core.operations import Progress, no_progress
from compartment.core.session import Session
from compartment.errors import (
    FileUnusable,
    InvalidInput,
    VaultDamaged,
    VaultEmpty,
    VaultMissing,
    WrongPassphrase,
)
from compartment.memory import erased_texts
from compartment.memory.shred import finish_shred
from compartment.paths import StrPath
from compartment.storage.database import Database, copy_of, new_file
from compartment.storage.stamps import Record
from compartment.sync.arrivals import apply_records
from compartment.sync.erasures import Erasures
from compartment.text.dates import local_time

_ACTION = "restore-backup"
#: Erasures that are no shred: going back to a backup is a way to undo them.
_UNDONE = "action IN ('guard-remove', 'erase', 'expire', 'clear')"

#: A passphrase and a keyfile.
Credential = tuple[str, StrPath | None]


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


def restore(
    backup: Path,
    vault: Path,
    credential: Credential,
    own: Credential,
    revive: bool,
    vacate: Callable[[], object],
    progress: Progress,
) -> BackupRestored:
    """`vacate` ends the vault's keeper. It is called only once a whole copy stands ready."""
    if backup == vault:
        raise InvalidInput(f"{backup} is this vault itself.", "Name the backup.")
    with files.file_errors("write", vault):
        vault.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.staged(vault) as draft:
        with closing(Database.open(backup, *credential, migrate=False)) as source:
            head = verified_copy(source, draft, progress, "Nothing was restored")
            key = source.key
        if asked := os.path.lexists(vault) and not revive:
            # A wrong passphrase is refused before the keeper is ended, and what that last did is read after.
            _withdrawn_in(vault, own)
        vacate()
        erased: dict[str, int] = {}
        revoked: list[str] = []
        withdrawn = None
        if asked:
            withdrawn = _withdrawn_in(vault, own)
            with closing(Engine(Database(draft, lambda _salt: key))) as engine:
                session = Session(engine, Caller())
                revoked = _revoke(session, withdrawn.tokens if withdrawn else None)
                erased = _shred(session, withdrawn) if withdrawn else {}
                with session.read() as snapshot:
                    head = follow_chain(snapshot.db, None)[0] or head
        with files.file_errors("write", vault):
            aside = _set_aside(vault)
            files.publish(draft, vault, overwrite=False)
    return BackupRestored(vault, head, aside, erased, tuple(revoked), asked and withdrawn is None)


@dataclass(frozen=True)
class _Withdrawn:
    """What a vault has shredded, and the ids of the tokens that it has revoked, if those can be read."""

    tombstones: list[tuple[str, str, int]]
    texts: list[Record]
    tokens: set[str] | None


def _withdrawn_in(vault: Path, credential: Credential) -> _Withdrawn | None:
    """Read around any damage. Return None if nothing is left of the vault."""
    try:
        with open_damaged(vault, *credential, scratch=vault) as damaged:
            undone = damaged.query(f"SELECT record_table, record_id FROM changes WHERE {_UNDONE}") or []
            spared = set(map(tuple, undone))
            revoked = damaged.query("SELECT record_id FROM changes WHERE action = 'revoke'")
            return _Withdrawn(
                [
                    (table, id, erased)
                    for table, id, erased in damaged.tombstones()
                    if (table, id) not in spared
                ],
                [dict(row) for row in damaged.rows(erased_texts.TABLE) if row["shredded"]],
                None if revoked is None else {id for (id,) in revoked},
            )
    except WrongPassphrase:
        raise WrongPassphrase(
            f"The passphrase does not open {vault}, so what it has shredded or revoked since is unknown.",
            "Give its own passphrase too (`own_passphrase`, or COMPARTMENT_OTHER_PASSPHRASE). If that is "
            "lost or the file's first page damaged, pass `revive` (--revive) to take the backup as it is.",
        ) from None
    except (VaultDamaged, VaultEmpty, VaultMissing):
        return None


def _revoke(session: Session, ids: set[str] | None) -> list[str]:
    """Revoke these tokens, or every one if it is not known which were. Return the names of those it had."""
    with session.write() as transaction:
        db = transaction.db
        held: dict[str, str] = dict(map(tuple, db.execute("SELECT id, name FROM tokens")))
        ids = set(held) if ids is None else ids
        known = {id for (id,) in db.execute("SELECT record_id FROM changes WHERE action = 'revoke'")}
        # Those that it never had are logged too, for the sake of the next backup that is restored.
        for id in sorted(ids - known):
            db.execute("DELETE FROM tokens WHERE id = ?", (id,))
            transaction.log("revoke", id=id)
    return sorted(name for id, name in held.items() if id in ids)


def _shred(session: Session, withdrawn: _Withdrawn) -> dict[str, int]:
    apply_records(session, erased_texts.TABLE, withdrawn.texts, action=_ACTION)
    erasures = Erasures(session, _ACTION)
    erasures.bury(withdrawn.tombstones)
    erasures.follow_shreds()
    if erasures.counts:
        finish_shred(session)
    return dict(erasures.counts)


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
