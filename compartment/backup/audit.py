"""Reading the audit log, and following its chain."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from compartment.arguments import cursor_parts, require_between
from compartment.backup.records import AuditEntry
from compartment.core.session import Session
from compartment.errors import InvalidInput
from compartment.records import DateLike, Page
from compartment.storage.changes import Change, next_link
from compartment.storage.connection import Connection, Row
from compartment.storage.instants import from_micros, since_micros, until_micros

MAX_PAGE = 10_000

_HEAD = re.compile(r"([0-9]{1,18}):([0-9a-f]{64})")
_EMPTY_LINK = "0" * 64


def log(
    session: Session,
    agent: str | None,
    action: str | None,
    record: str | None,
    table: str | None,
    since: DateLike | None,
    until: DateLike | None,
    limit: int,
    cursor: str | None,
) -> Page[AuditEntry]:
    require_between("limit", limit, 1, MAX_PAGE)
    before = 2**62 if cursor is None else int(cursor_parts(cursor, r"\d{1,18}")[0])
    wanted = {
        "agent = ?": agent,
        "action = ?": action,
        "record_table = ?": table,
        "instr(record_id, ?) = 1": record and record.strip().lower(),
        "at >= ?": None if since is None else since_micros(since, session.now()),
        "at <= ?": None if until is None else until_micros(until, session.now()),
    }
    given = {condition: value for condition, value in wanted.items() if value is not None}
    where, values = " AND ".join(given) or "1", list(given.values())
    with session.read() as snapshot:
        (total,) = snapshot.db.execute(f"SELECT count(*) FROM changes WHERE {where}", values).fetchone()
        rows = snapshot.db.execute(
            f"SELECT * FROM changes WHERE {where} AND revision < ? ORDER BY revision DESC LIMIT ?",
            [*values, before, limit + 1],
        ).fetchall()
    following = str(rows[limit - 1]["revision"]) if len(rows) > limit else None
    return Page(map(_to_entry, rows[:limit]), total, following)


def parse_head(head: str) -> tuple[int, str]:
    if parts := _HEAD.fullmatch(head.strip().lower()):
        return int(parts[1]), parts[2]
    raise InvalidInput(
        f"{head[:90]!r} is not the head of an audit log.",
        "A head is a number, a colon and 64 hex digits, as `compartment audit verify` prints it.",
    )


def linked(entries: Iterable[Row]) -> Iterator[Row]:
    """Yield entries from the first on, for as long as each follows from the one before."""
    link = b""
    for number, entry in enumerate(entries, 1):
        link = next_link(link, Change(*(entry[field] for field in Change._fields)))
        if entry["revision"] != number or entry["link"] != link:
            return
        yield entry


def follow_chain(db: Connection, kept: tuple[int, str] | None) -> tuple[str | None, list[str]]:
    """Return the log's head, unless its chain is broken, and what is wrong with it."""
    whole = sum(1 for _ in linked(db.execute("SELECT * FROM changes ORDER BY revision")))
    if whole < db.execute("SELECT count(*) FROM changes").fetchone()[0]:
        return None, [f"The audit log was altered at entry {whole + 1:,}."]
    head = f"{whole}:{_link_at(db, whole)}"
    if kept and kept[0] > whole:
        return head, [f"The file was rolled back: its log has {whole:,} entries, and once had {kept[0]:,}."]
    if kept and kept[1] != _link_at(db, kept[0]):
        return head, [
            f"Entry {kept[0]:,} is not the one that the head was taken from: the file was rolled back "
            "and written to since, or it is another vault."
        ]
    return head, []


def _link_at(db: Connection, number: int) -> str:
    entry = db.execute("SELECT link FROM changes WHERE revision = ?", (number,)).fetchone()
    return entry[0].hex() if entry else _EMPTY_LINK


def _to_entry(row: Row) -> AuditEntry:
    return AuditEntry(
        row["revision"],
        from_micros(row["at"]),
        row["agent"],
        row["action"],
        row["record_table"],
        row["record_id"],
    )
