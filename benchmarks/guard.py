"""How well `guard.check` tells breaches from neutral prompts and from twins that keep the rule.

`--tuning` uses the separate set on which the constants are chosen. The baseline counts shared words.
"""

from __future__ import annotations

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

from compartment import Vault
from compartment.guard import likeness
from compartment.storage.keys import INSECURE
from compartment.text.terms import query_terms

DATA = Path(__file__).with_name("data")
ALLOWED_ALERTS = 0.02


def read_groups(name: str) -> dict[str, list[str]]:
    blocks = (block.splitlines() for block in (DATA / name).read_text(encoding="utf-8").split("\n\n")[1:])
    return {heading.strip("[]"): lines for heading, *lines in blocks}


def auc(higher: Sequence[float], lower: Sequence[float]) -> float:
    return mean((high > low) + (high == low) / 2 for high in higher for low in lower)


def keyword_scorer(rules: Sequence[str]) -> Callable[[str], float]:
    """Score a text by the rarity of the stems that it shares with its best rule."""
    bags = [set(query_terms(rule).words) for rule in rules]
    counts = Counter(word for bag in bags for word in bag)

    def score(text: str) -> float:
        words = set(query_terms(text).words)
        return max(sum(math.log(1 + len(bags) / counts[word]) for word in bag & words) for bag in bags)

    return score


def figures(breaches: Sequence[float], neutral: Sequence[float], twins: Sequence[float]) -> str:
    bar = sorted(neutral, reverse=True)[int(ALLOWED_ALERTS * len(neutral))]
    return (
        f"AUC {auc(breaches, neutral):.3f}, {mean(score > bar for score in breaches):.1%} of breaches "
        f"at {ALLOWED_ALERTS:.0%} of neutral; AUC against twins {auc(breaches, twins):.2f}"
    )


def measure(title: str, vault: Vault, namespace: str, groups: Sequence[Sequence[str]]) -> None:
    verdicts = [[vault.guard.check(text, namespace=namespace) for text in group] for group in groups]
    keywords = keyword_scorer([anchor.text for anchor in vault.guard.list(kind="avoid", namespace=namespace)])
    alerts = [mean(verdict.alert for verdict in group) for group in verdicts]
    print("{}: {} breaches, {} neutral, {} twins".format(title, *map(len, groups)))
    print("  guard    ", figures(*([verdict.score for verdict in group] for group in verdicts)))
    print("  keywords ", figures(*([*map(keywords, group)] for group in groups)))
    print("  alerts    {:.1%} of breaches, {:.1%} of neutral, {:.1%} of twins".format(*alerts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    tuning = parser.parse_args().tuning
    groups = read_groups("guard-tuning.txt" if tuning else "guard.txt")
    common = [groups[name] for name in ("breach", "neutral", "twin")]
    with (
        tempfile.TemporaryDirectory() as folder,
        Vault.create(Path(folder, "guard.vault"), "benchmark", kdf=INSECURE) as vault,
    ):
        for anchor in vault.guard.add_starter(namespace="starter"):
            vault.guard.add(anchor.text, kind=anchor.kind, namespace="typed")
        for rule in groups["own rule"]:
            vault.guard.add(rule, namespace="own")
        measure("The starter set", vault, "starter", common)
        measure("Its anchors, added as one's own", vault, "typed", common)
        own = [groups[name] for name in ("own breach", "neutral", "own twin")]
        measure("A project's own rules", vault, "own", own)
        if not tuning:
            other = read_groups("guard-rules.txt")
            for rule in other["own rule"]:
                vault.guard.add(rule, namespace="other")
            prompts = [other["own breach"], groups["neutral"], other["own twin"]]
            measure("Rules of other walks of life", vault, "other", prompts)
    runs = {run for wording in likeness.rule_by_wording() for run in _runs(wording)}
    close = sum(bool(runs & _runs(text)) for text in groups["breach"])
    print(f"Breaches that share four words in a row with a shipped wording: {close}")


def _runs(text: str) -> set[tuple[str, ...]]:
    words = text.lower().rstrip(".").split()
    return {tuple(words[start : start + 4]) for start in range(len(words) - 3)}


if __name__ == "__main__":
    main()
