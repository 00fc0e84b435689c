"""The tables of artifacts as the rest of this package sees them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from compartment.artifacts.records import Artifact
from compartment.caller import MAX_NAME_CHARS
from compartment.dependencies import names
from compartment.dependencies.fingerprints import Inspector, in_brief, live_artifacts
from compartment.dependencies.names import literal, ref_of
from compartment.errors import InvalidInput
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, from_optional_micros
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import clean_label

TABLE = "artifacts"
CONTENTS = "artifact_contents"
SAME_CONTENT = "sha256 = ? AND namespace = ?"
NEWEST_FIRST = "ORDER BY confirmed DESC, id"


class Slot(NamedTuple):
    """A name with its parameters. Its versions are the artifacts that were put under it."""

    namespace: str
    name: str | None
    params: str

    @classmethod
    def of(cls, namespace: str, name: str | None, params: Mapping[str, Any] | None) -> Slot:
        name = clean_label(name, "name", MAX_NAME_CHARS)
        if params and name is None:
            raise InvalidInput("`params` tell the results of one name apart.", "Give a `name` too.")
        return cls(namespace, name, literal(dict(params or {}), "`params`"))

    @property
    def hash(self) -> str | None:
        return self.name and hashlib.sha256(json.dumps(self).encode()).hexdigest()[:32]

    def versions(self, snapshot: Snapshot) -> list[Row]:
        """Return those that may still be reused, newest first."""
        where = "slot = ? AND namespace = ? AND NOT replaced"
        return live_artifacts(snapshot, where, [self.hash, self.namespace], NEWEST_FIRST)


def likeness(row: Row) -> tuple[object, ...]:
    """What two vaults' records of one result share. After a merge each keeps its own reference."""
    inputs = [(names.identity(each), each.digest) for each in names.decode(row["depends_on"])]
    return row["namespace"], row["kind"], row["sha256"], row["slot"], row["summary"], *inputs


def copies(snapshot: Snapshot, row: Row) -> list[Row]:
    same = snapshot.select(TABLE, SAME_CONTENT, [row["sha256"], row["namespace"]])
    return [other for other in same if likeness(other) == likeness(row)]


def once_each(rows: Iterable[Row]) -> list[Row]:
    """Keep the first record of each result."""
    first: dict[tuple[object, ...], Row] = {}
    for row in rows:
        first.setdefault(likeness(row), row)
    return list(first.values())


def content_of(snapshot: Snapshot, row: Row) -> bytes:
    content: bytes = snapshot.select(CONTENTS, SAME_CONTENT, [row["sha256"], row["namespace"]])[0]["content"]
    return content


def reasons_of(row: Row, inspector: Inspector) -> list[str]:
    replaced = ["a later version replaced it"] if row["replaced"] else []
    return inspector.changes(names.decode(row["depends_on"])) + replaced


def to_artifact(row: Row, inspector: Inspector) -> Artifact:
    """This reads the files that the artifact depends on."""
    return Artifact(
        ref=ref_of(row["id"]),
        name=row["name"],
        params=json.loads(row["params"]),
        kind=row["kind"],
        summary=row["summary"],
        shape=row["shape"],
        size=row["size"],
        agent=row["agent"],
        namespace=row["namespace"],
        created=from_micros(row["created"]),
        confirmed=from_micros(row["confirmed"]),
        expires=from_optional_micros(row["expires"]),
        depends_on=names.described(row["depends_on"]),
        stale=in_brief(reasons_of(row, inspector)),
    )
