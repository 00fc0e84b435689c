"""Noticing that a vault would be better served by another model."""

from __future__ import annotations

from compartment.embedding.language import is_english
from compartment.embedding.manifest import known_models, switching_hint
from compartment.reindex.texts import searchable_tables
from compartment.reindex.vectors import next_model
from compartment.session import Session
from compartment.text.scripts import has_letters

_LATEST = 200
_FEWEST = 3
_SHARE = 0.2


def advice(session: Session) -> str | None:
    with session.read() as snapshot:
        current = session.engine.model_in(snapshot.db)["name"]
        if begun := next_model(snapshot.db):
            return (
                "A re-embedding is under way, or was cut short. If so, "
                f"`compartment reindex --re-embed --model {begun['name']}` carries on from there."
            )
        if current not in known_models() or not known_models()[current].latin_only:
            return None
        # Table by table, so that English transcripts do not hide memories in another language.
        samples = [
            [record["text"] for record in snapshot.select(table, tail=f"ORDER BY key DESC LIMIT {_LATEST}")]
            for table in searchable_tables(session)
        ]
    for texts in samples:
        foreign = sum(has_letters(text) and not is_english(text) for text in texts)
        if foreign >= max(_FEWEST, _SHARE * len(texts)):
            return f"Much of this vault is not in English. {switching_hint()}"
    return None
