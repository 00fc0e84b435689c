"""Finding the period of time that a query asks about."""

from __future__ import annotations

import calendar
import re
import reprlib
from dataclasses import dataclass
from datetime import date, datetime

from compartment.errors import InvalidInput
from compartment.records import DateLike
from compartment.text.dates import add_units, local_day, read_past
from compartment.text.time_phrases import (
    COUNT,
    DAY,
    UNIT,
    WEEKDAY,
    Days,
    Phrase,
    find_phrases,
    read_count,
    read_weekday,
)

_READ_CHARS = 2000
_LOOK_BACK = 48
_PREPOSITION = "on|in|during|of|for|over|within|around|at|towards?|throughout|between|from|в|во|на|за|между"
# The words before a time phrase that belong to it, and may move its ends.
_LEAD = re.compile(
    rf"(?:\b(?:(?:(?:{_PREPOSITION}) )?(?:(?:the last|the|last) (?P<stretch>{WEEKDAY}|night|weekend|{UNIT})"
    rf"|(?P<count>{COUNT}) (?P<unit>{UNIT})s?) (?P<side>before|after|prior to)"
    rf"|(?P<bound>since|after|before|prior to|until|till|up to|as of|с|со|после|до)|{_PREPOSITION})"
    r"(?: the)? |\bthe |[在从自])$",
    re.IGNORECASE,
)
_RANGE_JOINT = re.compile(r" ?(?:and|to|through|until|till|и|по|до|[-–—到至]|\.\.) ?(?:the )?", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, both included. `rest` is the query without its time words.

    `relative` is true of a period counted from today. One with no start ("before May") has `date.min`
    as `first`; one with no end ("since May") stops today.
    """

    first: date
    last: date
    rest: str
    relative: bool


def find_period(query: str, today: date) -> Period | None:
    """Return the period named in the query's first 2,000 characters. With no year, the latest is meant."""
    text = " ".join(query[:_READ_CHARS].split())
    phrases = find_phrases(text, today)
    if not phrases:
        return None
    # In "last night, on 3 May" the calendar date is the surer of the two.
    surest = next((phrase for phrase in phrases if not phrase.relative), phrases[0])
    try:
        found = _as_range(text, phrases, today) or _with_lead(text, surest, today)
    except OverflowError:
        return None
    rest = f"{text[: found.start].rstrip(', ')} {text[found.end :].lstrip(', ')}".strip()
    rest = re.sub(r" (?=[?.!？。]+$)", "", rest) + query[_READ_CHARS:]
    return Period(found.first, found.last, rest if any(map(str.isalnum, rest)) else "", found.relative)


def parse_since(value: DateLike, now: datetime) -> date | datetime:
    """Return where a filter starts: at a date, a time, `7d` ago, or the first day of `last week`."""
    return _ends(value, now)[0]


def parse_until(value: DateLike, now: datetime) -> date | datetime:
    """Return where a filter ends: as `parse_since`, but on the last day of a period."""
    return _ends(value, now)[1]


def _ends(value: DateLike, now: datetime) -> tuple[date | datetime, date | datetime]:
    if (moment := read_past(value, now)) is not None:
        return moment, moment
    # In a query, "Monday" and "March" are times only after a preposition.
    for lead in ("on", "in") if isinstance(value, str) else ():
        period = find_period(f"{lead} {value}", local_day(now))
        if period and not period.rest:
            return period.first, period.last
    raise InvalidInput(
        f"{reprlib.repr(value)} is not a date.",
        "Give a day or a time such as 2031-03-01 or 2031-03-01T09:30Z, an age such as 24h, 7d or 2w, "
        "or words such as yesterday, monday or last week.",
    )


def _lead_of(text: str, phrase: Phrase) -> re.Match[str] | None:
    return _LEAD.search(text, max(0, phrase.start - _LOOK_BACK), phrase.start)


def _as_range(text: str, phrases: list[Phrase], today: date) -> Phrase | None:
    if len(phrases) < 2 or not _RANGE_JOINT.fullmatch(text, phrases[0].end, phrases[1].start):
        return None
    opening, closing = phrases[:2]
    lead = _lead_of(text, opening)
    start = lead.start() if lead else opening.start
    # In "between May and July 2023" the first date is counted back from the second.
    if not opening.relative and closing.last < today:
        opening = next(iter(find_phrases(text[: closing.end], closing.last)), opening)
    first, last = min(opening.first, closing.first), max(opening.last, closing.last)
    return Phrase(first, last, opening.relative and closing.relative, start, closing.end)


def _with_lead(text: str, phrase: Phrase, today: date) -> Phrase:
    lead = _lead_of(text, phrase)
    if lead is None:
        return phrase
    first, last = _beside(phrase, lead) if lead["side"] else _bounded(phrase, lead["bound"] or "", today)
    return Phrase(first, last, phrase.relative, lead.start(), phrase.end)


def _bounded(phrase: Phrase, bound: str, today: date) -> Days:
    match bound.lower():
        case "since" | "с" | "со":
            return phrase.first, max(phrase.last, today)
        case "after" | "после":
            return phrase.last + DAY, max(phrase.last + DAY, today)
        case "before" | "prior to" | "до":
            return date.min, phrase.first - DAY
        case "until" | "till" | "up to" | "as of":
            return date.min, phrase.last
    return phrase.first, phrase.last


def _beside(phrase: Phrase, lead: re.Match[str]) -> Days:
    """Return the week, the two days, the Friday and so on that come right before or after the phrase."""
    step, edge = (1, phrase.last) if lead["side"].lower() == "after" else (-1, phrase.first)
    stretch = (lead["stretch"] or lead["unit"]).lower()
    week = {day.weekday(): day for day in (edge + DAY * step * distance for distance in range(1, 8))}
    if re.fullmatch(WEEKDAY, stretch):
        near = far = week[read_weekday(stretch)]
    elif stretch == "weekend":
        near = week[calendar.SATURDAY if step > 0 else calendar.SUNDAY]
        far = near + DAY * step
    else:
        count = max(1, read_count(lead["count"]))
        near, far = edge + DAY * step, add_units(edge, step * count, "day" if stretch == "night" else stretch)
    return min(near, far), max(near, far)
