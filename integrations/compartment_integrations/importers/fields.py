"""The values of a row, any of which may be missing, null or spelled another way, dates among them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

from dateutil import parser

from compartment import InvalidInput
from compartment.records import Kind
from compartment.text.dates import end_of_day, local_day, start_of_day
from compartment_integrations.importers.records import LeftOut

DateOrder = Literal["day-first", "month-first"]

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_SPREADSHEET_DAYS = range(25_569, 73_051)  # 1970 to 2099
_EARLIEST_TIMESTAMP = 100_000_000
_EARLIEST_MILLISECONDS = 100_000_000_000
_LONGEST = 64
_YEARS = range(1900, 9999)
# The parser fills in what a text leaves out. Whatever differs between these two was left out.
_FILLERS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 20, 1))  # noqa: DTZ001

_NOTHING = frozenset({"", "-", "–", "—", "null", "none", "n/a", "#n/a", "na", "nan", "never", "\\n"})
_YES = frozenset({"true", "yes", "y", "1", "1.0", "x", "on"})
_NO = frozenset({"false", "no", "n", "0", "0.0", "off"})
_SHORTEST_UNIQUE_ID = 16
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")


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


def clean(value: object) -> str:
    """Return a string or a number as text that can be stored, and anything else as no text."""
    if isinstance(value, bool) or not isinstance(value, str | int | float | date):
        return ""
    return _SURROGATE.sub("\ufffd", str(value)).replace("\0", "").strip()


def tidy(value: object) -> str:
    """Also take out what copying leaves in a memory's text: colour codes, and spaces that look like none."""
    lines = _COLOUR_CODE.sub("", clean(value)).replace("\xa0", " ").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip()


@lru_cache(maxsize=256)
def plain_key(key: str) -> str:
    """`Created At`, `createdAt` and `created_at` are one key."""
    return re.sub(r"[\W_]+", "", key).casefold()


def items(value: object) -> list[Any]:
    """Return a list as it is, nothing as an empty list, and a lone value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


class Fields:
    """Each method takes the names that a field goes by, and reads the first that has a value."""

    def __init__(self, row: object, dates: DateOrder | None = None) -> None:
        self._row = row if isinstance(row, Mapping) else {}
        self._values = {plain_key(str(key)): value for key, value in self._row.items()}
        self._asked: set[str] = set()
        self._dates = dates

    def has(self, *names: str) -> bool:
        return all(plain_key(name) in self._values for name in names)

    def raw(self, name: str) -> Any:
        """For text, in which a word such as `none` does not stand for a missing value."""
        self._asked.add(key := plain_key(name))
        return self._values.get(key)

    def left_out(self, *bookkeeping: str, within: str = "") -> list[LeftOut]:
        """Name the fields that have a value which nobody has asked for."""
        taken = self._asked.union(map(plain_key, bookkeeping))
        return [
            LeftOut(f"the field `{within}{clean(key)[:40]}`" if key else "cells under no heading")
            for key, value in self._row.items()
            if plain_key(str(key)) not in taken and value not in (None, "", [], {})
        ]

    def get(self, *names: str) -> Any:
        for name in names:
            value = self.raw(name)
            if value is not None and not (isinstance(value, str) and value.strip().casefold() in _NOTHING):
                return value
        return None

    def nested(self, name: str) -> Fields:
        return Fields(self.get(name), self._dates)

    def label(self, *names: str) -> str | None:
        return " ".join(clean(self.get(*names)).split()) or None

    def text(self, *names: str) -> str:
        """Return text that the row cannot do without."""
        for name in names:
            if text := tidy(self.raw(name)):
                return text
        raise InvalidInput(f"It has no {names[0]}.", "")

    def kind(self) -> Kind:
        return "opinion" if (self.label("kind") or "").casefold() in ("opinion", "preference") else "fact"

    def unique_id(self) -> str | None:
        """A short id, such as a row's number, says nothing outside its file."""
        id = self.label("id")
        return id if id and len(id) >= _SHORTEST_UNIQUE_ID else None

    def tags(self, *names: str) -> tuple[str, ...]:
        found = (clean(tag).lstrip("#") for name in names for tag in _tag_list(self.get(name)))
        return tuple(dict.fromkeys(filter(None, found)))

    def flag(self, name: str) -> bool:
        value = self.get(name)
        word = str(value).strip().casefold()
        if value is not None and word not in _YES | _NO:
            raise InvalidInput(f"Its {name} is {str(value)[:40]!r}.", "Write true or false.")
        return word in _YES

    def fraction(self, name: str) -> float | None:
        if (value := self.label(name)) is None:
            return None
        try:
            number = float(value.replace(",", ".").removesuffix("%")) / (100 if value.endswith("%") else 1)
        except ValueError:
            number = math.nan
        if not 0 <= number <= 1:
            raise InvalidInput(f"Its {name} is {value[:40]!r}.", "Write a number from 0 to 1.")
        return number

    def day(self, *names: str) -> date | None:
        moment = self._moment(names)
        return local_day(moment) if isinstance(moment, datetime) else moment

    def instant(self, *names: str) -> datetime | None:
        """A day stands for its beginning."""
        return self._instant(names, start_of_day)

    def deadline(self, *names: str) -> datetime | None:
        """A day stands for its end."""
        return self._instant(names, end_of_day)

    def instant_if_readable(self, *names: str) -> datetime | None:
        """For a time that is not worth losing the text over."""
        try:
            return self.instant(*names)
        except InvalidInput:
            return None

    def _instant(self, names: tuple[str, ...], of_day: Callable[[date], datetime]) -> datetime | None:
        moment = self._moment(names)
        return moment if moment is None or isinstance(moment, datetime) else of_day(moment)

    def _moment(self, names: tuple[str, ...]) -> date | datetime | None:
        value = self.get(*names)
        return None if value is None else read_date(value, self._dates)


def _tag_list(value: object) -> list[Any]:
    if not isinstance(value, str):
        return [Fields(tag).get("name") if isinstance(tag, Mapping) else tag for tag in items(value)]
    if value.lstrip().startswith("["):
        try:
            return items(json.loads(value))
        except (ValueError, RecursionError):
            return [tag.strip(" '\"") for tag in value.strip(" []").split(",")]
    return re.split(r"[,;|\n，、]|\s(?=#)", value)
