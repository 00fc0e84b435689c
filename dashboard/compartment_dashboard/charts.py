"""The geometry of the two pictures: a map in which every name can be read, and the growth curve."""

from __future__ import annotations

import math
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_MAX_LABEL_CHARS = 24
_NODE_HEIGHT = 32
_LABEL_HEIGHT = 16
_ROUNDS = 80
_LABEL_PLACES = np.array([0.5, 0.58, 0.42, 0.66, 0.34, 0.74, 0.26])
_POINTS = 120
_SHORTEST_DAYS = 6


@dataclass(frozen=True)
class Node:
    name: str
    count: int


@dataclass(frozen=True)
class Edge:
    """`style` is a class of the style sheet."""

    start: str
    end: str
    label: str
    style: str = ""
    width: float = 1.25


@dataclass(frozen=True)
class Box:
    """A text, cut to fit, and the middle and size of its place."""

    text: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Drawing:
    nodes: list[tuple[Node, Box]]
    edges: list[tuple[Edge, str, Box]]
    view_box: str
    omitted_edges: int


def draw(nodes: Sequence[Node], edges: Sequence[Edge], max_edges: int) -> Drawing:
    """Place the nodes, and as many of the edges as stay readable. Earlier edges matter more."""
    index = {node.name: number for number, node in enumerate(nodes)}
    kept = _thinned(edges, index, max_edges)
    ends = [(index[edge.start], index[edge.end]) for edge in kept]
    names = [_cut(node.name) for node in nodes]
    sizes = np.array(
        [
            (_width(name, 13) + _width(f"{node.count:,}", 11) + 32, _NODE_HEIGHT)
            for name, node in zip(names, nodes, strict=True)
        ]
    )
    needed = (sizes[:, None] + sizes) / 2 + (24, 20)
    for edge, (start, end) in zip(kept, ends, strict=True):
        room = (sizes[start] + sizes[end]) / 2 + (_width(_cut(edge.label), 11.5) + 44, 52)
        needed[start, end] = needed[end, start] = np.maximum(needed[start, end], room)
    places = _apart(_squared(_spread(_distances(len(nodes), ends))), sizes, needed, ends)
    boxes = [Box(name, *place, *size) for name, place, size in zip(names, places, sizes, strict=True)]
    taken = np.hstack([places, sizes + 8])
    curves = [_curve(taken[start], taken[end], bent=(end, start) in ends) for start, end in ends]
    labels = _labels([_cut(edge.label) for edge in kept], curves, taken)
    taken = _with(taken, labels)
    lines = [
        (edge, "M{:.0f},{:.0f} Q{:.0f},{:.0f} {:.0f},{:.0f}".format(*curve.flat), label)
        for edge, curve, label in zip(kept, curves, labels, strict=True)
    ]
    low, high = (taken[:, :2] - taken[:, 2:] / 2).min(axis=0), (taken[:, :2] + taken[:, 2:] / 2).max(axis=0)
    # A graph of two names is not blown up to fill the screen.
    extent = np.maximum(high - low + 48, (680, 480))
    view_box = "{:.0f} {:.0f} {:.0f} {:.0f}".format(*(low + high - extent) / 2, *extent)
    return Drawing(list(zip(nodes, boxes, strict=True)), lines, view_box, len(edges) - len(kept))


def _thinned(edges: Sequence[Edge], index: dict[str, int], limit: int) -> list[Edge]:
    """Keep first the edges that hold the graph together."""
    part = list(range(len(index)))
    joining, others = [], []
    for edge in edges:
        first, second = part[index[edge.start]], part[index[edge.end]]
        if first == second:
            others.append(edge)
        else:
            joining.append(edge)
            part = [first if number == second else number for number in part]
    return (joining + others)[:limit]


def _distances(count: int, ends: Sequence[tuple[int, int]]) -> Points:
    """Return the shortest ways between nodes. A busy node holds its neighbours further off."""
    degree = np.bincount(np.array(ends, np.int64).ravel(), minlength=count)
    ways = np.full((count, count), np.inf)
    for start, end in ends:
        ways[start, end] = ways[end, start] = 120 + 8 * min(24, max(degree[start], degree[end]))
    np.fill_diagonal(ways, 0)
    for via in range(count):
        ways = np.minimum(ways, ways[:, via, None] + ways[via])
    joined = np.isfinite(ways)
    return np.where(joined, ways, max(160, 0.6 * ways[joined].max()))


def _spread(ways: Points) -> Points:
    """Find places whose distances are close to `ways`, by stress majorisation, longest from top to bottom."""
    count = len(ways)
    if count == 1:
        return np.zeros((1, 2))
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ ways**2 @ centring / 2)
    # Leaves of one node would start, and so stay, in the same place.
    places = vectors[:, -2:] * np.sqrt(values[-2:].clip(0)) + np.random.default_rng(0).normal(
        0, 8, (count, 2)
    )
    weights = np.divide(1, ways**2, out=np.zeros_like(ways), where=ways > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-9, hermitian=True)
    for _ in range(_ROUNDS):
        pull = weights * ways / (np.linalg.norm(places[:, None] - places, axis=2) + 1e-6)
        places = solve @ (np.diag(pull.sum(axis=1)) - pull) @ places
    turned: Points = places @ np.linalg.eigh(places.T @ places)[1]
    return turned


