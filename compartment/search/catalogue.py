"""The small facts about every record, as columns in RAM, so that filters and counts need no query."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compartment.search.arrays import Growing, Mask, Rows, numbers

_UNGROUPED = 20_000


@dataclass(frozen=True, eq=False)
class Collection:
    """A searchable table and the columns to hold in RAM, each an SQL expression.

    `numbers` gives a numpy type with each expression, which is never NULL. `labels` are strings that many
    records share; `namespace` is always one of them.
    """

    table: str
    numbers: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)


class Catalogue:
    """One row per record, in the order of keys. A removed record keeps its row, but is not `present`."""

    def __init__(self, collection: Collection) -> None:
        labels = {"namespace": "namespace", **collection.labels}
        #: The SQL that turns some records into what `append` and `replace` take: a string for each column.
        self.selection = ", ".join(
            [
                "group_concat(key)",
                *(f"group_concat({sql})" for sql, _ in collection.numbers.values()),
                *(f"json_group_array({sql})" for sql in labels.values()),
            ]
        )
        self._columns = {
            "key": Growing(np.int64),
            **{name: Growing(dtype) for name, (_, dtype) in collection.numbers.items()},
            **{name: Growing(np.int32) for name in labels},
        }
        self._codes: dict[str, dict[str | None, int]] = {name: {} for name in labels}
        self._labels: dict[str, list[str | None]] = {name: [] for name in labels}
        self._present = Growing(np.bool_)
        #: The first rows, ordered by namespace, and the namespace of each.
        self._grouped = np.zeros(0, np.intp), np.zeros(0, np.int32)

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Return a column. That of a label holds a code for each distinct string."""
        return self._columns[name].values

    @property
    def present(self) -> Mask:
        return self._present.values

    def rows_of(self, keys: Sequence[int] | NDArray[np.int64]) -> Rows:
        return self["key"].searchsorted(keys)

    def equals(self, name: str, label: str | None, rows: Rows | slice = slice(None)) -> Mask:
        mask: Mask = self[name][rows] == self._codes[name].get(label, -1)
        return mask

    def where(self, name: str, accepts: Callable[[Any], bool]) -> Mask:
        """Return which records have an accepted label. Each distinct label is judged once."""
        labels, column = self._labels[name], self[name]
        if len(column) < len(labels):
            used, column = np.unique(column, return_inverse=True)
            labels = [labels[code] for code in used.tolist()]
        mask: Mask = np.fromiter(map(accepts, labels), np.bool_, len(labels)).take(column)
        return mask

    def rows_in(self, namespaces: frozenset[str]) -> Rows:
        """Return the rows of some namespaces, without a pass over those of the others."""
        column = self["namespace"]
        if len(column) - len(self._grouped[0]) > _UNGROUPED:
            order = column.argsort(kind="stable")
            self._grouped = order, column[order]
        order, codes = self._grouped
        found = [np.zeros(0, np.intp)]
        for code in (self._codes["namespace"].get(name, -1) for name in namespaces):
            first, last = codes.searchsorted(np.array([code, code + 1], np.int32))
            found += order[first:last], (column[len(order) :] == code).nonzero()[0] + len(order)
        return np.sort(np.concatenate(found))

    def part(self, rows: Rows) -> Catalogue:
        """Return a copy of some rows, to read."""
        part = copy(self)
        part._columns = {name: Growing.of(column.values[rows]) for name, column in self._columns.items()}
        part._present = Growing.of(self.present[rows])
        return part

    def within(self, namespaces: frozenset[str] | None) -> Mask:
        """Return a new mask of the records that a caller may see."""
        if namespaces is None:
            return self.present.copy()
        return self.present & self.where("namespace", namespaces.__contains__)

    def counts(self, name: str, mask: Mask) -> dict[str, int]:
        """Return how many of the chosen records have each label, leaving out those that have none."""
        totals = np.bincount(self[name][mask], minlength=len(self._codes[name])).tolist()
        return {
            label: total for label, total in zip(self._codes[name], totals, strict=True) if label and total
        }

    def append(self, selected: Sequence[str]) -> None:
        """Add records whose keys are higher than all before."""
        for (name, column), joined in zip(self._columns.items(), selected, strict=True):
            column.extend(values := self._decoded(name, joined))
        self._present.extend(np.ones(len(values), np.bool_))

    def replace(self, selected: Sequence[str]) -> None:
        rows = self.rows_of(numbers(selected[0]))
        for (name, column), joined in zip(self._columns.items(), selected, strict=True):
            column.values[rows] = self._decoded(name, joined)

    def _decoded(self, name: str, joined: str) -> NDArray[Any]:
        codes = self._codes.get(name)
        if codes is None:
            return numbers(joined, np.float64 if self[name].dtype.kind == "f" else np.int64)
        labels = json.loads(joined)
        for label in dict.fromkeys(labels):
            if label not in codes:
                self._labels[name].append(label)
                codes[label] = len(codes)
        return np.fromiter(map(codes.__getitem__, labels), np.int32, len(labels))
