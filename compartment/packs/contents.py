"""Reference packs: facts that are not the user's own, kept as memories that carry their pack's name.

Adding a pack gives one stamp to its row in `packs` and to each of its facts. So a fact with an earlier stamp
than its pack is of an earlier edition, which tells a merge without any tombstone.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence

from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.errors import Conflict, InvalidInput, NotFound, TooLarge
from compartment.memory.lists import list_memories
from compartment.memory.store import Draft, Drafter
from compartment.memory.table import TABLE, Filter, find_memory, in_batches, to_memory
from compartment.packs.files import shipped
from compartment.packs.records import Pack
from compartment.storage.connection import Connection
from compartment.storage.stamps import Record
from compartment.text.importance import STATEMENT
from compartment.text.secrets import mask_secrets, without_private

MAX_FACTS = 100_000

_ADD, _REMOVE = "add pack", "remove pack"
_SIGNED_BY = ", signed by "
_NAME = re.compile(r"\w[\w.-]{0,63}")
_OUTDATED = (
    "EXISTS (SELECT 1 FROM packs AS p WHERE p.id = fact.pack AND (removed OR p.changed > fact.changed))"
)


def add(
    session: Session,
    name: str,
    facts: Iterable[str] | None,
    namespace: str | None,
    dry_run: bool,
    progress: Progress | None,
    signer: str | None = None,
) -> Pack:
    _require_name(name)
    source = f"{name} pack{_SIGNED_BY}{signer}" if signer else f"{name} pack"
    with session.read() as snapshot:
        held = snapshot.select(TABLE, "pack = ?", [name], "LIMIT 1")
    # Otherwise one signer could pass for another's next edition.
    if held and held[0]["source"] != source:
        raise Conflict(
            f"A pack named {name!r} from another source is installed.",
            f"Remove it first: `compartment pack remove {name}`.",
        )
    if facts is None and name not in shipped():
        raise NotFound(
            f"No pack named {name!r} is shipped.", f"Choose from {', '.join(shipped())}, or give a file."
        )
    drafts = _drafts(session, name, source, shipped()[name] if facts is None else list(facts), namespace)
    if not dry_run:
        stamp, installed = _next_stamp(session, name), _installed(session, name)
        for batch in in_batches(list(drafts), progress):
            new = [id for id in batch if id not in installed]
            passages = dict(zip(new, session.engine.passages([drafts[id].text for id in new]), strict=True))
            with session.write() as transaction:
                for id in batch:
                    if held := transaction.select(TABLE, "id = ?", [id]):
                        transaction.update(TABLE, held[0], {"changed": max(stamp, held[0]["changed"])}, _ADD)
                    elif id in passages:
                        columns = drafts[id].columns(None, transaction.micros)
                        columns |= {"id": id, "pack": name, "changed": stamp}
                        transaction.insert(TABLE, columns, _ADD, passages[id])
        # Only now, or an adding that is cut short would outdate the facts that it had not reached.
        _note(session, name, stamp, removed=False)
        _take_out(session, [key for id, key in installed.items() if id not in drafts], _REMOVE, None)
    return Pack(name, len(drafts), installed=not dry_run, signer=signer)


def _require_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"{name[:80]!r} cannot name a pack.", "Use letters, digits, dots and dashes.")


def chosen(session: Session, name: str, ids: Sequence[str], meeting: Filter) -> tuple[list[str], list[str]]:
    """Return the texts for a pack of one's own, and the ids of the chosen memories that it leaves out.

    A pack's facts hold for good, so one that expires is no more to be vouched for than a quarantined one.
    """
    _require_name(name)
    if bool(ids) != meeting.is_empty():
        raise InvalidInput(
            "A pack needs either ids or a filter.", "Give ids, or else tags, a project or a namespace."
        )
    if ids:
        with session.read() as snapshot:
            memories = [to_memory(find_memory(snapshot, id)) for id in ids]
    else:
        memories = list_memories(session, meeting, "live", "newest", MAX_FACTS + 1, None, False)[::-1]
    unfit = {it.id: it for it in memories if it.quarantined or it.superseded_by or it.expires}
    texts = (without_private(it.text).strip() for it in memories if it.id not in unfit)
    facts = [*dict.fromkeys(map(mask_secrets, filter(None, texts)))]
    if not facts:
        raise NotFound(
            "No live, trusted memory without an expiry was chosen.",
            "`compartment list` takes the same filters.",
        )
    if len(facts) > MAX_FACTS:
        raise TooLarge(f"A pack has at most {MAX_FACTS:,} facts.", "Make several packs of it.")
    return facts, [*unfit]


def remove(session: Session, name: str, dry_run: bool, progress: Progress | None) -> Pack:
    if not (installed := _installed(session, name)):
        raise NotFound(
            f"No pack named {name[:80]!r} is installed.", "`compartment pack list` shows those that are."
        )
    if not dry_run:
        _note(session, name, _next_stamp(session, name), removed=True)
        _take_out(session, list(installed.values()), _REMOVE, progress)
    return Pack(name, len(installed), installed=dry_run)


def is_outdated(db: Connection, fact: Record) -> bool:
    """Say whether a fact's pack has been removed, or added anew without it."""
    query = f"SELECT 1 FROM (SELECT ? AS pack, ? AS changed) AS fact WHERE {_OUTDATED}"
    return db.execute(query, (fact["pack"], fact["changed"])).fetchone() is not None


