"""Bytes to text. An encoding is never guessed, since a wrong guess stores other letters without a sign."""

from __future__ import annotations

import codecs

from compartment.errors import InvalidInput

#: UTF-8, with or without a byte-order mark.
ENCODING = "utf-8-sig"


def decode_text(content: bytes, origin: str) -> str:
    try:
        return content.decode(ENCODING)
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{origin} is not UTF-8 text: {cause_of(error)}.", "Save it as UTF-8.") from None


def cause_of(error: UnicodeDecodeError, first_line: int = 1) -> str:
    """Say why bytes that begin on `first_line` could not be decoded, without quoting their text."""
    if error.start == 0 and error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it begins with the byte-order mark of UTF-16"
    line = first_line + error.object.count(b"\n", 0, error.start)
    return f"line {line} has the byte 0x{error.object[error.start]:02X}"
