"""Finding artifacts: by name and parameters, by what their summaries say, or page by page."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from compartment.arguments import cursor_parts, require_between
from compartment.artifacts.records import Artifact, Lookup
from compartment.artifacts.table import NEWEST_FIRST, TABLE, Slot, once_each, reasons_of, to_artifact
from compartment.dependencies import column
from compartment.dependencies.inspecting import Inspector, live_artifacts
from compartment.dependencies.naming import ref_of
from compartment.dependencies.records import DependencyLike
from compartment.errors import InvalidInput
from compartment.known_settings import read_setting
from compartment.records import Page
from compartment.search import ranking
from compartment.search.catalogue import Collection
from compartment.search.query import understand
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.text.dates import local_day

MAX_REASONS = 20
MAX_TOP_K = 100

_ARTIFACTS = Collection(
    TABLE,
    numbers={"until": (f"iif(replaced, 0, coalesce(expires, {2**63 - 1}))", "int64")},
    labels={},
)
_CURSOR = r"(\d{1,18})\.([0-9a-f]{32})"


def lookup(session: Session, slot: Slot, depends_on: Iterable[DependencyLike] | None) -> Lookup:
    if slot.name is None:
        raise InvalidInput("The name is empty.", "Give the name that the result was put under.")
    inspector = Inspector(session)
    declared = None if depends_on is None else inspector.take(depends_on, strict=False)
    with session.read() as snapshot:
        versions = slot.versions(snapshot)
    if not versions:
        return Lookup("missing", None, [], tuple(declared or ()))
    wanted = None if declared is None else set(map(column.identity, declared))
    for row in versions:
        if wanted in (None, _inputs_of(row)) and not reasons_of(row, inspector):
            return Lookup("fresh", ref_of(row["id"]), [])
    newest = versions[0]
    reasons = reasons_of(newest, inspector)
    if wanted not in (None, _inputs_of(newest)):
        reasons.append("it was made from other dependencies than those given")
    if len(reasons) > MAX_REASONS:
        reasons[MAX_REASONS:] = [f"and {len(reasons) - MAX_REASONS:,} more"]
    # A token's bearer must not learn the hashes of files that someone else named.
    if declared is None and session.caller.owner:
        declared = list(map(inspector.again, column.decode(newest["depends_on"])))
    return Lookup("stale", ref_of(newest["id"]), reasons, tuple(declared or ()))


def search(session: Session, text: str, top_k: int, namespace: str | None) -> list[Artifact]:
    require_between("top_k", top_k, 1, MAX_TOP_K)
    if not text.strip():
        raise InvalidInput("The query is empty.", "Say what the artifact is about.")
    query = understand(text, session.engine.embedder(), local_day(session.now()))
    with session.view(_ARTIFACTS) as view:
        catalogue = view.index.catalogue
        allowed = view.visible & (catalogue["until"] > view.snapshot.micros)
        if namespace is not None:
            allowed &= catalogue.equals("namespace", namespace)
        match = ranking.Match(view, query)
        evidence = match.evidence(match.candidates(allowed, 4 * MAX_TOP_K))
        owners = view.index.owners[evidence.passages]
        order = ranking.best_of_each(owners, evidence.weighed(np.ones(len(owners)), browsing=False))
        order = order[evidence.relevance[order] >= read_setting(view.snapshot, "min_relevance")]
        rows = view.records(owners[order])
    # Versions of one result tend to share a summary, and would crowd out all else.
    newest: dict[str, Row] = {}
    for row in once_each(rows):
        slot = row["slot"] or row["id"]
        newest[slot] = max(newest.get(slot, row), row, key=lambda version: version["confirmed"])
    inspector = Inspector(session, quick=True)
    return [to_artifact(row, inspector) for row in list(newest.values())[:top_k]]


def list_page(
    session: Session, namespace: str | None, limit: int | None, cursor: str | None
) -> Page[Artifact]:
    require_between("limit", limit, 1, 10**9)
    with session.read() as snapshot:
        rows = live_artifacts(snapshot, "namespace = ifnull(?, namespace)", [namespace], NEWEST_FIRST)
    rows = once_each(rows)
    total = len(rows)
    if cursor is not None:
        parts = cursor_parts(cursor, _CURSOR)
        rows = [row for row in rows if (-row["confirmed"], row["id"]) > (-int(parts[1]), parts[2])]
    page = rows[:limit]
    following = f"{page[-1]['confirmed']}.{page[-1]['id']}" if len(page) < len(rows) else None
    inspector = Inspector(session, quick=True)
    return Page((to_artifact(row, inspector) for row in page), total, following)


def _inputs_of(row: Row) -> set[tuple[str, str]]:
    return set(map(column.identity, column.decode(row["depends_on"])))
