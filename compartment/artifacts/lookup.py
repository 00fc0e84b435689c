"""Finding artifacts, by name, by summary or page by page, and querying one inside the vault."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from compartment.arguments import cursor_parts, require_between
from compartment.artifacts.matrices import ask_vectors
from compartment.artifacts.queries import Found, ask_graph, ask_json, ask_table, ask_text, bound
from compartment.artifacts.records import Artifact, Excerpt, Lookup
from compartment.artifacts.table import (
    NEWEST_FIRST,
    TABLE,
    Slot,
    content_of,
    once_each,
    reasons_of,
    to_artifact,
)
from compartment.core.meter import count
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.dependencies import names
from compartment.dependencies.fingerprints import Inspector, find_artifact, live_artifacts
from compartment.dependencies.names import ref_of
from compartment.dependencies.records import DependencyLike
from compartment.errors import InvalidInput
from compartment.records import Page
from compartment.search import ranking
from compartment.search.catalogue import Collection
from compartment.search.ranking import understand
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

MAX_ITEMS = 10_000
MIN_CHARS, MAX_CHARS = 200, 1_000_000

#: Each takes the content and the room for its answer, and then the parts of a query that it knows.
_ANSWERERS: dict[str, Callable[..., Found]] = {
    "text": ask_text,
    "json": ask_json,
    "table": ask_table,
    "graph": ask_graph,
    "vectors": ask_vectors,
}


def lookup(session: Session, slot: Slot, depends_on: Iterable[DependencyLike] | None) -> Lookup:
    if slot.name is None:
        raise InvalidInput("The name is empty.", "Give the name that the result was put under.")
    inspector = Inspector(session)
    declared = None if depends_on is None else inspector.take(depends_on, strict=False)
    with session.read() as snapshot:
        versions = slot.versions(snapshot)
    if not versions:
        count(session, "artifact_lookup", missing=1)
        return Lookup("missing", None, [], tuple(declared or ()))
    wanted = None if declared is None else set(map(names.identity, declared))
    for row in versions:
        if wanted in (None, _inputs_of(row)) and not reasons_of(row, inspector):
            count(session, "artifact_lookup", fresh=1, reused_bytes=row["size"])
            return Lookup("fresh", ref_of(row["id"]), [])
    newest = versions[0]
    reasons = reasons_of(newest, inspector)
    if wanted not in (None, _inputs_of(newest)):
        reasons.append("it was made from other dependencies than those given")
    if len(reasons) > MAX_REASONS:
        reasons[MAX_REASONS:] = [f"and {len(reasons) - MAX_REASONS:,} more"]
    # A token's bearer must not learn the hashes of files that someone else named.
    if declared is None and session.caller.owner:
        declared = list(map(inspector.again, names.decode(newest["depends_on"])))
    count(session, "artifact_lookup", stale=1)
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
    session: Session, namespace: str | None, stale: bool, limit: int | None, cursor: str | None
) -> Page[Artifact]:
    require_between("limit", limit, 1, 10**9)
    with session.read() as snapshot:
        rows = live_artifacts(snapshot, "namespace = ifnull(?, namespace)", [namespace], NEWEST_FIRST)
    rows, inspector = once_each(rows), Inspector(session, quick=True)
    if stale:
        rows = [row for row in rows if reasons_of(row, inspector)]
    total = len(rows)
    if cursor is not None:
        parts = cursor_parts(cursor, _CURSOR)
        rows = [row for row in rows if (-row["confirmed"], row["id"]) > (-int(parts[1]), parts[2])]
    page = rows[:limit]
    following = f"{page[-1]['confirmed']}.{page[-1]['id']}" if len(page) < len(rows) else None
    return Page((to_artifact(row, inspector) for row in page), total, following)


def _inputs_of(row: Row) -> set[tuple[str, str]]:
    return set(map(names.identity, names.decode(row["depends_on"])))


def read(
    session: Session, ref: str, query: Mapping[str, Any], offset: int, limit: int, max_chars: int
) -> Excerpt:
    require_between("offset", offset, 0, 10**9)
    require_between("limit", limit, 1, MAX_ITEMS)
    require_between("max_chars", max_chars, MIN_CHARS, MAX_CHARS)
    with session.read() as snapshot:
        row = find_artifact(snapshot, ref)
        content = content_of(snapshot, row)
    answer = _ANSWERERS[row["kind"]]
    known = list(inspect.signature(answer).parameters)[2:]
    given = {
        name: value for name, value in query.items() if value is not False and value not in (None, (), [])
    }
    if unfit := [name for name in given if name not in known]:
        raise InvalidInput(
            f"`{unfit[0]}` does not apply to an artifact of the kind {row['kind']!r}.",
            f"Use: {', '.join(known)}.",
        )
    found = answer(content, max_chars, **given)
    value, shown, cut, following = bound(found, offset, limit, max_chars)
    artifact = to_artifact(row, Inspector(session, quick=True))
    return Excerpt(artifact.ref, artifact.kind, value, shown, found.total, cut, following, artifact.stale)
