"""Read the weights that publishers ship, without PyTorch."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_STORED_AS = {"F32": "<f4", "BF16": "<u2"}


class Weights:
    """The float32 and bfloat16 tensors of a safetensors file, read one at a time as float32."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._start = file.tell()

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        entry = self._header[name]
        begin, end = entry["data_offsets"]
        stored_as = np.dtype(_STORED_AS[entry["dtype"]])
        count = (end - begin) // stored_as.itemsize
        values = np.fromfile(self._path, stored_as, count, offset=self._start + begin)
        if entry["dtype"] == "BF16":
            # A bfloat16 is the upper half of a float32.
            values = values.astype(np.uint32)
            values <<= 16
        return values.view(np.float32).reshape(entry["shape"])
