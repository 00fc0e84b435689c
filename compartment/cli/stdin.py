"""Text that comes through a pipe or a redirection."""

from __future__ import annotations

import sys

from compartment.errors import TooLarge
from compartment.text.decoding import decode_text

_MAX_BYTES = 8 * 1024 * 1024


def text_argument(argument: str) -> str:
    """Return the argument or, for `-`, standard input."""
    if argument != "-":
        return argument
    if len(content := sys.stdin.buffer.read(_MAX_BYTES + 1)) > _MAX_BYTES:
        raise TooLarge(f"Standard input is longer than {_MAX_BYTES >> 20} MB.", "Use `compartment import`.")
    return decode_text(content, "Standard input").replace("\r\n", "\n")
