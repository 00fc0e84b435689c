"""A vault's membership of a sync: joining it, running a round, changing its key, and leaving it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from compartment import files
from compartment.caller import MAX_NAME_CHARS
from compartment.core.operations import Progress, no_progress
from compartment.core.session import Session
from compartment.errors import Busy, Closed, FileUnusable, InvalidInput, VaultError
from compartment.paths import StrPath
from compartment.storage.connection import BUSY_SECONDS
from compartment.storage.keys import MAGIC, PROFILES, KdfProfile, Key
from compartment.storage.sync_state import SyncState
from compartment.sync import machines
from compartment.sync.folder import survey
from compartment.sync.keys import Keys, Passphrase, not_arrived, opened_by
from compartment.sync.merge import rehearsal
from compartment.sync.records import Synced
from compartment.sync.rounds import Round
from compartment.text.cleaning import clean_label


class Passphrases(NamedTuple):
    own: Passphrase | None = None
    other: Passphrase | None = None


def passphrases(
    session: Session, given: str | None, keyfile: StrPath | None, own_given: str | None
) -> Passphrases:
    """Only who knows the vault's passphrase may have its records written under another."""
    key = session.engine.database.key
    if not (own := own_given or session.engine.passphrase or given):
        return Passphrases()
    if own != session.engine.passphrase:
        key.confirm(own)
    differs = given not in (None, own) or keyfile is not None
    return Passphrases(Passphrase(own, key), Passphrase(given or own, key, keyfile) if differs else None)


def terms_of_joining(
    folder: Path, vault: Path, passphrase: str, keyfile: StrPath | None
) -> tuple[str, KdfProfile]:
    """Prove the passphrase before a vault is made, and return the model and the cost that the others use."""
    if not os.path.isdir(folder):
        raise FileUnusable(f"There is no folder {folder!s:.300}.", "Check the path, or mount its drive.")
    _require_folder(folder, vault)
    found = survey(folder)
    if not (headers := [file.header for file in found if file.header]):
        raise not_arrived(folder)
    header, key = opened_by(folder, headers, [Passphrase(passphrase, None, keyfile)])
    for file in found:
        if file.header and file.header.opens_with(key):
            file.open_with(key)
            if file.manifest and file.about.kind != "card":
                return file.about.model[0], PROFILES[header.salt[len(MAGIC)]]
    raise not_arrived(folder)


def sync(
    session: Session,
    folder: Path | None,
    given: Passphrases,
    name: str | None,
    dry_run: bool,
    progress: Progress,
    *,
    patient: bool = False,
) -> Synced:
    """Run one round. A `patient` one gives missing files a round's time to arrive before it sends them."""
    vault, name = session.engine.database.path, clean_label(name, "machine's name", MAX_NAME_CHARS)
    with _turn(vault), nullcontext() if dry_run else _noting_failure(session, folder):
        state = _state_of(session)
        if (folder := folder or (Path(state.folder) if state.folder else None)) is None:
            raise InvalidInput("This vault syncs with no folder yet.", "Run `compartment sync FOLDER`.")
        is_new = str(folder) != state.folder and not os.path.exists(folder) and os.path.isdir(folder.parent)
        _require_folder(folder, vault, may_be_missing=is_new)
        found = [] if is_new else survey(folder)
        keys = Keys(state, session.engine.database.key)
        keys.admit(folder, found, *given)
        if is_new and not dry_run:
            with files.file_errors("write", folder):
                folder.mkdir(mode=0o700)
        state.folder = str(folder)
        machines.identify(state, vault, name)
        with rehearsal(session) if dry_run else nullcontext(session) as target:
            round = Round(target, state, keys, folder, found, progress)
            received = round.receive(dry_run=dry_run)
            if dry_run:
                round.rehearse_sending()
            else:
                state.was_lacking = not round.send(refill=not patient or state.was_lacking)
            round.finish()
        status = state.status(session.engine.last_round)
        assert status
        moved = round.bytes_read, round.bytes_written
        return Synced(
            folder, received, dict(round.sent), *moved, status.machines, status.problems, round.refilled
        )


def sync_unasked(session: Session) -> None:
    """The keeper's chore. A failure is kept with the state of the sync, where `status` shows it."""
    if _state_of(session).folder:
        with suppress(VaultError):
            sync(session, None, Passphrases(), None, False, no_progress, patient=True)


def stop(session: Session) -> bool:
    with _turn(session.engine.database.path), session.write() as transaction:
        state = SyncState.load(transaction.db)
        transaction.db.execute("DELETE FROM sync_events")
        # If it joins again as a new machine, the others show the old one as behind for ever.
        SyncState(
            seed=state.seed,
            machine=state.machine,
            name=state.name,
            card_number=state.card_number,
            former_keys=state.former_keys,
        ).save(transaction.db)
    return state.folder is not None


@contextmanager
def handing_over(session: Session, passphrase: str, key: Key, retire: Sequence[str]) -> Iterator[None]:
    """Around a change of the vault's key: have the folder's key follow, without the machines to `retire`."""
    if not _state_of(session).folder:
        if retire:
            raise InvalidInput("This vault does not sync, so it has no machine to retire.", "Name none.")
        yield
        return
    with _turn(session.engine.database.path):
        state = _state_of(session)
        retired = [machines.find(state, name) for name in retire]
        Keys(state, session.engine.database.key).hand_over(passphrase, key, retired)
        _save(session, state)
        yield


def _require_folder(folder: Path, vault: Path, *, may_be_missing: bool = False) -> None:
    if vault.is_relative_to(os.path.realpath(folder)):
        raise InvalidInput(
            f"The vault itself lies in {folder}, where a carrier would copy it in mid-write.",
            "Name a folder of its own, or lock the vault and move it out.",
        )
    if not (may_be_missing or os.path.isdir(folder)):
        raise FileUnusable(
            f"There is no folder {folder!s:.300}. Nothing was changed.",
            "Mount its drive, or name the folder where it is now: `compartment sync FOLDER`.",
        )


@contextmanager
def _turn(vault: Path) -> Iterator[None]:
    """One round at a time, whichever process has the vault open."""
    lock = FileLock(f"{vault}-sync", mode=0o600)
    try:
        with files.file_errors("write", vault.parent), suppress(Timeout):
            lock.acquire(BUSY_SECONDS)
        if not lock.is_locked:
            raise Busy("Another round of sync is still running.", "Try again when it has finished.")
        yield
    finally:
        lock.release()


@contextmanager
def _noting_failure(session: Session, folder: Path | None) -> Iterator[None]:
    """A failed try with another folder says nothing about the one in use."""
    try:
        yield
    except VaultError as error:
        with suppress(VaultError):
            state = _state_of(session)
            in_use = state.folder and folder in (None, Path(state.folder))
            if in_use and state.failure != str(error) and not isinstance(error, Closed):
                state.failure = str(error)
                _save(session, state)
        raise


def _state_of(session: Session) -> SyncState:
    with session.read() as snapshot:
        return SyncState.load(snapshot.db)


def _save(session: Session, state: SyncState) -> None:
    with session.write() as transaction:
        state.save(transaction.db)
