"""Storing a memory: its checks and defaults, what is a repeat, and what is replaced."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from compartment.arguments import conform, require_between
from compartment.core.operations import Progress
from compartment.core.scope import resolve
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.dependencies import names
from compartment.dependencies.fingerprints import Inspector
from compartment.dependencies.records import DependencyLike
from compartment.errors import InvalidInput, NotOneClaim, TooLarge, VaultError
from compartment.memory import judgements, keys, review
from compartment.memory.rivals import Findings, Subject, judge_in_turn
from compartment.memory.sources import checked, renewals
from compartment.memory.table import (
    TABLE,
    encode_metadata,
    encode_tags,
    find_memory,
    in_batches,
    is_live,
    to_memory,
)
from compartment.memory.twins import holders, next_stamp, same_project, same_text
from compartment.records import DateLike, Kind, Stored
from compartment.storage.connection import Row
from compartment.storage.instants import expiry_micros
from compartment.storage.stamps import AtLeast
from compartment.storage.transactions import Passage, Snapshot, Transaction
from compartment.text.claims import shape_fault, split_claims
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest
from compartment.text.dates import local_day, parse_day
from compartment.text.importance import importance_of

MAX_KEY_CHARS = 2000

#: What stays of a quarantined memory when a trusted source says the same.
_FIRST_TELLING = ("namespace", "text", "digest", "discovered", "created", "confirmed")


@dataclass(frozen=True)
class Draft:
    """`importance` and `expires` stay None unless they were given, since a repeat applies only what was."""

    text: str
    source: str | None
    kind: Kind
    tags: list[str]
    namespace: str
    importance: float | None
    discovered: date
    expires: int | None
    supersedes: list[str] | None
    quarantined: bool
    project: str | None
    depends_on: str | None
    slot: str | None = None
    metadata: str | None = None

    def columns(self, agent: str | None, now: int) -> dict[str, Any]:
        return {
            "namespace": self.namespace,
            "text": self.text,
            "digest": digest(self.text, self.slot),
            "slot": self.slot,
            "metadata": self.metadata,
            "kind": self.kind,
            "source": self.source,
            "agent": agent,
            "project": self.project,
            "tags": encode_tags(self.tags),
            "importance": importance_of(self.text, self.kind) if self.importance is None else self.importance,
            "quarantined": self.quarantined,
            "discovered": self.discovered.isoformat(),
            "created": now,
            "confirmed": now,
            "expires": self.expires,
            "depends_on": self.depends_on,
        }


class Drafter:
    """Checks what one call brings, against one reading of the clock and the settings.

    When `splitting`, the texts are `pieces`, and one that cannot be cut may be longer than the limit.
    """

    def __init__(self, session: Session, *, splitting: bool = False) -> None:
        self._splitting = splitting
        self._session = session
        self._inspector = Inspector(session)
        with session.read() as snapshot:
            self._now: datetime = snapshot.now
            self._limit: int = read_setting(snapshot, "max_memory_chars")

    def draft(
        self,
        text: str,
        source: str | None = None,
        kind: Kind = "fact",
        tags: Iterable[str] = (),
        namespace: str | None = None,
        importance: float | None = None,
        discovered: DateLike | None = None,
        expires: DateLike | timedelta | None = None,
        supersedes: Iterable[str] | None = None,
        quarantined: bool = False,
        project: str | None = None,
        depends_on: Iterable[DependencyLike] | None = (),
        key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Draft:
        require_key(key)
        require_between("importance", importance, 0, 1)
        return Draft(
            text=self.claim(text) if key is None else clean_text(text),
            source=clean_label(source, "source"),
            kind=kind,
            tags=clean_tags(tags),
            namespace=self._session.namespace_to_write(namespace),
            importance=importance,
            discovered=self._day(discovered),
            expires=self.expiry(expires),
            supersedes=None if supersedes is None else list(supersedes),
            quarantined=quarantined,
            project=clean_label(project, "project"),
            depends_on=self.sources(depends_on),
            slot=key,
            metadata=encode_metadata(metadata),
        )

    def sources(self, depends_on: Iterable[DependencyLike] | None) -> str | None:
        return names.encode(self._inspector.take(depends_on)) if depends_on else None

    def claim(self, text: str) -> str:
        text = clean_text(text)
        fault = shape_fault(text, self._limit)
        if not fault and (self._splitting or not 0 < self._limit < len(text)):
            return text
        fault = fault or f"this is {len(text):,} characters long, over the limit of {self._limit:,}"
        message, pieces = f"{fault[0].upper()}{fault[1:]}, and a memory holds one claim.", self.pieces(text)
        if any(len(piece) > self._limit for piece in pieces):
            raise NotOneClaim(
                message,
                f"Cutting it could change its meaning. Reword it as claims of up to {self._limit:,} "
                "characters, each with its own subject and conditions.",
                pieces,
                fit=False,
            )
        raise NotOneClaim(message, pieces=pieces)

    def pieces(self, text: str) -> list[str]:
        text = clean_text(text)
        return split_claims(text, self._limit) if shape_fault(text, self._limit) else [text]

    def expiry(self, expires: DateLike | timedelta | None) -> int | None:
        return expiry_micros(expires, self._now)

    def _day(self, discovered: DateLike | None) -> date:
        today = local_day(self._now)
        day = today if discovered is None else parse_day(discovered, self._now)
        # It may be tomorrow already where the caller is.
        if (day - today).days > 1:
            raise InvalidInput(f"{day} is in the future.", "`discovered` is the day on which it was learned.")
        return day


def require_key(key: str | None) -> None:
    if key is not None and not (0 < len(conform("key", key, str)) <= MAX_KEY_CHARS and "\0" not in key):
        refusal = TooLarge if len(key) > MAX_KEY_CHARS else InvalidInput
        raise refusal(f"A key has 1 to {MAX_KEY_CHARS:,} characters, and no NUL.", "Choose another.")


def draft_items(
    session: Session, items: Sequence[str | Mapping[str, Any]], types: Mapping[str, Any], split: bool
) -> list[Draft]:
    """Check each item of a batch as `store` would, given the `types` of its arguments."""
    drafter = Drafter(session, splitting=split)
    label = cache(partial(resolve, session, note=True))
    drafts = []
    for position, item in enumerate(items):
        with _blaming(position, len(items)):
            fields = {"text": item} if isinstance(item, str) else item
            if unknown := [name for name in fields if name not in types]:
                raise InvalidInput(f"There is no field named {unknown[0]!r}.", f"Use: {', '.join(types)}.")
            if "text" not in fields:
                raise InvalidInput("It has no `text`.")
            checked = {name: conform(name, fields[name], types[name]) for name in fields}
            if checked.get("project"):
                checked["project"] = label(checked["project"])
            for piece in (
                drafter.pieces(checked["text"]) if split and not checked.get("key") else [checked["text"]]
            ):
                checked["text"] = piece
                drafts.append(drafter.draft(**checked))
                # A memory can be replaced only once.
                if checked.get("supersedes"):
                    checked["supersedes"] = []
    return drafts


def store(session: Session, drafts: Sequence[Draft], progress: Progress | None = None) -> list[Stored]:
    """Store all of the drafts or none, then judge them. All that is slow happens outside the transaction."""
    texts = [draft.text for draft in drafts]
    batches = in_batches(texts, progress) if progress else [texts]
    passages = [it for batch in batches for it in session.engine.passages(batch)]
    renewed = renewals(session, "digest", [digest(it.text, it.slot) for it in drafts if not it.depends_on])
    at_once = len(drafts) <= review.AT_ONCE
    written = []
    with session.write() as transaction:
        for position, draft in enumerate(drafts):
            with _blaming(position, len(drafts)):
                written.append(_write(transaction, draft, passages[position], renewed))
        # After a kill just here the write is not acknowledged, and its repeat is judged.
        new = [it.subject for it in written if it.subject.again is None]
        judgements.mark_judged(transaction, [it.key for it in new if at_once or it.apart])
    if not at_once:
        return _replies(session, [_reply(it, Findings()) for it in written])
    replies = []
    try:
        for it, findings in zip(written, judge_in_turn(session, [it.subject for it in written]), strict=True):
            replies.append(_reply(it, findings))
    except VaultError:
        # The write stands, so the caller must not be told that it failed.
        with suppress(VaultError), session.write() as transaction:
            judgements.mark_unjudged(transaction, [it.key for it in new if not it.apart])
        replies += (_reply(it, Findings()) for it in written[len(replies) :])
    return _replies(session, replies)


class _Written(NamedTuple):
    row: Row
    subject: Subject
    replaced: list[Row]


def _write(
    transaction: Transaction, draft: Draft, passages: list[Passage], renewed: Mapping[str, str | None]
) -> _Written:
    twins = _repeated(transaction, draft)
    named = {row["key"]: row for row in (find_memory(transaction, id) for id in draft.supersedes or ())}
    if draft.slot is not None:
        held = holders(transaction, draft.namespace, draft.slot, draft.project)
        twins = [
            row for row in held if row["text"] == draft.text and draft.metadata in (None, row["metadata"])
        ]
        named |= {row["key"]: row for row in held if row not in twins}
    for old in named.values():
        review.require_replaceable(
            transaction, old, draft.namespace, draft.quarantined, [it["id"] for it in twins]
        )
    if twins:
        row = _confirm(transaction, twins[0], draft, renewed)
    else:
        columns = draft.columns(transaction.agent, transaction.micros)
        columns["changed"] = next_stamp(transaction, columns)
        row = transaction.insert(TABLE, columns, "store", passages)
    replaced = [
        judgements.supersede(transaction, old, row)
        for old in named.values()
        if old["key"] != row["key"]
        and (old["superseded_by"] is None or judgements.is_retired_by_guess(transaction, old))
    ]
    for old in replaced:
        if old["slot"]:
            keys.close_questions(transaction, old)
    # An untrusted repeat has no say in what is newer.
    again = (date.min if draft.quarantined else draft.discovered) if twins else None
    return _Written(
        row, Subject(row["key"], again, apart=(draft.supersedes, draft.slot) != (None, None)), replaced
    )


def _reply(written: _Written, findings: Findings) -> Stored:
    older = list(map(to_memory, findings.older))
    replaced = [*map(to_memory, written.replaced), *(old for old in older if old.superseded_by)]
    outdated = [old for old in older if not old.superseded_by]
    repeats = list(map(to_memory, findings.repeats))
    others = {it.id: it for it in (*map(to_memory, findings.related), *repeats, *outdated)}
    related = [it for it in others.values() if it.id not in {old.id for old in replaced}]
    status: Literal["stored", "duplicate"] = "duplicate" if written.subject.again else "stored"
    return Stored(to_memory(findings.subject or written.row), status, replaced, related, outdated, repeats)


def _replies(session: Session, replies: list[Stored]) -> list[Stored]:
    """Fill in what is stale or outdated, for all at once."""
    memories = iter(checked(session, (it for reply in replies for it in (reply.memory, *reply.related))))
    completed = []
    for reply in replies:
        memory, related = next(memories), {it.id: next(memories) for it in reply.related}
        outdated, repeats = ([related[it.id] for it in part] for part in (reply.outdated, reply.repeats))
        completed.append(Stored(memory, reply.status, reply.replaced, [*related.values()], outdated, repeats))
    return completed


def _repeated(snapshot: Snapshot, draft: Draft) -> list[Row]:
    """Return the live memories that a draft says again, the one to confirm first.

    A memory without a project is known in each, and a quarantined one has no project that can be believed.
    """
    rows = [
        row
        for row in same_text(snapshot, draft.namespace, draft.text)
        if is_live(row, snapshot)
        and (
            row["project"] is None
            or same_project(snapshot, row["project"], draft.project)
            or (row["quarantined"] and not draft.quarantined)
        )
    ]
    return sorted(
        rows, key=lambda row: (row["quarantined"], not same_project(snapshot, row["project"], draft.project))
    )


def _confirm(transaction: Transaction, row: Row, draft: Draft, renewed: Mapping[str, str | None]) -> Row:
    """Take in a repeat. An untrusted one changes nothing in a trusted memory, not even its freshness."""
    if draft.quarantined and not row["quarantined"]:
        return row
    changes: dict[str, Any] = {"confirmed": max(transaction.micros, row["confirmed"] + 1)}
    if row["quarantined"] and not draft.quarantined:
        # Nothing that an untrusted source attached may ride into trust.
        columns = draft.columns(transaction.agent, transaction.micros)
        changes |= {column: value for column, value in columns.items() if column not in _FIRST_TELLING}
        changes["changed"] = next_stamp(transaction, columns)
        return transaction.update(TABLE, row, changes, "confirm")
    # Only what the repeat says gets a stamp, or a merge would take the rest for decisions too.
    given = {
        "source": None if row["source"] else draft.source,
        "importance": draft.importance,
        "metadata": draft.metadata,
        "depends_on": draft.depends_on or renewed.get(row["depends_on"]),
        # Another copy of the vault may have come to trust the memory.
        "changed": 0 if draft.quarantined else None,
    }
    changes |= {column: value for column, value in given.items() if value is not None}
    changes["tags"] = encode_tags(clean_tags(json.loads(row["tags"]) + draft.tags))
    changes["expires"] = AtLeast(draft.expires)
    return transaction.update(TABLE, row, changes, "confirm")


@contextmanager
def _blaming(position: int, count: int) -> Iterator[None]:
    """Say which item of a batch an error is about."""
    try:
        yield
    except VaultError as error:
        if count > 1:
            error.message = f"Nothing was stored, because of item {position + 1}: {error.message}"
        raise
