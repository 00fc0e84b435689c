"""How often search finds the right fact, turn and dialogue, through the public API.

python benchmarks/recall.py PATH/locomo10.json [--task facts|turns] [--fast-only]
"""

from __future__ import annotations

import argparse
import math
import re
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import Stemmer

from compartment import Vault
from locomo import Sample, read_samples

CUTOFFS = (1, 5, 10)
TURNS_FOR_DIALOGUES = 100
OFF_SUBJECT = (Path(__file__).parent / "data" / "off-subject.txt").read_text(encoding="utf-8").splitlines()

Search = Callable[[str], Sequence[str]]


@dataclass
class Tally:
    """For each question, the place of its first right item and the time that the search took."""

    places: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def add(self, found: Iterable[str], right: set[str], seconds: float) -> None:
        self.places.append(next((place for place, item in enumerate(found) if item in right), math.inf))
        self.seconds.append(seconds)

    def cells(self) -> str:
        hits = (statistics.fmean(place < cutoff for place in self.places) for cutoff in CUTOFFS)
        median = statistics.median(self.seconds) * 1000
        return f"{len(self.places):9}" + "".join(f"{hit:8.3f}" for hit in hits) + f"{median:10.1f}"


@dataclass
class Results:
    tallies: dict[tuple[str, str], Tally] = field(default_factory=lambda: defaultdict(Tally))
    silent: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))


class Bm25:
    """The keyword-only baseline: stemmed BM25 with k1 0.9 and b 0.4. It shares no code with the product."""

    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        documents = [(name, Counter(self._terms(text))) for name, text in texts]
        self._names = [name for name, _ in documents]
        average = statistics.fmean(counts.total() for _, counts in documents)
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for number, (_, counts) in enumerate(documents):
            damping = 0.9 * (0.6 + 0.4 * counts.total() / average)
            for term, count in counts.items():
                self._postings[term][number] = count / (count + damping)

    def __call__(self, query: str) -> list[str]:
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(self._terms(query)):
            holders = self._postings.get(term, {})
            rarity = math.log1p((len(self._names) - len(holders) + 0.5) / (len(holders) + 0.5))
            for number, weight in holders.items():
                scores[number] += rarity * weight
        ranked = sorted(scores, key=lambda number: (-scores[number], number))
        return [self._names[number] for number in ranked[:TURNS_FOR_DIALOGUES]]

    def _terms(self, text: str) -> list[str]:
        return self._stemmer.stemWords(re.findall(r"\w+", text.lower()))


def timed(search: Search, question: str) -> tuple[Sequence[str], float]:
    started = time.perf_counter()
    return search(question), time.perf_counter() - started


def modes(find: Callable[..., Search], thorough: bool) -> dict[str, Search]:
    searches = {"fast": find(min_relevance=0), "fast, default cut": find()}
    return searches | ({"thorough": find(min_relevance=0, thorough=True)} if thorough else {})


def measure_facts(vault: Vault, sample: Sample, thorough: bool, results: Results) -> None:
    vault.settings["max_memory_chars"] = 0
    stored = vault.store_many({"text": fact.text, "discovered": fact.at.date()} for fact in sample.facts)
    facts = [(result.memory.id, fact) for result, fact in zip(stored, sample.facts, strict=True)]

    def find(**options: object) -> Search:
        return lambda query: [hit.memory.id for hit in vault.search(query, top_k=max(CUTOFFS), **options)]

    searches = {"keywords only": Bm25((id, fact.text) for id, fact in facts), **modes(find, thorough)}
    for mode, search in searches.items():
        for question in sample.questions:
            right = {id for id, fact in facts if fact.evidence & question.evidence}
            if question.answerable and right:
                found, seconds = timed(search, question.text)
                results.tallies["facts", mode].add(found, right, seconds)
    results.silent["facts"] += (not vault.search(query) for query in OFF_SUBJECT)


def measure_turns(vault: Vault, sample: Sample, thorough: bool, results: Results) -> None:
    """One search for the top 100 turns serves both the turns task and the dialogues task."""
    for name, turns in sample.dialogues.items():
        vault.conversations.add(name, turns)
    dialogue_of = {turn["id"]: name for name, turns in sample.dialogues.items() for turn in turns}

    def find(**options: object) -> Search:
        search = vault.conversations.search
        return lambda query: [hit.turn.id for hit in search(query, top_k=TURNS_FOR_DIALOGUES, **options)]

    windows = turn_keywords(sample, reach=1)
    for mode, search in {"keywords only": turn_keywords(sample, reach=0), **modes(find, thorough)}.items():
        for question in sample.questions:
            right = dialogue_of.keys() & question.evidence
            found, seconds = timed(search, question.text)
            if question.answerable and right:
                results.tallies["turns", mode].add(found, right, seconds)
            if mode == "keywords only":
                found, seconds = timed(windows, question.text)
            dialogues = dict.fromkeys(dialogue_of[id] for id in found)
            results.tallies["dialogues", mode].add(dialogues, {dialogue_of[id] for id in right}, seconds)
    results.silent["turns"] += (not vault.conversations.search(query) for query in OFF_SUBJECT)


def turn_keywords(sample: Sample, reach: int) -> Bm25:
    """Index each turn together with the `reach` turns on either side of it."""
    return Bm25(
        (
            turn["id"],
            " ".join(f"{t['speaker']}: {t['text']}" for t in turns[max(at - reach, 0) : at + reach + 1]),
        )
        for turns in sample.dialogues.values()
        for at, turn in enumerate(turns)
    )


def show(results: Results) -> None:
    print(f"{'task':11}{'search':18}questions" + "".join(f"{f'hit@{k}':>8}" for k in CUTOFFS) + "  ms/query")
    for task in ("facts", "turns", "dialogues"):
        for (measured, mode), tally in results.tallies.items():
            if measured == task:
                print(f"{task:11}{mode:18}{tally.cells()}")
    for task, silent in results.silent.items():
        print(f"Off-subject questions that find no {task}: {statistics.fmean(silent):.1%} of {len(silent)}")


def main() -> None:
    measures = {"facts": measure_facts, "turns": measure_turns}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="locomo10.json, or a part of it in the same shape")
    parser.add_argument("--task", choices=measures, help="only this one; turns includes dialogues")
    parser.add_argument("--fast-only", action="store_true", help="leave out thorough search, the slow part")
    arguments = parser.parse_args()
    try:
        samples = read_samples(arguments.data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{arguments.data} cannot be read as LoCoMo: {error!r}")
    results = Results()
    for sample in samples:
        with (
            tempfile.TemporaryDirectory() as folder,
            Vault.create(Path(folder, "b.vault"), "benchmark") as vault,
        ):
            for task in [arguments.task] if arguments.task else measures:
                measures[task](vault, sample, not arguments.fast_only, results)
    show(results)


if __name__ == "__main__":
    main()
