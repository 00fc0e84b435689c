"""Learning from the user's own words: what they ask to have remembered, and the rules that they state."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compartment.briefing.records import Learned
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.embedding.judge import read
from compartment.errors import NotOneClaim
from compartment.memory import store
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.suggestions import SOURCE, suggest
from compartment.memory.table import MEMORIES, Filter
from compartment.memory.twins import same_text_in
from compartment.projects.labels import is_excluded, is_project_excluded
from compartment.projects.personal import are_personal
from compartment.records import Kind, Stored
from compartment.search.ranking import understand
from compartment.text.cleaning import as_retyped, digest
from compartment.text.dates import local_day
from compartment.text.language import is_english
from compartment.text.own_words import TOO_LONG, Said, own_sentences

# Chosen on benchmarks/data/learning/tuning.txt.
_KEPT_FROM = 0.55
_SUGGESTED_FROM = 0.6
_ASKS_POLITELY_FROM = 0.85
_MOST_KEPT = 5
_LOOK_ALIKES = 12
_TOO_MANY = f"is beyond the {_MOST_KEPT} sentences that one prompt can give"
_ASKING = ("request", "pointer")
_SUGGESTED = ("identity", "constraint", "preference", "decision", "personal")
_OPINIONS = ("instruction", "preference")

_OPENING = re.compile(
    r"^(?:(?:oh|ok|okay|and|also|so|btw|fyi|by the way|one more thing)\b[\s,:.-]*)+", re.IGNORECASE
)
_REQUEST = re.compile(
    r"^(?:[\w'’]+,? ){0,6}?(?:remember|memori[sz]e|(?:keep|bear) in mind|(?:don['’]?t|never) forget|"
    r"(?:make|take) (?:a )?note|note)"
    r"(?: (?:this|for later|for (?:the )?future(?: \w+)?|for next time))*(?:\s*[:,]|\s+that\b|"
    r"\s+to(?= always| never)|(?=\s+(?:i|my|we|our|the)\b))\s*"
    r"|^(?:for future reference|(?:save|store) this)\s*[:,]\s*"
    r"|[,;—–-]+\s*(?:so |and )?(?:please )?(?:remember|note|save|keep) (?:that|this|it)"
    r"(?: in mind)?(?: for [\w ]+)?(?=\W*$)",
    re.IGNORECASE,
)
_ASKS_THE_MEMORY = re.compile(
    r"\b(?:do|did)(?:n['’]?t)? you (?:\w+ )?(?:remember|recall|know)\b", re.IGNORECASE
)
_PLAIN_REQUEST = re.compile(
    r"^(?:(?:please|can you|could you),? )*(?:remember|memori[sz]e|(?:keep|bear) in mind|don['’]?t forget)\b"
    r"(?! to\b(?! always| never))|[,;—–-] *(?:so |and )?(?:please )?remember (?:that|this|it)\W*$",
    re.IGNORECASE,
)
# The model takes "don't store this" for a request to store, and keeping it would be a leak.
_OFF_THE_RECORD = re.compile(
    r"\boff the record\b|\b(?:do(?:n['’]?t| not)|never|no need to) (?:\w+ )?"
    r"(?:remember|memori[sz]e|(?:store|save|keep|note|record|write down) (?:any of )?(?:this|that|"
    r"it)\b(?! in mind))",
    re.IGNORECASE,
)
_OF_THIS_PLACE = re.compile(
    r"\b(?:here|(?:this|the|our) (?:repo|repository|project|code ?base|app|service))\b", re.IGNORECASE
)


class _Sentence(NamedTuple):
    text: str
    sort: str
    by_sort: dict[str, float]
    flaw: str | None = None

    def chance(self, *sorts: str) -> float:
        return 0.0 if self.sort == "question" else sum(self.by_sort[sort] for sort in sorts)


class _NotKept(Exception):
    """Its message is an entry of `Learned.refused`."""


def learn(
    session: Session,
    prompt: str,
    conversation: str | None,
    project: str | None,
    namespace: str | None,
    folder: str | None,
) -> Learned:
    with session.read() as snapshot:
        excluded = is_excluded(snapshot, folder) if folder else is_project_excluded(snapshot, project)
        if excluded or not read_setting(snapshot, "learn_from_prompts"):
            return Learned([], [])
        captures = read_setting(snapshot, "capture_conversations")
    namespace = session.namespace_to_write(namespace)
    if _OFF_THE_RECORD.search(prompt):
        return Learned([], [])
    sentences = list(map(_read, own_sentences(prompt, _leads_to_own_words)))
    asked = set(_asked_for(sentences))
    rules = {at for at, it in enumerate(sentences) if it.chance("instruction", "request") >= _KEPT_FROM}
    wanted = [at for at in sorted(asked | rules) if not sentences[at].flaw][:_MOST_KEPT]
    refused = [sentences[at].flaw or _TOO_MANY for at in sorted(asked) if at not in wanted]
    kept, suggested = [], []
    for position, sentence in enumerate(sentences):
        confidence = sentence.chance(*_SUGGESTED, "instruction", "request")
        if sentence.flaw or not (position in wanted or (captures and confidence >= _SUGGESTED_FROM)):
            continue
        text = _as_a_claim(sentence.text)
        sort = _sorted(text).sort if sentence.sort == "request" else sentence.sort
        kind: Kind = "opinion" if sort in _OPINIONS else "fact"
        place = None if _is_about_the_user(session, text, sort) else project
        text = _as_first_typed(session, text, namespace, place)
        if position in wanted:
            try:
                kept += _keep(session, text, kind, namespace, place)
            except _NotKept as refusal:
                refused += [str(refusal)] if position in asked else []
        elif suggest(
            session,
            text,
            kind,
            confidence,
            namespace=namespace,
            project=place,
            conversation=conversation,
        ):
            suggested.append(text)
    new = [it.memory for it in kept if it.status == "stored"]
    replaced = [old for it in kept if it.status == "stored" for old in it.replaced]
    return Learned(new, suggested, replaced, [*dict.fromkeys(refused)])


def _read(said: Said) -> _Sentence:
    # Like a question, another language is never kept, and "Remember that." does not reach past it.
    sentence = _sorted(said.text) if is_english(said.text) else _Sentence("", "question", {})
    return sentence._replace(flaw=said.flaw)


def _sorted(text: str) -> _Sentence:
    reading = read(text)
    is_polite = sum(map(reading.by_sort.__getitem__, _ASKING)) >= _ASKS_POLITELY_FROM
    is_question = (text.endswith("?") and not is_polite) or _ASKS_THE_MEMORY.search(text)
    return _Sentence(text, "question" if is_question else reading.sort, reading.by_sort)


def _leads_to_own_words(lead: str) -> bool:
    return _sorted(f"{lead}:").chance("pointer", "request", "instruction", "decision") >= _KEPT_FROM


def _asked_for(sentences: Sequence[_Sentence]) -> Iterator[int]:
    """ "Remember that." means the statements before it, and "Remember this:" those after it."""
    for position, sentence in enumerate(sentences):
        words = _OPENING.sub("", sentence.text)
        # Of a flawed sentence the model has seen only a part, so plain words are enough.
        if sentence.flaw and sentence.sort != "question" and _PLAIN_REQUEST.search(words):
            yield position
        elif sentence.chance("instruction", "request") >= _KEPT_FROM:
            if sentence.sort == "request" or _REQUEST.search(words):
                yield position
        elif not sentence.flaw and sentence.chance("pointer") >= _KEPT_FROM:
            ahead = sentence.text.endswith(":") or position == 0
            beside = range(position + 1, len(sentences)) if ahead else range(position - 1, -1, -1)
            for step, other in enumerate(beside):
                if sentences[other].sort in ("question", "pointer") or (
                    step and sentences[other].sort == "passing"
                ):
                    break
                if sentences[other].flaw:
                    yield other
                    break
                # What is only "that" or "it" was said in an earlier turn.
                if len(sentences[other].text.split()) > 2:
                    yield other


def _as_a_claim(sentence: str) -> str:
    text = _OPENING.sub("", sentence)
    if len((bare := _REQUEST.sub("", text)).split()) > 1 and bare != text:
        text = re.sub(r"(?:,? please)?\?$", ".", bare)
    first = text.partition(" ")[0]
    # "pnpm" and "db-1" are spelt as they are.
    return (
        text[0].upper() + text[1:] if first.isalpha() and sentence[0].isupper() and first.islower() else text
    )


def _as_first_typed(session: Session, text: str, namespace: str, project: str | None) -> str:
    """Return the wording of a memory that differs only in case or end punctuation, even a forgotten one."""
    vector = understand(text, session.engine.embedder(), local_day(session.now())).vector
    if vector is None:
        return text
    with session.view(MEMORIES) as view:
        index, snapshot = view.index, view.snapshot
        allowed = Filter(namespace=namespace).mask(index.catalogue, snapshot)
        passages = index.vectors.nearest(vector, index.passages_of(allowed), _LOOK_ALIKES)
        for row in view.records(index.owners[passages]) if len(passages) else ():
            if as_retyped(row["text"]) == as_retyped(text) and same_text_in(
                snapshot, namespace, row["text"], project
            ):
                return str(row["text"])
    return text


def _is_about_the_user(session: Session, text: str, sort: str) -> bool:
    if _OF_THIS_PLACE.search(text):
        return False
    return (
        sort in ("identity", "constraint", "personal") or are_personal(session.engine.embedder(), [text])[0]
    )


def _keep(session: Session, text: str, kind: Kind, namespace: str, project: str | None) -> list[Stored]:
    """What the user has forgotten or shredded, a hook never brings back."""
    with session.read() as snapshot:
        erased = ErasedTexts(snapshot).bars(
            {"namespace": namespace, "project": project, "digest": digest(text)}
        )
        binned = any(row["forgotten"] for row in same_text_in(snapshot, namespace, text, project))
    if erased or binned:
        raise _NotKept("was forgotten earlier")
    try:
        draft = store.Drafter(session).draft(text, SOURCE, kind, namespace=namespace, project=project)
    except NotOneClaim:
        raise _NotKept(TOO_LONG) from None
    return store.store(session, [draft])
