"""What `since` and `until` take."""

from datetime import UTC, date, datetime

import pytest

from compartment import InvalidInput
from compartment.text.dates import in_zone
from compartment.text.periods import parse_since, parse_until

WEDNESDAY = datetime(2031, 3, 12, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("given", "first", "last"),
    [
        ("7d", date(2031, 3, 5), None),
        ("-7d", date(2031, 3, 5), None),
        ("2 weeks ago", date(2031, 2, 26), None),
        ("1mo", date(2031, 2, 12), None),
        ("24h", datetime(2031, 3, 11, 15, tzinfo=UTC), None),
        ("Monday", date(2031, 3, 10), None),
        ("last week", date(2031, 3, 3), date(2031, 3, 9)),
        ("february", date(2031, 2, 1), date(2031, 2, 28)),
        ("2030-11", date(2030, 11, 1), date(2030, 11, 30)),
        ("2031-03-01", date(2031, 3, 1), None),
    ],
)
def test_an_age_or_a_period_is_counted_back_from_now(given, first, last):
    with in_zone(UTC):
        assert (parse_since(given, WEDNESDAY), parse_until(given, WEDNESDAY)) == (first, last or first)


@pytest.mark.parametrize("given", ["7", "2m", "2031-02-30", "monday or so", "99999999999y", "", "soon"])
def test_what_could_mean_anything_is_refused(given):
    with pytest.raises(InvalidInput):
        parse_since(given, WEDNESDAY)
