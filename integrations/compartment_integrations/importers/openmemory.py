"""mem0's OpenMemory export: a zip that holds its memories twice, as JSON and as gzipped JSON Lines."""

from __future__ import annotations

from collections.abc import Iterator

from compartment import ImportedMemory, InvalidInput
from compartment_integrations.importers.fields import Fields
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import Record


def matches(fields: Fields) -> bool:
    return fields.has("content", "state")


def read(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    state = (fields.label("state") or "active").casefold()
    if state == "deleted":
        raise InvalidInput("It was deleted in OpenMemory.", "")
    yield ImportedMemory(
        line=row.line,
        id=fields.unique_id(),
        text=fields.text("content"),
        source="OpenMemory",
        agent=fields.label("app") or fields.nested("app").label("name"),
        tags=(*fields.tags("categories"), *([] if state == "active" else [state])),
        created=fields.instant("created_at"),
        confirmed=fields.instant("updated_at"),
    )
    yield from fields.left_out("user_id", "app_id", "category_ids", "archived_at")
