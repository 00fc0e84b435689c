"""Dates as people, spreadsheets and other programs write them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from dateutil import parser

from compartment.errors import InvalidInput

DateOrder = Literal["day-first", "month-first"]

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_SPREADSHEET_DAYS = range(25_569, 73_051)  # 1970 to 2099
_EARLIEST_TIMESTAMP = 100_000_000
_EARLIEST_MILLISECONDS = 100_000_000_000
_LONGEST = 64
_YEARS = range(1900, 9999)
# The parser fills in what a text leaves out. Whatever differs between these two was left out.
_FILLERS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 20, 1))  # noqa: DTZ001


def read_date(value: object, order: DateOrder | None = None) -> date | datetime:
    """Return a day or, when a time is given, an instant. A time without an offset is local."""
    try:
        moment = value if isinstance(value, date) else _parse(str(value).strip(), order)
        if moment.year not in _YEARS:
            raise ValueError(value)
        return moment.astimezone(UTC) if isinstance(moment, datetime) else moment
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError, OSError):
        raise InvalidInput(f"{str(value)[:40]!r} is not a date.", "Write it like 2031-03-24.") from None


def _parse(text: str, order: DateOrder | None) -> date | datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if re.fullmatch(r"\d+(\.\d+)?(e\+?\d+)?", text, re.IGNORECASE):
        return _from_number(float(text))
    # Transcripts have one of these on every line, and this way is a hundred times as fast.
    if re.match(r"\d{4}-\d\d-\d\dT\d\d:", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if re.match(r"(\D*\s)?\d{4}\D", text):
        return _written(text, day_first=False)
    moment = _written(text, day_first=order == "day-first")
    if order is None and moment != _written(text, day_first=True):
        raise InvalidInput(
            f"The date {text} is ambiguous: either number could be the month.",
            "Write it like 2031-03-24, or pass --dates day-first or --dates month-first.",
        )
    return moment


def _written(text: str, *, day_first: bool) -> date | datetime:
    # The parser takes GMT+2 as POSIX does, for two hours behind. People and browsers mean ahead.
    text = re.sub(r"(?i)(gmt|utc)(?=[+-])", "", text)
    one, other = (
        parser.parse(text, default=filler, dayfirst=day_first, tzinfos=_offset) for filler in _FILLERS
    )
    if one.date() != other.date():
        raise ValueError(text)
    return one if one == other else one.date()


def _offset(zone: str | None, seconds: int | None) -> int | None:
    """A zone's name alone, such as CST, stands for several."""
    if zone and seconds is None:
        raise ValueError(zone)
    return seconds


def _from_number(number: float) -> date | datetime:
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(days=int(number))
    if number < _EARLIEST_TIMESTAMP:
        raise ValueError(number)
    return datetime.fromtimestamp(number / 1000 if number >= _EARLIEST_MILLISECONDS else number, UTC)
