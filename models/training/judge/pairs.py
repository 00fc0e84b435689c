"""Training pairs, drawn from the groups in `data/changes/`. The README explains the signs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

DATA = Path(__file__).with_name("data") / "changes"
BEARING = Path(__file__).parents[1] / "bearing" / "data"

REPLACES, REPEATS, BESIDE, UNCLEAR = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.5, 0.0, 0.5)
# A near miss may well say the same again, or say less.
NEAR_MISS = (0.0, 0.03, 0.97)

_TITLES = (
    *("Notes", "Memory", "Handbook", "Juniper", "Project Osprey", "Household", "Onboarding guide", "Runbook"),
    *("About me", "Team wiki", "Weekly log", "Things to know", "Client file", "Conventions"),
)
_SECTIONS = (
    *("Overview", "Background", "Setup", "Details", "People", "Decisions", "Facts", "Preferences", "Status"),
    *("Key points", "Day to day", "Other", "Good to know", "General", "Rules", "Context and history"),
)

Group = dict[str, list[str]]


class Pair(NamedTuple):
    """`protected` is None where the data does not say."""

    older: str
    newer: str
    verdict: tuple[float, float, float]
    protected: bool | None = None


def read_groups() -> list[Group]:
    groups = []
    for file in sorted(DATA.glob("*.txt")):
        for block in file.read_text(encoding="utf-8").split("\n\n"):
            group = defaultdict(list)
            for sign, text in re.findall(r"^([=*>!x+?&]) (.+)$", block, re.MULTILINE):
                group[sign].append(text)
            groups.append(group)
    return groups


def draw(groups: list[Group], chance: Random) -> list[Pair]:
    """Return about one pair for each line, shuffled. Each draw pairs and respells the lines anew."""
    pairs = [
        pair._replace(older=_respelled(pair.older, chance), newer=_respelled(pair.newer, chance))
        for group in groups
        for pair in (_together(group["&"], chance) if group["&"] else _around_a_change(group, chance))
    ]
    chance.shuffle(pairs)
    return pairs


def neighbours(chance: Random, each: int) -> list[Pair]:
    """Pair lines of one subject that are about different things, as most of a vault's neighbours are."""
    subjects = [
        [
            (number, text)
            for number, block in enumerate(file.read_text("utf-8").split("\n\n"))
            for text in re.findall(r"^[=*] (.+)$", block, re.MULTILINE)
        ]
        for file in sorted(DATA.glob("*.txt"))
    ]
    for file in sorted(BEARING.glob("*.txt")):
        lines = re.findall(r"^- (.+)$", file.read_text("utf-8"), re.MULTILINE)
        subjects.append([*enumerate(text for line in lines for text in line.split(" | "))])
    pairs = []
    for lines in subjects:
        words = {text: {word[:5] for word in re.findall(r"\w{4,}", text.lower())} for _, text in lines}
        for group, newer in lines:
            # Those that share half their words may well be about one thing.
            shared = [
                (len(words[newer] & words[it]), chance.random(), it) for other, it in lines if other != group
            ]
            near = sorted(it for it in shared if 2 * it[0] < min(len(words[newer]), len(words[it[2]])) + 1)
            pairs += (Pair(older, newer, BESIDE) for *_, older in near[-each:])
    return chance.sample(pairs, len(pairs))


def under_headings(pairs: list[Pair], share: float, chance: Random) -> list[Pair]:
    """Put some pairs under a note's headings, as an import does. What they share must not sway a verdict."""

    def headed(pair: Pair) -> Pair:
        title = chance.choice(_TITLES)
        ours, theirs = (f"{title}: {section}: " for section in chance.sample(_SECTIONS, 2))
        if chance.random() < 0.4:
            ours = theirs = f"{title}: "
        elif pair.verdict[2] < 0.9 or chance.random() < 0.5:
            theirs = ours
        return pair._replace(older=ours + pair.older, newer=theirs + pair.newer)

    return [headed(pair) if chance.random() < share else pair for pair in pairs]


def _around_a_change(group: Group, chance: Random) -> Iterator[Pair]:
    if not (olders := group["="] + group["*"]):
        return
    protected = bool(group["*"])
    for sign, verdict in {">": REPLACES, "!": REPLACES, "x": REPLACES, "+": NEAR_MISS, "?": UNCLEAR}.items():
        for newer in group[sign]:
            older = chance.choice(olders)
            # Two plain values outdate each other, and a told change is outdated in its turn.
            if chance.random() < {">": 0.3, "!": 0.08}.get(sign, 0):
                yield Pair(newer, older, verdict)
            elif sign == ">" and chance.random() < 0.5:
                yield Pair(older, _as_news(newer, chance), verdict, protected)
            else:
                yield Pair(older, newer, verdict, protected)
    if len(olders) > 1 and chance.random() < 0.5:
        yield Pair(*chance.sample(olders, 2), REPEATS, protected)
    if len(news := group[">"] + group["!"]) > 1 and chance.random() < 0.35:
        yield Pair(*chance.sample(news, 2), REPEATS)


def _as_news(text: str, chance: Random) -> str:
    """Near misses say "now" far more often than changes do, which must not count against a change."""
    ways = [
        re.sub(r"\b(is|are|am|I|[Ww]e) ", r"\1 now ", text, count=1),
        re.sub(r" (?=[a-z]{2,}[^su\W]s [^.]+)", " now ", text, count=1),
        re.sub(r"\.?$", " now.", text, count=1),
    ]
    return chance.choice([way for way in ways if way != text])


def _together(lines: list[str], chance: Random) -> Iterator[Pair]:
    """Pair each line with one that shares many words, as a vault would."""
    words = {line: set(re.findall(r"\w{3,}", line.lower())) for line in lines}
    for line in chance.sample(lines, round(0.7 * len(lines))):
        others = sorted((o for o in lines if o != line), key=lambda other: -len(words[line] & words[other]))
        yield Pair(chance.choice(others[:3]), line, BESIDE)


def _respelled(text: str, chance: Random) -> str:
    if chance.random() < 0.05:
        text = text.lower()
    if chance.random() < 0.12:
        text = text.removesuffix(".")
    return text
