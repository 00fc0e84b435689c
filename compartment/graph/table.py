"""The `relations` table as the rest of this package sees it."""

from __future__ import annotations

from datetime import date

from compartment.errors import InvalidInput
from compartment.graph.records import Relation
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros
from compartment.text.cleaning import clean_label, normalise

TABLE = "relations"
PARTS = ("subject", "predicate", "object")

_MAX_NAME_CHARS = 200


def fold(name: str) -> str:
    return normalise(name).casefold()


def fold_predicate(predicate: str) -> str:
    """One agent writes `works_at` and another "works at", and either must be able to close the relation."""
    return fold(predicate.replace("_", " ")) or predicate


def name_columns(subject: str, predicate: str, object: str) -> dict[str, str]:
    """Check the three names, and return their six columns."""
    columns: dict[str, str] = {}
    for part, given in zip(PARTS, (subject, predicate, object), strict=True):
        if not (name := clean_label(given, part, _MAX_NAME_CHARS)):
            raise InvalidInput(f"The {part} is empty.", 'Give all three, as in "Dana" "works on" "billing".')
        columns |= {part: name, f"{part}_folded": (fold_predicate if part == "predicate" else fold)(name)}
    return columns


def to_relation(row: Row, source: Row | None) -> Relation:
    """`source` has the `quarantined`, `project` and `superseded_by` of the memory that it comes from."""
    return Relation(
        id=row["id"],
        subject=row["subject"],
        predicate=row["predicate"],
        object=row["object"],
        valid_from=row["valid_from"] and date.fromisoformat(row["valid_from"]),
        valid_to=row["valid_to"] and date.fromisoformat(row["valid_to"]),
        memory=row["memory"],
        namespace=row["namespace"],
        agent=row["agent"],
        created=from_micros(row["created"]),
        quarantined=bool(source and source["quarantined"]),
        project=source["project"] if source else None,
        replaced=bool(source and source["superseded_by"]),
    )
