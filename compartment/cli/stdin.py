"""Text that comes through a pipe or a redirection."""

from __future__ import annotations

import codecs
import sys

from compartment.errors import InvalidInput, TooLarge

_MAX_BYTES = 8 * 1024 * 1024


def text_argument(argument: str) -> str:
    """Return the argument or, for `-`, standard input."""
    if argument != "-":
        return argument
    if len(content := sys.stdin.buffer.read(_MAX_BYTES + 1)) > _MAX_BYTES:
        raise TooLarge(f"Standard input is longer than {_MAX_BYTES >> 20} MB.", "Use `compartment import`.")
    return decode_text(content, "Standard input").replace("\r\n", "\n")


def decode_text(content: bytes, origin: str) -> str:
    """Decode UTF-8, or the UTF-16 that PowerShell writes."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{origin} is not UTF-8 text.", "Save it as UTF-8.") from None
