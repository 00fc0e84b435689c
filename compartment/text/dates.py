"""Days and instants. A day is the user's local day; an instant is an aware datetime in UTC."""

from __future__ import annotations

import calendar
import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from compartment.errors import InvalidInput
from compartment.records import DateLike

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_INSTANT = datetime.max.replace(tzinfo=UTC)
_LONGEST_INPUT = 64
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_UNITS = {
    spelling: unit
    for unit, spellings in {
        "second": "s sec secs second seconds",
        "minute": "min mins minute minutes",
        "hour": "h hr hrs hour hours",
        "day": "d day days",
        "week": "w wk wks week weeks",
        "month": "m mo mos month months",
        "year": "y yr yrs year years",
    }.items()
    for spelling in spellings.split()
}
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600}
_DURATION = re.compile(r"(?:in\s+)?(?:([+-]?[0-9]+)\s*|(?:an?|one|next)\s+)([a-z]+)")
_DATE_REMEDY = "Give a day such as 2031-03-01, today or yesterday, or a time such as 2031-03-01T09:30Z."
_EXPIRY_REMEDY = "Give a duration such as 30min, 24h, 14d, 2w, 3mo or 1y, or a coming day as YYYY-MM-DD."

_zone: ContextVar[tzinfo | None] = ContextVar("zone", default=None)


@contextmanager
def in_zone(zone: tzinfo | None) -> Iterator[None]:
    """Work for a user in another time zone than this process's, which is None."""
    before = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(before)


def local_time(instant: datetime) -> datetime:
    """Return what the user's clock showed at that instant."""
    try:
        return instant.astimezone(_zone.get())
    except (OverflowError, OSError, ValueError):
        # The system has no zone rules for the ends of the calendar, nor on Windows before 1970.
        return instant


def local_day(instant: datetime) -> date:
    """Return the day that the user's calendar showed at that instant."""
    return local_time(instant).date()


def start_of_day(day: date) -> datetime:
    """Return the first instant of a local day."""
    return _to_utc(datetime.combine(day, time.min))


def end_of_day(day: date) -> datetime:
    """Return the last microsecond of a local day."""
    if day == date.max:
        return _LAST_INSTANT
    # Counted back from the next day, since 23:59 comes twice where clocks go back at midnight.
    return start_of_day(day + timedelta(days=1)) - timedelta.resolution


