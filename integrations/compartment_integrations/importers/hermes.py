"""Hermes Agent's built-in MEMORY.md and USER.md: entries with a line holding only `§` between them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from compartment import ImportedMemory
from compartment.text.secrets import without_secrets_or_recalls
from compartment_integrations.importers.fields import tidy
from compartment_integrations.importers.records import Record
from compartment_integrations.importers.sources import Source, Text


def matches(head: str, source: Source) -> bool:
    """A file of one entry has no divider, and is known by its place."""
    path = source.path
    in_place = ".hermes" in path.parts and path.parent.name == "memories" and path.suffix == ".md"
    return in_place or re.search(r"^[ \t]*§[ \t]*$", head, re.MULTILINE) is not None


def read(text: Text, source: Source) -> Iterator[Record]:
    tags = ("user",) if source.path.name.casefold() == "user.md" else ()
    note = without_secrets_or_recalls(text.whole_note())
    lines = ((number, line) for number, line in enumerate(note.split("\n"), 1) if line.strip())
    for is_divider, group in groupby(lines, key=lambda numbered: numbered[1].strip() == "§"):
        if not is_divider:
            numbers, entry = zip(*group, strict=True)
            yield ImportedMemory(
                line=numbers[0],
                text=tidy("\n".join(entry)),
                source="Hermes memory",
                agent="hermes",
                tags=tags,
                subject="User" if tags else None,
            )
