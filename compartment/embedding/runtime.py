"""The only place that loads onnxruntime, so that its telemetry is always off."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from compartment.cores import usable_cores
from compartment.errors import ModelUnavailable

# It writes a device id and looks up a host unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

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
