"""An imported memory as the claims to keep, and whether the vault knows each already."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from compartment.arguments import require_between
from compartment.core.session import Session
from compartment.errors import InvalidInput
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.store import Draft, require_key
from compartment.memory.table import TABLE, encode_metadata, is_live
from compartment.memory.twins import same_text_in
from compartment.storage.bin import outlines
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.stamps import Stamps
from compartment.storage.transactions import Snapshot, is_erased
from compartment.text.claims import shape_fault, split_claims
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest, normalise
from compartment.text.cues import restricts
from compartment.text.dates import local_day
from compartment.text.outline import introduce
from compartment.transfer.fragments import holds_a_withdrawn_part, was_withdrawn_as
from compartment.transfer.identity import derived_id, id_in_vault, is_held
from compartment.transfer.records import ImportedMemory


@dataclass(frozen=True)
class Claim:
    """`id` is the record's own, which goes to its first claim. `told` is when the other tool stored it."""

    columns: dict[str, Any]
    id: str | None
    told: int | None

    @property
    def is_history(self) -> bool:
        return self.columns["superseded_by"] is not None

    @property
    def mark(self) -> str:
        """The id that follows from what the claim says."""
        history = [self.columns["superseded_by"]] if self.is_history else []
        key = [] if self.columns["slot"] is None else ["key", self.columns["slot"]]
        return derived_id(self.columns["namespace"], normalise(self.columns["text"]), *history, *key)

    @property
    def derived_id(self) -> str:
        """The id of a memory that is made from it. One text in two projects makes two memories."""
        return derived_id(self.mark, self.columns["project"]) if self.columns["project"] else self.mark


def claims_of(session: Session, snapshot: Snapshot, memory: ImportedMemory, limit: int) -> list[Claim]:
    require_between("importance", memory.importance, 0, 1)
    if memory.kind not in ("fact", "opinion"):
        raise InvalidInput(f"Its kind is {memory.kind[:40]!r}.", "Use fact or opinion.")
    require_key(memory.key)
    if memory.key is not None:
        limit = 0
    namespace = session.namespace_to_write(memory.namespace)
    id, successor = (
        id_in_vault(snapshot, TABLE, foreign, namespace) if foreign else None
        for foreign in (memory.id, memory.superseded_by)
    )
    told = to_micros(memory.created) if memory.created else None
    created = snapshot.micros if told is None else told
    claims: list[Claim] = []
    # History stays in one piece, as it was said.
    for text in _split(clean_text(memory.text), memory.subject, 0 if successor or memory.whole else limit):
        draft = Draft(
            text=text,
            source=clean_label(memory.source, "source"),
            kind=memory.kind,
            tags=clean_tags(memory.tags),
            namespace=namespace,
            importance=memory.importance,
            discovered=memory.discovered or local_day(memory.created or snapshot.now),
            expires=to_micros(memory.expires) if memory.expires else None,
            supersedes=None,
            depends_on=memory.depends_on,
            quarantined=memory.quarantined,
            project=clean_label(memory.project, "project"),
            slot=memory.key,
            metadata=encode_metadata(memory.metadata),
        )
        columns = draft.columns(clean_label(memory.agent, "agent's name") or session.caller.agent, created)
        columns["confirmed"] = max(created, to_micros(memory.confirmed)) if memory.confirmed else created
        if memory.pinned and not memory.quarantined:
            columns["pinned"] = True
        # With an old stamp, the import loses a later merge to whatever was done to this memory elsewhere.
        # The 1 tells it from a fragment.
        columns |= {"superseded_by": successor, "changed": min(told or 0, snapshot.micros) + 1}
        # Nobody stored it just now, so it does not outweigh a shred in another vault either.
        stamps = Stamps(columns)
        stamps.fields["confirmed"] = 0
        columns |= stamps.columns(columns)
        claims.append(Claim(columns, None if claims else id, told))
    if not claims:
        raise InvalidInput("It has no words.", "")
    if len(claims) > 1 and _is_withdrawn(snapshot, claims[0], clean_text(memory.text)):
        raise InvalidInput("You forgot or shredded it.", "Store it, if you want it back.")
    if (
        id
        and memory.subject
        and was_withdrawn_as(snapshot, id, memory.text)
        and place(snapshot, claims[0])[1]
    ):
        raise InvalidInput("You forgot, corrected or replaced it.", "")
    if memory.whole or 0 < limit < len(memory.text):
        for claim in claims:
            if (
                holds_a_withdrawn_part(snapshot, namespace, claim.columns["text"])
                and place(snapshot, claim)[1]
            ):
                raise InvalidInput("You forgot, corrected or replaced a part of it.", "")
    return claims


def place(snapshot: Snapshot, claim: Claim) -> tuple[str, bool]:
    """Return the id of the memory that stands, or is to stand, for the claim, and whether it is new."""
    twins = _twins(snapshot, claim, claim.columns["text"])
    for twin in sorted(twins, key=lambda row: (row["id"] != claim.id, not is_live(row, snapshot))):
        if _stands_for(twin, claim, snapshot):
            return twin["id"], False
    id = claim.derived_id
    for known in filter(None, (claim.id, id, claim.mark)):
        is_swept = outlines(snapshot.db, TABLE, known) and not is_held(snapshot, TABLE, known)
        if is_swept or is_erased(snapshot.db, TABLE, known):
            return known, False
    if ErasedTexts(snapshot).bars(claim.columns):
        return id, False
    if claim.id is not None and not is_held(snapshot, TABLE, claim.id):
        return claim.id, True
    # Other tools reword a memory under its old id.
    return id, not is_held(snapshot, TABLE, id)


def _twins(snapshot: Snapshot, claim: Claim, text: str) -> list[Row]:
    columns = claim.columns
    return same_text_in(snapshot, columns["namespace"], text, columns["project"], columns["slot"])


def _is_withdrawn(snapshot: Snapshot, claim: Claim, whole: str) -> bool:
    """Say whether the text that a claim was cut from was shredded or forgotten as one memory."""
    twins = _twins(snapshot, claim, whole)
    if any(is_live(twin, snapshot) for twin in twins):
        return False
    barred = ErasedTexts(snapshot).bars(claim.columns | {"digest": digest(whole)})
    return barred or any(twin["forgotten"] is not None for twin in twins)


def _stands_for(twin: Row, claim: Claim, snapshot: Snapshot) -> bool:
    """The same words are another memory only as history, or when they were said anew after the twin ended."""
    if twin["id"] == claim.id or twin["forgotten"] is not None:
        return True
    if claim.is_history:
        return twin["superseded_by"] is not None and claim.told in (None, twin["created"])
    if is_live(twin, snapshot) or claim.told is None:
        return True
    ended: int = twin["expires"] if twin["superseded_by"] is None else twin["state_changed"]
    return bool(claim.told <= max(ended, twin["created"]))


def _split(text: str, subject: str | None, limit: int) -> list[str]:
    pieces = split_claims(text, limit) if shape_fault(text, limit) else [text]
    return [_naming(subject, piece) for piece in pieces]


def _naming(subject: str | None, text: str) -> str:
    # A "never" somewhere in the text does not do the work of a title that says so.
    if not subject or (f" {_words(subject)} " in f" {_words(text)} " and not restricts(subject)):
        return text
    return introduce([subject], text)


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text).strip().casefold()
