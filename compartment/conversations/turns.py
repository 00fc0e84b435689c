"""Adding turns to a conversation, and erasing them on request or after their retention. They have no bin."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, count
from typing import Any

from compartment.arguments import conform
from compartment.conversations.api import MAX_CHARS_A_CALL, MAX_TURN_CHARS, MAX_TURNS_A_CALL
from compartment.conversations.records import AddedTurns
from compartment.conversations.table import IN_CONVERSATION, TABLE, heading_of, kept_since, namespace_of
from compartment.core.session import Session
from compartment.errors import Forbidden, InvalidInput, TooLarge, VaultError
from compartment.memory.shred import finish_shred
from compartment.memory.suggestions import SUGGESTIONS
from compartment.records import DateLike
from compartment.storage.bin import GRACE_DAYS, Wait
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, micros_of, to_micros
from compartment.storage.transactions import Passage, Snapshot, Transaction, is_erased
from compartment.text.cleaning import clean_label
from compartment.text.dates import start_of_day

_FIELDS = ("speaker", "text", "at", "id")
_MAX_SPEAKER_CHARS = 200
_DERIVED_NAME_CHARS = 16
# At the ends of the calendar, an instant has no local time in some zones.
_FIRST_YEAR, _LAST_YEAR = 1000, 9000


@dataclass(frozen=True)
class Draft:
    name: str
    speaker: str
    text: str
    at: int
    #: What its name is derived from, if it came with neither an id nor a time.
    content: str | None = None


def draft_turns(turns: Sequence[Mapping[str, Any]], now: datetime) -> list[Draft]:
    """Check each turn. One without an id is named by its content, so the same turns get the same ids."""
    if len(turns) > MAX_TURNS_A_CALL:
        raise TooLarge(f"That is {len(turns):,} turns, and the limit for one call is {MAX_TURNS_A_CALL:,}.")
    repeats: Counter[str] = Counter()
    drafts = []
    for number, turn in enumerate(turns, 1):
        try:
            drafts.append(_draft(turn, now, repeats))
        except VaultError as error:
            error.message = f"Nothing was added, because of turn {number}: {error.message}"
            raise
    if (size := sum(len(draft.text) for draft in drafts)) > MAX_CHARS_A_CALL:
        raise TooLarge(f"That is {size:,} characters, and the limit for one call is {MAX_CHARS_A_CALL:,}.")
    return drafts


def checked_id(given: str, what: str) -> str:
    """Return an id exactly as it was given, if it could stand on one line."""
    if clean_label(given, what) is None:
        raise InvalidInput(f"The {what} is empty.", "Give one.")
    return given


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def derived_name(content: str, repeat: int) -> str:
    return fingerprint(content, repeat)[:_DERIVED_NAME_CHARS]


def _draft(turn: Mapping[str, Any], now: datetime, repeats: Counter[str]) -> Draft:
    if unknown := [name for name in turn if name not in _FIELDS]:
        raise InvalidInput(f"There is no field named {unknown[0]!r}.", f"Use: {', '.join(_FIELDS)}.")
    speaker = clean_label(conform("speaker", turn.get("speaker"), str), "speaker", _MAX_SPEAKER_CHARS)
    if speaker is None:
        raise InvalidInput("The speaker is empty.", 'Give a name, or "user" or "assistant".')
    text: str = conform("text", turn.get("text"), str)
    if len(text) > MAX_TURN_CHARS:
        raise TooLarge(f"It has {len(text):,} characters, and the limit is {MAX_TURN_CHARS:,}.")
    when = conform("at", turn.get("at"), DateLike | None)
    at = None if when is None else micros_of(when, now, start_of_day)
    if at is not None and not _FIRST_YEAR <= from_micros(at).year <= _LAST_YEAR:
        raise InvalidInput(f"`at` must be in the years {_FIRST_YEAR} to {_LAST_YEAR}.")
    name = conform("id", turn.get("id"), str | int | None)
    instant = to_micros(now) if at is None else at
    if name is not None:
        return Draft(checked_id(str(name), "turn's id"), speaker, text, instant)
    content = fingerprint(speaker, text, at)
    repeats[content] += 1
    return Draft(
        derived_name(content, repeats[content]), speaker, text, instant, content if at is None else None
    )


def forget(session: Session, conversation: str, namespace: str | None) -> int:
    with session.write() as transaction:
        place = (conversation, namespace_of(transaction, conversation, namespace))
        rows = transaction.select(TABLE, IN_CONVERSATION, place)
        for row in rows:
            transaction.erase(TABLE, row, "shred")
        for row in transaction.select(SUGGESTIONS, IN_CONVERSATION, place):
            transaction.erase(SUGGESTIONS, row, "shred")
    finish_shred(session)
    return len(rows)


def sweep(session: Session, *, asked: bool = False) -> int:
    """Erase the turns that are past the retention period, and return how many that was."""
    with session.read() as snapshot:
        wait = Wait(TABLE, "at < :until", kept_since(snapshot), 0 if asked else GRACE_DAYS)
    # No tombstones: another copy of the vault may have been told to keep turns longer.
    return session.sweep(wait, lambda transaction, row: transaction.drop(TABLE, row, "erase"), asked=asked)


@dataclass(frozen=True)
class Addition:
    conversation: str
    turns: Sequence[Mapping[str, Any]]
    title: str | None
    project: str | None
    agent: str | None
    namespace: str | None
    overwrite: bool


@dataclass(frozen=True)
class _Step:
    """A turn to write under a record id, in the place of `old` if there is one."""

    draft: Draft
    id: str
    old: Row | None


def add(session: Session, request: Addition, dry_run: bool) -> AddedTurns:
    place = (
        checked_id(request.conversation, "conversation's id"),
        session.namespace_to_write(request.namespace),
    )
    labels = _labels(session, request)
    drafts = _distinct(draft_turns(request.turns, session.now()), request.overwrite)
    with session.read() as snapshot:
        steps = _plan(snapshot, place, _named_in_context(snapshot, place, drafts), request.overwrite)
    if dry_run:
        return _outcome(request, steps)
    sweep(session)
    drafts = [step.draft for step in steps]
    embedded = session.engine.passages(
        [draft.text for draft in drafts], [heading_of(draft.speaker) for draft in drafts]
    )
    with session.write() as transaction:
        # Planned again, because another writer may have added the same turns while these were embedded.
        steps = _plan(transaction, place, drafts, request.overwrite)
        _write(transaction, place, labels, steps, dict(zip(drafts, embedded, strict=True)))
    return _outcome(request, steps)


def _outcome(request: Addition, steps: list[_Step]) -> AddedTurns:
    replaced = sum(step.old is not None for step in steps)
    return AddedTurns(request.conversation, len(steps) - replaced, replaced, len(request.turns) - len(steps))


def _labels(session: Session, request: Addition) -> dict[str, str | None]:
    agent = clean_label(request.agent, "agent's name") or session.caller.agent
    if agent != session.caller.agent and not session.caller.owner:
        raise Forbidden("A token's bearer may not write under another agent's name.", "Leave out `agent`.")
    return {
        "agent": agent,
        "title": clean_label(request.title, "title"),
        "project": clean_label(request.project, "project"),
    }


def _distinct(drafts: Iterable[Draft], overwrite: bool) -> list[Draft]:
    firsts: dict[str, Draft] = {}
    for draft in drafts:
        if draft.text.strip() and firsts.setdefault(draft.name, draft).text != draft.text and overwrite:
            raise InvalidInput(
                f"Nothing was added, because two different turns have the id {draft.name[:64]!r}.",
                "Give each its own, or leave the ids out.",
            )
    return list(firsts.values())


def _named_in_context(snapshot: Snapshot, place: tuple[str, str], drafts: list[Draft]) -> list[Draft]:
    """A turn with neither id nor time is a stored one only if a neighbour agrees. Else it was said again."""
    if not (contents := {draft.content for draft in drafts if draft.content}):
        return drafts
    repeats = {content: _repeats(snapshot, place, content) for content in contents}
    twins = [
        repeats[draft.content][0] if draft.content else _position(snapshot, place, draft.name)
        for draft in drafts
    ]
    last = snapshot.select(TABLE, IN_CONVERSATION, place, "ORDER BY position DESC, key DESC LIMIT 1")
    # The call's first turn may be the conversation's last, sent again.
    around: list[Collection[int]] = [[row["position"] - 1 for row in last], *twins, ()]
    unmatched = {content: dict(held) for content, (held, _) in repeats.items()}
    named = []
    for draft, before, after in zip(drafts, around, around[2:], strict=False):
        if draft.content:
            held = unmatched[draft.content]
            position = next((each for each in held if each - 1 in before or each + 1 in after), None)
            draft = replace(
                draft, name=next(repeats[draft.content][1]) if position is None else held.pop(position)
            )
        named.append(draft)
    return named


def _repeats(
    snapshot: Snapshot, place: tuple[str, str], content: str
) -> tuple[dict[int, str], Iterator[str]]:
    """Return the names of the stored turns with this content by their position, and the names still free."""
    names = (derived_name(content, repeat) for repeat in count(1))
    held: dict[int, str] = {}
    free = []
    for name in names:
        held |= (found := _position(snapshot, place, name))
        if not found:
            free.append(name)
            if not is_erased(snapshot.db, TABLE, fingerprint(*place, name, 0)):
                break
    return held, chain(free, names)


def _position(snapshot: Snapshot, place: tuple[str, str], name: str) -> dict[int, str]:
    id, _ = _living_id(snapshot, place, name)
    return {row["position"]: name for row in snapshot.select(TABLE, "id = ?", [id])}


def _living_id(snapshot: Snapshot, place: tuple[str, str], name: str) -> tuple[str, int]:
    """Return a turn's record id, and how often it was erased before.

    Ids are derived, so that one turn added to two vaults merges into one. An erased id stays erased, or a
    merge would take the turn away again: it comes back under the next.
    """
    lives = ((fingerprint(*place, name, life), life) for life in count())
    return next((id, life) for id, life in lives if not is_erased(snapshot.db, TABLE, id))


def _plan(snapshot: Snapshot, place: tuple[str, str], drafts: list[Draft], overwrite: bool) -> list[_Step]:
    earliest = kept_since(snapshot)
    steps = (_step(snapshot, place, draft, overwrite) for draft in drafts if draft.at >= earliest)
    return [step for step in steps if step]


def _step(snapshot: Snapshot, place: tuple[str, str], draft: Draft, overwrite: bool) -> _Step | None:
    id, erasures = _living_id(snapshot, place, draft.name)
    if erasures and not overwrite:
        return None
    old = snapshot.db.execute(f"SELECT * FROM {TABLE} WHERE id = ?", (id,)).fetchone()
    if old and (not overwrite or (old["speaker"], old["text"]) == (draft.speaker, draft.text)):
        return None
    return _Step(draft, id, old)


def _write(
    transaction: Transaction,
    place: tuple[str, str],
    labels: Mapping[str, str | None],
    steps: list[_Step],
    passages: Mapping[Draft, list[Passage]],
) -> None:
    shared: dict[str, Any] = {"conversation": place[0], "namespace": place[1], **labels}
    end = 0
    for last in transaction.select(TABLE, IN_CONVERSATION, place, "ORDER BY position DESC, key DESC LIMIT 1"):
        end = last["position"] + 1
        shared |= {name: labels[name] or last[name] for name in ("title", "project")}
        if shared["title"] != last["title"]:
            transaction.update(TABLE, last, {"title": shared["title"]}, "retitle")
    positions = count(end)
    for step in steps:
        if step.old:
            transaction.remove(TABLE, step.old, "replace")
            # A stamp grows even when the clock goes back.
            own = {
                "position": step.old["position"],
                "changed": max(transaction.micros, step.old["changed"] + 1),
            }
        else:
            own = {"position": next(positions)}
        draft = step.draft
        said = {"name": draft.name, "speaker": draft.speaker, "text": draft.text, "at": draft.at}
        transaction.insert(TABLE, {"id": step.id, **shared, **said, **own}, "add", passages[draft])
