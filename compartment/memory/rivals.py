"""Finding the few memories that a new one could outdate, and putting each pair before the judge."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from compartment.core.scope import labels_of
from compartment.core.session import Session
from compartment.embedding.judge import ONE_CLAIM_CHARS, Judgement, judge
from compartment.memory import judgements
from compartment.memory.table import MEMORIES, TABLE, in_state, is_binned
from compartment.memory.timeline import share_a_frame, substance
from compartment.search.arrays import Mask
from compartment.search.index import View
from compartment.search.ranking import Match, Query, best_of_each
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot
from compartment.text.language import is_english
from compartment.text.terms import query_terms

_MAX_RIVALS = 3
_MAX_RELATED = 3
# Nearness is the cosine, on the scale of the English model, plus this much for having all the rare words.
_WORDING = 0.3
_ENGLISH_RELATED = 0.6
_LEAST_NEARNESS = 0.33
# Two places or two people pull a change's vectors apart. So less will do where a rare word is shared.
_LEAST_WITH_A_WORD, _A_WORD = 0.22, 0.05
# In a large vault everything has neighbours. There a rival leads the one at this place by this share,
# or is all but the same.
_CROWD = 5
_LEAD = 0.35
_ALL_BUT_THE_SAME = 1.05
# The pieces of one note share their headings, so they look more alike than they are.
_WITHIN_A_NOTE = 0.95
# As an import writes it: "Headings: Column: first cell; Column: second cell".
_TABLE_ROW = re.compile(r"(?P<lead>.{1,1000}?): (?P<first>(?:(?!: )[^;]){1,200}); (?P<column>[^;:]{1,100}): ")


@dataclass(frozen=True)
class Subject:
    """A memory to judge. A repeat was said `again` on some day. One kept `apart` gets no guesses."""

    key: int
    again: date | None = None
    apart: bool = False


@dataclass(frozen=True)
class Neighbour:
    """A `rival` is near enough to be judged, and a `related` one to be shown to the writer."""

    row: Row
    rival: bool
    related: bool


@dataclass
class Findings:
    """`older` holds the memories that the subject was guessed to outdate, in either tier.

    `subject` is set if a guess has changed anything. It and `older` are then as the guess left them.
    """

    subject: Row | None = None
    readable: bool = True
    older: list[Row] = field(default_factory=list)
    repeats: list[Row] = field(default_factory=list)
    related: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class _Pair:
    older: Row
    newer: Row
    #: The most that the judge's word can count for here.
    at_most: judgements.Guess


def judge_in_turn(session: Session, subjects: Sequence[Subject]) -> Iterator[Findings]:
    """Judge each memory as if it had just been stored: against all but those that come after it here."""
    waiting = None
    if len(subjects) > 1:
        waiting = np.zeros(max(subject.key for subject in subjects) + 2, np.bool_)
        waiting[[subject.key for subject in subjects if subject.again is None]] = True
    for subject in subjects:
        if waiting is not None:
            waiting[subject.key] = False
        yield _judge(session, subject, waiting)


def _judge(session: Session, subject: Subject, waiting: Mask | None) -> Findings:
    # A view for each memory, so that searches get their turn during a long batch.
    with session.view(MEMORIES) as view:
        snapshot = view.snapshot
        row = next(iter(snapshot.by_keys(TABLE, [subject.key])), None)
        if (
            row is None
            or row["slot"]
            or is_binned(row, snapshot)
            or (row["superseded_by"] and not subject.again)
        ):
            return Findings()
        near = neighbours(view, row, waiting)
        readable = is_english(row["text"])
        # An edit, or a repeat, may have made an earlier guess wrong.
        others = [each.row for each in near if each.rival and readable and _may_judge(row, each)]
        others += judgements.guessed_partners(snapshot, row["id"])
        pairs = [
            pair
            for other in {other["key"]: other for other in others}.values()
            if (pair := _pair(snapshot, subject, row, other))
        ]
    judged = [(pair, _judgement(pair)) for pair in pairs]
    findings = Findings(readable=readable, related=[each.row for each in near if each.related][:_MAX_RELATED])
    for pair, judgement in judged:
        other = pair.older if pair.newer is row else pair.newer
        if judgement.verdict == "repeats":
            findings.repeats.append(other)
        elif judgement.verdict != "beside" and not subject.apart:
            findings.older.append(pair.older)
    if _keep(session, subject, judged):
        with session.read() as snapshot:
            findings.subject = next(iter(snapshot.by_keys(TABLE, [subject.key])), None)
            # What an earlier write retired is no news.
            news = [it["key"] for it in findings.older if it is not row and not it["superseded_by"]]
            findings.older = snapshot.by_keys(TABLE, news)
        if findings.subject and findings.subject["superseded_by"] and not subject.again:
            findings.subject = _place_in_history(session, subject, findings.subject)
    return findings


def _place_in_history(session: Session, subject: Subject, row: Row) -> Row | None:
    """Hold an old note against what came just before and just after it, which is no longer live."""
    with session.read() as snapshot:
        line = sorted(judgements.line_up_to(snapshot, row["superseded_by"]), key=_age)
        before = [it for it in line if it["discovered"] < row["discovered"]]
        after = [it for it in line if it["discovered"] > row["discovered"]]
        pairs = [pair for it in (*before[-1:], *after[:1]) if (pair := _pair(snapshot, subject, row, it))]
    if not _keep(session, subject, [(pair, _judgement(pair)) for pair in pairs]):
        return row
    with session.read() as snapshot:
        return next(iter(snapshot.by_keys(TABLE, [subject.key])), None)


def _age(row: Row) -> tuple[str, int, int]:
    return row["discovered"], row["created"], row["key"]


def neighbours(view: View, row: Row, waiting: Mask | None = None) -> list[Neighbour]:
    """Return the live memories nearest to this one by meaning and rare words, the nearest first."""
    index, catalogue = view.index, view.index.catalogue
    allowed = view.visible & in_state(catalogue, view.snapshot, "live") & ~catalogue["reference"]
    # What a key holds changes only when its caller says so.
    allowed &= catalogue.equals("namespace", row["namespace"]) & ~catalogue["keyed"]
    if row["project"] is not None:
        allowed &= catalogue.where("project", {None, *labels_of(view.snapshot, row["project"])}.__contains__)
    if waiting is not None:
        allowed &= ~waiting.take(catalogue["key"], mode="clip")
    own = catalogue.rows_of([row["key"]])
    allowed[own] = False
    passage = index.first_passages(own)
    vector = index.vectors.unit(passage)[0] if index.vectors.readable(passage)[0] else None
    words = query_terms(row["text"][:1000]).words
    match = Match(view, Query(row["text"], words, [], vector, None, browses=False))
    passages, cosines, coverage = match.nearest(allowed, _CROWD + 1)
    calibration = view.calibration
    nearness = (cosines - calibration.unrelated) * (_ENGLISH_RELATED / calibration.span) + _WORDING * coverage
    order = best_of_each(index.owners[passages], nearness)
    crowd = nearness[order[_CROWD]] if len(order) > _CROWD else 0
    order = order[:_CROWD]
    least = np.where(coverage[order] >= _A_WORD, _LEAST_WITH_A_WORD, _LEAST_NEARNESS)
    rival = nearness[order] >= np.maximum(least, crowd * (1 + _LEAD))
    rival[:1] |= nearness[order[:1]] >= _ALL_BUT_THE_SAME
    rival[_MAX_RIVALS:] = False
    related = cosines[order] >= calibration.related
    if vector is None:
        ours, *theirs = (substance(each["terms"]) for each in view.passages(np.r_[passage, passages[order]]))
        related = np.array([share_a_frame(ours, each) for each in theirs], np.bool_)
    kept = rival | related
    rows = view.records(index.owners[passages[order[kept]]]) if kept.any() else []
    return [Neighbour(*each) for each in zip(rows, rival[kept].tolist(), related[kept].tolist(), strict=True)]


def _may_judge(row: Row, other: Neighbour) -> bool:
    """The judge has learned on single claims, and sees changes in long texts that have little in common."""
    return other.related or max(len(row["text"]), len(other.row["text"])) <= ONE_CLAIM_CHARS


def _pair(snapshot: Snapshot, subject: Subject, row: Row, other: Row) -> _Pair | None:
    held = judgements.verdict_on(snapshot, row["id"], other["id"])
    if held and not judgements.is_guess(held):
        return None
    # A repeat that keeps all as it is does not overrule an earlier guess.
    if held and subject.apart and other["superseded_by"]:
        return None
    older, newer = sorted((row, other), key=_age)
    if subject.again and subject.again.isoformat() >= other["discovered"]:
        older, newer = other, row
    elif held and held["newer"] == older["id"] and older["confirmed"] > newer["created"]:
        # An earlier repeat turned the pair round.
        older, newer = newer, older
    in_reach = judgements.reaches(snapshot, newer["project"], older["project"])
    if newer["quarantined"] or not in_reach or _are_rows_of_one_table(older, newer):
        return _Pair(older, newer, "withdrawn") if held else None
    # A project may well keep to its own way when the user's general one changes.
    return _Pair(older, newer, "unsure" if older["project"] and not newer["project"] else "sure")


def _are_pieces_of_one_note(one: Row, other: Row) -> bool:
    marks = {(row["source"], row["created"], row["text"].partition(": ")[0]) for row in (one, other)}
    return bool(one["source"]) and len(marks) == 1


def _are_rows_of_one_table(one: Row, other: Row) -> bool:
    """Rows that a note gave at one time stand side by side, though each reads as a change of the last."""
    if not one["source"] or any(one[it] != other[it] for it in ("source", "discovered")):
        return False
    ours, theirs = (_TABLE_ROW.match(row["text"]) for row in (one, other))
    if not (ours and theirs) or ours["first"] == theirs["first"]:
        return False
    return ours.group("lead", "column") == theirs.group("lead", "column")


def _judgement(pair: _Pair) -> Judgement:
    older, newer = pair.older["text"], pair.newer["text"]
    if pair.at_most == "withdrawn" or not (is_english(older) and is_english(newer)):
        return Judgement("beside", 0)
    judgement = judge(older, newer)
    is_faint = judgement.verdict == "unsure" and judgement.confidence < _WITHIN_A_NOTE
    return (
        Judgement("beside", 0) if is_faint and _are_pieces_of_one_note(pair.older, pair.newer) else judgement
    )


def _keep(session: Session, subject: Subject, judged: Sequence[tuple[_Pair, Judgement]]) -> bool:
    """Return whether there was anything to keep. Most stores outdate nothing, and need no second commit."""
    if not judged:
        return False
    with session.read() as snapshot:
        news = [
            (pair, judgement)
            for pair, judgement in judged
            if judgement.verdict in ("sure", "unsure")
            or judgements.verdict_on(snapshot, pair.older["id"], pair.newer["id"])
        ]
    if not news:
        return False
    with session.write() as transaction:
        for pair, judgement in news:
            # One of them may have been reworded or shredded while the judge read them.
            if len(transaction.by_keys(TABLE, [pair.older["key"], pair.newer["key"]])) < 2:
                continue
            tier = _tier(pair, judgement)
            if subject.apart and tier != "withdrawn":
                judgements.decide(transaction, pair.older, pair.newer, yes=False)
            else:
                judgements.guess(transaction, pair.older, pair.newer, tier, judgement.confidence)
        judgements.reconcile(transaction, {row["id"] for pair, _ in news for row in (pair.older, pair.newer)})
    return True


def _tier(pair: _Pair, judgement: Judgement) -> judgements.Guess:
    if judgement.verdict == "sure":
        return pair.at_most
    return "unsure" if judgement.verdict == "unsure" else "withdrawn"
