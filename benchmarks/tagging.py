"""How well `retag` gives back tags that were hidden from it.

Each memory has its turn in a fifth that loses all of its tags, or all but the first, while the rest keep
theirs. An added tag is right if it is one of those hidden.
"""

from __future__ import annotations

import random
import tempfile
from pathlib import Path

from compartment import Vault
from compartment.storage.keys import INSECURE

DATA = Path(__file__).with_name("data") / "tagged-memories.txt"
FOLDS = 5


def labelled_vaults() -> list[dict[str, list[str]]]:
    blocks = (block.splitlines() for block in DATA.read_text(encoding="utf-8").split("\n\n"))
    pairs = ([line.split(" | ") for line in block if not line.startswith("#")] for block in blocks)
    return [{text: tags.split(",") for tags, text in block} for block in pairs]


def trial(labels: dict[str, list[str]], hidden: list[str], kept: int) -> tuple[int, int, int]:
    """Return how many tags were added, how many of them were right, and how many were hidden."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Vault.create(Path(folder, "tags.vault"), "benchmark", kdf=INSECURE) as vault,
    ):
        vault.store_many(
            {"text": text, "tags": tags[:kept] if text in hidden else tags} for text, tags in labels.items()
        )
        vault.retag()
        added = [
            (memory.text, tag) for memory in vault.list() if memory.text in hidden for tag in memory.auto_tags
        ]
    right = sum(tag in labels[text] for text, tag in added)
    return len(added), right, sum(len(labels[text][kept:]) for text in hidden)


def main() -> None:
    vaults = labelled_vaults()
    print(f"{sum(map(len, vaults))} model-labelled memories in {len(vaults)} vaults")
    for title, kept in (("all tags hidden", 0), ("all but the first hidden", 1)):
        trials = []
        for labels in vaults:
            texts = random.Random(0).sample(list(labels), len(labels))
            trials += [trial(labels, texts[fold::FOLDS], kept) for fold in range(FOLDS)]
        added, right, hidden = map(sum, zip(*trials, strict=True))
        print(f"{title:26} precision {right / added:.2f} of {added}, recall {right / hidden:.2f} of {hidden}")


if __name__ == "__main__":
    main()
