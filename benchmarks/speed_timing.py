"""Stopwatches for the speed benchmark, and the floor that everything is compared with."""

from __future__ import annotations

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from tokenizers import Tokenizer

from compartment.embedding.manifest import find_model
from compartment.embedding.runtime import onnxruntime

SHORT_QUERY = "What port does the staging server use?"


def show(name: str, figure: str, remark: str = "") -> None:
    print(f"  {name:34}{figure:>14}   {remark}".rstrip(), flush=True)


def timed(call: Callable[[Any], object], inputs: Iterable[Any]) -> list[float]:
    """Return the milliseconds that each call took."""
    times = []
    for argument in inputs:
        start = time.perf_counter()
        call(argument)
        times.append(1000 * (time.perf_counter() - start))
    return times


def p50(times: list[float]) -> float:
    return statistics.median(times)


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


class Floor:
    """One bare forward pass of the shipped model on a short query, already tokenised, in a tight loop."""

    def __init__(self) -> None:
        folder = find_model("english").folder
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        ids = np.array([tokenizer.encode(SHORT_QUERY, padding=None).ids])
        self._weights = folder / "model.onnx"
        self._feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        self._times: defaultdict[int, list[float]] = defaultdict(list)

    def sample(self) -> None:
        """Time some passes at each thread count. Called between rounds, so that drift hits all alike."""
        for threads in (count for count in (1, 2, 4, 8) if count <= (os.cpu_count() or 1)):
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            session = onnxruntime.InferenceSession(self._weights, options, providers=["CPUExecutionProvider"])
            self._times[threads] += timed(lambda run: run(None, self._feed), [session.run] * 35)[10:]

    @property
    def best(self) -> tuple[float, int]:
        """The lowest median, and its number of threads."""
        return min((p50(times), threads) for threads, times in self._times.items())


@contextmanager
def stages(parts: Mapping[str, tuple[Any, str]]) -> Iterator[dict[str, float]]:
    """Add up the milliseconds spent in some functions, each given as its owner and its name."""
    spent = dict.fromkeys(parts, 0.0)

    def watched(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            start = time.perf_counter()
            try:
                return function(*args, **kwargs)
            finally:
                spent[stage] += 1000 * (time.perf_counter() - start)

        return call

    with ExitStack() as stack:
        for stage, (owner, name) in parts.items():
            stack.enter_context(mock.patch.object(owner, name, watched(stage, getattr(owner, name))))
        yield spent


def megabytes(pid: int, figure: str) -> float | None:
    """Return a process's memory, where the system tells: `VmRSS` is what it holds, and `VmHWM` its peak."""
    status = Path(f"/proc/{pid}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(figure)), None)
