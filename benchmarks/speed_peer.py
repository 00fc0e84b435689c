"""The nearest peer in a process of its own, timed in turns with us so that a busy machine slows both."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from compartment.embedding.embedder import Vector
from speed_corpus import PASSPHRASE


class Peer:
    def __init__(
        self, python: Path, folder: Path, claims: Iterable[tuple[str, Vector]], question: str
    ) -> None:
        """Fill a vault of the peer's with these claims."""
        self._python, self._folder = python, folder
        texts, vectors = zip(*claims, strict=True)
        (folder / "job.json").write_text(json.dumps({"passphrase": PASSPHRASE, "question": question}))
        (folder / "texts.json").write_text(json.dumps(texts))
        np.save(folder / "vectors.npy", np.stack(vectors).astype(np.float32))
        with self._start("fill") as process:
            process.communicate()
        self.bytes_per_memory = (folder / "peer.vault").stat().st_size / len(texts)

    def first_answer(self) -> float:
        with self._start("open") as process:
            return _answer(process)

    @contextmanager
    def opened(self) -> Iterator[Callable[[str, list[str]], list[float]]]:
        """Yield a function that has the peer search or store some texts, and returns the time of each."""
        with self._start("serve") as process:

            def timed(verb: str, texts: list[str]) -> list[float]:
                print(json.dumps([verb, texts]), file=process.stdin, flush=True)
                return _answer(process)

            _answer(process)
            yield timed

    def _start(self, mode: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self._python, Path(__file__).with_name("speed_peer_process.py"), mode, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"HOME": str(self._folder), "COMPARTMENT_EMBED_DAEMON": "0", "ORT_DISABLE_TELEMETRY": "1"},
        )


def _answer(process: subprocess.Popen[str]) -> Any:
    return next(json.loads(line[6:]) for line in process.stdout if line.startswith("timed "))
