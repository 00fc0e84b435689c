"""A LangGraph store."""

from __future__ import annotations

import asyncio
import json
import operator
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from compartment import AsyncVault, Memory, Vault
from compartment_integrations.frameworks.slots import Slots, held

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class CompartmentStore(BaseStore):
    """Search needs no index configuration. A `ttl` runs from the put, and reading does not renew it."""

    supports_ttl = True

    def __init__(self, vault: Vault | AsyncVault) -> None:
        self._slots = Slots(vault, "langgraph:")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads of a batch do not see its writes."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._put(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            memory = self._slots.get(_name(op.namespace, op.key))
            return Item(**_fields(memory)) if memory else None
        if isinstance(op, SearchOp):
            return self._search(op)[op.offset : op.offset + op.limit]
        namespaces = {tuple(held(memory, "namespace")) for memory in self._slots.under()}
        chosen = (it for it in namespaces if all(_meets(it, each) for each in op.match_conditions or ()))
        return sorted({namespace[: op.max_depth] for namespace in chosen})[op.offset : op.offset + op.limit]

    def _search(self, op: SearchOp) -> list[SearchItem]:
        start, wanted = _name(op.namespace_prefix), op.offset + op.limit
        hits = (
            self._slots.search(op.query, start, 1000 if op.filter else wanted) if op.query and wanted else []
        )
        scores = {hit.memory.id: hit.score for hit in hits}
        memories = [hit.memory for hit in hits if _fits(held(hit.memory, "value"), op.filter or {})]
        if len(memories) < wanted:
            rest = sorted(self._slots.under(start), key=lambda memory: memory.created, reverse=True)
            memories += (
                it for it in rest if it.id not in scores and _fits(held(it, "value"), op.filter or {})
            )
        return [SearchItem(**_fields(memory), score=scores.get(memory.id)) for memory in memories]

    def _put(self, op: PutOp) -> None:
        name = _name(op.namespace, op.key)
        before = self._slots.get(name)
        if op.value is None:
            self._slots.delete([before] if before else [])
            return
        # As it would come back from LangGraph's own databases.
        value = json.loads(json.dumps(dict(op.value)))
        searched = value if op.index is None else [get_text_at_path(value, path) for path in op.index or ()]
        metadata = {"namespace": list(op.namespace), "key": op.key, "value": value, "ttl": op.ttl}
        if before:
            same = metadata.items() <= (before.metadata or {}).items()
            metadata["created"] = held(before, "created") or (None if same else before.created.isoformat())
        expires = None if op.ttl is None else timedelta(minutes=op.ttl)
        self._slots.put(name, searched, {"created": None, **metadata}, expires=expires)


def _name(namespace: tuple[str, ...], key: str | None = None) -> str:
    return "".join(f"{json.dumps(label)}/" for label in namespace) + (
        "" if key is None else json.dumps([key])
    )


def _fields(memory: Memory) -> dict[str, Any]:
    first = held(memory, "created")
    return {
        "namespace": tuple(held(memory, "namespace")),
        "key": held(memory, "key"),
        "value": held(memory, "value"),
        "created_at": datetime.fromisoformat(first) if first else memory.created,
        "updated_at": memory.confirmed,
    }


def _meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    start = 0 if condition.match_type == "prefix" else len(namespace) - len(condition.path)
    pairs = zip(condition.path, namespace[start:], strict=False)
    return len(namespace) >= len(condition.path) and all(wanted in ("*", label) for wanted, label in pairs)


def _fits(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, Mapping):
        return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(_fits(value.get(name), item) for name, item in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"There is no operator {name}. Use $eq, $ne, {', '.join(_ORDERINGS)}.")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        return False
