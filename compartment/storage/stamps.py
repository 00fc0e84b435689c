"""When each field of a record was decided, and how two copies become one: the same in any order."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from compartment.storage.connection import Row

Record = dict[str, Any]

NEVER = 2**63 - 1

#: The columns that `state_changed` stamps, in a table that has it.
STATE_COLUMNS = frozenset({"superseded_by", "revision_of", "twin_of", "forgotten"}) | frozenset(
    {"state", "claimant", "claimed", "closed", "note", "evidence", "citations"}  # of a handoff
)
#: The columns that `wording` stamps, in a table that has it.
WORDING_COLUMNS = frozenset({"text", "digest"})

_OWN_STAMPS = {"state_changed": STATE_COLUMNS, "wording": WORDING_COLUMNS, "tagged": frozenset({"auto_tags"})}

# In microseconds: more than merges add to a stamp by folding twins, and less than lies between two decisions.
_ABOVE_FOLDING = 100


@dataclass(frozen=True)
class AtLeast:
    """A value for `expires` that lengthens a life and never shortens one."""

    expires: int | None


class Stamps:
    """A record's `stamps` column, read together with the columns that it speaks of.

    `base` stamps every field that has not been decided since the record was made. `tags` has the stamp of
    each tag's adding or removal, under a hash, so that a removed tag leaves no word behind. `lives` are the
    expiries given at or since the last edit of `expires`, each with its stamp: the latest expiry holds.
    """

    def __init__(self, record: Mapping[str, Any]) -> None:
        noted = json.loads(record.get("stamps", "{}"))
        self.base = int(noted.get("base", record["changed"]))
        self.fields = {name: int(stamp) for name, stamp in noted.get("fields", {}).items()}
        self.names = {_hash(tag): tag for tag in json.loads(record.get("tags", "[]"))}
        self.tags = self._unnoted_tags() | {tag: int(stamp) for tag, stamp in noted.get("tags", {}).items()}
        self.lives = [(int(stamp), int(end)) for stamp, end in noted.get("lives", [])]
        end = _end(record.get("expires"))
        if not self.lives or self.lives[0][1] != end:
            self.lives = [(self.of("expires"), end)]

    def of(self, field: str) -> int:
        return self.fields.get(field, self.base)

    def decide(self, values: Mapping[str, Any], at: int) -> None:
        """Stamp new values with `at` or, where the clock has gone back, just later than the old ones."""
        for field, value in values.items():
            if field == "tags":
                self._decide_tags(json.loads(value), at)
            elif field != "expires":
                self.fields[field] = max(at, self.of(field) + 1)
            else:
                stamp = max(at, self.lives[-1][0] + 1)
                if not isinstance(value, AtLeast):
                    self.fields[field] = stamp
                self.lengthen([(stamp, _end(value.expires if isinstance(value, AtLeast) else value))])

    def lengthen(self, lives: Iterable[tuple[int, int]]) -> None:
        """Keep each expiry that could still be the one to hold, should an edit between them come to light."""
        kept: list[tuple[int, int]] = []
        for stamp, end in sorted({*self.lives, *lives}, reverse=True):
            if stamp >= self.of("expires") and (not kept or end > kept[-1][1]):
                kept.append((stamp, end))
        self.lives = kept[::-1]

    def take_tags(self, other: Self) -> None:
        """Of adding and removing a tag the later holds, and at the same instant the adding."""
        for tag, stamp in other.tags.items():
            if (stamp, tag in other.names) > (self.tags.get(tag, -NEVER), tag in self.names):
                self.tags[tag] = stamp
                self.names.pop(tag, None)
                if tag in other.names:
                    self.names[tag] = other.names[tag]

    def covers(self, other: Self) -> bool:
        """Say whether every decision of the other copy is known to this one, or outdated by it."""
        return (
            all(self.of(field) >= other.of(field) for field in ("", *other.fields))
            and all(self.tags.get(tag, self.base) >= stamp for tag, stamp in other.tags.items())
            and self.lives[-1][0] >= other.lives[-1][0]
        )

    def columns(self, record: Mapping[str, Any]) -> Record:
        """Return `stamps` and the columns that follow from it. Equal stamps are always written alike."""
        self.names = dict(sorted(self.names.items(), key=lambda item: (self.tags[item[0]], item[1])))
        unnoted, end = self._unnoted_tags(), self.lives[0][1]
        parts = {
            "fields": {name: stamp for name, stamp in self.fields.items() if stamp != self.base},
            "tags": {tag: stamp for tag, stamp in self.tags.items() if stamp != unnoted.get(tag)},
            "lives": self.lives if self.lives != [(self.of("expires"), end)] else [],
        }
        noted: Record = {name: part for name, part in parts.items() if part}
        if noted or self.base != record["changed"]:
            noted["base"] = self.base
        following = {"tags": _json(list(self.names.values())), "expires": None if end == NEVER else end}
        return {"stamps": _json(noted)} | {name: following[name] for name in following if name in record}

    def _unnoted_tags(self) -> dict[str, int]:
        return {tag: self.base + position for position, tag in enumerate(self.names)}

    def _decide_tags(self, tags: Sequence[str], at: int) -> None:
        """Tags are listed in the order of their stamps. One that keeps its place is no new decision."""
        stamp = max([at, *(stamp + 1 for stamp in self.tags.values())])
        given = {_hash(tag): tag for tag in tags}
        self.tags |= dict.fromkeys(self.names.keys() - given.keys(), stamp)
        last = -NEVER
        for position, tag in enumerate(given):
            if tag not in self.names or self.tags[tag] <= last:
                self.tags[tag] = stamp + position
            last = self.tags[tag]
        self.names = given


def join_fields(ours: Mapping[str, Any], theirs: Mapping[str, Any], fields: Iterable[str]) -> Record:
    """Take each field from the copy that decided it later. The values themselves break a tie."""
    one, other = Stamps(ours), Stamps(theirs)
    joined = {"changed": max(ours["changed"], theirs["changed"])}
    for field in set(fields) - {"changed", "stamps"}:
        _, _, joined[field] = max(
            (stamps.of(field), copy[field] is not None, copy[field])
            for stamps, copy in ((one, ours), (other, theirs))
        )
    one.fields = {field: max(one.of(field), other.of(field)) for field in {*one.fields, *other.fields}}
    one.base = max(one.base, other.base)
    one.take_tags(other)
    one.lengthen(other.lives)
    return joined | one.columns(joined)


def _end(expires: int | None) -> int:
    return NEVER if expires is None else expires


def _hash(tag: str) -> str:
    return hashlib.sha256(tag.encode()).hexdigest()[:12]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def stamp_of(column: str, columns: Collection[str]) -> str:
    """Return the column that stamps another. Under `changed`, a table with `stamps` goes field by field."""
    own = (stamp for stamp, stamped in _OWN_STAMPS.items() if column == stamp or column in stamped)
    return next((stamp for stamp in own if stamp in columns), "changed")


def join(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Record:
    """Take each group of columns from the copy with the later stamp. The values themselves break a tie."""
    joined: Record = {}
    for stamp, columns in _groups(tuple(ours)).items():
        if "stamps" in columns:
            joined |= join_fields(ours, theirs, columns)
            continue
        one, other = ([copy[column] for column in columns] for copy in (ours, theirs))
        if ours[stamp] != theirs[stamp]:
            winner = one if ours[stamp] > theirs[stamp] else other
        else:
            winner = one if one == other else max(one, other, key=repr)
        joined |= zip(columns, winner, strict=True)
    return joined


def earlier_wording(record: Mapping[str, Any]) -> Record:
    """Return the columns that move a record's text into its own history.

    Every vault derives the same id for it, so two of them never keep one wording twice, and the tombstone
    of a shredded wording holds in both. The id says nothing about the text.
    """
    id = hashlib.sha256(f"{record['id']}:{record['wording']}".encode()).hexdigest()[:32]
    return {"id": id, "superseded_by": record["id"], "revision_of": record["id"]}


def worded_at(record: Mapping[str, Any] | Row) -> int:
    """Return the instant in the stamp of a record's text, or 0 if it was never reworded."""
    return int(record["wording"][:16] or "0", 16)


def next_wording(record: Mapping[str, Any], micros: int) -> Record:
    """Return the stamps of a record whose text is being replaced. `wording` also names the one before."""
    stamp = max(micros, worded_at(record) + 1)
    return {
        "wording": f"{stamp:016x}{os.urandom(4).hex()}<{record['wording'].partition('<')[0]}",
        "state_changed": record["state_changed"] + _ABOVE_FOLDING,
    }


@cache
def _groups(columns: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for column in sorted(columns):
        groups.setdefault(stamp_of(column, columns), []).append(column)
    return groups