def take_out_outdated(session: Session, action: str) -> None:
    """Follow the removals and the new editions that a merge has brought."""
    with session.read() as snapshot:
        query = f"SELECT key FROM {TABLE} AS fact WHERE pack IS NOT NULL AND {_OUTDATED}"
        keys = [key for (key,) in snapshot.db.execute(query)]
    _take_out(session, keys, action, None)


def packs(session: Session) -> list[Pack]:
    with session.read() as snapshot:
        query = f"SELECT pack, count(*), max(source) FROM {TABLE} WHERE pack IS NOT NULL GROUP BY pack"
        installed = {
            name: Pack(name, count, True, (source or "").partition(_SIGNED_BY)[2] or None)
            for name, count, source in snapshot.db.execute(query)
        }
    others = [
        Pack(name, len(facts), installed=False) for name, facts in shipped().items() if name not in installed
    ]
    return [*installed.values(), *others]


def _drafts(
    session: Session, name: str, source: str, facts: Sequence[str], namespace: str | None
) -> dict[str, Draft]:
    """Key each fact by an id that every vault derives alike, so that a merge does not double a pack."""
    if not facts:
        raise InvalidInput(f"The pack {name!r} has no facts.", "Give one claim a line.")
    if len(facts) > MAX_FACTS:
        raise TooLarge(f"A pack has at most {MAX_FACTS:,} facts.", "Make several packs of it.")
    drafter = Drafter(session, splitting=True)
    drafts = {}
    for fact in facts:
        for claim in drafter.pieces(fact):
            draft = drafter.draft(claim, source=source, namespace=namespace, importance=STATEMENT)
            drafts[hashlib.sha256(f"{name}\0{draft.namespace}\0{claim}".encode()).hexdigest()[:32]] = draft
    return drafts


def _next_stamp(session: Session, name: str) -> int:
    with session.read() as snapshot:
        rows = snapshot.select("packs", "id = ?", [name])
        return max([snapshot.micros, *(row["changed"] + 1 for row in rows)])


def _note(session: Session, name: str, stamp: int, *, removed: bool) -> None:
    columns, action = {"id": name, "removed": removed, "changed": stamp}, _REMOVE if removed else _ADD
    with session.write() as transaction:
        if not (rows := transaction.select("packs", "id = ?", [name])):
            transaction.insert("packs", columns, action)
        elif rows[0]["changed"] < stamp:
            transaction.update("packs", rows[0], columns, action)


def _installed(session: Session, name: str) -> dict[str, int]:
    with session.read() as snapshot:
        return {row["id"]: row["key"] for row in snapshot.select(TABLE, "pack = ?", [name])}


def _take_out(session: Session, keys: list[int], action: str, progress: Progress | None) -> None:
    """Leave no tombstones, which would keep these ids from being added again."""
    for batch in in_batches(keys, progress):
        with session.write() as transaction:
            for row in transaction.by_keys(TABLE, batch):
                transaction.remove(TABLE, row, action)
