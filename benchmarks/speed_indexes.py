"""What the approximate indexes lose, and what the hnswlib graph gains and costs."""

from __future__ import annotations

import os
import random
import time
from contextlib import nullcontext
from functools import partial
from itertools import cycle, islice
from unittest import mock

import numpy as np

from compartment import Vault
from compartment.memory.table import MEMORIES
from compartment.memory.tags import retag_keys
from compartment.search.hnsw import Hnsw
from compartment.search.ranking import CANDIDATES
from compartment.search.vectors import AllPairs
from recall import OFF_SUBJECT
from speed_corpus import Corpus
from speed_timing import megabytes, p50, show, timed

JUDGED = 200
RETAGGED = 10_000


def agreement_with_exact_scan(vault: Vault, corpus: Corpus) -> None:
    """How many of the ten nearest vectors are found, with and without a filter."""
    embed = vault._session.engine.embedder().embed
    questions, claims = embed(corpus.questions[:JUDGED]), embed(corpus.unseen[700:][:JUDGED])
    with vault._session.view(MEMORIES) as view:
        vectors, catalogue = view.index.vectors, view.index.catalogue
        asked = np.stack(questions) - vectors.mean
        stored = vectors.unit(np.linspace(0, len(catalogue) - 1, 4000).astype(np.intp)) - vectors.mean
        codex, late = (
            catalogue.equals("agent", "codex"),
            catalogue["day"] >= np.quantile(catalogue["day"], 0.95),
        )
        search = partial(vectors.nearest, count=CANDIDATES)
        cases = [
            ("search", asked, view.visible, search),
            ("off the subject", np.stack(embed(OFF_SUBJECT)) - vectors.mean, view.visible, search),
            ("two agents of 3", asked, ~codex, search),
            ("one agent of 3", asked, codex, search),
            ("the last 5%", asked, late, search),
            ("a store's neighbours", claims, view.visible, partial(vectors.nearest, count=10, by="scan")),
            ("retag's neighbours", stored, ~codex, partial(AllPairs().nearest, vectors, count=10)),
        ]
        if vectors.graph:
            cases.append(("those with no checks", stored[::20], ~codex, partial(vectors.nearest, count=10)))
        for name, directions, records, find in cases:
            allowed = view.index.passages_of(records)
            found = [(direction, find(direction, allowed)) for direction in directions]
            # Retag begins with the scan, so only the later half of its long run counts.
            judged = (
                found if len(found) <= JUDGED else random.Random(0).sample(found[len(found) // 2 :], JUDGED)
            )
            shares = [
                np.isin(vectors.nearest(direction, allowed, 10, by="exact"), rows).mean()
                for direction, rows in judged
            ]
            show(f"recall@10, {name}", f"{np.mean(shares):.3f}", "of an exact scan")


def with_graph(vault: Vault, corpus: Corpus) -> None:
    """Build the graph, then time the same work with it and without, in alternating rounds."""
    vault.search("warm up")
    before, start = megabytes(os.getpid(), "VmRSS"), time.perf_counter()
    vault.settings["hnsw_from"] = 1
    vault.search("start the building")
    while vault.status().index_progress is not None:
        time.sleep(0.5)
    assert vault.status().index == "hnsw"
    show("hnsw: building", f"{time.perf_counter() - start:,.0f} s")
    if before and (after := megabytes(os.getpid(), "VmRSS")):
        show("hnsw: further memory", f"{after - before:,.0f} MB")
    agreement_with_exact_scan(vault, corpus)

    questions = list(islice(cycle(corpus.questions), 500))
    timed(vault.search, questions)
    times: dict[str, tuple[list[float], list[float]]] = {"search": ([], []), "retag, each memory": ([], [])}
    size = vault.status().memories
    keys = range(1, size + 1, size // RETAGGED or 1)
    for turn in range(10):
        scanning, part = turn % 2, turn // 2
        # Hides the graph without dropping it.
        with mock.patch.object(Hnsw, "ready", False) if scanning else nullcontext():
            times["search"][scanning].extend(timed(vault.search, questions[part::5]))
            if part % 2:
                (taken,) = timed(lambda keys: retag_keys(vault._session, keys, dry_run=True), [keys])
                times["retag, each memory"][scanning].append(taken / len(keys))
    for name, (graph, scan) in times.items():
        show(f"hnsw: {name}", f"{p50(graph):.2f} ms", f"{p50(graph) / p50(scan):.2f}x the scan's")
