"""The vault in numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np

from compartment.engine import Engine, embedder_for, model_in_use
from compartment.errors import ModelMismatch, ModelUnavailable
from compartment.memory import review
from compartment.memory.filters import Filter, in_state, tags_in
from compartment.memory.table import MEMORIES
from compartment.records import Stats, Status
from compartment.search.arrays import Mask
from compartment.search.catalogue import Catalogue
from compartment.session import Session
from compartment.storage import changes
from compartment.storage.connection import Row
from compartment.storage.header import PAGE_BYTES
from compartment.storage.migrations import format_of
from compartment.storage.transactions import Snapshot


def status(session: Session) -> Status:
    with session.browse(MEMORIES) as (catalogue, snapshot):
        db = snapshot.db
        visible = catalogue.within(snapshot.namespaces)
        own = visible & ~catalogue["reference"]
        model = model_in_use(db)
        # The size of the file and its number of changes would tell a confined caller of other namespaces.
        whole = snapshot.namespaces is None
        graph = session.engine.index(MEMORIES)[0].vectors.graph
        return Status(
            path=session.engine.database.path,
            vault_id=db.execute("SELECT id FROM vault").fetchone()[0],
            format=format_of(db),
            size=db.execute("PRAGMA page_count").fetchone()[0] * PAGE_BYTES if whole else 0,
            model=model["name"],
            model_sha256=model["sha256"],
            model_problem=_problem_with(model),
            memories=int(np.count_nonzero(own & in_state(catalogue, snapshot, "live"))),
            reference_facts=int(np.count_nonzero(visible & catalogue["reference"])),
            superseded=int(np.count_nonzero(own & in_state(catalogue, snapshot, "superseded"))),
            in_bin=int(np.count_nonzero(own & in_state(catalogue, snapshot, "bin"))),
            revision=changes.revision(db) if whole else 0,
            index="hnsw" if graph and graph.ready else "scan",
            index_progress=graph.progress if graph and whole else None,
            to_review=review.unsure(snapshot),
            unjudged=review.unjudged(snapshot) if whole else 0,
            problems=tuple(_problems(session.engine)) if whole else (),
        )


def stats(session: Session, namespace: str | None) -> Stats:
    with session.browse(MEMORIES) as (catalogue, snapshot):
        live = own_live(catalogue, snapshot, namespace)
        tags: Counter[str] = Counter()
        for label, count in catalogue.counts("tags", live).items():
            for tag in tags_in(label):
                tags[tag] += count
        days, counts = np.unique(catalogue["day"][live], return_counts=True)
        return Stats(
            total=int(np.count_nonzero(live)),
            quarantined=int(np.count_nonzero(live & catalogue["quarantined"])),
            kinds=_largest_first(catalogue.counts("kind", live)),
            agents=_largest_first(catalogue.counts("agent", live)),
            namespaces=_largest_first(catalogue.counts("namespace", live)),
            projects=_largest_first(catalogue.counts("project", live)),
            tags=_largest_first(tags),
            days=list(zip(map(date.fromordinal, days.tolist()), counts.tolist(), strict=True)),
        )


def own_live(catalogue: Catalogue, snapshot: Snapshot, namespace: str | None) -> Mask:
    own: Mask = ~catalogue["reference"]
    return Filter(namespace=namespace).mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live") & own


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _problems(engine: Engine) -> Iterator[str]:
    yield from map(str, engine.database.receipt.losses())
    if fault := engine.database.checkpoint_fault:
        yield f"The latest changes are only in the vault's log (-wal). {fault}"
    for name, fault in sorted(engine.failing_chores.copy().items()):
        yield f"The keeper's {name} chore is failing. {fault}"


def _problem_with(model: Row) -> str | None:
    try:
        embedder_for(model)
    except (ModelMismatch, ModelUnavailable) as error:
        return str(error)
    return None
