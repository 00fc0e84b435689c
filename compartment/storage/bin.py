"""What the clock erases: how long a record has waited for that, and the remains that a sweep leaves of it.

An expiry is nobody's decision, and a clock can be wrong. So a sweep goes by the time that this file has seen
pass, and leaves no tombstone, which would erase the record in a vault where its life has been extended.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from compartment.storage.connection import Connection
from compartment.storage.stamps import Record, Stamps, earlier_wording, join

DAY = 86_400_000_000
REMAINS = "remains"
#: How long what has no bin is hidden before it is erased unasked, in case the clock is wrong.
GRACE_DAYS = 1

_BATCH = 500
_LONGEST_STEP = 7 * DAY
_ENDING = ("superseded_by", "revision_of", "twin_of", "forgotten", "state_changed", "expires", "quarantined")


def is_in_bin(record: Mapping[str, Any], micros: int) -> bool:
    expires = record.get("expires")
    return record["forgotten"] is not None or (expires is not None and expires <= micros)


@dataclass(frozen=True)
class Wait:
    """The records of a table that meet `condition`, in which `:until` stands for `until`, wait `days`."""

    table: str
    condition: str
    until: int
    days: int

    def needs_look(self, db: Connection, micros: int, *, asked: bool) -> bool:
        """Looking once a day is enough, and spares the usual call a wait for the write lock."""
        noted = "SELECT id FROM waiting WHERE record_table = :table"
        query = (
            f"SELECT EXISTS ({self._ids} AND id NOT IN ({noted})) OR EXISTS ({noted} AND "
            f"(looked NOT BETWEEN :now - {DAY - 1} AND :now OR {_waited(asked)} >= :wait "
            f"OR id NOT IN ({self._ids})))"
        )
        return bool(db.execute(query, self._values(micros)).fetchone()[0])

    def look(self, db: Connection, micros: int) -> None:
        """Count the time since the last look, and note what has begun or ceased to wait."""
        for statement in (
            f"DELETE FROM waiting WHERE record_table = :table AND id NOT IN ({self._ids})",
            f"UPDATE waiting SET waited = waited + min(max(:now - looked, 0), {_LONGEST_STEP}), "
            "looked = :now, since = min(since, :now) WHERE record_table = :table",
            f"INSERT OR IGNORE INTO waiting SELECT :table, id, :now, :now, 0 FROM ({self._ids})",
        ):
            db.execute(statement, self._values(micros))

    def due(self, db: Connection, micros: int, *, asked: bool) -> list[str]:
        """After a look, return some that have waited enough. Whoever `asked` for it vouches for the clock."""
        query = (
            f"SELECT id FROM waiting WHERE record_table = :table AND {_waited(asked)} >= :wait LIMIT {_BATCH}"
        )
        return [id for (id,) in db.execute(query, self._values(micros))]

    @property
    def _ids(self) -> str:
        return f"SELECT id FROM {self.table} WHERE ({self.condition})"

    def _values(self, micros: int) -> dict[str, object]:
        return {"table": self.table, "until": self.until, "now": micros, "wait": self.days * DAY}


def _waited(asked: bool) -> str:
    return ":now - since" if asked else "waited"


def note(db: Connection, table: str, id: str, since: int | None) -> None:
    """Note that a record is in the bin, unless that is known, or with None that it is not."""
    if since is None:
        db.execute("DELETE FROM waiting WHERE record_table = ? AND id = ?", (table, id))
    else:
        db.execute("INSERT OR IGNORE INTO waiting VALUES (?1, ?2, ?3, ?3, 0)", (table, id, since))


def remains_of(table: str, record: Mapping[str, Any]) -> Record:
    """Return the row that stands for a swept record. Vaults that sweep the same version make the same."""
    outline = {column: record[column] for column in (*_ENDING, "changed", "wording") if column in record}
    stamps = Stamps(record)
    stamps.names.clear()
    encoded = json.dumps(outline | stamps.columns(outline), sort_keys=True, separators=(",", ":"))
    id = hashlib.sha256(f"{table}:{record['id']}:{encoded}".encode()).hexdigest()[:32]
    return {"id": id, "record_table": table, "record_id": record["id"], "outline": encoded, "changed": 0}


def outlines(db: Connection, table: str, id: str) -> list[Record]:
    query = f"SELECT outline FROM {REMAINS} WHERE record_id = ? AND record_table = ?"
    return [json.loads(outline) for (outline,) in db.execute(query, (id, table))]


def with_remains(db: Connection, table: str, record: Record) -> tuple[Record, bool]:
    """Return a record with what was decided about it before any sweep, and whether one saw all of it."""
    joined, seen = record, False
    for outline in outlines(db, table, record["id"]):
        stamps, known = Stamps(joined), Stamps(outline)
        seen |= (
            known.covers(Stamps(record))
            and outline.get("state_changed", 0) >= record.get("state_changed", 0)
            and (
                outline.get("wording") == record.get("wording")
                or bool(outlines(db, table, earlier_wording(record)["id"]))
            )
        )
        swept = joined | {column: outline[column] for column in _ENDING if column in outline}
        if "stamps" in record:
            stamps.fields |= {
                field: known.of(field) for field in ("expires", "quarantined") if field in record
            }
            stamps.lives = known.lives if "expires" in record else stamps.lives
            swept |= stamps.columns(swept)
        joined = join(joined, swept)
    return joined, seen
