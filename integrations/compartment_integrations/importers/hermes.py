"""Hermes Agent's built-in MEMORY.md and USER.md: entries with a line holding only `§` between them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from compartment.transfer.records import ImportedMemory

from .decoding import Text
from .fields import tidy
from .records import Record
from .sources import Source


def matches(head: str) -> bool:
    return re.search(r"^[ \t]*§[ \t]*$", head, re.MULTILINE) is not None


def read(text: Text, source: Source) -> Iterator[Record]:
    tags = ("user",) if source.path.name.casefold() == "user.md" else ()
    lines = ((number, line) for number, line in enumerate(text.whole_note().split("\n"), 1) if line.strip())
    for is_divider, group in groupby(lines, key=lambda numbered: numbered[1].strip() == "§"):
        if not is_divider:
            numbers, entry = zip(*group, strict=True)
            yield ImportedMemory(
                line=numbers[0],
                text=tidy("\n".join(entry)),
                source="Hermes memory",
                agent="hermes",
                tags=tags,
                prose=True,
            )
