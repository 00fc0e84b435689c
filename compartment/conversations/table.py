"""The `turns` table, and choosing turns by what is known about them."""

from __future__ import annotations

from dataclasses import dataclass, field

from compartment.caller import DEFAULT_NAMESPACE
from compartment.conversations.records import Turn
from compartment.core.scope import Scope, labels_of
from compartment.core.settings import read_setting
from compartment.errors import AmbiguousId, NotFound
from compartment.records import DateLike
from compartment.search.arrays import Mask
from compartment.search.catalogue import Catalogue, Collection
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, since_micros, until_micros
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import normalise
from compartment.text.sentences import WINDOW_CHARS

TABLE = "turns"
DAY_MICROS = 86_400_000_000
#: The condition for one conversation's turns, given its id and its namespace.
IN_CONVERSATION = "conversation = ? AND namespace = ?"

_ROLES = ("user", "assistant", "system", "tool")

TURNS = Collection(
    TABLE,
    numbers={
        "at": ("at", "int64"),
        "position": ("position", "int32"),
        "length": ("length(text)", "int32"),
        "asks": (f"substr(text, -{WINDOW_CHARS}) GLOB '*[?？؟]*'", "bool"),
    },
    labels={
        "thread": "namespace || char(10) || conversation",
        "speaker": "speaker",
        "agent": "agent",
        "project": "project",
    },
)


def heading_of(speaker: str) -> str:
    """Return what the `heading` column will hold. Embedding needs it before there is a row."""
    return "" if speaker.lower() in _ROLES else f"{speaker}: "


def to_turn(row: Row) -> Turn:
    return Turn(
        id=row["name"],
        conversation=row["conversation"],
        speaker=row["speaker"],
        text=row["text"],
        at=from_micros(row["at"]),
        agent=row["agent"],
        project=row["project"],
        namespace=row["namespace"],
    )


def kept_since(snapshot: Snapshot) -> int:
    """Return the instant before which turns are past the retention period."""
    days: int = read_setting(snapshot, "conversation_retention_days")
    return snapshot.micros - days * DAY_MICROS if days else -(2**63)


def namespace_of(snapshot: Snapshot, conversation: str, given: str | None, since: int = -(2**63)) -> str:
    """Return where a conversation is. Of several with one id, the default namespace's is meant."""
    holding = snapshot.db.execute(
        f"SELECT DISTINCT namespace FROM {TABLE} WHERE conversation = ? AND +at >= ?",
        (conversation, since),
    )
    found = [
        name
        for (name,) in holding
        if (snapshot.namespaces is None or name in snapshot.namespaces)
        and (given is None or name == normalise(given))
    ]
    if not found:
        raise NotFound(f"There is no conversation with the id {conversation[:64]!r}.")
    if len(found) > 1 and DEFAULT_NAMESPACE not in found:
        raise AmbiguousId(
            f"The namespaces {', '.join(found)} each have a conversation with this id.", "Name the namespace."
        )
    return str(found[0]) if len(found) == 1 else DEFAULT_NAMESPACE


@dataclass(frozen=True)
class Filter:
    """A turn must meet every condition that is given, and be within the retention period."""

    conversation: str | None = None
    speaker: str | None = None
    agent: str | None = None
    project: str | None = None
    namespace: str | None = None
    since: DateLike | None = None
    until: DateLike | None = None
    scope: Scope | None = field(default=None, compare=False)

    def mask(self, catalogue: Catalogue, snapshot: Snapshot) -> Mask:
        chosen: Mask = catalogue.within(snapshot.namespaces) & (catalogue["at"] >= kept_since(snapshot))
        for name in ("agent", "namespace"):
            if (label := getattr(self, name)) is not None:
                chosen &= catalogue.equals(name, normalise(label))
        if self.project is not None:
            chosen &= catalogue.where("project", labels_of(snapshot, self.project).__contains__)
        if self.scope is not None:
            chosen &= self.scope.mask(catalogue)
        if self.speaker is not None:
            wanted = normalise(self.speaker).casefold()
            chosen &= catalogue.where("speaker", lambda speaker: speaker.casefold() == wanted)
        if self.conversation is not None:
            chosen &= catalogue.where("thread", lambda label: label.partition("\n")[2] == self.conversation)
        if self.since is not None:
            chosen &= catalogue["at"] >= since_micros(self.since, snapshot.now)
        if self.until is not None:
            chosen &= catalogue["at"] <= until_micros(self.until, snapshot.now)
        return chosen
