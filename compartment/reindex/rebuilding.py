"""The order of a reindex: keywords, then vectors, then clearing up."""

from __future__ import annotations

from compartment.embedding.embedder import Embedder
from compartment.engine import proven_embedder
from compartment.operations import Progress
from compartment.reindex import vectors
from compartment.reindex.keywords import correct_keywords
from compartment.reindex.records import Reindexed
from compartment.reindex.texts import searchable_tables
from compartment.session import Session
from compartment.storage.connection import Connection, Row


def reindex(
    session: Session, re_embed: bool, model: str | None, dry_run: bool, progress: Progress
) -> Reindexed:
    """`progress` counts each passage that is checked, and then each that is embedded."""
    current = session.engine.model()
    successor = _successor(current, re_embed, model)
    tables = searchable_tables(session)
    with session.read() as snapshot:
        passages = vectors.count_lacking(snapshot.db, tables, vectors.NO_MODEL)
        lacking = vectors.count_lacking(snapshot.db, tables, _to_fill(snapshot.db, current, successor))
    resumed = passages - lacking if successor else 0

    checked = rekeyed = embedded = 0

    def report() -> None:
        progress(checked + embedded, max(checked + embedded, passages + lacking))

    for table in tables:
        for seen, wrong in correct_keywords(session, table, dry_run):
            checked += seen
            rekeyed += wrong
            report()
    if not dry_run:
        if successor:
            batches = vectors.Filling(session, vectors.begin(session, successor)).sweep_and_switch()
        else:
            if model is not None:
                vectors.abandon(session)
            batches = vectors.Filling(session, current).sweep()
        for count in batches:
            embedded += count
            report()
        _finish(session, tables)
    name = successor.model.name if successor else current["name"]
    return Reindexed(
        name, current["name"], checked, rekeyed, lacking if dry_run else embedded, resumed, dry_run
    )


def _successor(current: Row, re_embed: bool, model: str | None) -> Embedder | None:
    """Return the model to make every vector with, or None if the present vectors stay."""
    if model is None and not re_embed:
        return None
    embedder = proven_embedder(current["name"] if model is None else model)
    return embedder if re_embed or embedder.identity != current["sha256"] else None


def _to_fill(db: Connection, current: Row, successor: Embedder | None) -> int:
    if successor is None:
        return int(current["number"])
    begun = vectors.next_model(db)
    return begun["number"] if begun and begun["sha256"] == successor.identity else vectors.NO_MODEL


def _finish(session: Session, tables: list[str]) -> None:
    with session.write() as transaction:
        for table in tables:
            transaction.log("reindex", table)
    vectors.delete_retired(session)
