"""Taking in another tool's records. This never confirms or revives, and replaces only fragments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.errors import InvalidInput
from compartment.graph.table import PARTS, name_columns
from compartment.graph.table import TABLE as RELATIONS
from compartment.memory.table import TABLE, is_live
from compartment.memory.twins import holders
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.stamps import NEVER, AtLeast, Stamps
from compartment.storage.transactions import Passage, Snapshot, Transaction, is_erased
from compartment.text.cleaning import clean_label
from compartment.transfer import fragments
from compartment.transfer.claims import Claim, claims_of, place
from compartment.transfer.identity import derived_id, id_in_vault, is_held
from compartment.transfer.own_exports import Edit, edit_of, make_edits, restamped
from compartment.transfer.records import ImportedMemory, ImportedRelation, Outcome

_ACTION = "import"
#: A memory's claims, a relation, an edit, or the outcome of a record that was refused.
_Entry = list[Claim] | ImportedRelation | Edit | Outcome


def admit(
    session: Session, records: Sequence[ImportedMemory | ImportedRelation], dry_run: bool
) -> list[Outcome]:
    with session.read() as snapshot:
        limit = read_setting(snapshot, "max_memory_chars")
        entries = [_entry(session, snapshot, record, limit) for record in records]
    edits = iter(make_edits(session, [entry for entry in entries if isinstance(entry, Edit)], dry_run))
    entries = [next(edits) if isinstance(entry, Edit) else entry for entry in entries]
    with session.read() as snapshot:
        if dry_run:
            return [_take(session, snapshot, entry, {}) for entry in entries]
        claims = (claim for entry in entries if isinstance(entry, list) for claim in entry)
        texts = list(dict.fromkeys(claim.columns["text"] for claim in claims if place(snapshot, claim)[1]))
    passages = dict(zip(texts, session.engine.passages(texts), strict=True)) if texts else {}
    with session.write() as transaction:
        return [_take(session, transaction, entry, passages) for entry in entries]


def retire_fragments(session: Session, files: Sequence[Sequence[ImportedMemory]], dry_run: bool) -> int:
    with session.read() as snapshot:
        retired = _fragments(session, snapshot, files, dry_run)
    if dry_run or not retired:
        return len(retired)
    with session.write() as transaction:
        rows = [row for row in transaction.by_keys(TABLE, list(retired)) if is_live(row, transaction)]
        for row in rows:
            transaction.update(TABLE, row, {"superseded_by": retired[row["key"]]}, "supersede")
    return len(rows)


def _fragments(
    session: Session, snapshot: Snapshot, files: Sequence[Sequence[ImportedMemory]], dry_run: bool
) -> dict[int, str]:
    """Return the key of each fragment, with the id of the memory that takes its place."""
    own_ids = {memory.id.replace("-", "").lower() for file in files for memory in file if memory.id}
    own_ids |= {derived_id(memory.id) for file in files for memory in file if memory.id}
    old: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
    for row in snapshot.select(TABLE, fragments.UNTOUCHED, []):
        if is_live(row, snapshot) and (fragments.is_imported(row) or row["id"] in own_ids):
            old[row["namespace"], row["source"]].append(row)
    old_ids = {row["id"] for rows in old.values() for row in rows}
    limit = read_setting(snapshot, "max_memory_chars")
    wholes: dict[tuple[int, str, str | None], list[fragments.Whole]] = defaultdict(list)
    for at, file in enumerate(files if old else ()):
        entries = (_entry(session, snapshot, memory, limit) for memory in file)
        for claim in (claim for entry in entries if isinstance(entry, list) for claim in entry):
            id, is_new = place(snapshot, claim)
            held = snapshot.select(TABLE, "id = ?", [id])
            stands = (is_new and dry_run and not claim.is_history) or any(
                is_live(it, snapshot) for it in held
            )
            whole = fragments.Whole(claim.columns["text"], id if stands else None, id in old_ids)
            wholes[at, claim.columns["namespace"], claim.columns["source"]].append(whole)
    standing = {whole.id for each in wholes.values() for whole in each}
    retired: dict[int, str] = {}
    for (_, namespace, source), each in wholes.items():
        if rows := [row for row in old[namespace, source] if row["id"] not in standing]:
            retired |= {row["key"]: id for row, id in fragments.successors(each, rows, source)}
    return retired


def _entry(
    session: Session, snapshot: Snapshot, record: ImportedMemory | ImportedRelation, limit: int
) -> _Entry:
    try:
        if isinstance(record, ImportedRelation):
            return record
        if record.exported:
            return _exported(session, snapshot, record, limit)
        return claims_of(session, snapshot, record, limit)
    except InvalidInput as refusal:
        return Outcome(refusal=str(refusal).strip())


def _exported(session: Session, snapshot: Snapshot, memory: ImportedMemory, limit: int) -> list[Claim] | Edit:
    (claim,) = claims_of(session, snapshot, memory, 0)
    for held in snapshot.select(TABLE, "id = ?", [claim.id]):
        return edit_of(snapshot, held, claim.columns, memory.edited)
    # A text that the vault gave out was one memory there.
    is_rewritten = memory.edited is None or "text" in memory.edited
    claims = claims_of(session, snapshot, memory, limit) if is_rewritten else [claim]
    return [replace(it, columns=restamped(it.columns, memory.edited or (), snapshot.micros)) for it in claims]


def _take(session: Session, state: Snapshot, entry: _Entry, passages: Mapping[str, list[Passage]]) -> Outcome:
    """Say what becomes of an entry and, when `state` is a transaction, make it so."""
    assert not isinstance(entry, Edit)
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
    ids, added, updated = [], [], 0
    for claim in claims:
        id, is_new = place(state, claim)
        if is_new and _key_is_taken(state, claim):
            return Outcome(refusal="Its key holds another value. Store it, if it is to replace that.")
        ids.append(id)
        if is_new:
            added.append(claim.derived_id)
        else:
            updated += _lengthen_life(state, id, claim)
        if is_new and isinstance(state, Transaction):
            # Only a claim whose twin went away since the first look has no passages yet.
            text = claim.columns["text"]
            embedded = passages.get(text) or session.engine.passages([text])[0]
            state.insert(TABLE, {**claim.columns, "id": id}, _ACTION, embedded)
    expires = claims[0].columns["expires"]
    expired = expires is not None and expires <= state.micros
    known = len(claims) - len(added) - updated
    return Outcome(tuple(added), known=known, updated=updated, expired=expired, id=ids[0])


def _key_is_taken(state: Snapshot, claim: Claim) -> bool:
    namespace, key, project = (claim.columns[it] for it in ("namespace", "slot", "project"))
    return key is not None and not claim.is_history and bool(holders(state, namespace, key, project))


def _lengthen_life(state: Snapshot, id: str, claim: Claim) -> bool:
    """Keep the memory that stands for a claim as long as the claim holds, unless an edit set its expiry."""
    expires = claim.columns["expires"]
    if claim.is_history or claim.columns["quarantined"] or (expires is not None and expires <= state.micros):
        return False
    shorter = "id = ? AND expires < ? AND forgotten IS NULL AND superseded_by IS NULL"
    for row in state.select(TABLE, shorter, [id, NEVER if expires is None else expires]):
        # Format 1 did not note which field a change was to.
        may_be_edited = row["stamps"] == "{}" and row["changed"] > row["created"] + 1
        if not (may_be_edited or "expires" in Stamps(dict(row)).fields):
            if isinstance(state, Transaction):
                state.update(TABLE, row, {"expires": AtLeast(expires), "changed": 0}, _ACTION)
            return True
    return False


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
