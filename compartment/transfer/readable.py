"""Memories for people and spreadsheets to read."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from compartment.memory.table import to_memory
from compartment.plain import plain
from compartment.records import Memory
from compartment.storage.connection import Row
from compartment.text.dates import local_day
from compartment.text.display import one_line
from compartment.transfer.cells import guard
from compartment.transfer.export_format import MARKDOWN_MARK, marks_of

_COLUMNS = (
    *("text", "source", "kind", "tags", "discovered", "expires", "namespace", "project", "agent"),
    *("importance", "quarantined", "created", "confirmed", "depends_on", "id", "check"),
)

_PLAIN_TAG = re.compile(r"\w[\w .:+-]*")
# An underscore inside a word, as in `user_id`, is no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=\d)[.)](?= )")


def as_csv(rows: Iterable[Row]) -> Iterator[str]:
    yield "\ufeff"  # Without it, Excel reads UTF-8 as the system's code page.
    for cells in chain([_COLUMNS], map(_cells, rows)):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
        yield line.getvalue()


def _cells(row: Row) -> list[str]:
    memory = to_memory(row)
    is_plain = all(map(_PLAIN_TAG.fullmatch, memory.tags))
    values = plain(memory) | {
        "tags": ", ".join(memory.tags) if is_plain else json.dumps(memory.tags, ensure_ascii=False),
        "quarantined": str(memory.quarantined).lower(),
        "depends_on": row["depends_on"],
        "check": "v" + marks_of(dict(row)),
    }
    return ["" if values[column] is None else guard(str(values[column])) for column in _COLUMNS]


def as_markdown(memories: Iterable[Memory]) -> Iterator[str]:
    yield f"{MARKDOWN_MARK}\n"
    for namespace, in_namespace in groupby(memories, lambda memory: memory.namespace):
        yield f"\n# {_escaped(namespace)}\n"
        for day, of_day in groupby(in_namespace, lambda memory: memory.discovered):
            yield f"\n## {day}\n\n"
            yield from map(_item, of_day)


def _item(memory: Memory) -> str:
    details = [
        memory.kind == "opinion" and "opinion",
        memory.quarantined and "quarantined",
        memory.source and f"source: {memory.source}",
        memory.agent and f"by: {memory.agent}",
        memory.project and f"project: {memory.project}",
        memory.tags and f"tags: {', '.join(memory.tags)}",
        memory.expires and f"until: {local_day(memory.expires)}",
        f"id: {memory.id[:8]}",
    ]
    said = " · ".join(detail for detail in details if isinstance(detail, str) and detail)
    return f"- {_escaped(memory.text)}  \n  *{_escaped(said)}*\n"


def _escaped(text: str) -> str:
    """Keep stored text from becoming a link, an image or HTML in whatever shows the file."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
