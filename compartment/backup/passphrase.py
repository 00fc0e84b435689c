"""Giving an open vault another passphrase or keyfile."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from compartment.core.session import Session
from compartment.errors import Busy, Closed, DiskFull, InvalidInput
from compartment.storage.keys import Key
from compartment.sync.service import handing_over


def change_passphrase(
    session: Session, old: str, new: str, new_keyfile: str | None, remove_keyfile: bool, retire: Sequence[str]
) -> None:
    database = session.engine.database
    database.key.confirm(old)
    if new_keyfile is not None or remove_keyfile:
        key = Key.derive(new, database.key.salt, new_keyfile)
    else:
        key = database.key.renewed(new)
    if key == database.key:
        raise InvalidInput("That is the vault's passphrase already.", "Choose another, or another keyfile.")
    with handing_over(session, new, key, retire):
        database.rekey(key)
    if session.engine.passphrase:
        session.engine.passphrase = new
    # An error from here on would have the user go on with the old passphrase.
    with suppress(Busy, Closed, DiskFull), session.write() as transaction:
        transaction.log("change-passphrase")
