"""Times the nearest peer, PyPI's `compartment` 4.13.0, as a black box. `speed.py` runs this in its Python.

Usage: speed_peer.py fill|time FOLDER, where the folder holds `job.json` and `vectors.npy`.
"""

import json
import sys
import time
from pathlib import Path


def fill(folder, job):
    import numpy as np

    from compartment.vault import Vault

    vault = Vault.create(str(folder / "peer.vault"), job["passphrase"])
    for text, vector in zip(job["texts"], np.load(folder / "vectors.npy"), strict=True):
        vault.store(text, "user", source="from chat", vec=vector, _gate=False, _journal=False, _dedup=False)
    vault.save()


def measure(folder, job):
    start = time.perf_counter()
    from compartment.vault import Vault

    vault = Vault.unlock(str(folder / "peer.vault"), job["passphrase"])
    vault.search(job["questions"][0], "user", top_k=8)
    seconds = {"open": [time.perf_counter() - start], "search": [], "store": []}
    for name, inputs, call in (
        ("search", job["questions"], lambda text: vault.search(text, "user", top_k=8)),
        ("store", job["unseen"], lambda text: vault.store(text, "user", source="from chat", _gate=False)),
    ):
        for text in inputs:
            start = time.perf_counter()
            call(text)
            seconds[name].append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    scratch = Path(sys.argv[2])
    {"fill": fill, "time": measure}[sys.argv[1]](scratch, json.loads((scratch / "job.json").read_text()))
