"""What the schema says about itself, so that erasing, merging and exporting cover every capability."""

from __future__ import annotations

from dataclasses import dataclass

from compartment.storage.connection import Connection, Row
from compartment.storage.stamps import Record


@dataclass(frozen=True)
class RecordTable:
    """A table of records.

    A searchable one has a `text` column, and may have a generated `heading` column that is put before each
    of its passages. `dependants` are the (table, column) pairs that say `REFERENCES name (id)`: their
    records are erased together with the record they name.
    """

    name: str
    columns: tuple[str, ...]
    searchable: bool
    dependants: tuple[tuple[str, str], ...]

    def record(self, row: Row) -> Record:
        """Return what is the same in every vault: the stored columns but `key`."""
        return {column: row[column] for column in self.columns if column != "key"}


def record_tables(db: Connection) -> dict[str, RecordTable]:
    """Return them in the order of the schema, but each after those whose records it names."""
    names = [
        name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage")
    ]
    columns = {
        name: tuple(column for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", (name,)))
        for name in names
    }
    references = [
        (target, name, column)
        for name in names
        for target, column in db.execute('SELECT "table", "from" FROM pragma_foreign_key_list(?)', (name,))
    ]

    def depth(name: str) -> int:
        return max(
            (depth(target) + 1 for target, table, _ in references if table == name != target), default=0
        )

    return {
        name: RecordTable(
            name,
            columns[name],
            searchable=f"{name}_passages" in names,
            dependants=tuple((table, column) for target, table, column in references if target == name),
        )
        for name in sorted(names, key=depth)
        if {"key", "id", "changed"} <= set(columns[name])
    }
