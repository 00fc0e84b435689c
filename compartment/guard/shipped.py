"""The guard's own texts. In `avoid.txt`, the lines indented under a rule are ways to break it."""

from __future__ import annotations

from functools import cache
from pathlib import Path


@cache
def lines(name: str) -> list[str]:
    return Path(__file__).with_name("texts").joinpath(f"{name}.txt").read_text("utf-8").splitlines()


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
