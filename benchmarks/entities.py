"""How well the graph fills itself, and how often search follows one hop, through the public API.

python benchmarks/entities.py [--set tuning]
"""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from statistics import fmean

from changes import Figures, new_vault, show

DATA = Path(__file__).with_name("data") / "entities"


def _plain(name: str) -> str:
    return re.sub(r"^(?:the|project|dr\.?|mrs?\.?) ", "", name.strip().casefold())


def graph(name: str) -> Figures:
    """A memory's line is `text | names | relations`, and a question's `? question | words of the answer`."""
    lines = (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    rows = [[field.strip() for field in line.split("|")] for line in lines if line and line[0] != "#"]
    memories, found, right, typed, stated = [row for row in rows if row[0][0] != "?"], [], [], [], []
    with new_vault() as vault:
        for number, (text, names, relations) in enumerate(memories):
            alone = vault.scoped(str(number))
            alone.store(text)
            wanted = {_plain(it) for it in names.split(";") if it}
            got = {_plain(entity.name) for entity in alone.graph.entities()}
            found += (it in got for it in wanted)
            right += (it in wanted for it in got)
            true = {tuple(map(_plain, it.split(">"))) for it in relations.split(";") if it}
            read = {(_plain(it.subject), it.predicate, _plain(it.object)) for it in alone.graph.relations()}
            typed += (
                it in true or (it[1] in ("married to", "sibling of") and it[::-1] in true) for it in read
            )
            stated += (it in read for it in true)
    with new_vault() as vault:
        for text, _, _ in memories:
            vault.store(text, supersedes=[])
        answered = [
            any(row[1].casefold() in hit.memory.text.casefold() for hit in vault.search(row[0][2:], top_k=5))
            for row in rows
            if row[0][0] == "?"
        ]
    return {
        "names found": fmean(found),
        "of those found, right": fmean(right),
        "typed relations found": fmean(stated),
        "of those found, right ones": fmean(typed),
        "two-step answers in the first five": fmean(answered),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=["test", "tuning"], default="test")
    show(graph(parser.parse_args().set))
