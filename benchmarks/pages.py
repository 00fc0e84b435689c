"""Each page of the dashboard, timed as a ratio to one search. benchmarks/README.md has the method."""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, OpenerDirector, ProxyHandler, build_opener

import compartment
from compartment import Vault
from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model
from compartment_dashboard.demo import fill_with_sample
from speed_corpus import PASSPHRASE, Corpus, fill
from speed_timing import p50, timed

LIMIT = 20
ROUNDS = 5
PER_ROUND = 5


def link_names(vault: Vault, count: int) -> None:
    """Join names so that a few are hubs and most have a relation or two, as in a real graph."""
    chance = random.Random(3)
    sources = vault.recent(count)
    triples: set[tuple[str, str, str]] = set()
    while len(triples) < count:
        first, second = int((count / 3) ** chance.random()), chance.randrange(count // 3 + 2)
        if first != second:
            predicate = chance.choice(("calls", "owns", "depends on", "reports to", "replaces"))
            triples.add((f"service {first}", predicate, f"service {second}"))
    for triple, source in zip(sorted(triples), cycle(sources)):
        vault.graph.link(*triple, memory=source.id, namespace=source.namespace)


def addresses(vault: Vault, question: str) -> dict[str, str]:
    hub = vault.graph.entities(limit=1)[0].name
    return {
        "overview": "/",
        "search": "/?" + urlencode({"q": question}),
        "memories": "/memories",
        "memories, filtered": "/memories?tag=ops&agent=claude&since=2020-01-01",
        "memories, far in": f"/memories?cursor={vault.list(limit=vault.status().memories // 20).cursor}",
        "memories, searched": "/memories?" + urlencode({"q": question, "tag": "ops"}),
        "memories, stale": "/memories?show=stale",
        "one memory": f"/memories/{vault.recent(1)[0].id}",
        "graph": "/graph",
        "graph, largest hub": "/graph?" + urlencode({"entity": hub, "as_of": "2040-01-01"}),
        "tags": "/tags",
        "one tag": "/tags?tag=ops",
        "conversations": "/conversations",
        "one conversation": f"/conversations/read?id={vault.conversations.list(limit=1)[0].id}",
        **{name: f"/{name}" for name in ("guard", "handoffs", "artifacts", "tokens")},
    }


@contextmanager
def dashboard(path: Path) -> Iterator[tuple[OpenerDirector, str]]:
    command = [sys.executable, "-m", "compartment", "--vault", path, "dashboard", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
            yield browser, browser.open(process.stdout.readline().strip()).url.rstrip("/")
        finally:
            process.terminate()


def measure(path: Path, questions: list[str]) -> float:
    """Time searches and pages in alternating rounds, and return the largest ratio."""
    vault, asked = compartment.connect(path), cycle(questions)
    pages = addresses(vault, questions[0])
    searches: list[float] = []
    times: dict[str, list[float]] = {name: [] for name in pages}
    with dashboard(path) as (browser, origin):
        for _ in range(ROUNDS):
            searches += timed(vault.search, islice(asked, 20))
            for name, page in pages.items():
                times[name] += timed(lambda url: browser.open(url).read(), [origin + page] * PER_ROUND)
    print(f"  {'one search, through the keeper':32}{p50(searches):8.1f} ms")
    for name, spent in times.items():
        print(f"  {name:32}{p50(spent):8.1f} ms {p50(spent) / p50(searches):6.1f}x")
    return max(map(p50, times.values())) / p50(searches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--relations", type=int, default=5_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the filled vault for the next run")
    options = parser.parse_args()
    corpus = Corpus.load(None)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPARTMENT_HOME"] = scratch
        path = (
            options.keep or Path(scratch)
        ).resolve() / f"pages-{options.memories}-{options.relations}.vault"
        if not path.exists():
            vectors = shared_embedder(find_model("english")).embed(corpus.stored)
            fill(path, corpus.grown(options.memories, vectors), options.memories)
            with Vault.open(path, PASSPHRASE) as vault:
                link_names(vault, options.relations)
            fill_with_sample(path, PASSPHRASE)
        print(f"{options.memories:,} memories and {options.relations:,} relations, with the demo's sample")
        compartment.unlock(PASSPHRASE, path)
        try:
            worst = measure(path, corpus.questions)
        finally:
            compartment.lock(path)
    if worst > LIMIT:
        sys.exit(f"The slowest page takes {worst:.1f} times one search, and the limit is {LIMIT}.")


if __name__ == "__main__":
    main()
