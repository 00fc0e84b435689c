"""Instants as the file keeps them: whole microseconds since 1970, in UTC."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from compartment.records import DateLike
from compartment.text.dates import end_of_day, parse_moment, resolve_expiry, start_of_day
from compartment.text.periods import parse_since, parse_until

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(instant: datetime) -> int:
    return (instant - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def from_optional_micros(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)


def micros_of(value: DateLike, now: datetime, instant_of_day: Callable[[date], datetime]) -> int:
    """Read what a caller gave. A plain day stands for its start or its end, as `instant_of_day` says."""
    moment = parse_moment(value, now)
    return to_micros(moment if isinstance(moment, datetime) else instant_of_day(moment))


def since_micros(value: DateLike, now: datetime) -> int:
    return micros_of(parse_since(value, now), now, start_of_day)


def until_micros(value: DateLike, now: datetime) -> int:
    return micros_of(parse_until(value, now), now, end_of_day)


def expiry_micros(expires: DateLike | timedelta | None, now: datetime) -> int | None:
    """Read an `expires` argument. None and "never" are no expiry."""
    if expires is None or (isinstance(expires, str) and expires.strip().lower() == "never"):
        return None
    return to_micros(resolve_expiry(expires, now))
