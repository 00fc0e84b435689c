"""Dates as people, spreadsheets and other programs write them."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from compartment.errors import InvalidInput

DateOrder = Literal["day-first", "month-first"]

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_SPREADSHEET_DAYS = range(25_569, 73_051)  # 1970 to 2099
_EARLIEST_TIMESTAMP = 100_000_000
_EARLIEST_MILLISECONDS = 100_000_000_000
_LONGEST = 64
_YEARS = range(1900, 9999)
_CLOCK = re.compile(
    r"(?:T|,?\s+(?:at\s+)?)(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*([ap]m)?\s*(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.IGNORECASE)
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)", re.IGNORECASE)


def read_date(value: object, order: DateOrder | None = None) -> date | datetime:
    """Return a day or, when a time is given, an instant. A time without an offset is local."""
    try:
        moment = value if isinstance(value, date) else _parse(str(value).strip(), order)
        if moment.year not in _YEARS:
            raise ValueError(value)
        return moment.astimezone(UTC) if isinstance(moment, datetime) else moment
    except InvalidInput:
        raise
    except (ValueError, OverflowError, OSError):
        raise InvalidInput(f"{str(value)[:40]!r} is not a date.", "Write it like 2031-03-24.") from None


def _parse(text: str, order: DateOrder | None) -> date | datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if re.fullmatch(r"\d+(\.\d+)?(e\+?\d+)?", text, re.IGNORECASE):
        return _from_number(float(text))
    clock = _CLOCK.search(text)
    day = _day(_WEEKDAY.sub("", text[: clock.start()] if clock else text), order)
    return datetime.combine(day, _time(*clock.groups(""))) if clock else day


def _from_number(number: float) -> date | datetime:
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(days=int(number))
    if number < _EARLIEST_TIMESTAMP:
        raise ValueError(number)
    return datetime.fromtimestamp(number / 1000 if number >= _EARLIEST_MILLISECONDS else number, UTC)


def _time(hour: str, rest: str, half: str, zone: str) -> time:
    hours = int(hour) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hour)
    return time.fromisoformat(f"{hours:02}{rest}{'Z' if zone.isalpha() else zone}")


def _day(text: str, order: DateOrder | None) -> date:
    parts = [number or word.lower() for number, word in _PART.findall(text) if word.lower() != "of"]
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return date(int(first), _month(second), int(third))
    if len(third) not in (2, 4):
        raise ValueError(text)
    year = int(third) + (2000 if len(third) == 2 else 0)
    if _month_comes_first(text, first, second, order):
        return date(year, _month(first), int(second))
    return date(year, _month(second), int(first))


def _month_comes_first(text: str, first: str, second: str, order: DateOrder | None) -> bool:
    if first.isalpha() or second.isalpha():
        return first.isalpha()
    if order is not None:
        return order == "month-first"
    if int(first) != int(second) and max(int(first), int(second)) <= 12:
        raise InvalidInput(
            f"The date {text} is ambiguous: either number could be the month.",
            "Write it like 2031-03-24, or pass --dates day-first or --dates month-first.",
        )
    return int(second) > 12


def _month(word: str) -> int:
    if word.isdigit():
        return int(word)
    for number, name in enumerate(_MONTHS, 1):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise ValueError(word)
