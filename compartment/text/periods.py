"""Finding the period of time that a query asks about."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, timedelta

from compartment.text.dates import add_units
from compartment.text.time_phrases import COUNT, UNIT, Phrase, find_phrases, read_count

_READ_CHARS = 2000
_LOOK_BACK = 48
_DAY = timedelta(days=1)
_LEAD = re.compile(
    r"(?:\b(?:(?:the|a|last) (?P<near>day|night|weekend|week|month|year|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
    rf" (?P<side>before|after|prior to)|(?P<count>{COUNT}) (?P<unit>{UNIT})s? (?P<way>before|after)"
    r"|(?P<word>since|after|before|prior to|until|till|up to|as of|by|between|from|с|со|после|до|между)"
    r"|on|in|during|of|for|over|within|around|at|throughout|в|во|на|за)(?: the)? |[在从自])$",
    re.IGNORECASE,
)
_RANGE_JOINT = re.compile(
    r" ?(?:(?P<both>and|и)|to|through|until|till|по|до|[-–—到至]|\.\.) ?(?:the )?", re.I
)
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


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
    """Return the period named in the query's first 2,000 characters. A date with no year is the latest one."""
    text = " ".join(query[:_READ_CHARS].split())
    phrases = find_phrases(text, today)
    if not phrases:
        return None
    # "Last night, on 3 May": a calendar date is the surer of the two.
    index = next((i for i, phrase in enumerate(phrases) if not phrase.relative), 0)
    try:
        found = _as_range(text, phrases, today) or _with_lead(text, phrases[index], today)
    except OverflowError:
        return None
    rest = " ".join(f"{text[: found.start].rstrip(', ')} {text[found.end :].lstrip(', ')}".split())
    rest = re.sub(r" (?=[?.!？。]+$)", "", rest) + query[_READ_CHARS:]
    return Period(found.first, found.last, rest if any(map(str.isalnum, rest)) else "", found.relative)


def _lead_of(text: str, phrase: Phrase) -> re.Match[str] | None:
    return _LEAD.search(text, max(0, phrase.start - _LOOK_BACK), phrase.start)


def _as_range(text: str, phrases: list[Phrase], today: date) -> Phrase | None:
    if len(phrases) < 2:
        return None
    opening, closing = phrases[:2]
    joint = _RANGE_JOINT.fullmatch(text, opening.end, closing.start)
    if joint is None:
        return None
    lead = _lead_of(text, opening)
    # In "between May and July 2023" the year of the second date is also that of the first.
    if not opening.relative and closing.last < today:
        opening_then = find_phrases(text[: closing.end], closing.last)[0]
    else:
        opening_then = opening
    return Phrase(
        min(opening_then.first, closing.first),
        max(opening_then.last, closing.last),
        opening.relative and closing.relative,
        lead.start() if lead else opening.start,
        closing.end,
    )


def _with_lead(text: str, phrase: Phrase, today: date) -> Phrase:
    lead = _lead_of(text, phrase)
    if lead is None:
        return phrase
    first, last = phrase.first, phrase.last
    word = (lead["word"] or "").lower()
    if lead["near"]:
        first, last = _beside(phrase, lead["near"].lower(), lead["side"].lower() == "after")
    elif lead["count"]:
        count, unit = read_count(lead["count"]), lead["unit"].lower()
        if lead["way"].lower() == "after":
            first, last = last + _DAY, add_units(last, count or 1, unit)
        else:
            first, last = add_units(first, -(count or 1), unit), first - _DAY
    elif word in ("since", "с", "со"):
        last = max(last, today)
    elif word in ("after", "после"):
        first, last = last + _DAY, max(last + _DAY, today)
    elif word in ("before", "prior to", "до"):
        first, last = date.min, first - _DAY
    elif word in ("until", "till", "up to", "as of"):
        first = date.min
    return Phrase(first, last, phrase.relative, lead.start(), phrase.end)


def _beside(phrase: Phrase, stretch: str, after: bool) -> tuple[date, date]:
    """Return the day, week, Friday and so on that comes right before or after the phrase."""
    step, edge = (1, phrase.last) if after else (-1, phrase.first)
    week = [edge + _DAY * step * distance for distance in range(1, 8)]
    if stretch in _WEEKDAYS:
        day = next(day for day in week if day.weekday() == _WEEKDAYS.index(stretch))
        return day, day
    if stretch == "weekend":
        near = next(day for day in week if day.weekday() == (5 if after else 6))
        far = near + _DAY * step
    else:
        near, far = week[0], add_units(edge, step, "day" if stretch == "night" else stretch)
    return min(near, far), max(near, far)
