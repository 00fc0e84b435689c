"""Text as it is stored: how bytes become it, what is refused, and what counts as the same."""

from __future__ import annotations

import codecs
import hashlib
import unicodedata
from collections.abc import Iterable

from compartment.errors import InvalidInput, TooLarge
from compartment.text.display import UNPRINTABLE

MAX_TEXT_CHARS = 200_000
MAX_LABEL_CHARS = 1000
MAX_TAG_CHARS = 100
MAX_TAGS = 64

#: UTF-8, with or without a byte-order mark.
ENCODING = "utf-8-sig"


def clean_text(text: str, limit: int = MAX_TEXT_CHARS) -> str:
    """Return the text without the space around it, or say why it cannot be stored."""
    if len(text) > limit:
        raise TooLarge(f"The text has {len(text):,} characters, and the limit is {limit:,}.")
    if "\0" in text:
        raise InvalidInput("The text holds a NUL character.", "Remove it, or check the text's encoding.")
    text = text.strip()
    if all(character.isspace() or unicodedata.category(character) == "Cf" for character in text):
        raise InvalidInput("The text is empty.", "Give some words.")
    return text


def clean_label(label: str | None, what: str, limit: int = MAX_LABEL_CHARS) -> str | None:
    """Return a one-line name such as a source or a project, or None for a blank one."""
    if label is None:
        return None
    if len(label) > limit:
        raise TooLarge(
            f"The {what} has {len(label):,} characters, and the limit is {limit:,}.", "Shorten it."
        )
    label = normalise(label)
    if UNPRINTABLE.search(label):
        raise InvalidInput(f"The {what} holds a control character.", "Remove it.")
    return label or None


def clean_tags(tags: Iterable[str]) -> list[str]:
    """Return tags in lower case, each once, in the order given."""
    cleaned = dict.fromkeys(
        tag.lower() for given in tags if (tag := clean_label(given, "tag", MAX_TAG_CHARS))
    )
    if len(cleaned) > MAX_TAGS:
        raise TooLarge(f"That makes {len(cleaned)} tags, and the limit is {MAX_TAGS}.", "Use fewer.")
    return list(cleaned)


def normalise(text: str) -> str:
    """Return the form in which duplicates are identical. Case and punctuation count: think of passwords."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def as_retyped(text: str) -> str:
    """Return what stays of a sentence when it is typed again. In a path or in code, case counts."""
    words = normalise(text).rstrip(" .!…;,").split()
    return " ".join(word if {*"/_=`"} & {*word} else word.casefold() for word in words)


def digest(text: str, slot: str | None = None) -> int:
    """Return 64 bits that equal texts share, unless they are stored under different keys."""
    content = normalise(text) if slot is None else f"{slot}\0{normalise(text)}"
    return int.from_bytes(hashlib.sha256(content.encode()).digest()[:8], signed=True)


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
