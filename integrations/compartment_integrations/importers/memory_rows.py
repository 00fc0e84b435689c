"""Rows with a `text` field, from a table or from JSON."""

from __future__ import annotations

from collections.abc import Iterator

from compartment.transfer.records import ImportedMemory

from .fields import Fields
from .json_rows import Row
from .records import Record
from .written_dates import DateOrder


def matches(fields: Fields) -> bool:
    """Chat logs and posts have a `text` too, so JSON rows must look like arguments to `store`."""
    return fields.has("text") and not any(map(fields.has, ("role", "speaker", "sender", "user", "author")))


def read(row: Row, dates: DateOrder | None = None) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields, dates)
    yield ImportedMemory(
        line=row.line,
        id=fields.unique_id(),
        text=fields.text("text", "memory", "claim"),
        kind=fields.kind(),
        source=fields.label("source"),
        agent=fields.label("agent"),
        namespace=fields.label("namespace"),
        project=fields.label("project"),
        tags=fields.tags("tags", "tag"),
        importance=fields.fraction("importance"),
        discovered=fields.day("discovered", "date"),
        created=fields.instant("created", "created_at"),
        confirmed=fields.instant("confirmed"),
        expires=fields.deadline("expires", "expiry", "expires_at"),
        quarantined=fields.flag("quarantined"),
        superseded_by=fields.label("superseded_by"),
    )
    yield from fields.left_out()
