"""Storing an artifact, and settling what that means for the earlier versions of its name."""

from __future__ import annotations

import hashlib
import hmac
import itertools
import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from compartment.artifacts import contents
from compartment.artifacts.clearing import erase_expired, make_room
from compartment.artifacts.records import Artifact, ArtifactKind
from compartment.artifacts.table import CONTENTS, SAME_CONTENT, TABLE, Slot, to_artifact
from compartment.dependencies import column
from compartment.dependencies.disk import require_within
from compartment.dependencies.inspecting import Inspector, disturbed, permitted
from compartment.dependencies.records import DependencyLike, File, Fingerprint
from compartment.files import read_user_file
from compartment.records import DateLike
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.instants import expiry_micros
from compartment.storage.passages import Passage
from compartment.storage.stamps import AtLeast
from compartment.storage.transactions import Transaction, is_erased
from compartment.text.cleaning import clean_text
from compartment.usage.meter import count

MAX_SUMMARY_CHARS = 2000
#: How many states of its inputs a name remembers, so that going back to a branch computes nothing.
KEPT_VERSIONS = 8


def read_source(session: Session, source: File) -> tuple[bytes, ArtifactKind]:
    (file,) = permitted(session, [source])
    assert isinstance(file, File)
    require_within(str(file.path), file.within)
    return read_user_file(file.path, contents.MAX_BYTES), contents.kind_of_file(Path(file.path).suffix)


def put(
    session: Session,
    data: bytes,
    kind: ArtifactKind,
    slot: Slot,
    summary: str | None,
    depends_on: Iterable[DependencyLike],
    before: Sequence[Fingerprint],
    expires: DateLike | timedelta | None,
) -> Artifact:
    contents.require_size(len(data))
    content, shape = contents.parse(data, kind)
    summary = clean_text(summary, MAX_SUMMARY_CHARS) if summary and summary.strip() else ""
    inspector = Inspector(session)
    earlier = {column.identity(fingerprint): fingerprint for fingerprint in before}
    inputs = [
        disturbed(earlier.get(column.identity(now), now), now)
        for now in inspector.take(depends_on, strict=not before)
    ]
    columns: dict[str, Any] = {
        "namespace": slot.namespace,
        "text": "\n".join(filter(None, [slot.name, summary or f"{kind}, {shape}"])),
        "name": slot.name,
        "params": slot.params,
        "slot": slot.hash,
        "summary": summary,
        "kind": kind,
        "shape": shape,
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "depends_on": column.encode(inputs),
        "replaced": False,
        "expires": expiry_micros(expires, session.now()),
    }
    passages = session.engine.passages([columns["text"]])[0]
    with session.write() as transaction:
        row = _record(transaction, columns, passages)
        _replace_versions(transaction, slot, row)
        is_new = _keep_content(transaction, row, content)
        make_room(transaction, row)
    erase_expired(session)
    count(session, "artifact_put", storage_bytes=len(content) if is_new else 0)
    return to_artifact(row, inspector)


def _record(transaction: Transaction, columns: dict[str, Any], passages: list[Passage]) -> Row:
    """The same result keeps its reference, so what was built on it is fresh again without computing."""
    identity = _identity(columns)
    same = transaction.select(TABLE, SAME_CONTENT, [columns["sha256"], columns["namespace"]], "ORDER BY key")
    latest = transaction.select(TABLE, "slot = ?", [columns["slot"]], "ORDER BY confirmed DESC LIMIT 1")
    confirmed = max([transaction.micros, *(row["confirmed"] + 1 for row in latest)])
    old = next((row for row in same if _identity(dict(row)) == identity), None)
    if old is None:
        new = {"id": _keyed_id(transaction, identity), "agent": transaction.agent, "created": confirmed}
        return transaction.insert(TABLE, {**columns, **new, "confirmed": confirmed}, "put", passages)
    changes = {**columns, "confirmed": confirmed}
    # Whoever was given the reference counts on the time that it had then.
    changes["expires"] = AtLeast(columns["expires"])
    if columns["summary"] in ("", old["summary"]):
        del changes["text"], changes["summary"]
        return transaction.update(TABLE, old, changes, "confirm")
    # Another text needs another key.
    row = transaction.update(TABLE, old, changes, "confirm")
    transaction.remove(TABLE, row, "confirm")
    return transaction.insert(TABLE, transaction.tables[TABLE].record(row), "confirm", passages)


def _identity(columns: dict[str, Any]) -> str:
    """Results that merely have the same content are kept apart, or one's freshness would vouch for both."""
    origin = columns["slot"] or list(map(column.identity, column.decode(columns["depends_on"])))
    return json.dumps([columns["namespace"], columns["kind"], columns["sha256"], origin])


def _keyed_id(transaction: Transaction, identity: str) -> str:
    (secret,) = transaction.db.execute("SELECT secret FROM artifact_key").fetchone()
    ids = (
        hmac.new(secret, f"{turn}{identity}".encode(), "sha256").hexdigest()[:32]
        for turn in itertools.count()
    )
    # An id that was erased would be erased again by the next merge.
    return next(id for id in ids if not is_erased(transaction.db, TABLE, id))


def _replace_versions(transaction: Transaction, slot: Slot, new: Row) -> None:
    """An earlier version stays only as the answer for another state of the very same inputs."""
    if slot.name is None:
        return
    recipe, state = _recipe(new), _state(new)
    others = [row for row in slot.versions(transaction) if row["key"] != new["key"]]
    for age, old in enumerate(others, 1):
        if age >= KEPT_VERSIONS or _recipe(old) != recipe or _state(old) == state:
            transaction.update(TABLE, old, {"replaced": True}, "replace")


def _recipe(row: Row) -> list[tuple[str, str]]:
    """An upstream artifact counts by its name, since its reference moves with its content."""
    return sorted(
        ("ref", each.digest or "") if each.kind == "ref" else column.identity(each)
        for each in column.decode(row["depends_on"])
    )


def _state(row: Row) -> list[tuple[str, str | None]]:
    return [(each.target, each.digest) for each in column.decode(row["depends_on"])]


def _keep_content(transaction: Transaction, row: Row, content: bytes) -> bool:
    held = f"SELECT 1 FROM {CONTENTS} WHERE {SAME_CONTENT}"
    if transaction.db.execute(held, (row["sha256"], row["namespace"])).fetchone():
        return False
    values = {"namespace": row["namespace"], "sha256": row["sha256"], "content": content}
    transaction.insert(CONTENTS, values, "put")
    return True
