"""Numbered, transactional steps from an empty file to today's format.

Step N is every `.sql` file in `schema/N/`. A released step never changes: add the next number.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from compartment.errors import FormatTooNew
from compartment.storage.connection import Connection

APPLICATION_ID = int.from_bytes(b"CMPV")
SCHEMA = Path(__file__).with_name("schema")
FORMAT = max(int(step.name) for step in SCHEMA.iterdir() if step.name.isdigit())

# A searchable table says `-- searchable: NAME` and gets the tables of searchable.sql.
_SEARCHABLE = re.compile(r"^-- searchable: (\w+)$", re.MULTILINE)


def format_of(db: Connection) -> int:
    """Return the file's format, or refuse one that this program does not know."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise FormatTooNew(f"The vault has format {found}, and this program knows formats up to {FORMAT}.")
    return found


def migrate(db: Connection) -> None:
    """Apply the missing steps, within the caller's write transaction."""
    for step in range(format_of(db) + 1, FORMAT + 1):
        for statement in _statements(SCHEMA / str(step)):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {step}")


def _statements(step: Path) -> Iterator[str]:
    """A statement ends with a semicolon at the end of a line. `executescript` would commit."""
    template = (SCHEMA / "searchable.sql").read_text(encoding="utf-8")
    for file in sorted(step.glob("*.sql")):
        script = file.read_text(encoding="utf-8")
        script += "".join(template.format(table=table) for table in _SEARCHABLE.findall(script))
        yield from filter(str.strip, script.split(";\n"))
