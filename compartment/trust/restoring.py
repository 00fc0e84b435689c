"""Putting a backup in a vault's place. Nothing is deleted: what was there is set aside."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from compartment import files
from compartment.caller import Caller
from compartment.engine import Engine
from compartment.errors import InvalidInput, VaultDamaged, VaultEmpty, VaultMissing, WrongPassphrase
from compartment.memory import erased_texts
from compartment.memory.shredding import finish_shred
from compartment.operations import Progress
from compartment.paths import StrPath
from compartment.session import Session
from compartment.storage.database import Database
from compartment.storage.stamps import Record
from compartment.text.dates import local_time
from compartment.trust.applying import apply_records
from compartment.trust.auditing import follow_chain
from compartment.trust.backups import verified_copy
from compartment.trust.erasures import Erasures
from compartment.trust.records import BackupRestored
from compartment.trust.wreck import open_wreck

_ACTION = "restore-backup"
#: Erasures that are no shred: going back to a backup is a way to undo them.
_UNDONE = "action IN ('guard-remove', 'erase', 'expire', 'clear')"

#: A passphrase and a keyfile.
Credential = tuple[str, StrPath | None]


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
        with open_wreck(vault, *credential, scratch=vault) as wreck:
            undone = wreck.query(f"SELECT record_table, record_id FROM changes WHERE {_UNDONE}") or []
            spared = set(map(tuple, undone))
            revoked = wreck.query("SELECT record_id FROM changes WHERE action = 'revoke'")
            return _Withdrawn(
                [
                    (table, id, erased)
                    for table, id, erased in wreck.tombstones()
                    if (table, id) not in spared
                ],
                [dict(row) for row in wreck.rows(erased_texts.TABLE) if row["shredded"]],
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
