"""How well a vault notices that a memory is out of date, through the public API.

python benchmarks/changes.py [--set tuning]
"""

from __future__ import annotations

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from compartment import KdfProfile, Vault

DATA = Path(__file__).with_name("data") / "changes"
_MONTHS_AGO = datetime.now().astimezone().date() - timedelta(days=90)

Figures = dict[str, float]


def read(name: str) -> list[list[str]]:
    lines = (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [[field.strip() for field in line.split("|")] for line in lines if line.count("|") == 3]


@contextmanager
def new_vault() -> Iterator[Vault]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Vault.create(Path(folder, "changes.vault"), "a passphrase", kdf=KdfProfile.INSECURE) as vault,
    ):
        yield vault


def pairs(rows: list[list[str]]) -> Figures:
    """Store each pair in a namespace of its own. The query is the older text, which favours the older."""
    counts: Counter[tuple[str, str]] = Counter()
    with new_vault() as vault:
        for number, (label, kind, older, newer) in enumerate(rows):
            place = {"kind": kind, "namespace": f"pair-{number}"}
            old = vault.store(older, discovered=_MONTHS_AGO, **place).memory
            new = vault.store(newer, **place).memory
            old = vault.get(old.id)
            counts[label, "all"] += 1
            counts[label, "superseded"] += bool(old.superseded_by)
            counts[label, "unsure"] += bool(old.outdated_by)
            if label == "change":
                counts[label, "first"] += (
                    vault.search(older, namespace=place["namespace"])[0].memory.id == new.id
                )
    changes, coexisting = counts["change", "all"] or 1, counts["coexist", "all"] or 1
    return {
        "changes: the newer comes first": counts["change", "first"] / changes,
        "changes: the older is marked": (counts["change", "superseded"] + counts["change", "unsure"])
        / changes,
        "changes: the older is superseded": counts["change", "superseded"] / changes,
        "coexisting: one is superseded": counts["coexist", "superseded"] / coexisting,
        "coexisting: one is marked unsure": counts["coexist", "unsure"] / coexisting,
    }


def quarter(rows: list[list[str]]) -> Figures:
    """Store a quarter's memories in one vault, and put each question to the prompt hook."""
    questions = [row[1:] for row in rows if row[0] == "?"]
    with new_vault() as vault:
        stored = {
            name: vault.store(text, kind=kind, discovered=_MONTHS_AGO + timedelta(days=int(day))).memory
            for name, day, kind, text in rows
            if name != "?"
        }
        now = {name: vault.get(memory.id) for name, memory in stored.items()}
        told = [(now[old], now[new], vault.briefing.recall(question)) for old, new, question in questions]
        leads = [
            [hit.memory.id for hit in vault.search(text)][:1] == [now[new].id] for _, new, text in questions
        ]
    holding = [memory for name, memory in now.items() if name not in {old for old, _, _ in questions}]
    return {
        "quarter: the older is marked": _share(
            [bool(old.superseded_by or old.outdated_by) for old, _, _ in told]
        ),
        "quarter: search puts the newer first": _share(leads),
        "quarter: the hook tells the newer": _share([new.text in text for _, new, text in told]),
        "quarter: the hook tells only the older": _share(
            [old.text in text and new.text not in text for old, new, text in told]
        ),
        "quarter: true memories superseded": _share([bool(memory.superseded_by) for memory in holding]),
        "quarter: true memories marked unsure": _share([bool(memory.outdated_by) for memory in holding]),
    }


def _share(flags: list[bool]) -> float:
    return sum(flags) / len(flags)


def show(figures: Figures) -> None:
    for title, value in figures.items():
        print(f"{title:44}{value:7.1f}" if "memories told" in title else f"{title:44}{value:7.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=["test", "tuning"], default="test")
    name = parser.parse_args().set
    figures = pairs(read(name)) | quarter(read(f"quarter-{name}"))
    protected = pairs(read("protected"))
    figures |= {
        f"protected: the older is {how}": protected[f"changes: the older is {how}"]
        for how in ("marked", "superseded")
    }
    show(figures)


if __name__ == "__main__":
    main()
