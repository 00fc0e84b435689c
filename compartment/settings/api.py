"""`vault.settings`."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Any

from compartment.known_settings import DEFINITIONS, definition, encode, read_setting
from compartment.operations import Capability, operation


class Settings(Capability, MutableMapping[str, Any], name="settings"):
    """A validated mapping. Deleting a setting returns it to its default."""

    def __getitem__(self, name: str) -> Any:
        definition(name)
        return self._read()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        definition(name)
        self._write(name, value)

    def __delitem__(self, name: str) -> None:
        self[name] = None

    def __iter__(self) -> Iterator[str]:
        return iter(DEFINITIONS)

    def __len__(self) -> int:
        return len(DEFINITIONS)

    def __repr__(self) -> str:
        return repr(self._read())

    def clear(self) -> None:
        """Return every setting to its default."""
        for name in self:
            del self[name]

    @operation("owner")
    def _read(self) -> dict[str, Any]:
        with self._session.read() as snapshot:
            return {name: read_setting(snapshot, name) for name in DEFINITIONS}

    @operation("owner")
    def _write(self, name: str, value: Any) -> None:
        # A return to the default is kept as null, so that it has a stamp to win a merge with.
        values = {"value": "null" if value is None else encode(name, value)}
        with self._session.write() as transaction:
            if rows := transaction.select("settings", "id = ?", [name]):
                transaction.update("settings", rows[0], values, "configure")
            else:
                transaction.insert("settings", {"id": name, **values}, "configure")
