"""What the prompt hook keeps of what users write, through `briefing.learn`.

python benchmarks/learning.py [--set tuning]
"""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import fmean

from changes import Figures, new_vault, show

DATA = Path(__file__).with_name("data") / "learning"


def learning(name: str) -> Figures:
    """A line is a label, a prompt and, after `=>`, words of each sentence that is worth keeping."""
    wanted, kept, suggested = [], [], []
    with new_vault() as vault:
        vault.settings["capture_conversations"] = True
        for number, line in enumerate((DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()):
            if line.startswith("#"):
                continue
            label, _, rest = line.partition(" ")
            prompt, _, words = rest.replace("\\n", "\n").partition(" => ")
            learned = vault.briefing.learn(prompt, namespace=str(number))
            marks = [mark.casefold() for mark in words.split(" ; ") if mark]
            texts = [memory.text.casefold() for memory in learned.kept]
            kept += (any(mark in text for mark in marks) for text in texts)
            wanted += (any(mark in text for text in texts) for mark in marks if label == "keep")
            suggested += [bool(learned.suggested or texts)] * (label == "suggest")
    return {
        "of what is kept, worth keeping": fmean(kept),
        "of rules and requests, kept": fmean(wanted),
        "of decisions and personal facts, suggested": fmean(suggested),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=["test", "tuning"], default="test")
    show(learning(parser.parse_args().set))
