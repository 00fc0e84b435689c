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
from compartment.errors import InvalidInput, NotOneClaim, TooLarge
from compartment.known_settings import read_setting
from compartment.memory.table import encode_tags
from compartment.records import DateLike, Kind
from compartment.session import Session
from compartment.storage.instants import expiry_micros
from compartment.text.claims import shape_fault, split_claims
from compartment.text.cleaning import clean_label, clean_tags, clean_text, digest
from compartment.text.dates import local_day, parse_day
from compartment.text.importance import importance_of

#: How many times `max_memory_chars` a text may have when it cannot be split.
_INDIVISIBLE = 5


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
    """Checks what one call brings, against one reading of the clock and the settings."""

    def __init__(self, session: Session) -> None:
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
        pieces = split_claims(text, self._limit) if fault else [text]
        longest = max(map(len, pieces), default=0)
        if 0 < (most := _INDIVISIBLE * self._limit) < longest:
            raise TooLarge(
                f"This holds a passage of {longest:,} characters that cannot be split without changing its "
                f"meaning, and the limit is {most:,}.",
                "Reword it as short claims that each stand alone.",
            )
        if fault:
            raise NotOneClaim(
                f"{fault[0].upper()}{fault[1:]}, and a memory holds one claim.",
                pieces=pieces,
            )
        return text

    def expiry(self, expires: DateLike | timedelta | None) -> int | None:
        return expiry_micros(expires, self._now)

    def _day(self, discovered: DateLike | None) -> date:
        today = local_day(self._now)
        day = today if discovered is None else parse_day(discovered, self._now)
        # It may be tomorrow already where the caller is.
        if (day - today).days > 1:
            raise InvalidInput(f"{day} is in the future.", "`discovered` is the day on which it was learned.")
        return day
