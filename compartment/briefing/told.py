"""The record of which memories were told to which agent, and when. It holds no prompt."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Literal

from compartment.arguments import cursor_parts, require_between
from compartment.briefing.records import Told
from compartment.caller import MAX_NAME_CHARS, Caller
from compartment.core.session import Session
from compartment.memory.table import TABLE, to_memory
from compartment.records import DateLike, Page
from compartment.storage.instants import from_micros, since_micros

KEPT = 20_000


def record(
    session: Session, ids: Sequence[str], occasion: Literal["brief", "prompt"], conversation: str | None
) -> None:
    def write() -> None:
        with Session(session.engine, Caller()).write() as transaction:
            about = (
                session.caller.agent,
                occasion,
                conversation and conversation[:MAX_NAME_CHARS],
                transaction.micros,
            )
            transaction.db.executemany(
                "INSERT INTO told VALUES (NULL, ?, ?, ?, ?, ?)", [(id, *about) for id in ids]
            )
            transaction.db.execute(
                "DELETE FROM told WHERE number <= (SELECT max(number) FROM told) - ?", (KEPT,)
            )

    if ids:
        session.in_passing(write)


def told(
    session: Session,
    memory: str | None,
    agent: str | None,
    since: DateLike | None,
    limit: int,
    cursor: str | None,
) -> Page[Told]:
    require_between("limit", limit, 1, 10**9)
    skipped = 0 if cursor is None else int(cursor_parts(cursor, r"\d{1,18}")[0])
    with session.read() as snapshot:
        conditions = {
            "t.memory = ?": memory and snapshot.find(TABLE, memory, "memory")["id"],
            "t.agent = ?": agent,
            "t.at >= ?": None if since is None else since_micros(since, snapshot.now),
            "m.namespace IN (SELECT value FROM json_each(?))": snapshot.namespaces
            and json.dumps([*snapshot.namespaces]),
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        where = " AND ".join(["m.forgotten IS NULL", *given])
        source = f"FROM told AS t JOIN {TABLE} AS m ON m.id = t.memory WHERE {where}"
        total = snapshot.db.execute(f"SELECT count(*) {source}", [*given.values()]).fetchone()[0]
        rows = snapshot.db.execute(
            f"SELECT m.*, t.agent AS hearer, t.occasion, t.conversation, t.at {source} ORDER BY t.number "
            f"DESC LIMIT ? OFFSET ?",
            [*given.values(), limit, skipped],
        )
        page = [
            Told(to_memory(it), it["hearer"], from_micros(it["at"]), it["occasion"], it["conversation"])
            for it in rows
        ]
    return Page(page, total, str(skipped + limit) if skipped + limit < total else None)
