"""How much an import reads before it refuses."""

from __future__ import annotations

MIB = 1024 * 1024

FILE_BYTES = 8192 * MIB
"""One file, or what one archive member expands to."""

PIPED_BYTES = 256 * MIB
"""Standard input, which is held in memory because plain text may not be spooled to a disk."""

RECORD_CHARS = 64 * MIB
"""One line, or one JSON record, which in a chat export is a whole conversation."""

NOTE_CHARS = 16 * MIB

NESTING = 100
"""Levels of JSON."""

FILES = 200_000
"""Files in one folder or one archive."""

ZIPS_DEEP = 3
"""Zips within one another."""

EXPANSION = 200
"""How many times its packed size an archive may expand to, beyond `FREE_EXPANSION_BYTES`."""

FREE_EXPANSION_BYTES = 16 * MIB


def most_unpacked(packed: int) -> int:
    return min(FILE_BYTES, FREE_EXPANSION_BYTES + packed * EXPANSION)


def spell(size: int) -> str:
    return f"{size // MIB:,} MiB"
