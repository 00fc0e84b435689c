"""What the approximate indexes lose, and what the hnswlib graph gains and costs."""

from __future__ import annotations

import os
import time
from itertools import cycle, islice

import numpy as np

from compartment import Vault
from compartment.memory.table import MEMORIES
from compartment.search.ranking import CANDIDATES
from compartment.upkeep.tagging import retag_keys
from speed_corpus import Corpus
from speed_timing import megabytes, p50, show, timed

RETAGGED = 1000


def agreement_with_exact_scan(vault: Vault, corpus: Corpus) -> None:
    """How many of the ten nearest vectors are found, with and without a filter."""
    embed = vault._session.engine.embedder().embed
    questions, claims = embed(corpus.questions[:200]), embed(corpus.unseen[700:900])
    with vault._session.view(MEMORIES) as view:
        vectors, catalogue = view.index.vectors, view.index.catalogue
        asked = np.stack(questions) - vectors.mean
        stored = vectors.unit(np.linspace(0, len(catalogue) - 1, 200).astype(np.intp)) - vectors.mean
        codex, late = (
            catalogue.equals("agent", "codex"),
            catalogue["day"] >= np.quantile(catalogue["day"], 0.95),
        )
        for name, directions, records, count, by in (
            ("search", asked, view.visible, CANDIDATES, "any"),
            ("two agents of 3", asked, ~codex, CANDIDATES, "any"),
            ("one agent of 3", asked, codex, CANDIDATES, "any"),
            ("the last 5%", asked, late, CANDIDATES, "any"),
            ("a store's neighbours", claims, view.visible, 10, "scan"),
            ("retag's neighbours", stored, ~codex, 10, "any"),
        ):
            allowed = view.index.passages_of(records)
            shares = [
                np.isin(
                    vectors.nearest(direction, allowed, 10, by="exact"),
                    vectors.nearest(direction, allowed, count, by=by),
                ).mean()
                for direction in directions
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

    vectors = vault._session.engine.index(MEMORIES)[0].vectors
    questions = list(islice(cycle(corpus.questions), 500))
    timed(vault.search, questions)
    times: dict[str, tuple[list[float], list[float]]] = {"search": ([], []), "retag, each memory": ([], [])}
    for turn in range(10):
        scanning, part = turn % 2, turn // 2
        if scanning:
            # Hides the graph from searches without dropping it.
            vectors.graph.shortlist = lambda *_: None
        times["search"][scanning].extend(timed(vault.search, questions[part::5]))
        keys = range(1 + part * RETAGGED, 1 + (part + 1) * RETAGGED)
        (taken,) = timed(lambda keys: retag_keys(vault._session, keys, dry_run=True), [keys])
        times["retag, each memory"][scanning].append(taken / RETAGGED)
        vars(vectors.graph).pop("shortlist", None)
    for name, (graph, scan) in times.items():
        show(f"hnsw: {name}", f"{p50(graph):.2f} ms", f"{p50(graph) / p50(scan):.2f}x the scan's")
