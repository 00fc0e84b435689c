"""A query of text, JSON, a table or a graph, and its answer cut to size. A query is data, never run."""

from __future__ import annotations

import json
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple

from compartment.artifacts.contents import lines_of, number_in
from compartment.errors import InvalidInput, NotFound, TooLarge

_OUTLINE_CHARS = 200

MAX_CONDITIONS = 20

_RANGE = re.compile(r"\s*(\d{1,12})?\s*(?:([-:])\s*(\d{1,12})?)?\s*")
_OPERATOR = re.compile(r"!=|<=|>=|==|=|<|>|~")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_PLAIN_NAME = re.compile(r"[\w./-]{1,60}(?: [\w./-]{1,20})?")
_AROUND_MATCH = 250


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


def ask_text(
    stored: bytes, room: int, lines: str | None = None, find: str | None = None, count: bool = False
) -> Found:
    """Map the numbers of the chosen lines to their text."""
    every = lines_of(stored.decode())
    first, last = (1, len(every)) if lines is None else _line_range(lines, len(every))
    numbers: Sequence[int] = range(first, last + 1)
    if find is not None:
        numbers = [number for number in numbers if find in every[number - 1]]
    if count:
        return _one(len(numbers))
    if find is None:
        return Found(((number, every[number - 1]) for number in numbers), len(numbers), keyed=True)
    return Found(
        ((number, _around(every[number - 1], find)) for number in numbers),
        len(numbers),
        keyed=True,
        shortened=any(len(every[number - 1]) > 2 * _AROUND_MATCH + len(find) for number in numbers),
    )


