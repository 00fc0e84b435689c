"""What holds whatever is asked: the user's preferences and a project's decisions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from compartment.briefing.records import Profile
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.memory.lists import first_by
from compartment.memory.sources import checked
from compartment.memory.table import MEMORIES, TABLE, Filter, in_state, to_memory
from compartment.records import Memory
from compartment.search.arrays import Mask
from compartment.text.importance import DECISION, PERSONAL
from compartment.text.secrets import mask_secrets

MAX_PREFERENCES = 10
MAX_DECISIONS = 8

_CANDIDATES = 200
# The catalogue keeps importance in single precision.
_SLACK = 1e-4
# Facts of this importance also tell of family, health and addresses, which no conversation needs unasked.
_PREFERENCE = re.compile(
    r"\b(?:prefer\w*|likes?|dislikes?|loves?|hates?|wants?|always|never|call me"
    r"|предпочита\w+|люблю|любит|нрав[ия]тся)\b|喜欢|讨厌|偏好",
    re.IGNORECASE,
)


def profile_of(session: Session, project: str | None, namespace: str | None) -> Profile:
    """Return what an agent in a project starts with or, without one, the same of all projects."""
    with session.read() as snapshot:
        scope = Scope.of(snapshot, project, namespace)
    return read_profile(session, project, scope if project else replace(scope, projects=None))


def read_profile(session: Session, project: str | None, scope: Scope) -> Profile:
    with session.browse(MEMORIES) as (catalogue, snapshot):

        def newest(*masks: Mask) -> Iterator[Memory]:
            for mask in masks:
                rows = first_by(catalogue, mask, "day", -1, _CANDIDATES)
                yield from map(to_memory, snapshot.by_keys(TABLE, catalogue["key"][rows].tolist()))

        trusted = Filter(scope=scope).mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live")
        trusted &= ~catalogue["quarantined"] & ~catalogue["reference"]
        here = trusted if project is None else catalogue.where("project", scope.own.__contains__)
        general = catalogue.equals("project", None) & ~here
        opinion, importance = catalogue.equals("kind", "opinion"), catalogue["importance"] + _SLACK
        decided = trusted & (importance >= DECISION) & ~opinion
        personal = trusted & (opinion | (importance >= PERSONAL)) & ~decided
        preferences = (
            memory
            for memory in newest(personal & here, personal & general, personal & ~here & ~general)
            if memory.kind == "opinion" or _PREFERENCE.search(memory.text)
        )
        decisions = newest(decided & here, decided & general, decided & ~here & ~general)
        chosen = list(islice(preferences, MAX_PREFERENCES)), list(islice(decisions, MAX_DECISIONS))
    return Profile(project, _masked(checked(session, chosen[0])), _masked(checked(session, chosen[1])))


def _masked(memories: list[Memory]) -> list[Memory]:
    """A profile goes into prompts whole, and a credential is told only to one who searches for it."""
    return [
        replace(it, text=mask_secrets(it.text), newer_text=it.newer_text and mask_secrets(it.newer_text))
        for it in memories
    ]
