"""The names in memories: which spellings mean one thing, and which memories speak of it.

Nothing is joined for good. It is worked out from the memories that a caller can see just now, so a name goes
with its last memory, and a second Marek undoes what was guessed about the first.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from compartment.caller import MAX_NAME_CHARS
from compartment.core.scope import Scope
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import clean_label, normalise
from compartment.text.terms import terms

CORRECTIONS = "corrections"

_DRESSING = re.compile(r"^(?:the|project|dr|prof|mrs?|ms)\.? (?=\S)| project$")
_JOINT = re.compile(r"(?<=\w)[-_](?=\w)")
# "GitHub" is not "GitHub Actions", nor "New" "New York".
_ABRIDGED = {
    "person": {"person"},
    "organisation": {"organisation"},
    "project": {"project", "service"},
    "service": {"service"},
}
_TRUSTED = (
    "m.revision_of IS NULL AND m.forgotten IS NULL AND NOT m.quarantined AND coalesce(m.expires > ?, 1) "
    "AND coalesce(m.twin_of != m.superseded_by, 1)"
)
_AMONG = "IN (SELECT value FROM json_each(?))"


def fold(name: str) -> str:
    return _DRESSING.sub("", _JOINT.sub(" ", normalise(name).casefold()))


def last_word(folded: str, kind: str) -> str | None:
    return folded.rpartition(" ")[2] if kind == "person" and " " in folded else None


@dataclass(frozen=True)
class Thing:
    """One entity. `folded` stands for it, and `name` is how it is shown."""

    folded: str
    name: str
    kind: str


class Names:
    """The mentions within a caller's reach: all, or enough of them to tell what the `wanted` names mean."""

    def __init__(
        self,
        snapshot: Snapshot,
        namespace: str | None = None,
        scope: Scope | None = None,
        wanted: Collection[str] | None = None,
    ) -> None:
        self._snapshot, self._scope = snapshot, scope
        self._reach = snapshot.namespaces if namespace is None else [normalise(namespace)]
        rows = snapshot.select(CORRECTIONS, tail="ORDER BY changed, id")
        self._corrections = {(row["namespace"], row["folded"]): row for row in rows}
        if wanted is None:
            self.mentions = self.select("1", [])
        else:
            corrected = (it for row in rows for it in (row["folded"], fold(row["name"] or row["folded"])))
            self.mentions = self._akin_to({*wanted, *corrected})
        self._things = self._resolve()

    def select(self, condition: str, values: list[object]) -> list[Row]:
        """Return mentions, as `n`, of the memories that are live or were replaced, as `m`."""
        rows = self._snapshot.db.execute(
            "SELECT n.*, m.namespace, m.project, m.superseded_by FROM mentions AS n CROSS JOIN memories AS m "
            f"ON m.key = n.key WHERE ({condition}) AND {_TRUSTED} AND (? IS NULL OR m.namespace {_AMONG})",
            [
                *values,
                self._snapshot.micros,
                *[None if self._reach is None else json.dumps([*self._reach])] * 2,
            ],
        )
        scope = self._scope
        return [
            it for it in rows if not scope or scope.covers(it["project"], it["namespace"]) != scope.inverted
        ]

    def thing(self, namespace: str, folded: str) -> Thing | None:
        """Return None for a name that was dismissed."""
        return self._things.get((namespace, folded))

    def of(self, mention: Row) -> Thing | None:
        return self.thing(mention["namespace"], mention["folded"])

    def meant_by(self, name: str) -> list[Row]:
        """Return the mentions of what a name means, in any of its spellings."""
        folded = fold(name)
        meant = {
            (place, thing)
            for (place, spelt), thing in self._things.items()
            if folded in (spelt, thing.folded)
        }
        if not meant:
            # It is in no memory as it is, but it may be short for one that is.
            fuller = {
                (place, thing) for (place, _), thing in self._things.items() if folded in _short_forms(thing)
            }
            meant = fuller if len({thing.folded for _, thing in fuller}) == 1 else set()
        return [mention for mention in self.mentions if (mention["namespace"], self.of(mention)) in meant]

    def is_dismissed(self, namespace: str, folded: str) -> bool:
        row = self._corrections.get((namespace, folded))
        return row is not None and row["verdict"] == "dismissed"

    def _akin_to(self, names: Iterable[str]) -> list[Row]:
        """A short name is a longer one's start or last word.

        Those that could be either decide what it means.
        """
        found: dict[tuple[int, str], Row] = {}
        words = {word for name in names for word in (name.partition(" ")[0], name.rpartition(" ")[2])}
        for word in words:
            rows = self.select("n.folded >= ? AND n.folded < ?", [word, f"{word}!"]) + self.select(
                "n.last = ?", [word]
            )
            found |= {(row["key"], row["folded"]): row for row in rows}
        if (
            ends := {
                it for row in found.values() for it in (row["last"], row["folded"].partition(" ")[0]) if it
            }
            - words
        ):
            rows = self.select(f"n.folded {_AMONG} OR n.last {_AMONG}", [json.dumps([*ends])] * 2)
            found |= {(row["key"], row["folded"]): row for row in rows}
        return list(found.values())

    def _resolve(self) -> dict[tuple[str, str], Thing]:
        spelt: defaultdict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
        for mention in self.mentions:
            spelt[mention["namespace"], mention["folded"]][mention["name"], mention["kind"]] += 1
        own = {
            place: Thing(place[1], *max(seen, key=lambda it: (seen[it], not it[0].islower(), it)))
            for place, seen in spelt.items()
            if not self.is_dismissed(*place)
        }
        fuller = defaultdict(set)
        for (namespace, _), thing in own.items():
            for short in _short_forms(thing):
                fuller[namespace, short].add(thing)
        guessed = {}
        for place, thing in own.items():
            fitting = [it for it in fuller[place] if it.kind in _ABRIDGED.get(thing.kind, ())]
            guessed[place] = fitting[0] if len(fitting) == 1 and place not in self._corrections else thing
        things = {place: self._corrected(place[0], thing, own) for place, thing in guessed.items()}
        return {
            place: thing for place, thing in things.items() if not self.is_dismissed(place[0], thing.folded)
        }

    def _corrected(self, namespace: str, thing: Thing, own: dict[tuple[str, str], Thing]) -> Thing:
        seen = set()
        while (
            (row := self._corrections.get((namespace, thing.folded)))
            and row["name"]
            and row["id"] not in seen
        ):
            seen.add(row["id"])
            thing = Thing(fold(row["name"]), row["name"], own.get((namespace, fold(row["name"])), thing).kind)
        return thing


