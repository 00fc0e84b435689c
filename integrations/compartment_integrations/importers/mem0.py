"""What mem0's `get_all` returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compartment import ImportedMemory, ImportedRelation, Skipped
from compartment_integrations.importers.fields import Fields
from compartment_integrations.importers.json_rows import Row, convert
from compartment_integrations.importers.records import Notice, Record

_DEFAULT_ROWS = 20


def matches(fields: Fields) -> bool:
    return fields.has("memory") and not isinstance(fields.get("memory"), dict | list)


def read(rows: Iterable[Row | Skipped]) -> Iterator[Record]:
    memories, total = 0, None

    def read_row(row: Row) -> Iterator[Record]:
        nonlocal memories, total
        fields = Fields(row.fields)
        if row.wrapper:
            total = fields.get("count")
            if fields.get("next"):
                yield Notice("This is one page of several. Fetch the pages that follow and import them too.")
        elif fields.has("relationship"):
            yield _relation(fields, row.line)
        else:
            memories += 1
            yield from _memory(fields, row.line)

    yield from convert(rows, read_row)
    if memories == _DEFAULT_ROWS and total is None:
        yield Notice(
            f"It has exactly {_DEFAULT_ROWS} memories, which is where mem0's `get_all` stops by default. "
            "There may be more: export again with a higher `top_k`, and import that too."
        )


def _memory(fields: Fields, line: int) -> Iterator[Record]:
    metadata = fields.nested("metadata")
    user = fields.label("user_id")
    yield ImportedMemory(
        line=line,
        id=fields.unique_id(),
        text=fields.text("memory"),
        # mem0 leaves the person out of the text: "Is allergic to peanuts".
        subject=user,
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
    yield from fields.left_out("hash", "score")
    yield from metadata.left_out(within="metadata.")


def _relation(fields: Fields, line: int) -> ImportedRelation:
    return ImportedRelation(
        line=line,
        subject=fields.text("source"),
        predicate=fields.text("relationship"),
        object=fields.text("target", "destination"),
    )
