"""Cutting an answer down to what a prompt has room for."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

_OUTLINE_CHARS = 200


class Found(NamedTuple):
    """What a query found: a list's `items`, a mapping's pairs if `keyed`, or one `single` value."""

    items: Iterable[Any]
    total: int
    keyed: bool = False
    single: bool = False
    shortened: bool = False
    #: Shows more members by putting a note in place of each large one.
    outline: bool = False


class Bounded(NamedTuple):
    value: Any
    shown: int
    cut: bool
    next_offset: int | None


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def bound(found: Found, offset: int, limit: int, max_chars: int) -> Bounded:
    """Return as many items as fit `max_chars` as compact JSON. The first is shortened if it has to be."""
    kept: list[Any] = []
    room, cut = max_chars - 2, found.shortened
    for item in islice(found.items, 0 if found.single else offset, offset + limit):
        shown = item
        if found.outline or not kept:
            most = min(max_chars - 2, _OUTLINE_CHARS) if found.outline else room
            shown = _within_pair(item, most) if found.keyed else _within(item, most)
        if (size := len(compact(shown)) + 1) > room and kept:
            break
        kept.append(shown)
        room -= size
        cut |= shown != item
    if found.single:
        return Bounded(kept[0], 1, cut, None)
    following = offset + len(kept) if offset + len(kept) < found.total else None
    return Bounded(dict(kept) if found.keyed else kept, len(kept), cut or following is not None, following)


def _within_pair(pair: tuple[Any, Any], room: int) -> tuple[Any, Any]:
    if len(compact(pair)) <= room:
        return pair
    key = _within(pair[0], room // 2)
    return key, _within(pair[1], room - len(compact(key)) - 3)


def _within(value: Any, room: int) -> Any:
    if len(compact(value)) <= room:
        return value
    if isinstance(value, list):
        return f"… a list of {len(value):,}"
    if isinstance(value, dict):
        share = room // len(value)
        if share >= _OUTLINE_CHARS // 2:
            return dict(_within_pair(pair, share - 1) for pair in value.items())
        return f"… an object of {len(value):,} keys"
    text = str(value)[: max(room - 3, 0)]
    while text and (excess := len(compact(text)) + 1 - room) > 0:
        # An escape takes up to six characters for one.
        text = text[: -(excess // 6 + 1)]
    return text + "…"
