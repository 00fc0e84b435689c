"""An index together with the state of the file that it mirrors."""

from __future__ import annotations

from dataclasses import dataclass

from compartment.embedding.manifest import Calibration
from compartment.search.arrays import Mask, Rows
from compartment.search.index import Index
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot


@dataclass(frozen=True)
class View:
    """Valid only inside the block that gave it. `visible` marks the records within the caller's reach."""

    index: Index
    snapshot: Snapshot
    visible: Mask
    calibration: Calibration

    def records(self, rows: Rows) -> list[Row]:
        """Read the records at these catalogue rows."""
        return self.snapshot.by_keys(self.index.collection.table, self.index.catalogue["key"][rows].tolist())

    def passages(self, rows: Rows) -> list[Row]:
        """Read `start`, `stop` and `terms` of the passages at these rows."""
        found = self.snapshot.db.execute(
            f"SELECT p.* FROM json_each(?) AS wanted CROSS JOIN {self.index.collection.table}_passages AS p "
            "ON p.key = wanted.value",
            (str(self.index.passage_keys[rows].tolist()),),
        )
        return found.fetchall()
