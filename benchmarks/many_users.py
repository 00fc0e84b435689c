"""One user's search in a vault of many users, as a ratio to the floor."""

from __future__ import annotations

import argparse
import random
import tempfile
from pathlib import Path

from compartment import Vault
from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model
from speed_corpus import PASSPHRASE, Corpus, fill
from speed_timing import Floor, p50, show, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--users", type=int, default=10_000)
    options, corpus, chance = parser.parse_args(), Corpus.load(None), random.Random(0)
    vectors = [it for it in shared_embedder(find_model("english")).embed(corpus.stored) if it is not None]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "users.vault")
        fill(path, corpus.grown(options.size, vectors), options.size, options.users)
        floor, times = Floor(), []
        with Vault.open(path, PASSPHRASE) as vault:
            vault.search("warm up")
            for _ in range(10):
                floor.sample()
                times += timed(
                    lambda it: vault.scoped(f"user-{chance.randrange(options.users)}").search(it),
                    corpus.questions,
                )
    show("a search, each by another user", f"{p50(times):.2f} ms", f"{p50(times) / floor.best[0]:.2f}x floor")


if __name__ == "__main__":
    main()
