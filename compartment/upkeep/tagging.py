"""Writing `auto_tags`, and nothing else."""

from __future__ import annotations

import json
from collections.abc import Sequence

from compartment.memory.filters import Filter
from compartment.memory.table import MEMORIES, TABLE, encode_tags
from compartment.operations import Progress
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.upkeep.batches import in_batches, live_keys
from compartment.upkeep.records import Retagged
from compartment.upkeep.tag_signals import TagSignals


def retag(
    session: Session, namespace: str | None, prune: bool, dry_run: bool, progress: Progress | None
) -> list[Retagged]:
    return retag_keys(session, live_keys(session, Filter(namespace=namespace)), prune, dry_run, progress)


def retag_keys(
    session: Session,
    keys: Sequence[int],
    prune: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> list[Retagged]:
    signals: dict[str, TagSignals] = {}
    results = []
    for batch in in_batches(keys, progress):
        with session.read() as snapshot:
            records = snapshot.by_keys(TABLE, batch)
        wanted = {record["key"]: [] if prune else _tags_for(session, signals, record) for record in records}
        changed = [record for record in records if wanted[record["key"]] != json.loads(record["auto_tags"])]
        if changed and not dry_run:
            with session.write() as transaction:
                for record in transaction.by_keys(TABLE, [record["key"] for record in changed]):
                    transaction.update(
                        TABLE, record, {"auto_tags": encode_tags(wanted[record["key"]])}, "retag"
                    )
        results += [_difference(record, wanted[record["key"]]) for record in changed]
    return results


def _tags_for(session: Session, signals: dict[str, TagSignals], record: Row) -> list[str]:
    # A view for each memory, so that searches get their turn.
    with session.view(MEMORIES) as view:
        if not view.snapshot.by_keys(TABLE, [record["key"]]):
            return []
        if record["namespace"] not in signals:
            signals[record["namespace"]] = TagSignals(view, record["namespace"])
        return signals[record["namespace"]].tags_for(view, record)


def _difference(record: Row, wanted: list[str]) -> Retagged:
    before, after = set(json.loads(record["auto_tags"])), set(wanted)
    return Retagged(
        record["id"], record["text"], tuple(sorted(after - before)), tuple(sorted(before - after))
    )
