"""How fast a vault is, as ratios to what was timed in the same run. README.md beside it has the method."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import cycle, islice
from pathlib import Path

import compartment
from compartment import Vault
from compartment.embedding.embedder import Embedder, Vector, shared_embedder
from compartment.embedding.manifest import find_model
from compartment.keeper.exchange import exchange
from compartment.memory import rivals, search
from compartment.search.ranking import Match
from speed_corpus import PASSPHRASE, Corpus, fill
from speed_indexes import agreement_with_exact_scan, with_graph
from speed_peer import Peer
from speed_timing import Floor, megabytes, p50, p95, show, stages, timed

OPENINGS = 5
ROUNDS = 20
PER_ROUND = 25
PEER_LIMIT = 100_000
PROGRAMS = Path(sys.executable).parent

FIRST_ANSWER = """
import sys, time
start = time.perf_counter()
from compartment import Vault
with Vault.open(*sys.argv[1:3]) as vault:
    vault.search(sys.argv[3])
    print(time.perf_counter() - start)
"""


def first_answer(path: Path, corpus: Corpus, peer: Peer | None) -> None:
    opening = [sys.executable, "-c", FIRST_ANSWER, path, PASSPHRASE, corpus.questions[0]]
    ours, theirs = [], []
    for _ in range(OPENINGS):
        ours.append(1000 * float(subprocess.check_output(opening)))
        theirs += [peer.first_answer()] if peer else []
    show("open to first answer", f"{p50(ours):,.0f} ms", "in a new process, imports included")
    if peer:
        show("  the peer's", f"{p50(theirs):,.0f} ms", f"{p50(theirs) / p50(ours):.1f}x ours")


def in_process(path: Path, corpus: Corpus, peer: Peer | None) -> None:
    """Time searches and stores through the public API, in rounds that alternate with the floor and peer."""
    floor = Floor()
    inputs = {"search": cycle(corpus.questions), "store": iter(corpus.unseen)}
    ours: dict[str, list[float]] = {verb: [] for verb in inputs}
    theirs: dict[str, list[float]] = {verb: [] for verb in inputs}
    by_rivals: dict[bool, list[float]] = {False: [], True: []}
    with Vault.open(path, PASSPHRASE) as vault, peer.opened() if peer else nullcontext() as ask_peer:
        vault.search("warm up")
        for _ in range(ROUNDS):
            floor.sample()
            texts = {verb: list(islice(inputs[verb], PER_ROUND)) for verb in inputs}
            ours["search"] += timed(vault.search, texts["search"])
            for text in texts["store"]:
                with stages({"judge": (rivals, "judge")}) as spent:
                    ours["store"] += timed(vault.store, [text])
                by_rivals[bool(spent["judge"])].append(ours["store"][-1])
            if ask_peer:
                for verb in inputs:
                    theirs[verb] += ask_peer(verb, texts[verb][::5])
                # Its threads spin on for a moment after an answer.
                time.sleep(0.5)
        bare, threads = floor.best
        show("floor", f"{bare:.2f} ms", f"on {threads} threads")
        for verb, times in ours.items():
            show(f"{verb} p50", f"{p50(times):.2f} ms", f"{p50(times) / bare:.2f}x floor")
            show(f"{verb} p95", f"{p95(times):.2f} ms", f"{p95(times) / p50(times):.2f}x p50")
            if peer:
                slower = p50(theirs[verb])
                show("  the peer's p50", f"{slower:.2f} ms", f"{slower / p50(times):.1f}x ours")
        for judged, times in by_rivals.items():
            name = f"{len(times)} stores with {'rivals' if judged else 'no rival'}, p50"
            show(name, f"{p50(times):.2f} ms", f"{p50(times) / bare:.2f}x floor")
        show_stages(vault, *(list(islice(inputs[verb], 100)) for verb in inputs))


def show_stages(vault: Vault, questions: list[str], claims: list[str]) -> None:
    embedding = {"embed": (Embedder, "embed")}
    searching = {"candidates": (Match, "candidates"), "score": (Match, "evidence"), "read": (search, "_hits")}
    storing = {"neighbours": (rivals, "neighbours"), "judge": (rivals, "judge")}
    for name, call, inputs, parts in (
        ("search", vault.search, questions, embedding | searching),
        ("store", vault.store, claims, embedding | storing),
    ):
        with stages(parts) as spent:
            total = sum(timed(call, inputs))
        spent["commit and the rest" if name == "store" else "the rest"] = total - sum(spent.values())
        means = ", ".join(f"{stage} {amount / len(inputs):.2f}" for stage, amount in spent.items())
        show(f"{name} stages, mean", f"{total / len(inputs):.2f} ms", means)


def through_keeper(path: Path, corpus: Corpus) -> None:
    compartment.unlock(PASSPHRASE, path)
    try:
        reader, writer = (compartment.connect(path, agent=name) for name in ("reader", "writer"))
        questions, unseen = list(islice(cycle(corpus.questions), 200)), corpus.unseen[-600:]
        timed(reader.search, questions)
        warm, after = [], []
        for question, claim in zip(questions, unseen, strict=False):
            writer.store(claim)
            after += timed(reader.search, [question])
            warm += timed(reader.search, [question])
        show("search through the keeper", f"{p50(warm):.2f} ms")
        show("  after another agent's write", f"{p50(after):.2f} ms", f"{p50(after) / p50(warm):.2f}x that")
        eight_writers(path, unseen[200:])
        whole_processes(path, questions[:30])
        reader.search(questions[0], thorough=True)
        pid = exchange(str(path), {"operation": "keeper.hello"})["result"]["pid"]
        if peak := megabytes(pid, "VmHWM"):
            show("keeper's peak memory", f"{peak:,.0f} MB", "with the embedder, the judge and the reranker")
    finally:
        compartment.lock(path)


def eight_writers(path: Path, claims: list[str]) -> None:
    def write(agent: int) -> int:
        vault, refused = compartment.connect(path, agent=f"agent {agent}"), 0
        for claim in claims[agent::8]:
            try:
                vault.store(claim)
            except compartment.VaultError:
                refused += 1
        return refused

    start = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        refused = sum(pool.map(write, range(8)))
    rate = len(claims) / (time.perf_counter() - start)
    show("eight agents writing at once", f"{rate:,.0f} a second", f"{refused} of {len(claims)} refused")


def whole_processes(path: Path, questions: list[str]) -> None:
    times: dict[str, list[float]] = {"python -c pass": [], "compartment search": [], "prompt hook": []}
    for number, question in enumerate(questions):
        event = json.dumps({"session_id": str(number), "cwd": str(path.parent), "prompt": question}).encode()
        commands = (
            [sys.executable, "-c", "pass"],
            [PROGRAMS / "compartment", "--vault", path, "search", question],
            [PROGRAMS / "compartment-hook", "prompt", "--vault", path],
        )
        for name, command in zip(times, commands, strict=True):
            times[name] += timed(
                lambda run: subprocess.check_output(run[0], input=run[1]), [(command, event)]
            )
    bare = p50(times["python -c pass"])
    for name, taken in times.items():
        show(f"process: {name}", f"{p50(taken):.1f} ms", f"{p50(taken) / bare:.1f}x python -c pass")


def bulk_import(folder: Path, corpus: Corpus, embedder: Embedder) -> list[Vector]:
    """Compare `store_many` with embedding alone, and return the vectors."""
    start = time.perf_counter()
    vectors = embedder.embed(corpus.stored)
    embedding = time.perf_counter() - start
    with Vault.create(folder / "bulk.vault", PASSPHRASE) as vault:
        storing = timed(vault.store_many, [corpus.stored])[0] / 1000
    print(f"Bulk import of {len(corpus.stored):,} claims")
    show("the model alone, in batches", f"{len(vectors) / embedding:,.0f} a second")
    show("store_many", f"{len(vectors) / storing:,.0f} a second", f"{embedding / storing:.0%} of that")
    return [vector for vector in vectors if vector is not None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", nargs="?", type=Path, help="LoCoMo's file, for dialogue and real questions")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000])
    parser.add_argument(
        "--sentences", type=Path, metavar="FILE", help="one a line, to store before any blend"
    )
    parser.add_argument("--peer", type=Path, metavar="PYTHON", help="a Python that has the peer installed")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the filled vaults for the next run")
    parser.add_argument("--hnsw", action="store_true", help="also time the graph of the hnsw extra")
    options = parser.parse_args()
    corpus = Corpus.load(options.locomo, options.sentences)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPARTMENT_HOME"] = scratch
        vectors = bulk_import(Path(scratch), corpus, shared_embedder(find_model("english")))
        for size in options.sizes:
            folder = Path(scratch, str(size))
            folder.mkdir()
            filled = (options.keep or Path(scratch)) / f"{size}{'-real' if options.sentences else ''}.vault"
            if not filled.exists():
                fill(filled, corpus.grown(size, vectors), size)
            path = Path(shutil.copy(filled, folder)).resolve()
            peer = None
            if options.peer and size <= PEER_LIMIT:
                peer = Peer(options.peer, folder, corpus.grown(size, vectors), corpus.questions[0])
            if hasattr(os, "sync"):
                os.sync()
            print(f"\n{size:,} memories")
            show("file per memory", f"{path.stat().st_size / size:,.0f} bytes")
            if peer:
                show("  the peer's", f"{peer.bytes_per_memory:,.0f} bytes")
            with Vault.open(path, PASSPHRASE) as vault:
                vault.settings["hnsw_from"] = 0
                agreement_with_exact_scan(vault, corpus)
            first_answer(path, corpus, peer)
            in_process(path, corpus, peer)
            through_keeper(path, corpus)
            with Vault.open(path, PASSPHRASE) as vault:
                (taken,) = timed(lambda memory: vault.forget(memory.id, shred=True), vault.recent(1))
                show("a shred", f"{taken / 1000:.1f} s", "it writes the whole file anew")
            if options.hnsw:
                with Vault.open(path, PASSPHRASE) as vault:
                    with_graph(vault, corpus)


if __name__ == "__main__":
    main()
