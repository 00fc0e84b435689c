"""Shredding: erasing a text wherever a memory holds it, then writing the file anew, now or later."""

from __future__ import annotations

import shutil
from contextlib import suppress

from compartment.core.session import Session
from compartment.errors import Busy, DiskFull, VaultError
from compartment.files import file_errors
from compartment.memory.erased_texts import ErasedTexts, stored_at
from compartment.memory.names import erase_corrections, folded_in
from compartment.memory.table import TABLE, is_live
from compartment.memory.twins import followers, spare, twins_of
from compartment.storage.connection import Row
from compartment.storage.rewrite import SCRUB, owed_through
from compartment.storage.transactions import Transaction
from compartment.text.cleaning import normalise

# If the system ended a rewrite for want of RAM, it would end every open that tried it again.
_MAX_BYTES_AT_OPENING = 100_000_000


def shred_memory(transaction: Transaction, row: Row) -> None:
    """Erase a memory and its wordings, with their copies in history and the bin. Then call `finish_shred`."""
    erased, line = ErasedTexts(transaction), [row, *followers(transaction, row)]
    stamps = [max(transaction.micros, *map(stored_at, [it, *twins_of(transaction, it)])) for it in line]
    for told, stamp in zip(line, stamps, strict=True):
        erased.add(transaction, told, stamp, shredded=True)
    names = [name for told in line for name in folded_in(transaction, told["key"])]
    transaction.erase(TABLE, row, "shred")
    transaction.db.executemany("DELETE FROM told WHERE memory = ?", [(told["id"],) for told in line])
    for suggested in transaction.select(
        "suggestions", "namespace = ? AND text = ?", [row["namespace"], row["text"]]
    ):
        transaction.erase("suggestions", suggested, "shred")
    for told, stamp in zip(line, stamps, strict=True):
        spare(transaction, told, stamp)
        # No tombstones: another vault may have reworded its twin, which is no copy of this text then.
        for twin in twins_of(transaction, told):
            if not is_live(twin, transaction):
                transaction.drop(TABLE, twin, "shred")
        for original in _split_from(transaction, told):
            shred_memory(transaction, original)
    erase_corrections(transaction, row["namespace"], names)


def _split_from(transaction: Transaction, piece: Row) -> list[Row]:
    """Return the replaced memories that were split into this text among others."""
    place = [piece["namespace"], piece["project"], piece["digest"]]
    replaced = "namespace = ? AND project IS ? AND superseded_by IS NOT NULL"
    listed = transaction.select(
        TABLE, f"{replaced} AND pieces IS NOT NULL AND ? IN (SELECT value FROM json_each(pieces))", place
    )
    # Pieces have their original's age, which is all that tells those of format 1.
    as_old = transaction.select(
        TABLE,
        f"{replaced} AND digest != ? AND created = ? AND revision_of IS NULL",
        [*place, piece["created"]],
    )
    holding = [row for row in as_old if normalise(piece["text"]) in normalise(row["text"])]
    return list({row["key"]: row for row in (*listed, *holding)}.values())


def finish_shred(session: Session) -> None:
    """Until this has run, the file's pages and its log may hold traces of what was erased."""
    try:
        cleared = scrub(session)
    except DiskFull as error:
        raise DiskFull(
            "It is erased, but there is no room to write the vault anew, so encrypted traces may remain.",
            "Free as much space as the vault takes, then run `compartment expire` to clear them.",
        ) from error
    except MemoryError as error:
        raise VaultError(
            "It is erased, but RAM is too short to write the vault anew, so encrypted traces may remain.",
            "Free as much RAM as the vault is large, then run `compartment expire` to clear them.",
        ) from error
    if not cleared:
        raise Busy(
            "It is erased, but another program is reading the vault, so old encrypted pages remain for now.",
            "When that program is done, run `compartment expire` to clear them.",
        )


def finish_owed(session: Session, *, opening: bool = False) -> None:
    """Scrub for a shred that was cut short, unless the attempt is bound to fail."""
    database = session.engine.database
    if _owed(session) is None:
        return
    with file_errors("read", database.path):
        size = database.path.stat().st_size
        has_room = shutil.disk_usage(database.path.parent).free > size
    if opening and size > _MAX_BYTES_AT_OPENING:
        return
    # Whoever is in the way of a checkpoint may also be the one who is scrubbing just now.
    if has_room and database.checkpoint(wait=False):
        # A vault that is too large for the RAM at hand must still open.
        with suppress(MemoryError):
            scrub(session)


def scrub(session: Session) -> bool:
    """Write the file anew and empty its log. Return False if a reader keeps the old pages alive."""
    database = session.engine.database
    # Read first: a shred that commits after the rewrite has to stay owed.
    owed = _owed(session)
    database.scrub()
    if not database.checkpoint():
        return False
    if owed is not None:
        with session.write() as transaction:
            transaction.log(SCRUB, key=owed)
        database.checkpoint(wait=False)
    return True


def _owed(session: Session) -> int | None:
    with session.read() as snapshot:
        return owed_through(snapshot.db)
