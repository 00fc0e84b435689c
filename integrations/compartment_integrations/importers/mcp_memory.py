"""The knowledge graph of the reference MCP memory server."""

from __future__ import annotations

from collections.abc import Iterator

from compartment import ImportedMemory, ImportedRelation, Skipped
from compartment_integrations.importers.fields import Fields, items, tidy
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import Record

_SOURCE = "MCP memory server"
_TEXT_KEYS = ("text", "content", "observation", "value")


def matches(fields: Fields) -> bool:
    return (
        fields.has("name", "observations")
        or fields.has("name", "entityType")
        or fields.has("from", "to", "relationType")
    )


def read(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    if fields.has("relationType") or fields.label("type") == "relation":
        yield ImportedRelation(
            line=row.line,
            subject=fields.text("from"),
            predicate=fields.text("relationType"),
            object=fields.text("to"),
        )
    else:
        yield from _entity(fields, row.line)
    yield from fields.left_out("type")


def _entity(fields: Fields, line: int) -> Iterator[Record]:
    name, entity_type = fields.text("name"), fields.label("entityType")
    tags = (entity_type,) if entity_type else ()
    # An entity without observations still says what kind of thing it is.
    observations = items(fields.get("observations")) or [entity_type]
    for observation in observations:
        # Forks of the server keep an observation as an object, with its time.
        parts = Fields(observation if isinstance(observation, dict) else {"text": observation})
        if text := next(filter(None, (tidy(parts.raw(key)) for key in _TEXT_KEYS)), None):
            created = parts.instant_if_readable("timestamp", "created_at")
            yield ImportedMemory(
                line=line, text=text, subject=name, source=_SOURCE, tags=tags, created=created
            )
            yield from parts.left_out(within="observations.")
        else:
            yield Skipped(line, f"An observation of {name[:60]} has no text.")
