"""The keeper tags new memories when it is idle."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from compartment.engine import Engine
from compartment.known_settings import read_setting
from compartment.memory.table import TABLE, is_live
from compartment.session import Session
from compartment.upkeep.tagging import retag_keys

_AT_A_TIME = 300

#: The last key that was looked at. A new keeper starts a little before the end.
_reached: WeakKeyDictionary[Engine, int] = WeakKeyDictionary()


def tag_new(session: Session) -> None:
    """Tag the memories that came since the last call. The keeper does this when it is idle."""
    with session.read() as snapshot:
        if not read_setting(snapshot, "auto_tag"):
            return
        newest = snapshot.db.execute(f"SELECT coalesce(max(key), 0) FROM {TABLE}").fetchone()[0]
        reached = _reached.get(session.engine, newest - _AT_A_TIME)
        records = snapshot.select(TABLE, "key > ?", [reached], f"ORDER BY key LIMIT {_AT_A_TIME}")
        # One that has a stamp was tagged before, or pruned on purpose.
        keys = [
            row["key"] for row in records if is_live(row, snapshot) and not (row["tagged"] or row["pack"])
        ]
    retag_keys(session, keys)
    _reached[session.engine] = records[-1]["key"] if records else newest
