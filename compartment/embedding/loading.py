"""Holding a network in memory only while it is of use."""

from __future__ import annotations

import ctypes
import json
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from compartment.embedding.manifest import BUNDLED, WEIGHTS, sha256_of
from compartment.errors import ModelUnavailable

Network = TypeVar("Network")


class OnDemand(Generic[Network]):
    """A network that loads when first asked for and, given `idle_seconds`, is let go when left alone.

    Letting go never disturbs a thread that is running it: that thread has a reference of its own.
    """

    def __init__(self, load: Callable[[], Network], idle_seconds: float | None = None) -> None:
        self._load = load
        self._idle_seconds = idle_seconds
        self._network: Network | None = None
        self._last_use = 0.0
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._network is not None

    def get(self) -> Network:
        with self._lock:
            if self._network is None:
                self._network = self._load()
                _return_free_memory()
                if self._idle_seconds is not None:
                    self._look_again(self._idle_seconds)
            self._last_use = time.monotonic()
            return self._network

    def drop(self) -> None:
        with self._lock:
            self._network = None

    def _look_again(self, delay: float) -> None:
        timer = threading.Timer(delay, self._drop_if_idle)
        timer.daemon = True
        timer.start()

    def _drop_if_idle(self) -> None:
        assert self._idle_seconds is not None
        with self._lock:
            left = self._last_use + self._idle_seconds - time.monotonic()
            if left > 0:
                self._look_again(left)
            else:
                self._network = None
                _return_free_memory()


def intact_file(model: str, name: str = WEIGHTS, sum_name: str = "sha256") -> Path:
    """Return a shipped model's file, if it has the sum that the manifest gives."""
    path = BUNDLED / model / name
    with suppress(OSError):
        if sha256_of(path) == json.loads((BUNDLED / "manifest.json").read_bytes())[model][sum_name]:
            return path
    raise ModelUnavailable(f"The {model}'s file {path} is missing or damaged.")


def _return_free_memory() -> None:
    """Loading a model frees about as many bytes as its file has, and glibc would hold on to them."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
