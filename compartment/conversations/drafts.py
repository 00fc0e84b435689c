"""Turns as a caller gives them, checked and named."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from compartment.arguments import conform
from compartment.conversations.api import MAX_CHARS_A_CALL, MAX_TURN_CHARS, MAX_TURNS_A_CALL
from compartment.errors import InvalidInput, TooLarge, VaultError
from compartment.records import DateLike
from compartment.storage.instants import from_micros, micros_of, to_micros
from compartment.text.cleaning import clean_label
from compartment.text.dates import start_of_day

_FIELDS = ("speaker", "text", "at", "id")
_MAX_SPEAKER_CHARS = 200
_DERIVED_NAME_CHARS = 16
# At the ends of the calendar, an instant has no local time in some zones.
_FIRST_YEAR, _LAST_YEAR = 1000, 9000


@dataclass(frozen=True)
class Draft:
    name: str
    speaker: str
    text: str
    at: int
    #: What its name is derived from, if it came with neither an id nor a time.
    content: str | None = None


def draft_turns(turns: Sequence[Mapping[str, Any]], now: datetime) -> list[Draft]:
    """Check each turn. One without an id is named by its content, so the same turns get the same ids."""
    if len(turns) > MAX_TURNS_A_CALL:
        raise TooLarge(f"That is {len(turns):,} turns, and the limit for one call is {MAX_TURNS_A_CALL:,}.")
    repeats: Counter[str] = Counter()
    drafts = []
    for number, turn in enumerate(turns, 1):
        try:
            drafts.append(_draft(turn, now, repeats))
        except VaultError as error:
            error.message = f"Nothing was added, because of turn {number}: {error.message}"
            raise
    if (size := sum(len(draft.text) for draft in drafts)) > MAX_CHARS_A_CALL:
        raise TooLarge(f"That is {size:,} characters, and the limit for one call is {MAX_CHARS_A_CALL:,}.")
    return drafts


def checked_id(given: str, what: str) -> str:
    """Return an id exactly as it was given, if it could stand on one line."""
    if clean_label(given, what) is None:
        raise InvalidInput(f"The {what} is empty.", "Give one.")
    return given


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def derived_name(content: str, repeat: int) -> str:
    return fingerprint(content, repeat)[:_DERIVED_NAME_CHARS]


def _draft(turn: Mapping[str, Any], now: datetime, repeats: Counter[str]) -> Draft:
    if unknown := [name for name in turn if name not in _FIELDS]:
        raise InvalidInput(f"There is no field named {unknown[0]!r}.", f"Use: {', '.join(_FIELDS)}.")
    speaker = clean_label(conform("speaker", turn.get("speaker"), str), "speaker", _MAX_SPEAKER_CHARS)
    if speaker is None:
        raise InvalidInput("The speaker is empty.", 'Give a name, or "user" or "assistant".')
    text: str = conform("text", turn.get("text"), str)
    if len(text) > MAX_TURN_CHARS:
        raise TooLarge(f"It has {len(text):,} characters, and the limit is {MAX_TURN_CHARS:,}.")
    when = conform("at", turn.get("at"), DateLike | None)
    at = None if when is None else micros_of(when, now, start_of_day)
    if at is not None and not _FIRST_YEAR <= from_micros(at).year <= _LAST_YEAR:
        raise InvalidInput(f"`at` must be in the years {_FIRST_YEAR} to {_LAST_YEAR}.")
    name = conform("id", turn.get("id"), str | int | None)
    instant = to_micros(now) if at is None else at
    if name is not None:
        return Draft(checked_id(str(name), "turn's id"), speaker, text, instant)
    content = fingerprint(speaker, text, at)
    repeats[content] += 1
    return Draft(
        derived_name(content, repeats[content]), speaker, text, instant, content if at is None else None
    )
