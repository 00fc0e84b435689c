"""The export of the `compartment` 4.x package on PyPI: memories as JSON Lines, relations as a file apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, datetime, time

from compartment import ImportedMemory, ImportedRelation, InvalidInput
from compartment.text.dates import local_day
from compartment_integrations.importers.fields import Fields
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import Record

_DAY = r"\d{4}-\d\d-\d\d"
_SUFFIX = re.compile(rf"\s\[(?:[^\[\]\n]*, )?{_DAY}(?:, until {_DAY})?\]$")


def matches(fields: Fields) -> bool:
    return fields.has("provenance") and (fields.has("text") or fields.has("subject", "predicate"))


def read(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    provenance = fields.nested("provenance")
    if provenance.label("host") == "seed":
        raise InvalidInput("It is one of that tool's built-in facts.", "")
    if fields.has("predicate"):
        yield _relation(fields, row.line, provenance.label("agent"))
        return
    yield ImportedMemory(
        line=row.line,
        id=fields.label("id"),
        text=_without_suffix(fields.text("text"), fields.label("source")),
        kind=fields.kind(),
        source=fields.label("source"),
        agent=provenance.label("agent"),
        namespace=fields.label("namespace"),
        tags=fields.tags("tags"),
        importance=fields.fraction("importance"),
        discovered=fields.day("discovered"),
        created=fields.instant("created"),
        confirmed=fields.instant("affirmed"),
        expires=fields.deadline("expires"),
        quarantined=fields.flag("quarantined"),
        superseded_by=fields.label("superseded_by"),
    )
    yield from fields.left_out("created_local")


def _relation(fields: Fields, line: int, agent: str | None) -> ImportedRelation:
    return ImportedRelation(
        line=line,
        id=fields.label("id"),
        subject=fields.text("subject"),
        predicate=fields.text("predicate"),
        object=fields.text("object"),
        namespace=fields.label("namespace"),
        agent=agent,
        memory=fields.label("src_id"),
        valid_from=_day(fields.instant("valid_from")),
        valid_to=_day(fields.instant("valid_to")),
        created=fields.instant("created"),
    )


def _day(instant: datetime | None) -> date | None:
    """That tool keeps a day as its midnight, which further west would be the day before."""
    if instant is None:
        return None
    return instant.date() if instant.time() == time.min else local_day(instant)


def _without_suffix(text: str, source: str | None) -> str:
    # A source may hold brackets of its own, which the general pattern cannot allow.
    claim, found, dates = text.rpartition(f" [{source}, ")
    if found and _SUFFIX.fullmatch(f" [{dates}"):
        return claim
    return _SUFFIX.sub("", text)
