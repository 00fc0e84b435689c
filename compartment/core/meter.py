"""Counts in RAM, which reach the file when the keeper is idle and when the vault closes."""

from __future__ import annotations

import hashlib
import json
import platform
import threading
from collections import Counter, defaultdict
from contextlib import suppress
from weakref import WeakKeyDictionary

from compartment.caller import Caller
from compartment.core.engine import Engine
from compartment.core.session import Session
from compartment.errors import VaultError
from compartment.text.dates import local_day

TABLE = "usage"
MAX_PENDING_ROWS = 1000

#: Numbers by name, for each day, agent and tool.
Counts = dict[tuple[str, str, str], Counter[str]]

_meters: WeakKeyDictionary[Engine, Meter] = WeakKeyDictionary()
_meters_lock = threading.Lock()


class Meter:
    def __init__(self) -> None:
        self._pending: Counts = defaultdict(Counter)
        self._counting = threading.Lock()
        # Held while counts are on their way to the file. Counting does not wait for that.
        self._moving = threading.Lock()

    def add(self, day: str, agent: str, tool: str, amounts: dict[str, int]) -> None:
        with self._counting:
            if len(self._pending) >= MAX_PENDING_ROWS and (day, agent, tool) not in self._pending:
                agent = tool = "other"
            self._pending[day, agent, tool].update(amounts)

    def totals(self, session: Session) -> Counts:
        """Return what is in the file and what is still in RAM."""
        with self._moving, session.read() as snapshot:
            totals = self._copy()
            for row in snapshot.select(TABLE):
                totals[row["day"], row["agent"], row["tool"]].update(json.loads(row["counts"]))
        return totals

    def flush(self, engine: Engine) -> None:
        with self._moving:
            if not (moved := self._copy()):
                return
            _write(engine, moved)
            with self._counting:
                for key, amounts in moved.items():
                    self._pending[key].subtract(amounts)
                    if not any(self._pending[key].values()):
                        del self._pending[key]

    def _copy(self) -> Counts:
        with self._counting:
            return defaultdict(Counter, {key: amounts.copy() for key, amounts in self._pending.items()})


def meter_of(engine: Engine) -> Meter:
    with _meters_lock:
        if engine not in _meters:
            _meters[engine] = Meter()
            engine.before_close.append(lambda: _flush_if_possible(engine))
        return _meters[engine]


def count(session: Session, tool: str, **amounts: int) -> None:
    agent = session.caller.agent or "unnamed"
    meter_of(session.engine).add(local_day(session.now()).isoformat(), agent, tool, amounts)


def _flush_if_possible(engine: Engine) -> None:
    # A full disk must not keep a vault from locking.
    with suppress(VaultError):
        _meters[engine].flush(engine)


def _write(engine: Engine, counts: Counts) -> None:
    copy = [platform.node(), str(engine.database.path)]
    with Session(engine, Caller()).write() as transaction:
        for (day, agent, tool), amounts in counts.items():
            id = hashlib.sha256(json.dumps([*copy, day, agent, tool]).encode()).hexdigest()[:32]
            if rows := transaction.select(TABLE, "id = ?", [id]):
                total = Counter(json.loads(rows[0]["counts"]))
                total.update(amounts)
                transaction.update(TABLE, rows[0], {"counts": json.dumps(total)}, "count")
            else:
                row = {"id": id, "day": day, "agent": agent, "tool": tool}
                transaction.insert(TABLE, {**row, "counts": json.dumps(amounts)}, "count")


def save_counts(session: Session) -> None:
    meter_of(session.engine).flush(session.engine)
