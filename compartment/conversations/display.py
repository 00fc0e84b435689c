"""A turn on its way to a terminal or a prompt."""

from __future__ import annotations

from compartment.text.display import UNPRINTABLE, one_line


def printable_lines(text: str) -> list[str]:
    """Return the lines of a text, unable to steer a terminal. Their spacing stays: turns often hold code."""
    return [
        UNPRINTABLE.sub(lambda found: one_line(found[0]), line.expandtabs(4)) for line in text.splitlines()
    ]
