"""The growth curve's geometry, in percent of the plot."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate

_POINTS = 120
_SHORTEST_DAYS = 6


@dataclass(frozen=True)
class Curve:
    points: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def growth_curve(days: Sequence[tuple[date, int]], today: date) -> Curve:
    """Return the running total of some counts by day, from the day before the first."""
    ordinals = [day.toordinal() for day, _ in days]
    totals = [0, *accumulate(count for _, count in days)]
    last = max(ordinals[-1], today.toordinal())
    first = max(1, min(ordinals[0] - 1, last - _SHORTEST_DAYS))
    span = last - first
    step = _round_step(totals[-1] / 4)
    top = step * math.ceil(totals[-1] / step)
    sampled = sorted({first + round(span * point / _POINTS) for point in range(_POINTS + 1)})
    points = (
        f"{100 * (day - first) / span:.2f},{100 - 100 * totals[bisect_right(ordinals, day)] / top:.2f}"
        for day in sampled
    )
    ticks = [date.fromordinal(first + round(span * third / 3)) for third in range(4)]
    return Curve(
        " ".join(points),
        [
            (100 * (day.toordinal() - first) / span, f"{day:%b %Y}" if span > 300 else f"{day.day} {day:%b}")
            for day in ticks
        ],
        [(100 - 100 * count / top, _short(count, step)) for count in range(0, top + 1, step)],
    )


def _short(count: int, step: int) -> str:
    return f"{count // 1000:,}k" if count and step >= 1000 else f"{count:,}"


def _round_step(least: float) -> int:
    power: int = 10 ** max(0, math.floor(math.log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
