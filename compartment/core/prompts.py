"""A user's prompt as the few questions that it holds.

People write several things at once, and paste logs in between. Embedded whole, that resembles nothing.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.search.ranking import Query, understand
from compartment.text.dates import local_day
from compartment.text.frame import without_frames
from compartment.text.importance import is_small_talk
from compartment.text.secrets import without_private
from compartment.text.sentences import cut_to_fit, split_sentences
from compartment.text.terms import query_terms, stems

MAX_PARTS = 6

_PART_CHARS = 240
_END_CHARS = 4000
_CODE_FENCE = re.compile(r"^\s*(?:```|~~~).*", re.MULTILINE)
_COMMAND = re.compile(r"\A\s*/[\w:-]+(?=\s|\Z)")
_LOWER_CASE_STOP = re.compile(r"(?<=[?!])\s+|(?<=\w\w\.)\s+")
# The words by which any conversation is steered. They name no subject.
_STEERING = stems(
    "ok okay yes yeah yep sure thanks thank great good nice cool perfect fine right wrong sorry hey hi hello "
    "hmm oh wait stop go ahead continue proceed carry keep try retry fix undo redo revert change make work "
    "look see check show tell explain think know want need like use get give take put run add remove finish "
    "now next first second last one two thing way still really actually maybe quick question help sound "
    "sense idea better instead bit rest same out up back off please lgtm today yesterday morning btw anyway "
    "that's let's what's option user error file line code function detail short shorter long longer"
)


@dataclass(frozen=True)
class Prompt:
    """`parts` are embedded already, so that no source of sections need do that again."""

    text: str
    parts: list[Query]
    project: str | None
    scope: Scope
    folder: str | None


def read_prompt(
    session: Session, text: str, project: str | None, namespace: str | None, folder: str | None = None
) -> Prompt:
    text = without_frames(without_private(text))
    parts = _parts(text)
    with session.read() as snapshot:
        scope = Scope.of(snapshot, project, namespace, "\n".join(parts))
    embedder, today = session.engine.embedder(), local_day(session.now())
    return Prompt(text, [understand(part, embedder, today) for part in parts], project, scope, folder)


def _parts(text: str) -> list[str]:
    """Return the sentences with a subject: prose before code, and of many, those at either end."""
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"
    blocks = _CODE_FENCE.split(_COMMAND.sub("", text))
    prose = _ends(_sentences("\n".join(blocks[::2])), MAX_PARTS)
    return prose + _ends(_sentences("\n".join(blocks[1::2])), min(2, MAX_PARTS - len(prose)))


def _sentences(text: str) -> list[str]:
    found = (
        part
        for line in text.splitlines()
        for sentence in split_sentences(line)
        for clause in _LOWER_CASE_STOP.split(sentence)
        for part in cut_to_fit(clause, _PART_CHARS)
    )
    return list(filter(has_subject, dict.fromkeys(found)))


def has_subject(sentence: str) -> bool:
    if is_small_talk(sentence):
        return False
    # With a word to go by, the stop words are left out even where there is nothing else.
    terms = query_terms(f"{sentence} ok")
    return bool(terms.identifiers) or any(
        word not in _STEERING and not word.isdigit() for word in terms.words
    )


def _ends(parts: list[str], count: int) -> list[str]:
    return parts if len(parts) <= count else parts[: count // 2] + parts[len(parts) - (count + 1) // 2 :]