def _squared(places: Points) -> Points:
    """Draw the places together into a square in which the type keeps its size, as far as they allow."""
    side = min(680, 190 * len(places) ** 0.5)
    fitted: Points = places * (side / (np.ptp(places, axis=0) + 1)).clip(0.55, 1.3)
    return fitted


def _apart(places: Points, sizes: Points, needed: Points, ends: Sequence[tuple[int, int]]) -> Points:
    """Push boxes off the lines of others, and `needed` apart, each pair the shorter way."""
    lines = np.array([pair for pair in ends if pair[0] != pair[1]], np.int64).reshape(-1, 2)
    for number in range(_ROUNDS):
        # The last rounds are for the boxes alone: a covered name is worse than a covered line.
        if number < _ROUNDS // 2:
            places = places + _off_lines(places, sizes, lines)
        offsets = places[:, None] - places
        overlap = needed - np.abs(offsets)
        clash = (overlap > 1).all(axis=2) & ~np.eye(len(places), dtype=np.bool_)
        shorter = overlap == overlap.min(axis=2, keepdims=True)
        places = places + 0.55 * (np.sign(offsets) * overlap * shorter * clash[..., None]).sum(axis=1)
    return places


def _off_lines(places: Points, sizes: Points, lines: NDArray[np.int64]) -> Points:
    starts, along = places[lines[:, 0]], places[lines[:, 1]] - places[lines[:, 0]]
    lengths = np.linalg.norm(along, axis=1) + 1e-6
    normals = along[:, ::-1] * (-1, 1) / lengths[:, None]
    offsets = places[:, None] - starts
    share, aside = (offsets * along).sum(axis=2) / lengths**2, (offsets * normals).sum(axis=2)
    depth = (sizes / 2 @ np.abs(normals).T + 10 - np.abs(aside)).clip(0) * (np.abs(share - 0.5) < 0.45)
    push = 0.25 * np.sign(aside) * depth
    moves: Points = push @ normals
    for end, weight in enumerate((1 - share, share)):
        np.add.at(moves, lines[:, end], -(push * weight).sum(axis=0)[:, None] * normals)
    return moves


def _curve(start: Points, end: Points, *, bent: bool) -> Points:
    """Return the three points of a curve from the rim of one box to that of another, or of itself."""
    if (start == end).all():
        loop: Points = start[:2] + np.array([(-18, -start[3] / 2), (0, -90), (18, -start[3] / 2)])
        return loop
    along = end[:2] - start[:2]
    aside = np.array([-along[1], along[0]]) / np.linalg.norm(along) * (44 if bent else 0)
    control = (start[:2] + end[:2]) / 2 + aside
    first, last = _rim(start, control if bent else end[:2]), _rim(end, control if bent else start[:2])
    return np.array([first, control if bent else (first + last) / 2, last])


def _rim(box: Points, towards: Points) -> Points:
    direction = towards - box[:2]
    point: Points = box[:2] + direction / max(1e-6, (np.abs(direction) / (box[2:] / 2)).max())
    return point


def _labels(texts: Sequence[str], curves: Sequence[Points], taken: Points) -> list[Box]:
    """Place each label twice: the second time, an early one can give way to one that had no other place."""
    placed: dict[int, Box] = {}
    for number in [*range(len(texts))] * 2:
        others = [label for other, label in placed.items() if other != number]
        placed[number] = _label(texts[number], curves[number], _with(taken, others))
    return list(placed.values())


def _with(taken: Points, boxes: Sequence[Box]) -> Points:
    return np.vstack([taken, *((box.x, box.y, box.width, box.height) for box in boxes)])


def _label(text: str, curve: Points, taken: Points) -> Box:
    """Put a label where on its curve it covers the least."""
    size = np.array([_width(text, 11.5) + 6, _LABEL_HEIGHT])
    t = _LABEL_PLACES[:, None]
    spots = (1 - t) ** 2 * curve[0] + 2 * t * (1 - t) * curve[1] + t**2 * curve[2]
    overlap = (taken[:, 2:] + size) / 2 - np.abs(spots[:, None] - taken[:, :2])
    return Box(text, *spots[overlap.clip(0).prod(axis=2).sum(axis=1).argmin()], *size)


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_LABEL_CHARS else text[: _MAX_LABEL_CHARS - 1] + "…"


def _width(text: str, font_size: float) -> float:
    """Estimate generously, since the font is the reader's."""
    return font_size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@…":
        return 1.0
    return 0.36 if character in "fijlrtI .,-:'" else 0.72 if character.isupper() else 0.63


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
