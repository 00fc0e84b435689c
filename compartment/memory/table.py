"""The `memories` table, and choosing memories by what is known about them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Any, Literal, TypeVar

import numpy as np

from compartment.core.operations import Progress
from compartment.core.scope import Scope, labels_of
from compartment.core.session import Session
from compartment.dependencies.names import described
from compartment.errors import Forbidden, InvalidInput, NotFound, TooLarge
from compartment.memory.names import keys_about
from compartment.records import DateLike, Memory
from compartment.search.arrays import Mask
from compartment.search.catalogue import Catalogue, Collection
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, from_optional_micros, to_micros
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import clean_tags, normalise
from compartment.text.periods import parse_since, parse_until

TABLE = "memories"
NEVER = 2**63 - 1
MAX_METADATA_CHARS = 2_000_000

MEMORIES = Collection(
    TABLE,
    numbers={
        "day": ("CAST(julianday(discovered) - 1721424.5 AS INTEGER)", "int32"),  # as date.toordinal() counts
        "created": ("created", "int64"),
        "confirmed": ("confirmed", "int64"),
        # In the bin from then on.
        "until": (f"iif(forgotten IS NULL, coalesce(expires, {NEVER}), 0)", "int64"),
        "ends": ("coalesce(forgotten, expires) IS NOT NULL", "bool"),
        "importance": ("importance", "float32"),
        "superseded": ("superseded_by IS NOT NULL", "bool"),
        "reworded": ("revision_of IS NOT NULL", "bool"),
        "quarantined": ("quarantined", "bool"),
        "pinned": ("pinned", "bool"),
        "keyed": ("slot IS NOT NULL", "bool"),
        "reference": ("pack IS NOT NULL", "bool"),
    },
    labels={
        "kind": "kind",
        "agent": "agent",
        "project": "project",
        "tags": "'[' || tags || ',' || auto_tags || ']'",
    },
)

T = TypeVar("T")

_BATCH = 100


def to_memory(row: Row) -> Memory:
    return Memory(
        id=row["id"],
        text=row["text"],
        kind=row["kind"],
        source=row["source"],
        agent=row["agent"],
        namespace=row["namespace"],
        project=row["project"],
        tags=_tags(row["tags"]),
        auto_tags=_tags(row["auto_tags"]),
        importance=row["importance"],
        discovered=date.fromisoformat(row["discovered"]),
        created=from_micros(row["created"]),
        confirmed=from_micros(row["confirmed"]),
        expires=from_optional_micros(row["expires"]),
        quarantined=bool(row["quarantined"]),
        superseded_by=row["superseded_by"],
        forgotten=from_optional_micros(row["forgotten"]),
        pack=row["pack"],
        stale=None,
        depends_on=described(row["depends_on"]),
        pinned=bool(row["pinned"]),
        key=row["slot"],
        metadata=row["metadata"] and json.loads(row["metadata"]),
    )


@lru_cache(maxsize=1024)
def _tags(encoded: str) -> tuple[str, ...]:
    return tuple(json.loads(encoded))


def encode_tags(tags: list[str]) -> str:
    return json.dumps(tags, ensure_ascii=False, separators=(",", ":"))


def encode_metadata(metadata: Mapping[str, Any] | None) -> str | None:
    """Refuse what would not come back as it was given."""
    if metadata is None:
        return None
    try:
        encoded = json.dumps(dict(metadata), allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError):
        encoded = "null"
    if json.loads(encoded) != metadata:
        raise InvalidInput(
            "`metadata` must be JSON.",
            "Use text for names, and text, numbers, true, false, null, lists and dicts.",
        )
    if len(encoded) > MAX_METADATA_CHARS:
        raise TooLarge(f"`metadata` is longer than {MAX_METADATA_CHARS:,} characters as JSON.", "Shorten it.")
    return encoded


def is_binned(row: Row, snapshot: Snapshot) -> bool:
    return row["forgotten"] is not None or (row["expires"] is not None and row["expires"] <= snapshot.micros)


def is_live(row: Row, snapshot: Snapshot) -> bool:
    return row["superseded_by"] is None and not is_binned(row, snapshot)


def find_memory(snapshot: Snapshot, id: str) -> Row:
    """Return a memory that is not in the bin."""
    row = snapshot.find(TABLE, id, "memory")
    if is_binned(row, snapshot):
        fate = "has expired" if row["forgotten"] is None else "was forgotten"
        short = row["id"][:8]
        raise NotFound(
            f"Memory {short} {fate}, and is in the bin.", f"`compartment restore {short}` brings it back."
        )
    return row


def refuse_reference(row: Row) -> None:
    if row["pack"] is not None:
        raise Forbidden(
            f"Memory {row['id'][:8]} belongs to the reference pack {row['pack']!r}, which is read-only.",
            "Store a memory of your own, which ranks above it, or remove the pack.",
        )


@dataclass(frozen=True)
class Filter:
    """A memory must meet every condition that is given, and have every one of the tags."""

    tags: Iterable[str] = ()
    namespace: str | None = None
    kind: str | None = None
    agent: str | None = None
    project: str | None = None
    since: DateLike | None = None
    until: DateLike | None = None
    #: Whether tags that `retag` added count. They are guesses, so nothing is forgotten on their account.
    added_tags: bool = True
    scope: Scope | None = None
    key: str | None = None
    key_prefix: str | None = None
    metadata: Mapping[str, Any] | None = None
    entity: str | None = None

    def is_empty(self) -> bool:
        labels = (self.namespace, self.kind, self.agent, self.project, self.since, self.until)
        unnamed = all(label is None for label in (*labels, self.key, self.key_prefix, self.entity))
        return unnamed and not clean_tags(self.tags) and not self.metadata

    def mask(self, catalogue: Catalogue, snapshot: Snapshot) -> Mask:
        chosen = catalogue.within(snapshot.namespaces)
        for name in ("namespace", "kind", "agent"):
            if (label := getattr(self, name)) is not None:
                chosen &= catalogue.equals(name, normalise(label))
        if self.project is not None:
            chosen &= catalogue.where("project", labels_of(snapshot, self.project).__contains__)
        if self.scope is not None:
            chosen &= self.scope.mask(catalogue)
        if wanted := frozenset(clean_tags(self.tags)):
            chosen &= catalogue.where("tags", lambda label: wanted <= tags_in(label, self.added_tags))
        if self.since is not None:
            column, bound = _bound(parse_since(self.since, snapshot.now))
            chosen &= catalogue[column] >= bound
        if self.until is not None:
            column, bound = _bound(parse_until(self.until, snapshot.now))
            chosen &= catalogue[column] <= bound
        if self.key is not None or self.key_prefix is not None or self.metadata:
            chosen &= np.isin(catalogue["key"], self._by_key_and_metadata(snapshot))
        if self.entity is not None:
            chosen &= np.isin(
                catalogue["key"], [*keys_about(snapshot, self.entity, self.namespace, self.scope)]
            )
        return chosen

    def _by_key_and_metadata(self, snapshot: Snapshot) -> list[int]:
        """These are not held in RAM. Each field of `metadata` must be there, and equal."""
        conditions: dict[str, list[str]] = {"metadata IS NOT NULL": []} if self.metadata else {}
        if self.key is not None:
            conditions["slot = ?"] = [self.key]
        if self.key_prefix is not None:
            conditions["slot >= ? AND slot < ?"] = [self.key_prefix, self.key_prefix + "\U0010ffff"]
        if reach := snapshot.namespaces if self.namespace is None else [normalise(self.namespace)]:
            conditions["namespace IN (SELECT value FROM json_each(?))"] = [json.dumps(list(reach))]
        wanted = "metadata" if self.metadata else "NULL"
        query = f"SELECT key, {wanted} FROM {TABLE} WHERE {' AND '.join(conditions)}"
        rows = snapshot.db.execute(query, [value for values in conditions.values() for value in values])
        return [key for key, held in rows if not self.metadata or _holds(json.loads(held), self.metadata)]


def _holds(held: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    # In Python, True equals 1.
    return all(
        name in held and held[name] == value and isinstance(held[name], bool) == isinstance(value, bool)
        for name, value in wanted.items()
    )


def _bound(moment: date | datetime) -> tuple[str, int]:
    return ("created", to_micros(moment)) if isinstance(moment, datetime) else ("day", moment.toordinal())


@lru_cache(maxsize=65_536)
def tags_in(label: str, with_added: bool = True) -> frozenset[str]:
    """Return the given and the added tags that a catalogue's `tags` label stands for."""
    given, added = json.loads(label)
    return frozenset(given + added if with_added else given)