def _short_forms(thing: Thing) -> list[str]:
    """A number tells things apart, so nothing is short for "db 1"."""
    words = thing.folded.split(" ")
    if thing.kind not in _ABRIDGED or any(character.isdigit() for character in thing.folded):
        return []
    starts = [" ".join(words[:length]) for length in range(1, len(words))]
    return [*starts, words[-1]] if starts and thing.kind == "person" else starts


def keys_about(snapshot: Snapshot, name: str, namespace: str | None, scope: Scope | None) -> set[int]:
    """Return the memories that speak of a thing: by a name that was found in them, or by its very words."""
    name = clean_label(name, "name", MAX_NAME_CHARS) or ""
    names = Names(snapshot, namespace, scope, [fold(name)])
    mentions = names.meant_by(name)
    keys, spellings = {it["key"] for it in mentions}, {it["name"] for it in mentions} or {normalise(name)}
    for spelling in spellings:
        if words := " ".join('"{}"'.format(term.replace('"', '""')) for term in terms(spelling)):
            # In a longer name, such as another Marek's, it was found and is another thing.
            rows = snapshot.db.execute(
                "SELECT m.key, m.text, m.namespace FROM memories_words AS w CROSS JOIN memories AS m "
                f"ON m.key = w.rowid >> 12 WHERE w.memories_words MATCH ? AND {_TRUSTED} "
                "AND NOT EXISTS (SELECT 1 FROM mentions WHERE key = m.key AND instr(folded, ?))",
                (words, snapshot.micros, fold(spelling) if mentions else "\n"),
            )
            case = re.IGNORECASE if " " in spelling or not spelling.istitle() else re.NOFLAG
            whole = re.compile(rf"(?<![\w-]){re.escape(spelling)}(?![\w-])", case)
            keys |= {
                key
                for key, text, place in rows
                if whole.search(text) and not names.is_dismissed(place, fold(name))
            }
    return keys


def folded_in(snapshot: Snapshot, key: int) -> list[str]:
    return [folded for (folded,) in snapshot.db.execute("SELECT folded FROM mentions WHERE key = ?", (key,))]


def erase_corrections(transaction: Transaction, namespace: str, names: Iterable[str]) -> None:
    """After a shred, erase what was decided about the names that no memory holds any more."""
    held = "SELECT 1 FROM mentions CROSS JOIN memories USING (key) WHERE folded = ? AND namespace = ?"
    gone = {name for name in names if not transaction.db.execute(held, (name, namespace)).fetchone()}
    for row in transaction.select(CORRECTIONS, "namespace = ?", [namespace]) if gone else ():
        if gone & {row["folded"], fold(row["name"] or "")}:
            transaction.erase(CORRECTIONS, row, "shred")
