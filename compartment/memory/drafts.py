"""A memory on its way in: checked, and with its defaults filled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from compartment.arguments import require_between
from compartment.dependencies import column
from compartment.dependencies.inspecting import Inspector
from compartment.dependencies.records import DependencyLike
from compartment.errors import InvalidInput, NotOneClaim
from compartment.known_settings import read_setting
from compartment.memory.table import encode_tags
from compartment.records import DateLike, Kind
from compartment.session import Session
from compartment.storage.instants import expiry_micros
from compartment.text.claims import shape_fault, split_claims
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest
from compartment.text.dates import local_day, parse_day
from compartment.text.importance import importance_of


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

    def columns(self, agent: str | None, now: int) -> dict[str, Any]:
        return {
            "namespace": self.namespace,
            "text": self.text,
            "digest": digest(self.text),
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
    ) -> Draft:
        require_between("importance", importance, 0, 1)
        return Draft(
            text=self.claim(text),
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
        )

    def sources(self, depends_on: Iterable[DependencyLike] | None) -> str | None:
        return column.encode(self._inspector.take(depends_on)) if depends_on else None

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
