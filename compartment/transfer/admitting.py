"""Taking in another tool's records. This only adds: it never confirms, replaces or revives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from compartment.errors import InvalidInput
from compartment.graph.table import PARTS, name_columns
from compartment.graph.table import TABLE as RELATIONS
from compartment.known_settings import read_setting
from compartment.memory.table import TABLE
from compartment.session import Session
from compartment.storage.instants import to_micros
from compartment.storage.passages import Passage
from compartment.storage.transactions import Snapshot, Transaction, is_erased
from compartment.text.cleaning import clean_label
from compartment.transfer.claims import Claim, claims_of, place
from compartment.transfer.identity import derived_id, id_in_vault, is_held
from compartment.transfer.records import ImportedMemory, ImportedRelation, Outcome

_ACTION = "import"
#: A memory's claims, a relation, or the outcome of a record that was refused.
_Entry = list[Claim] | ImportedRelation | Outcome


def admit(
    session: Session, records: Sequence[ImportedMemory | ImportedRelation], dry_run: bool
) -> list[Outcome]:
    with session.read() as snapshot:
        limit = read_setting(snapshot, "max_memory_chars")
        entries = [_entry(session, snapshot, record, limit) for record in records]
        if dry_run:
            return [_take(session, snapshot, entry, {}) for entry in entries]
        claims = (claim for entry in entries if isinstance(entry, list) for claim in entry)
        texts = list(dict.fromkeys(claim.columns["text"] for claim in claims if place(snapshot, claim)[1]))
    passages = dict(zip(texts, session.engine.passages(texts), strict=True)) if texts else {}
    with session.write() as transaction:
        return [_take(session, transaction, entry, passages) for entry in entries]


def _entry(
    session: Session, snapshot: Snapshot, record: ImportedMemory | ImportedRelation, limit: int
) -> _Entry:
    try:
        return claims_of(session, snapshot, record, limit) if isinstance(record, ImportedMemory) else record
    except InvalidInput as refusal:
        return Outcome(refusal=str(refusal).strip())


def _take(session: Session, state: Snapshot, entry: _Entry, passages: Mapping[str, list[Passage]]) -> Outcome:
    """Say what becomes of an entry and, when `state` is a transaction, make it so."""
    if isinstance(entry, Outcome):
        return entry
    if isinstance(entry, list):
        return _take_claims(session, state, entry, passages)
    try:
        return _take_relation(session, state, entry)
    except InvalidInput as refusal:
        return Outcome(refusal=str(refusal))


def _take_claims(
    session: Session, state: Snapshot, claims: list[Claim], passages: Mapping[str, list[Passage]]
) -> Outcome:
    ids, added = [], []
    for claim in claims:
        id, is_new = place(state, claim)
        ids.append(id)
        if is_new:
            added.append(claim.mark)
        if is_new and isinstance(state, Transaction):
            # Only a claim whose twin went away since the first look has no passages yet.
            text = claim.columns["text"]
            embedded = passages.get(text) or session.engine.passages([text])[0]
            state.insert(TABLE, {**claim.columns, "id": id}, _ACTION, embedded)
    expires = claims[0].columns["expires"]
    expired = expires is not None and expires <= state.micros
    return Outcome(tuple(added), known=len(claims) - len(added), expired=expired, id=ids[0])


def _take_relation(session: Session, state: Snapshot, relation: ImportedRelation) -> Outcome:
    namespace = session.namespace_to_write(relation.namespace)
    names = name_columns(relation.subject, relation.predicate, relation.object)
    first, last = (day.isoformat() if day else None for day in (relation.valid_from, relation.valid_to))
    if first and last and last < first:
        raise InvalidInput(f"The relation ends on {last}, before it begins on {first}.", "Check both dates.")
    folded = [names[f"{part}_folded"] for part in PARTS]
    mark = derived_id(namespace, *folded, first, last)
    id = id_in_vault(state, RELATIONS, relation.id, namespace) if relation.id else mark
    source = id_in_vault(state, TABLE, relation.memory, namespace) if relation.memory else None
    # Without a first day it would be another spell of a relation that the user has closed or taken back.
    same = " AND ".join(f"{part}_folded = ?" for part in PARTS)
    twins = state.select(
        RELATIONS,
        f"{same} AND namespace = ? AND (? IS NULL OR valid_from = ?)",
        [*folded, namespace, first, first],
    )
    erased = is_erased(state.db, RELATIONS, id) or is_erased(state.db, TABLE, source)
    if twins or erased or is_held(state, RELATIONS, id):
        return Outcome(known=1)
    columns = {
        **names,
        "id": id,
        "namespace": namespace,
        "valid_from": first,
        "valid_to": last,
        "memory": source,
        "agent": clean_label(relation.agent, "agent's name") or session.caller.agent,
        "created": to_micros(relation.created) if relation.created else state.micros,
        "changed": 0,
    }
    if isinstance(state, Transaction):
        state.insert(RELATIONS, columns, _ACTION)
    return Outcome((mark,))
