"""How long a vault has gone unused."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Activity:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._calls = 0
        self._last = (time.monotonic(), time.time())

    @contextmanager
    def use(self) -> Iterator[None]:
        with self._changed:
            self._calls += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls -= 1
                self._last = (time.monotonic(), time.time())
                self._changed.notify_all()

    def idle_seconds(self) -> float:
        """The steady clock stops while a laptop sleeps and the wall clock can go back, so both count."""
        with self._changed:
            if self._calls:
                return 0.0
            return max(time.monotonic() - self._last[0], time.time() - self._last[1])

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, seconds)
