"""Write an ONNX graph node by node, with its weights in 8 bits."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Floats = NDArray[np.float32]
# The name of a value in the graph, an array that becomes a constant, or "" for an input left out.
Operand = str | NDArray[Any] | np.generic

_FUSED = "com.microsoft"
_BLOCK = 32


def quantise(values: Floats, limit: int = 127) -> tuple[NDArray[np.int8], Floats]:
    """Return whole numbers within ±`limit`, and one scale for each run along the last axis."""
    peaks = np.maximum(values.max(axis=-1, keepdims=True), -values.min(axis=-1, keepdims=True))
    scales = np.where(peaks > 0, peaks / np.float32(limit), np.float32(1))
    steps = values / scales
    return np.rint(steps, out=steps).astype(np.int8), scales


class Graph:
    """A graph from token ids, shaped (batch, tokens), to one float result."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self._inputs = inputs
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._names = (f"v{number}" for number in count())

    def constant(self, value: NDArray[Any] | np.generic) -> str:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add a standard operator and return the name of its result."""
        return self._node(kind, operands, 1, attributes)[0]

    def fused(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add one of ONNX Runtime's own operators."""
        return self.op(kind, *operands, domain=_FUSED, **attributes)

    def split(self, value: str, parts: int) -> list[str]:
        """Cut the last axis into equal parts."""
        return self._node("Split", [value], parts, {"axis": -1})

    def lookup(self, table: Floats, ids: str) -> str:
        """Take rows of `table`, which is kept in 8 bits with a scale for each row."""
        rows, scales = quantise(table)
        whole = self.op("Cast", self.op("Gather", rows, ids), to=TensorProto.FLOAT)
        return self.op("Mul", whole, self.op("Gather", scales, ids))

    def blockwise_linear(self, value: str, weight: Floats) -> str:
        """Return `value @ weight.T`, with a scale for every 32 weights and every 32 activations.

        A few huge activations then cost precision in their own block only. With one scale for the whole
        tensor, they round everything else to zero.
        """
        outputs, inputs = weight.shape
        blocks, scales = quantise(weight.reshape(outputs, -1, _BLOCK))
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        # Accuracy level 4 multiplies in 8-bit integers.
        return self.fused("MatMulNBits", value, unsigned, scales.ravel(), accuracy_level=4, **shape)

    def expose(self, value: str, name: str, shape: Sequence[str | int]) -> None:
        """Make a value a further output."""
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def serialise(self, result: str, name: str, shape: Sequence[str | int]) -> bytes:
        """Return the model file, in which `result` is the output called `name`."""
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [result], [name])],
            name,
            [helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "tokens"]) for n in self._inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape), *self._outputs],
            self._constants,
        )
        # Fixed versions keep the bytes the same under every release of the onnx package.
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    def _node(
        self, kind: str, operands: Sequence[Operand], results: int, attributes: dict[str, Any]
    ) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        outputs = [next(self._names) for _ in range(results)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs
