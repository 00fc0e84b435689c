"""When each field of a record was decided, so that two copies of it can be joined field by field."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

Record = dict[str, Any]

NEVER = 2**63 - 1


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
