"""Loading a network and letting it go. Only this loads onnxruntime, so that its telemetry is always off."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from compartment.embedding.manifest import BUNDLED, WEIGHTS, sha256_of
from compartment.errors import ModelUnavailable
from compartment.threads import usable_cores

# It writes a device id and looks up a host unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Loaded = TypeVar("Loaded")
Floats = NDArray[np.float32]

_BATCH_TOKENS = 512
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def open_session(weights: Path, threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 4
    # Otherwise the worker threads go on burning a core after each answer.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The library has no exception class of its own to catch.
        raise ModelUnavailable(f"The model in {weights.parent} cannot be loaded: {error}") from error


class Network:
    """An ONNX transformer with its tokenizer. Safe to share between threads."""

    def __init__(self, weights: Path, tokenizer: Path, max_tokens: int, threads: int | None = None) -> None:
        self._truncation = Truncation(max_tokens)
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        except Exception as error:  # The library has no exception class of its own to catch.
            raise ModelUnavailable(f"The model in {weights.parent} cannot be loaded: {error}") from error
        self._session = open_session(weights, threads)
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._output = [self._session.get_outputs()[0].name]

    def run(self, texts: Sequence[str | tuple[str, str]]) -> Iterator[tuple[list[int], Floats]]:
        """Yield the model's first output for groups of texts, with the position of each text in `texts`.

        A group has texts of one length, so there is no padding to waste time or to sway the int8 scales.
        """
        encodings = [
            self._tokenizer.encode(
                text, encode_special_tokens=True, padding=None, truncation=self._truncation
            )
            for text in texts
        ]
        by_length: dict[int, list[int]] = {}
        for position, encoding in enumerate(encodings):
            by_length.setdefault(len(encoding.ids), []).append(position)
        for length, positions in by_length.items():
            size = max(1, _BATCH_TOKENS // length)
            for start in range(0, len(positions), size):
                group = positions[start : start + size]
                yield group, self._forward([encodings[position] for position in group])

    def _forward(self, encodings: list[Any]) -> Floats:
        columns = [(each.ids, each.attention_mask, each.type_ids) for each in encodings]
        feed = dict(zip(_INPUTS, np.array([*zip(*columns, strict=True)], np.int64), strict=True))
        output: Floats = self._session.run(self._output, {name: feed[name] for name in self._inputs})[0]
        return output


class OnDemand(Generic[Loaded]):
    """A network that loads when first asked for and, given `idle_seconds`, is let go when left alone.

    Letting go never disturbs a thread that is running it: that thread has a reference of its own.
    """

    def __init__(self, load: Callable[[], Loaded], idle_seconds: float | None = None) -> None:
        self._load = load
        self._idle_seconds = idle_seconds
        self._network: Loaded | None = None
        self._last_use = 0.0
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._network is not None

    def get(self) -> Loaded:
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
