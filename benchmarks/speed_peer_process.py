"""Times the nearest peer, PyPI's `compartment` 4.13.0, as a black box. It runs in the peer's Python.

Usage: speed_peer_process.py fill|open|serve FOLDER. `speed_peer.py` puts its work in the folder.
"""

import json
import sys
import time
from pathlib import Path


def fill(folder, job):
    import numpy as np

    from compartment.vault import Vault

    vault = Vault.create(str(folder / "peer.vault"), job["passphrase"])
    texts = json.loads((folder / "texts.json").read_text())
    for text, vector in zip(texts, np.load(folder / "vectors.npy"), strict=True):
        vault.store(text, "user", source="from chat", vec=vector, _gate=False, _journal=False, _dedup=False)
    vault.save()


def first_answer(folder, job):
    start = time.perf_counter()
    from compartment.vault import Vault

    vault = Vault.unlock(str(folder / "peer.vault"), job["passphrase"])
    vault.search(job["question"], "user", top_k=8)
    report(1000 * (time.perf_counter() - start))
    return vault


def serve(folder, job):
    """Time what each line of the input asks for: a verb, and its texts."""
    vault = first_answer(folder, job)
    calls = {
        "search": lambda text: vault.search(text, "user", top_k=8),
        "store": lambda text: vault.store(text, "user", source="from chat", _gate=False),
    }
    for verb, texts in map(json.loads, sys.stdin):
        times = []
        for text in texts:
            start = time.perf_counter()
            calls[verb](text)
            times.append(1000 * (time.perf_counter() - start))
        report(times)


def report(milliseconds):
    print("timed", json.dumps(milliseconds), flush=True)


if __name__ == "__main__":
    scratch = Path(sys.argv[2])
    run = {"fill": fill, "open": first_answer, "serve": serve}[sys.argv[1]]
    run(scratch, json.loads((scratch / "job.json").read_text()))
