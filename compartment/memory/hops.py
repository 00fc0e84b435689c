"""Searches beyond likeness: those that go through a name, and "what do you know about me?"."""

from __future__ import annotations

import json
import re
from collections import defaultdict

from compartment.core.scope import Scope
from compartment.memory.names import Names, fold
from compartment.records import Hit
from compartment.storage.transactions import Snapshot

_QUESTION = re.compile(r"\W*(?:who|whom|whose|where|which|what|when|how)\b|.*\?\s*$", re.IGNORECASE)
_ABOUT_ME = re.compile(
    r"\W*(?:(?:so|ok|and|hey|please)\W+)?(?:who am i|(?:show |describe |what(?:'s| is) )?(?:me )?(?:my|"
    r"(?:the )?user'?s?) profile"
    r"|(?:(?:tell me )?(?:what|everything|all|anything)(?: else| all)? (?:do |have |can )?(?:you|we)"
    r" (?:\w+ ){1,2}|tell me |facts )?"
    r"(?:about|of) (?:me|myself|the user))(?: so far)?\W*$",
    re.IGNORECASE,
)
_KINDS_ASKED = {
    "who": "person",
    "whom": "person",
    "where": "place",
    "city": "place",
    "company": "organisation",
}
_QUESTION_CHARS = 300
#: A name in more memories than this leads everywhere.
_MOST_MENTIONS = 20


def is_question(query: str) -> bool:
    return len(query) <= _QUESTION_CHARS and _QUESTION.match(query) is not None


def asks_about_the_user(query: str) -> bool:
    return len(query) <= _QUESTION_CHARS and _ABOUT_ME.match(query) is not None


def one_hop(snapshot: Snapshot, query: str, hit: Hit, scope: Scope | None) -> dict[int, float]:
    """Return the memories about what a hit names and the question does not, each with how promising it is."""
    found = snapshot.db.execute(
        "SELECT n.key, folded FROM memories AS m CROSS JOIN mentions AS n ON n.key = m.key WHERE m.id = "
        "? AND "
        "(SELECT count(*) FROM (SELECT 1 FROM mentions WHERE folded = n.folded LIMIT 500)) < 500",
        (hit.memory.id,),
    ).fetchall()
    words = re.findall(r"\w+", fold(query))
    asked = f" {' '.join(words)} "
    if not (bridges := [folded for _, folded in found if f" {folded} " not in asked]):
        return {}
    names = Names(snapshot, hit.memory.namespace, scope, bridges)
    reached: defaultdict[int, set[str]] = defaultdict(set)
    for bridge in bridges:
        mentions = names.meant_by(bridge)
        if len(mentions) <= _MOST_MENTIONS and not any(f" {it['folded']} " in asked for it in mentions):
            for mention in mentions:
                reached[mention["key"]].add(mention["folded"])
    reached.pop(found[0]["key"], None)
    promise, kinds = dict.fromkeys(reached, 1.0), {_KINDS_ASKED.get(word) for word in words[:3]}
    others = snapshot.db.execute(
        "SELECT key, folded, kind, EXISTS (SELECT 1 FROM statements WHERE key = n.key) FROM mentions AS n "
        "WHERE key IN (SELECT value FROM json_each(?))",
        (json.dumps([*reached]),),
    )
    for key, folded, kind, is_stated in others:
        if folded not in reached[key]:
            promise[key] = max(promise[key], 1.2 + 0.3 * is_stated + 1.5 * (kind in kinds))
    return promise
