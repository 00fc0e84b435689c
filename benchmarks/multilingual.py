"""Recall on Chinese, Russian and cross-language questions, with each model, through the public API.

    compartment models install multilingual
    python benchmarks/multilingual.py [--misses] [DATA]

The default data is model-labelled and frozen. Tune on data/multilingual-calibration.json instead.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compartment import ModelUnavailable, Vault

FROZEN = Path(__file__).parent / "data" / "multilingual.json"
MODELS = ("multilingual", "english")
TOP_K = 5


@dataclass(frozen=True)
class Outcome:
    """`rank` is the answer's place, from 1, with the cut off. `shown` is what the default cut lets by."""

    question: str
    group: str
    rank: int | None
    shown: int
    answer_shown: bool
    seconds: float


def ask_all(data: dict[str, Any], model: str) -> list[Outcome]:
    memories = {memory["id"]: memory for memory in data["memories"]}
    with (
        tempfile.TemporaryDirectory() as folder,
        Vault.create(Path(folder, "benchmark.vault"), "benchmark passphrase", model=model) as vault,
    ):
        vault.store_many(memory["text"] for memory in memories.values())
        return [ask(vault, question, memories.get(question["answer"])) for question in data["questions"]]


def ask(vault: Vault, question: dict[str, Any], answer: dict[str, Any] | None) -> Outcome:
    start = time.perf_counter()
    ranked = [hit.memory.text for hit in vault.search(question["text"], top_k=TOP_K, min_relevance=0)]
    seconds = time.perf_counter() - start
    shown = [hit.memory.text for hit in vault.search(question["text"], top_k=TOP_K)]
    if answer is None:
        return Outcome(question["text"], "off the subject", None, len(shown), False, seconds)
    group = question["language"] if question["language"] == answer["language"] else "cross-language"
    rank = ranked.index(answer["text"]) + 1 if answer["text"] in ranked else None
    return Outcome(question["text"], group, rank, len(shown), answer["text"] in shown, seconds)


def row(model: str, group: str, outcomes: list[Outcome]) -> str:
    shares = [
        statistics.mean(outcome.rank == 1 for outcome in outcomes),
        statistics.mean(outcome.rank is not None for outcome in outcomes),
        statistics.mean(outcome.answer_shown for outcome in outcomes),
    ]
    milliseconds = 1000 * statistics.median(outcome.seconds for outcome in outcomes)
    figures = "".join(f"{share:12.3f}" for share in shares)
    return f"{model:14}{group:16}{len(outcomes):9}{figures}{milliseconds:10.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=FROZEN)
    parser.add_argument("--misses", action="store_true", help="list the questions that were missed")
    arguments = parser.parse_args()
    data = json.loads(arguments.data.read_bytes())
    print(
        f"{'model':14}{'group':16}{'questions':>9}{'hit@1':>12}{'hit@5':>12}{'after cut':>12}{'p50 ms':>10}"
    )
    for model in MODELS:
        try:
            outcomes = ask_all(data, model)
        except ModelUnavailable as error:
            sys.exit(str(error))
        answerable = [outcome for outcome in outcomes if outcome.group != "off the subject"]
        for group in sorted({outcome.group for outcome in answerable}):
            print(row(model, group, [outcome for outcome in answerable if outcome.group == group]))
        print(row(model, "all", answerable))
        if off := [outcome for outcome in outcomes if outcome.group == "off the subject"]:
            print(f"{model:14}{sum(not o.shown for o in off)} of {len(off)} off the subject found nothing")
        if arguments.misses:
            print(*(f"  missed: {o.question}" for o in answerable if o.rank is None), sep="\n")


if __name__ == "__main__":
    main()