def in_state(
    catalogue: Catalogue, snapshot: Snapshot, state: Literal["live", "superseded", "kept", "bin"]
) -> Mask:
    """Return which memories are in a state. "kept" is live or superseded."""
    # Few memories ever end, and a flag is an eighth of an instant to read.
    ending = catalogue["ends"].nonzero()[0]
    kept: Mask = ~catalogue["ends"]
    kept[ending] = catalogue["until"][ending] > snapshot.micros
    if state == "kept":
        return kept
    if state == "bin":
        return ~kept
    superseded: Mask = catalogue["superseded"]
    return kept & (superseded if state == "superseded" else ~superseded)


def in_batches(items: Sequence[T], progress: Progress | None) -> Iterator[Sequence[T]]:
    """Yield the items in short runs, reporting after each. Locks are to be released between them."""
    for start in range(0, len(items), _BATCH):
        yield items[start : start + _BATCH]
        if progress:
            progress(min(start + _BATCH, len(items)), len(items))


def live_keys(session: Session, chosen: Filter) -> list[int]:
    """Return the keys of the user's own live memories that meet a filter, oldest first."""
    with session.browse(MEMORIES) as (catalogue, snapshot):
        mask = chosen.mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live")
        keys: list[int] = catalogue["key"][mask & ~catalogue["reference"]].tolist()
    return keys
