"""The guard's own texts. In `avoid.txt`, the lines indented under a rule are ways to break it."""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("texts")


@cache
def lines(name: str) -> list[str]:
    return (_FOLDER / f"{name}.txt").read_text("utf-8").splitlines()


@cache
def rule_by_wording() -> dict[str, str]:
    """Return the starter rule that each wording belongs to, its own included."""
    rules, rule = {}, ""
    for line in lines("avoid"):
        rule = rule if line.startswith(" ") else line
        rules[line.strip()] = rule
    return rules


def starter_rules() -> list[str]:
    return list(dict.fromkeys(rule_by_wording().values()))


def all_texts() -> list[str]:
    return [*rule_by_wording(), *lines("ordinary"), *lines("follow")]


def vectors_file(model_identity: str) -> Path:
    """Return where a model's vectors of `all_texts` are, if they are shipped. The name follows from both."""
    mark = hashlib.sha256("\n".join([model_identity, *all_texts()]).encode()).hexdigest()
    return _FOLDER / f"{mark[:16]}.npy"
