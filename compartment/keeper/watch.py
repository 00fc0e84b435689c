"""Noticing that the keeper's file is no longer the one that it opened."""

from __future__ import annotations

import os

from compartment.errors import VaultDamaged, WrongPassphrase
from compartment.storage.connection import Connection
from compartment.storage.database import Database


class Watch:
    """Writes to a deleted or replaced file would be lost, and those to one copied over would wreck it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._status = os.stat(database.path)
        self._last_change: tuple[int, bytes] | None = None

    def note(self, db: Connection) -> None:
        """Remember the latest change, which the file must hold from now on."""
        for revision, link in db.execute("SELECT revision, link FROM changes ORDER BY revision DESC LIMIT 1"):
            self._last_change = (revision, link)

    def has_its_file(self) -> bool:
        try:
            status = os.stat(self._database.path)
        except OSError:
            return False
        if not os.path.samestat(status, self._status):
            return False
        if (status.st_mtime_ns, status.st_size) != (self._status.st_mtime_ns, self._status.st_size):
            # A checkpoint moves these too, so only the content can tell.
            if not self._holds_last_change():
                return False
            self._status = status
        return True

    def _holds_last_change(self) -> bool:
        known = self._last_change
        try:
            with self._database.read(fresh=True) as db:
                query = "SELECT 1 FROM changes WHERE revision = ? AND link = ?"
                return known is None or db.execute(query, known).fetchone() is not None
        except (VaultDamaged, WrongPassphrase):
            return False
