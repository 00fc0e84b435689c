"""Storing a version of an artifact, and erasing versions: on request, on expiry, and to keep the quota."""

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
from compartment.artifacts.records import Artifact, ArtifactKind
from compartment.artifacts.table import CONTENTS, SAME_CONTENT, TABLE, Slot, to_artifact
from compartment.core.meter import count
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.dependencies import names
from compartment.dependencies.fingerprints import Inspector, disturbed, permitted, require_within
from compartment.dependencies.names import REF_PREFIX, REFERENCE, ref_of
from compartment.dependencies.records import DependencyLike, File, Fingerprint
from compartment.errors import TooLarge
from compartment.files import read_user_file
from compartment.records import DateLike
from compartment.storage.bin import GRACE_DAYS, Wait
from compartment.storage.connection import Row
from compartment.storage.instants import expiry_micros, to_micros
from compartment.storage.stamps import AtLeast
from compartment.storage.transactions import Passage, Snapshot, Transaction, is_erased
from compartment.text.cleaning import clean_text

#: A record of any table refers to an artifact by holding its reference in one of these.
_REFERRING_COLUMNS = frozenset({"depends_on", "inputs", "evidence"})
_ORPHANS = (
    f"SELECT key, id FROM {CONTENTS} AS c WHERE NOT EXISTS "
    f"(SELECT 1 FROM {TABLE} AS a WHERE a.sha256 = c.sha256 AND a.namespace = c.namespace)"
)

MAX_SUMMARY_CHARS = 2000
#: How many states of its inputs a name remembers, so that going back to a branch computes nothing.
KEPT_VERSIONS = 8


def quota_bytes(snapshot: Snapshot) -> int:
    return int(read_setting(snapshot, "artifact_quota_mb") * 2**20)


def used_bytes(snapshot: Snapshot, namespace: str | None) -> int:
    """Count the contents and what is noted about them, in one namespace or all."""
    sizes = {
        CONTENTS: "length(content)",
        TABLE: "length(text) + length(params) + ifnull(length(depends_on), 0)",
    }
    query = "SELECT ifnull(sum({}), 0) FROM {} WHERE namespace = ifnull(?, namespace)"
    return sum(
        snapshot.db.execute(query.format(size, table), (namespace,)).fetchone()[0]
        for table, size in sizes.items()
    )


def erase(transaction: Transaction, row: Row, action: str) -> int:
    """Erase an artifact, with its content unless another has the same. Return the bytes that this frees."""
    # Only a user's decision leaves a tombstone. Another vault may have more room, or a later expiry.
    remove = transaction.drop if action in ("expire", "clear") else transaction.erase
    remove(TABLE, row, action)
    freed = len(row["text"]) + len(row["params"]) + len(row["depends_on"] or "")
    content = (row["sha256"], row["namespace"])
    if not transaction.select(TABLE, SAME_CONTENT, content, "LIMIT 1"):
        held = f"SELECT key, id, length(content) AS size FROM {CONTENTS} WHERE {SAME_CONTENT}"
        for copy in transaction.db.execute(held, content).fetchall():
            remove(CONTENTS, copy, action)
            freed += copy["size"]
    return freed


def make_room(transaction: Transaction, new: Row) -> None:
    """Clear what nothing refers to, replaced versions and then the oldest first, or else refuse `new`."""
    namespace, quota = new["namespace"], quota_bytes(transaction)
    excess = used_bytes(transaction, namespace) - quota
    if excess > 0:
        expired = transaction.select(TABLE, "expires <= ? AND namespace = ?", [transaction.micros, namespace])
        excess -= sum(erase(transaction, row, "expire") for row in expired)
    while excess > 0:
        kept = _referred_to(transaction) | {ref_of(new["id"])}
        rows = transaction.select(TABLE, "namespace = ?", [namespace], "ORDER BY replaced DESC, confirmed")
        if not (spare := [row for row in rows if ref_of(row["id"]) not in kept]):
            raise TooLarge(
                f"This does not fit the quota of {quota / 2**20:g} MB beside what is still referred to.",
                "Forget some, or raise the setting `artifact_quota_mb`.",
            )
        for row in spare:
            if excess > 0:
                excess -= erase(transaction, row, "clear")


def erase_expired(session: Session) -> None:
    wait = Wait(TABLE, "expires <= :until", to_micros(session.now()), GRACE_DAYS)
    session.sweep(wait, lambda transaction, row: erase(transaction, row, "expire"))


def sweep(session: Session) -> None:
    """Erase what has expired, and content that a merge has left without an artifact."""
    erase_expired(session)
    with session.read() as snapshot:
        if not snapshot.db.execute(_ORPHANS).fetchone():
            return
    with session.write() as transaction:
        for orphan in transaction.db.execute(_ORPHANS).fetchall():
            # No tombstone: the rest of an interrupted import may yet bring its artifact.
            transaction.remove(CONTENTS, orphan, "clear")


def _referred_to(transaction: Transaction) -> set[str]:
    return {
        ref
        for table in transaction.tables.values()
        for name in _REFERRING_COLUMNS.intersection(table.columns)
        for (text,) in transaction.db.execute(
            f"SELECT {name} FROM {table.name} WHERE instr({name}, ?)", (REF_PREFIX,)
        )
        for ref in REFERENCE.findall(text)
    }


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
    earlier = {names.identity(fingerprint): fingerprint for fingerprint in before}
    inputs = [
        disturbed(earlier.get(names.identity(now), now), now)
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
        "depends_on": names.encode(inputs),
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
    origin = columns["slot"] or list(map(names.identity, names.decode(columns["depends_on"])))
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
        ("ref", each.digest or "") if each.kind == "ref" else names.identity(each)
        for each in names.decode(row["depends_on"])
    )


def _state(row: Row) -> list[tuple[str, str | None]]:
    return [(each.target, each.digest) for each in names.decode(row["depends_on"])]


def _keep_content(transaction: Transaction, row: Row, content: bytes) -> bool:
    held = f"SELECT 1 FROM {CONTENTS} WHERE {SAME_CONTENT}"
    if transaction.db.execute(held, (row["sha256"], row["namespace"])).fetchone():
        return False
    values = {"namespace": row["namespace"], "sha256": row["sha256"], "content": content}
    transaction.insert(CONTENTS, values, "put")
    return True
