"""Writing one state of the vault to a file, in full or for people to read, while agents go on working."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from compartment.core.meter import meter_of
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.errors import Conflict, FileUnusable, NotFound, VaultError
from compartment.files import write_atomically
from compartment.memory.table import TABLE, is_live, to_memory
from compartment.records import Memory, plain
from compartment.storage.connection import Row, require_good_pages
from compartment.storage.migrations import FORMAT
from compartment.storage.transactions import Snapshot
from compartment.text.dates import local_day
from compartment.text.display import one_line
from compartment.transfer import formats
from compartment.transfer.formats import MARKDOWN_MARK, TOMBSTONES, guard, marks_of
from compartment.transfer.records import Exported, ExportFormat

_COLUMNS = (
    *("text", "source", "kind", "tags", "discovered", "expires", "namespace", "project", "agent"),
    *("importance", "quarantined", "created", "confirmed", "depends_on", "key", "metadata", "pinned"),
    *("id", "check"),
)

_PLAIN_TAG = re.compile(r"\w[\w .:+-]*")
# Any other is written as a JSON string, since a spreadsheet trims spaces and rewrites numbers.
_PLAIN_KEY = re.compile(r"[^\W\d][\w./:-]*")
# An underscore inside a word, as in `user_id`, is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=\d)[.)](?= )")

_BY_EXTENSION: dict[str, ExportFormat] = {".md": "markdown", ".markdown": "markdown", ".csv": "csv"}
_ROWS_BETWEEN_REPORTS = 1000


def as_csv(rows: Iterable[Row]) -> Iterator[str]:
    yield "\ufeff"  # Without it, Excel reads UTF-8 as the system's code page.
    for cells in chain([_COLUMNS], map(_cells, rows)):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
        yield line.getvalue()


def _cells(row: Row) -> list[str]:
    memory, key = to_memory(row), row["slot"]
    is_plain = all(map(_PLAIN_TAG.fullmatch, memory.tags))
    values = plain(memory) | {
        "tags": ", ".join(memory.tags) if is_plain else json.dumps(memory.tags, ensure_ascii=False),
        "quarantined": str(memory.quarantined).lower(),
        "pinned": str(memory.pinned).lower(),
        "depends_on": row["depends_on"],
        "key": key if key is None or _PLAIN_KEY.fullmatch(key) else json.dumps(key),
        "metadata": row["metadata"],
        "check": "v" + marks_of(dict(row)),
    }
    return ["" if values[column] is None else guard(str(values[column])) for column in _COLUMNS]


def as_markdown(memories: Iterable[Memory]) -> Iterator[str]:
    yield f"{MARKDOWN_MARK}\n"
    for namespace, in_namespace in groupby(memories, lambda memory: memory.namespace):
        yield f"\n# {_escaped(namespace)}\n"
        for day, of_day in groupby(in_namespace, lambda memory: memory.discovered):
            yield f"\n## {day}\n\n"
            yield from map(_item, of_day)


def _item(memory: Memory) -> str:
    details = [
        memory.kind == "opinion" and "opinion",
        memory.quarantined and "quarantined",
        memory.source and f"source: {memory.source}",
        memory.agent and f"by: {memory.agent}",
        memory.project and f"project: {memory.project}",
        memory.key and f"key: {memory.key}",
        memory.tags and f"tags: {', '.join(memory.tags)}",
        memory.expires and f"until: {local_day(memory.expires)}",
        f"id: {memory.id[:8]}",
    ]
    said = " · ".join(detail for detail in details if isinstance(detail, str) and detail)
    return f"- {_escaped(memory.text)}  \n  *{_escaped(said)}*\n"


def _escaped(text: str) -> str:
    """Keep stored text from becoming a link, an image or HTML in whatever shows the file."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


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
            lines = as_csv(rows) if format == "csv" else as_markdown(map(to_memory, rows))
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
            "format": formats.NAME,
            "version": formats.VERSION,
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
            yield _line(formats.to_row(table, {name: row[name] for name in columns}))


def _line(row: dict[str, Any]) -> str:
    # Python's `splitlines` and some editors also end a line at these three.
    text = json.dumps(row, ensure_ascii=False)
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n"
