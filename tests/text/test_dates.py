from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from compartment.errors import InvalidInput
from compartment.text.dates import (
    end_of_day,
    local_day,
    parse_day,
    parse_moment,
    resolve_expiry,
    start_of_day,
)

NOW = datetime(2031, 1, 31, 20, 0, tzinfo=UTC)
quickly = settings(max_examples=25, deadline=None, database=None)


def test_durations_of_days_end_with_the_local_day(zone):
    now = datetime(2031, 1, 31, 23, 30, tzinfo=ZoneInfo(zone)).astimezone(UTC)
    for value, day in {
        "14d": "2031-02-14",
        "2w": "2031-02-14",
        " 2 Weeks ": "2031-02-14",
        timedelta(days=14): "2031-02-14",
        "in 3 days": "2031-02-03",
        "a month": "2031-02-28",
        "3m": "2031-04-30",
        "1y": "2032-01-31",
        "today": "2031-01-31",
        "tomorrow": "2031-02-01",
        "2031-06-01": "2031-06-01",
        date(2031, 6, 1): "2031-06-01",
    }.items():
        local = resolve_expiry(value, now).astimezone(ZoneInfo(zone))
        assert local.replace(tzinfo=None).isoformat() == f"{day}T23:59:59.999999", value


@pytest.mark.parametrize(
    ("value", "hours"),
    [("24h", 24), ("90 min", 1.5), (timedelta(hours=36), 36), ("2031-01-31T15:00-08:00", 3)],
)
def test_shorter_durations_and_instants_are_exact(value, hours):
    assert resolve_expiry(value, NOW) == NOW + timedelta(hours=hours)


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        *[
            (value, "neither a date nor")
            for value in ("2027", "", "soon", "2031-02-30", "3 parsecs", 14, None)
        ],
        *[(value, "not in the future") for value in ("0d", "-3d", "yesterday", "2020-01-01", timedelta(0))],
        *[(value, "beyond the calendar") for value in ("99999y", "9" * 40 + "h", timedelta.max)],
    ],
)
def test_a_bad_expiry_gets_a_message_with_examples(value, complaint):
    with pytest.raises(InvalidInput, match=f"{complaint}.*14d"):
        resolve_expiry(value, NOW)


def test_a_day_stays_a_day_and_a_time_without_a_zone_is_local(zone):
    assert parse_moment("2031-03-01", NOW) == date(2031, 3, 1)
    assert parse_moment("2031-03-01 09:30", NOW) == datetime(2031, 3, 1, 9, 30, tzinfo=ZoneInfo(zone))
    assert parse_moment("2031-03-01T23:30-08:00", NOW).isoformat() == "2031-03-02T07:30:00+00:00"


def test_days_are_those_of_the_local_calendar(zone):
    today = NOW.astimezone(ZoneInfo(zone)).date()
    assert parse_day("Today", NOW) == parse_day(NOW, NOW) == parse_day(NOW.isoformat(), NOW) == today
    assert parse_day("yesterday", NOW) == today - timedelta(days=1)


@pytest.mark.parametrize(
    "value", ["", "03/01/2031", "1901011200000", "\0", "\ud800", "x" * 100_000, 5], ids=range(7)
)
def test_what_is_no_date_is_refused_briefly(value):
    with pytest.raises(InvalidInput, match="is not a date") as refusal:
        parse_day(value, NOW)
    assert len(str(refusal.value).encode()) < 200


@quickly
@given(st.dates(date(1996, 1, 1), date(2100, 1, 1)))
@example(date(2023, 4, 1))
@example(date(2023, 9, 3))
def test_days_follow_each_other_with_no_gap_even_when_clocks_change(zone, day):
    first, last = start_of_day(day), end_of_day(day)
    assert local_day(first) == local_day(last) == day
    assert local_day(first - timedelta.resolution) < day < local_day(last + timedelta.resolution)


@pytest.mark.parametrize("day", [date.min, date(1, 1, 2), date(9999, 12, 30), date.max])
def test_the_ends_of_the_calendar_can_be_used_as_bounds(zone, day):
    assert start_of_day(day) < end_of_day(day)
    for text in (f"{day}T00:00+14:00", f"{day}T23:59-12:00", f"{day}T12:00"):
        assert parse_moment(text, NOW).utcoffset() == timedelta(0)
        assert abs(parse_day(text, NOW) - day) <= timedelta(days=2)


@quickly
@given(st.text("0123456789-:T dwmyhZ+", max_size=20) | st.timedeltas() | st.datetimes() | st.dates())
def test_an_expiry_is_in_the_future_or_refused(zone, value):
    try:
        expiry = resolve_expiry(value, NOW)
    except InvalidInput:
        return
    assert expiry > NOW
    assert expiry.utcoffset() == timedelta(0)
