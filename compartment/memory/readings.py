"""What sort each memory is, which names it holds and what it states of them, as the judge reads it.

Reading costs a model pass, so it follows a store and is never part of one: in the keeper's idle time, before
an answer that needs it, or when a program that has written closes the vault.
"""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import suppress

from compartment.caller import Caller
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.embedding.judge import Reading, read
from compartment.errors import VaultError
from compartment.memory.names import fold, last_word
from compartment.memory.table import TABLE
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot
from compartment.text.importance import DECISION, PERSONAL
from compartment.text.language import is_english
from compartment.text.secrets import mask_secrets
from compartment.text.sentences import split_sentences

#: The sorts that are about the user, and those that hold whatever is asked.
ABOUT_THE_USER = ("identity", "constraint", "instruction", "preference", "personal")
STANDING = ("identity", "constraint", "instruction", "preference", "decision")

#: A backlog beyond this is left to the keeper or a scan, unless the answer cannot do without.
FEW = 300

_BATCH = 25
_READ_CHARS = 2000
_ONE_CLAIM_CHARS = 300
_MOST_SENTENCES = 8
# Facts of this importance also tell of family, health and addresses, which no conversation needs unasked.
_PREFERENCE = re.compile(
    r"\b(?:prefer\w*|likes?|dislikes?|loves?|hates?|wants?|always|never|call me"
    r"|предпочита\w+|люблю|любит|нрав[ия]тся)\b|喜欢|讨厌|偏好",
    re.IGNORECASE,
)


def backlog(snapshot: Snapshot, most: int = -1) -> int:
    found: int = snapshot.db.execute(
        "SELECT count(*) FROM (SELECT 1 FROM unread LIMIT ?)", (most,)
    ).fetchone()[0]
    return found


def catch_up(session: Session, *, in_part: bool = False) -> None:
    """Read a small backlog or, `in_part`, the latest of a large one.

    A file that is only read stays as it is.
    """
    if session.engine.may_derive:
        with suppress(VaultError):
            with session.read() as snapshot:
                waiting = backlog(snapshot, FEW + 1)
            if waiting and (in_part or waiting <= FEW):
                read_unread(session, most=FEW, seconds=session.engine.patience)


def read_unread(
    session: Session, *, most: int = -1, seconds: float | None = None, progress: Progress | None = None
) -> int:
    """Read the latest first, and return how many that was. What is done before an interruption stays done."""
    owner, began, done = Session(session.engine, Caller()), time.monotonic(), 0
    with owner.read() as snapshot:
        keys = [
            key for (key,) in snapshot.db.execute("SELECT key FROM unread ORDER BY key DESC LIMIT ?", (most,))
        ]
    while done < len(keys) and (seconds is None or time.monotonic() - began < seconds):
        _read(owner, batch := keys[done : done + _BATCH])
        done += len(batch)
        if progress:
            progress(done, len(keys))
    return done


def _read(session: Session, keys: Sequence[int]) -> None:
    with session.read() as snapshot:
        rows = snapshot.by_keys(TABLE, keys)
    readings = [(row, _readings(row["text"])) for row in rows]
    with session.write() as transaction:
        db = transaction.db
        for row, found in readings:
            # It may have been shredded meanwhile, or read by another.
            if not db.execute("DELETE FROM unread WHERE key = ?", (key := row["key"],)).rowcount:
                continue
            db.execute("INSERT INTO sorts VALUES (?, ?)", (key, _sort(row, found)))
            for reading in found:
                folded = [fold(name) for name, _ in reading.names]
                db.executemany(
                    "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?, ?)",
                    [
                        (key, it, last_word(it, name[1]), *name)
                        for it, name in zip(folded, reading.names, strict=True)
                    ],
                )
                db.executemany(
                    "INSERT OR IGNORE INTO statements VALUES (?, ?, ?, ?)",
                    [(key, folded[one], how, folded[other]) for one, how, other in reading.relations],
                )


def _readings(text: str) -> list[Reading]:
    """A credential must not become a name, which is shown where its memory is not."""
    if not is_english(text := mask_secrets(text[:_READ_CHARS])):
        return []
    if len(text) <= _ONE_CLAIM_CHARS:
        return [read(text)]
    sentences = [sentence for line in text.splitlines() for sentence in split_sentences(line)]
    return [*map(read, sentences[:_MOST_SENTENCES])]


def _sort(row: Row, readings: Sequence[Reading]) -> str:
    if not readings:
        return "foreign"
    sort = readings[0].sort
    return sort if sort in (*ABOUT_THE_USER, "decision", "fact") else "passing"


def sorts_of(snapshot: Snapshot, rows: Sequence[Row]) -> list[str]:
    """Where the judge has no view, or has not read a memory yet, its kind, importance and wording decide."""
    query = "SELECT key, sort FROM sorts WHERE key IN (SELECT value FROM json_each(?))"
    known = dict(map(tuple, snapshot.db.execute(query, (str([row["key"] for row in rows]),))))
    return [_in_effect(row, known.get(row["key"])) for row in rows]


def _in_effect(row: Row, sort: str | None) -> str:
    if sort in STANDING:
        return str(sort)
    if row["kind"] == "opinion":
        return "fact" if sort == "fact" else "preference"
    if row["importance"] >= DECISION:
        return "decision"
    if sort in ("fact", "personal"):
        return str(sort)
    return "preference" if row["importance"] >= PERSONAL and _PREFERENCE.search(row["text"]) else "fact"


def keys_of_sorts(snapshot: Snapshot, sorts: Sequence[str]) -> str:
    """Return them joined by commas."""
    query = f"SELECT group_concat(key) FROM sorts WHERE sort IN ({', '.join('?' * len(sorts))})"
    return snapshot.db.execute(query, sorts).fetchone()[0] or ""
