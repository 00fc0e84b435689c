"""Threads that help with one call and end with it, and how many cores to put to work."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

# Our jobs are short, and more threads than this cost more to wake than they save.
_MOST = 4

T = TypeVar("T")


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(_MOST, len(affinity(0)) if affinity else os.cpu_count() or 1)


class Threads(Executor):
    """Like `ThreadPoolExecutor`, which refuses all work once the main thread has returned.

    A program may go on using its vault after that, in other threads or in `atexit`. Where no thread can be
    started at all, `submit` does the work itself.
    """

    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        with suppress(RuntimeError):
            for _ in range(count):
                # A daemon, so that one which Ctrl-C has left waiting for work cannot hold up the exit.
                thread = threading.Thread(target=self._work, daemon=True)
                thread.start()
                self._threads.append(thread)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        # It holds the caller's time zone.
        context = copy_context()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(context.run(fn, *args, **kwargs))
                except Exception as error:  # noqa: BLE001 - `result` raises it in the caller's thread
                    future.set_exception(error)

        if self._threads:
            self._jobs.put(job)
        else:
            job()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Always wait for all the work: it uses what the caller is about to let go of."""
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
