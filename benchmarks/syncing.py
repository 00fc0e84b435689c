"""What syncing costs a large vault: a round with ten changes, one with none, the folder, and joining."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path
from unittest import mock

from compartment import Synced, Vault
from compartment.embedding.embedder import Embedder, shared_embedder
from compartment.embedding.manifest import find_model
from speed_corpus import PASSPHRASE, Corpus, fill
from speed_timing import p50, show


def timed_round(vault: Vault) -> tuple[Synced, float]:
    start = time.perf_counter()
    return vault.sync(), time.perf_counter() - start


def measure(desktop: Vault, scratch: Path, unseen: list[str]) -> None:
    folder = scratch / "carried"
    desktop.sync(folder)
    start = time.perf_counter()
    with mock.patch.object(Embedder, "embed", autospec=True, side_effect=Embedder.embed) as embed:
        laptop = Vault.join(folder, scratch / "laptop.vault", PASSPHRASE)
    embedded = sum(len(call.args[1]) for call in embed.call_args_list)
    show("joining", f"{time.perf_counter() - start:.0f} s", f"{embedded} texts embedded")
    with laptop:
        sent, taken = [], []
        for start in range(0, 100, 10):
            desktop.store_many(unseen[start : start + 10])
            sent.append(timed_round(desktop))
            taken.append(timed_round(laptop))
        for name, rounds in (("sending ten changes", sent), ("taking them in", taken)):
            moved = p50([it.bytes_written + it.bytes_read for it, _ in rounds])
            show(name, f"{p50([seconds for _, seconds in rounds]):.2f} s", f"{moved / 1000:.0f} kB")
        desktop.sync()
        show("a round with none", f"{laptop.sync().bytes_written + desktop.sync().bytes_written} bytes")
    size = sum(file.stat().st_size for file in folder.iterdir())
    show("the folder", f"{size / desktop.status().size:.2f}x the vault")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size, corpus = parser.parse_args().size, Corpus.load(None)
    vectors = [it for it in shared_embedder(find_model("english")).embed(corpus.stored) if it is not None]
    with tempfile.TemporaryDirectory() as scratch:
        fill(path := Path(scratch, "desktop.vault"), corpus.grown(size, vectors), size)
        with Vault.open(path, PASSPHRASE) as desktop:
            measure(desktop, Path(scratch), corpus.unseen)


if __name__ == "__main__":
    main()