def add_months(day: date, months: int) -> date:
    """Move by calendar months, stopping at the end of a shorter month. Raises OverflowError like `+`."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if not date.min.year <= year <= date.max.year:
        raise OverflowError("date value out of range")
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def add_units(day: date, count: int, unit: str) -> date:
    """Move by a number of the unit `day`, `week`, `month` or `year`."""
    if unit in ("month", "year"):
        return add_months(day, count * 12 if unit == "year" else count)
    return day + timedelta(days=count * 7 if unit == "week" else count)


def parse_moment(value: DateLike, now: datetime) -> date | datetime:
    """Return a plain day as a date, and anything with a time as an instant. No zone means local time."""
    moment = _read_moment(value, now)
    if moment is None:
        raise InvalidInput(f"{reprlib.repr(value)} is not a date.", _DATE_REMEDY)
    return moment


def parse_day(value: DateLike, now: datetime) -> date:
    """Return the local day that a date, a time or a word such as `yesterday` falls on."""
    moment = parse_moment(value, now)
    return local_day(moment) if isinstance(moment, datetime) else moment


def resolve_expiry(value: DateLike | timedelta, now: datetime, name: str = "expiry") -> datetime:
    """Return the last instant at which a memory holds. `3mo` is three calendar months.

    A day, or a duration counted in days or longer units, lasts to the end of the local day.
    """
    shown = reprlib.repr(value if isinstance(value, str) else str(value))
    try:
        moment = _read_duration(value, now) or _read_moment(value, now)
    except OverflowError:
        raise InvalidInput(f"The {name} {shown} is beyond the calendar.", _EXPIRY_REMEDY) from None
    if moment is None:
        raise InvalidInput(f"The {name} {shown} is neither a date nor a duration.", _EXPIRY_REMEDY)
    instant = moment if isinstance(moment, datetime) else end_of_day(moment)
    if instant <= now:
        raise InvalidInput(f"The {name} {shown} is not in the future.", _EXPIRY_REMEDY)
    return instant


def read_past(value: DateLike, now: datetime) -> date | datetime | None:
    """Return a date, a time, or the moment a duration ago. Days and longer units give a whole day."""
    if not isinstance(value, str) or len(value) > _LONGEST_INPUT:
        return _read_moment(value, now)
    text = value.strip().lower().removeprefix("-").removesuffix(" ago")
    match = _DURATION.fullmatch(text)
    if match is None or match[2] not in _UNITS or text.startswith(("in", "next", "+", "-")):
        return _read_moment(value, now)
    # What `--since 2m` forgets must not rest on a guess.
    refuse_bare_m(text)
    count, unit = int(match[1] or 1), _UNITS[match[2]]
    try:
        if unit in _SECONDS_IN:
            return _to_utc(now) - timedelta(seconds=count * _SECONDS_IN[unit])
        return add_units(local_day(now), -count, unit)
    except OverflowError:
        return None


def refuse_bare_m(duration: object) -> None:
    if (
        isinstance(duration, str)
        and (match := _DURATION.fullmatch(duration.strip().lower()))
        and match[2] == "m"
    ):
        count = match[1] or 1
        raise InvalidInput(
            f"{reprlib.repr(duration)} could be minutes or months.", f"Write {count}min or {count}mo."
        )


def _to_utc(moment: datetime) -> datetime:
    if moment.utcoffset() is None:
        moment = moment.replace(tzinfo=_zone.get())
    try:
        if moment.utcoffset() is not None:
            return moment.astimezone(UTC)
        # Before Python 3.12, astimezone() misplaces a local time that a clock change skips.
        seconds = moment.replace(microsecond=0).timestamp()
        return _EPOCH + timedelta(seconds=seconds, microseconds=moment.microsecond)
    except (OverflowError, OSError, ValueError):
        # As in local_time(): where the system has no zone rules, the time is taken as UTC.
        return moment.replace(tzinfo=UTC)


def _read_moment(value: object, now: datetime) -> date | datetime | None:
    if isinstance(value, datetime):
        return _to_utc(value)
    if isinstance(value, date):
        return value
    if not isinstance(value, str) or len(value) > _LONGEST_INPUT:
        return None
    text = value.strip().lower()
    if text == "now":
        return _to_utc(now)
    if text in _NAMED_DAYS:
        return local_day(now) + timedelta(days=_NAMED_DAYS[text])
    text = text.upper()
    try:
        if len(text) <= len("2031-03-01"):
            return date.fromisoformat(text)
        # fromisoformat() takes any separator, and so would read a Unix time as a date and an hour.
        return None if text.isdigit() else _to_utc(datetime.fromisoformat(text))
    except ValueError:
        return None


def _read_duration(value: object, now: datetime) -> date | datetime | None:
    if isinstance(value, timedelta):
        whole_days = value.days > 0 and value == timedelta(days=value.days)
        return local_day(now) + value if whole_days else _to_utc(now) + value
    if not isinstance(value, str) or len(value) > _LONGEST_INPUT:
        return None
    match = _DURATION.fullmatch(value.strip().lower())
    if match is None or match[2] not in _UNITS:
        return None
    count, unit = int(match[1] or 1), _UNITS[match[2]]
    if count <= 0:
        return now
    # A few `m` are months. More than a year's worth, and the round numbers of a clock, are as likely minutes.
    if count > 12 or count % 5 == 0:
        refuse_bare_m(value)
    if unit in _SECONDS_IN:
        return _to_utc(now) + timedelta(seconds=count * _SECONDS_IN[unit])
    return add_units(local_day(now), count, unit)
