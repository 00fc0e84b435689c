"""Bytes to text."""

from __future__ import annotations

import codecs

from compartment.errors import InvalidInput


def decode_text(content: bytes, origin: str) -> str:
    """Decode UTF-8, or the UTF-16 that PowerShell writes."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{origin} is not UTF-8 text.", "Save it as UTF-8.") from None
