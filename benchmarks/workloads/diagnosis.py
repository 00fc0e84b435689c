"""Diagnosing services from generated logs, and from a matrix of their latency over time."""

from __future__ import annotations

import json
import random
import re
from functools import partial
from pathlib import Path

import numpy as np

from workloads.scheme import Query, Shell, Task

SERVICES = ["auth", "billing", "cart", "catalog", "gateway", "mail", "orders", "search"]
MINUTES = 120
THRESHOLD = 2.5
_INCIDENTS, _TOUCHES, _WIDE_WINDOWS = (0, 2, 5, 8), (3,), (6, 7)


class Diagnosis:
    def __init__(self, folder: Path) -> None:
        self._logs = folder / "logs"
        self._logs.mkdir()
        self._random = random.Random(0)
        self._latency = {name: [self._random.randint(80, 120) for _ in range(MINUTES)] for name in SERVICES}
        self._failing = SERVICES[0]

    def advance(self, round: int) -> list[Task]:
        if round in _INCIDENTS:
            self._failing, start = self._random.choice(SERVICES), self._random.randrange(MINUTES - 4)
            self._latency[self._failing][start : start + 4] = self._random.sample(range(700, 990), 4)
            for name in SERVICES:
                lines = (self._line(name, minute) + "\n" for minute in range(MINUTES))
                (self._logs / f"{name}.log").write_text("".join(lines))
        if round in _TOUCHES:
            (self._logs / "auth.log").touch()
        return [self._anomalies(4 if round in _WIDE_WINDOWS else 2), self._errors(self._failing)]

    def _line(self, name: str, minute: int) -> str:
        ms = self._latency[name][minute]
        level, outcome = ("ERROR", "504 upstream timed out") if ms > 500 else ("INFO", "200 ok")
        at = f"2031-03-02T{minute // 60:02}:{minute % 60:02}:00Z"
        return f"{at} {level} {name} GET /v1/{name} {outcome} ms={ms}"

    def _anomalies(self, window: int) -> Task:
        def with_grep(shell: Shell, path: str) -> set[str]:
            return set(shell(["awk", "-F,", f'{{for(i=2;i<=NF;i++)if($i>{THRESHOLD})print $1":"i-2}}', path]))

        def with_query(query: Query) -> set[str]:
            return {"{}:{}".format(*json.loads(line)) for line in query({"above": THRESHOLD})[1:]}

        def from_whole(text: str) -> set[str]:
            if text.startswith("{"):
                rows = json.loads(text.replace("}\n{", ","))
            else:
                rows = {name: cells for name, *cells in (line.split(",") for line in text.splitlines())}
            return {
                f"{name}:{at}"
                for name in rows
                for at, cell in enumerate(rows[name])
                if float(cell) > THRESHOLD
            }

        def truth() -> set[str]:
            latency = np.array(list(self._latency.values()))
            ratios = latency.reshape(len(SERVICES), -1, window).mean(axis=2) / latency.mean(
                axis=1, keepdims=True
            )
            return {f"{SERVICES[row]}:{at}" for row, at in np.argwhere(ratios > THRESHOLD)}

        question = f"Which service was over {THRESHOLD} times its mean latency, and in which window?"
        params, compute = {"window": window}, partial(self._matrix, window)
        return Task(
            "anomalies",
            "vectors",
            params,
            ["logs/*.log"],
            compute,
            question,
            from_whole,
            with_grep,
            with_query,
            truth,
        )

    def _errors(self, service: str) -> Task:
        wanted = f"ERROR {service} "
        return Task(
            "timeline",
            "text",
            {},
            ["logs/*.log"],
            self._timeline,
            f"Which requests of {service} failed?",
            lambda text: {_unnumbered(line) for line in text.splitlines() if wanted in line},
            lambda shell, path: set(shell(["grep", wanted, path])),
            lambda query: set(map(_unnumbered, query({"find": wanted}))),
            lambda: {self._line(service, at) for at, ms in enumerate(self._latency[service]) if ms > 500},
        )

    def _timeline(self) -> str:
        return "\n".join(
            sorted(line for log in self._logs.iterdir() for line in log.read_text().splitlines())
        )

    def _matrix(self, window: int) -> str:
        rows = []
        for log in sorted(self._logs.iterdir()):
            times = [int(ms) for ms in re.findall(r"ms=(\d+)", log.read_text())]
            mean = sum(times) / len(times)
            cells = (sum(times[at : at + window]) / window / mean for at in range(0, len(times), window))
            rows.append(",".join([log.stem, *(f"{cell:.3f}" for cell in cells)]))
        return "\n".join(rows)


def _unnumbered(line: str) -> str:
    return re.sub(r"^\d+: ", "", line)
