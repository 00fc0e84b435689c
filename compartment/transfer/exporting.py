"""Writing one state of the vault to a file, while agents go on working."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from compartment.errors import Conflict, FileUnusable, NotFound, VaultError
from compartment.files import write_atomically
from compartment.memory.table import TABLE, is_live, to_memory
from compartment.operations import Progress
from compartment.session import Session
from compartment.storage.connection import Row, require_good_pages
from compartment.storage.migrations import FORMAT
from compartment.storage.transactions import Snapshot
from compartment.transfer import export_format, readable
from compartment.transfer.export_format import TOMBSTONES
from compartment.transfer.records import Exported, ExportFormat
from compartment.usage.meter import meter_of

_BY_EXTENSION: dict[str, ExportFormat] = {".md": "markdown", ".markdown": "markdown", ".csv": "csv"}
_ROWS_BETWEEN_REPORTS = 1000


def export(
    session: Session,
    path: Path,
    format: ExportFormat | None,
    namespace: str | None,
    overwrite: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Exported:
    _check_target(path, overwrite)
    format = format or _BY_EXTENSION.get(path.suffix.lower(), "jsonl")
    if not dry_run:
        # Usage is counted in RAM first. A vault that cannot be written must still export.
        with suppress(VaultError):
            meter_of(session.engine).flush(session.engine)
    with session.read() as snapshot:
        tables = [
            table.name
            for table in session.engine.tables.values()
            if (format == "jsonl" or table.name == TABLE)
            and (namespace is None or "namespace" in table.columns)
        ]
        if format == "jsonl" and namespace is None:
            tables.append(TOMBSTONES)
        contents = _Contents(snapshot, tables, namespace, progress)
        if namespace is not None and not contents.total:
            raise NotFound(f"The namespace {namespace!r} holds nothing.", "Check its name.")
        if format == "jsonl":
            lines = _everything(snapshot, contents)
        else:
            order = "namespace, discovered, created, key"
            rows = contents.rows(TABLE, order, live_only=True)
            lines = readable.as_csv(rows) if format == "csv" else readable.as_markdown(map(to_memory, rows))
        _write(session, snapshot, lines, None if dry_run else path, overwrite)
    return Exported(path, format, dict(contents.counts))


def _check_target(path: Path, overwrite: bool) -> None:
    if "\0" in str(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise FileUnusable(f"{path} is not a regular file.", "Name a file.")
    if os.path.exists(path) and not overwrite:
        raise Conflict(f"{path} already exists.", "Choose another name, or pass --overwrite.")


def _write(
    session: Session, snapshot: Snapshot, lines: Iterator[str], path: Path | None, overwrite: bool
) -> None:
    if path is None:
        for _ in lines:
            pass
        return
    with write_atomically(path, overwrite=overwrite) as file:
        file.writelines(line.encode() for line in lines)
        # A damaged page can read as zeros, which has to show before the file gets its name.
        require_good_pages(snapshot.db, session.engine.database.path)


class _Contents:
    """Streams the rows to export, and counts them."""

    def __init__(
        self, snapshot: Snapshot, tables: list[str], namespace: str | None, progress: Progress | None
    ) -> None:
        self.tables = tables
        self.counts = Counter[str]()
        self._snapshot = snapshot
        self._where, self._values = ("1", []) if namespace is None else ("namespace = ?", [namespace])
        self._progress = progress
        self._done = 0
        self.total: int = sum(self._select("count(*)", table).fetchone()[0] for table in tables)

    def rows(self, table: str, order: str, *, live_only: bool = False) -> Iterator[Row]:
        for row in self._select("*", table, f"ORDER BY {order}"):
            self._done += 1
            if self._progress and (self._done % _ROWS_BETWEEN_REPORTS == 0 or self._done == self.total):
                self._progress(self._done, self.total)
            if not live_only or (is_live(row, self._snapshot) and row["pack"] is None):
                self.counts[table] += 1
                yield row

    def _select(self, columns: str, table: str, tail: str = "") -> Any:
        return self._snapshot.db.execute(
            f"SELECT {columns} FROM {table} WHERE {self._where} {tail}", self._values
        )


def _everything(snapshot: Snapshot, contents: _Contents) -> Iterator[str]:
    yield _line(
        {
            "format": export_format.NAME,
            "version": export_format.VERSION,
            "vault_format": FORMAT,
            "exported": snapshot.now.isoformat(),
            "records": contents.total,
        }
    )
    for table in contents.tables:
        stored = [name for (name,) in snapshot.db.execute("SELECT name FROM pragma_table_info(?)", (table,))]
        # A memory's digest follows from its text, and has more digits than most JSON tools keep.
        columns = [name for name in stored if name != "key" and (table, name) != (TABLE, "digest")]
        for row in contents.rows(table, "erased" if table == TOMBSTONES else "key"):
            yield _line(export_format.to_row(table, {name: row[name] for name in columns}))


def _line(row: dict[str, Any]) -> str:
    # Python's `splitlines` and some editors also end a line at these three.
    text = json.dumps(row, ensure_ascii=False)
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n"
