"""What mem0's `get_all` returns."""

from __future__ import annotations

from collections.abc import Iterator

from compartment.transfer.records import ImportedMemory, ImportedRelation

from .fields import Fields
from .json_rows import Row
from .records import Notice, Record


def matches(fields: Fields) -> bool:
    return fields.has("memory") and not isinstance(fields.get("memory"), dict | list)


def read(row: Row) -> Iterator[Record]:
    fields = Fields(row.fields)
    if row.wrapper:
        if fields.get("next"):
            yield Notice("This is one page of several. Fetch the pages that follow and import them too.")
    elif fields.has("relationship"):
        yield _relation(fields, row.line)
    else:
        yield _memory(fields, row.line)


def _memory(fields: Fields, line: int) -> ImportedMemory:
    metadata = fields.nested("metadata")
    user = fields.label("user_id")
    return ImportedMemory(
        line=line,
        id=fields.unique_id(),
        text=fields.text("memory"),
        source=metadata.label("source") or "mem0",
        agent=fields.label("agent_id"),
        tags=(
            *fields.tags("categories"),
            *metadata.tags("tags", "category"),
            *([f"user:{user}"] if user else []),
        ),
        created=fields.instant("created_at"),
        confirmed=fields.instant("updated_at"),
        expires=fields.deadline("expiration_date"),
    )


def _relation(fields: Fields, line: int) -> ImportedRelation:
    return ImportedRelation(
        line=line,
        subject=fields.text("source"),
        predicate=fields.text("relationship"),
        object=fields.text("target", "destination"),
    )