def ask_json(stored: bytes, room: int, pointer: str = "", count: bool = False) -> Found:
    value = json.loads(stored)
    if pointer and not pointer.startswith("/"):
        raise InvalidInput("A JSON pointer starts with a slash.", "Write it as /key/0/key.")
    for step in (part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and re.fullmatch(r"0|[1-9][0-9]{0,11}", step) and int(step) < len(value):
            value = value[int(step)]
        else:
            raise missing("member", step, list(value) if isinstance(value, dict) else [])
    if not isinstance(value, dict | list):
        return _one(1 if count else value)
    if count:
        return _one(len(value))
    if isinstance(value, list):
        return Found(value, len(value))
    return Found(value.items(), len(value), keyed=True, outline=len(compact(value)) > room)


def ask_table(
    stored: bytes,
    room: int,
    where: Sequence[str] | Mapping[str, Any] = (),
    sort: Sequence[str] = (),
    columns: Sequence[str] = (),
    count_by: str | None = None,
    count: bool = False,
) -> Found:
    table = json.loads(stored)
    names, rows = table["columns"], table["rows"]
    if len(where) + len(sort) > MAX_CONDITIONS:
        raise TooLarge(f"A query takes up to {MAX_CONDITIONS} conditions and sort keys.", "Use fewer.")

    def position(name: str) -> int:
        if name not in names:
            raise missing("column", name, names)
        return int(names.index(name))

    if isinstance(where, Mapping):
        conditions = [(name, "=", _spelled(wanted)) for name, wanted in where.items()]
    else:
        conditions = list(map(_condition, where))
    for name, comparison, wanted in conditions:
        at, test = position(name), _test(comparison, wanted)
        rows = [row for row in rows if test(row[at])]
    if count_by is not None:
        at = position(count_by)
        counts = Counter(_spelled(row[at]) for row in rows).most_common()
        return _one(len(counts)) if count else Found(counts, len(counts), keyed=True)
    if count:
        return _one(len(rows))
    for key in reversed(sort):
        descending = key.startswith("-") and key not in names
        rows = _sorted(rows, position(key[1:] if descending else key), descending)
    shown = {name: position(name) for name in columns} or {name: at for at, name in enumerate(names)}
    return Found(({name: row[at] for name, at in shown.items()} for row in rows), len(rows))


def ask_graph(
    stored: bytes,
    room: int,
    node: Sequence[str] = (),
    direction: str = "out",
    reachable: bool = False,
    count: bool = False,
) -> Found:
    """List the neighbours of some nodes or all that they reach. Without nodes, map each to its neighbours."""
    graph: dict[str, list[str]] = json.loads(stored)
    edges = {name: [] if direction == "in" else list(targets) for name, targets in graph.items()}
    if direction != "out":
        for source, targets in graph.items():
            for target in targets:
                edges[target].append(source)
    if not node:
        if reachable:
            raise InvalidInput("`reachable` needs a place to start from.", "Give `node`.")
        pairs = ((name, list(dict.fromkeys(others))) for name, others in edges.items())
        return _one(len(edges)) if count else Found(pairs, len(edges), keyed=True)
    if unknown := [name for name in node if name not in graph]:
        raise missing("node", unknown[0], list(graph))
    found: set[str] = set()
    frontier = set(node)
    while frontier := {other for name in frontier for other in edges[name]} - found:
        found |= frontier
        if not reachable:
            break
    return _one(len(found)) if count else Found(sorted(found), len(found))


def missing(noun: str, name: str, names: Sequence[str]) -> NotFound:
    # An error reaches a model outside any frame, so it repeats no name that could be a sentence.
    short = [other for other in names[:5000] if _PLAIN_NAME.fullmatch(other)]
    choices = get_close_matches(name[:80], short, 5) or short[:12]
    remedy = f"Some are: {', '.join(map(repr, choices))}." if choices else "Read it without a query first."
    return NotFound(f"The artifact has no {noun} {name[:80]!r}.", remedy)


def _one(value: Any) -> Found:
    return Found([value], 1, single=True)


def _line_range(text: str, count: int) -> tuple[int, int]:
    if (parts := _RANGE.fullmatch(text[:80])) and (parts[1] or parts[3]):
        first = int(parts[1] or 1)
        last = int(parts[3]) if parts[3] else max(first, count) if parts[2] else first
        if 1 <= first <= last:
            return first, min(last, count)
    raise InvalidInput(f"{text[:80]!r} is not a range of lines.", "Lines count from 1: 10-40, 10- or 10.")


def _around(line: str, wanted: str) -> str:
    width = 2 * _AROUND_MATCH + len(wanted)
    start = max(0, min(line.index(wanted) - _AROUND_MATCH, len(line) - width))
    return ("…" if start else "") + line[start : start + width] + ("…" if start + width < len(line) else "")


def _condition(text: str) -> tuple[str, str, str]:
    # `=>`, `<>` or `=~` would be read as a known sign and a value that nothing has.
    if not (sign := _OPERATOR.search(text)) or _OPERATOR.match(text, sign.end()):
        raise InvalidInput(
            f"{text[:80]!r} is not a condition.",
            "Write one such as `ms > 500`, with = != < <= > >= or ~. Quote a value that starts with a sign.",
        )
    wanted = text[sign.end() :].strip()
    if len(wanted) > 1 and wanted[0] == wanted[-1] and wanted[0] in "'\"":
        wanted = wanted[1:-1]
    elif re.search(r"\s(?:and|or)\s+\w+\s?[=<>~!]", wanted, re.IGNORECASE):
        raise InvalidInput("That is several conditions in one.", "Give a list of them, or quote the value.")
    return text[: sign.start()].strip(), sign[0], wanted


def _test(comparison: str, wanted: str) -> Callable[[Any], bool]:
    """Numbers compare as numbers, and all else as text. A number is neither above nor below a word."""
    number = number_in(wanted)
    if comparison == "~":
        return lambda cell: cell is not None and wanted in _spelled(cell)
    if comparison not in _ORDERINGS:
        equal = comparison != "!="
        return lambda cell: (
            equal == (_spelled(cell) == wanted if number is None else number_in(cell) == number)
        )
    holds = _ORDERINGS[comparison]
    if number is None:
        return lambda cell: cell not in (None, "") and holds(_spelled(cell), wanted)
    return lambda cell: (value := number_in(cell)) is not None and holds(value, number)


def _sorted(rows: list[list[Any]], at: int, descending: bool) -> list[list[Any]]:
    """Numbers come before words and empty cells last, in either direction."""
    numbered = [(number_in(row[at]), row) for row in rows if row[at] not in (None, "")]
    numbers = [(number, row) for number, row in numbered if number is not None]
    words = [(_spelled(row[at]), row) for number, row in numbered if number is None]
    numbers.sort(key=operator.itemgetter(0), reverse=descending)
    words.sort(key=operator.itemgetter(0), reverse=descending)
    return [row for _, row in (*numbers, *words)] + [row for row in rows if row[at] in (None, "")]


def _spelled(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
