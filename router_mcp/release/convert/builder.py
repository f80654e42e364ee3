"""A small way to write an ONNX graph whose matrices are quantised to 8 bits."""

import hashlib
import math
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from router_mcp.engines.onnx import EMBEDDINGS, GRAPH, WEIGHTS
from router_mcp.selection.models.interface import Floats

CONTRIB = "com.microsoft"
ROTATION_BLOCK = 64
# AVX2 adds two products in 16 bits, which weights of the full range, 127, would overflow now and then.
WEIGHT_RANGE = 96
INLINE_BYTES = 1024
ALIGNMENT = 64


class Builder:
    """Large constants go straight to disk, so that preparing a model takes little memory."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        (folder / WEIGHTS).write_bytes(b"")
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = {}
        self._inputs: list[Any] = []
        self._zero_points = ""

    def input(self, name: str, dtype: Any, shape: list[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), shape))
        return name

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        array = np.asarray(value, dtype, order="C")
        # Named by content, so that equal constants are stored once.
        name = "c" + hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()[:12]
        if name in self._constants:
            return name
        if array.nbytes <= INLINE_BYTES:
            self._constants[name] = numpy_helper.from_array(array, name)
            return name
        tensor = TensorProto(name=name, dims=array.shape, data_type=_type(dtype), data_location=TensorProto.EXTERNAL)
        with (self._folder / WEIGHTS).open("ab") as file:
            file.write(bytes(-file.tell() % ALIGNMENT))
            for key, entry in (("location", WEIGHTS), ("offset", file.tell()), ("length", array.nbytes)):
                tensor.external_data.add(key=key, value=str(entry))
            file.write(array.tobytes())
        self._constants[name] = tensor
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [f"n{len(self._nodes)}.{place}" for place in range(count)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape, np.int64))

    def split(self, x: str, sizes: list[int], axis: int) -> list[str]:
        return self.ops("Split", len(sizes), x, self.constant(sizes, np.int64), axis=axis)

    def cast(self, x: str, dtype: Any) -> str:
        return self.op("Cast", x, to=_type(dtype))

    def linear(self, x: str, weight: Floats, bias: Floats | None = None) -> str:
        """x @ weight.T + bias, multiplied in 8-bit integers.

        Activations have outliers that would leave few levels for the rest. Both sides are first turned by the same
        Hadamard rotation, which spreads the outliers and leaves the product as it is.
        """
        inputs = weight.shape[1]
        size = math.gcd(inputs, ROTATION_BLOCK)
        x = self.reshape(self.op("MatMul", self.reshape(x, -1, size), self.constant(_hadamard(size))), -1, inputs)
        return self.product(x, turned(weight, size), bias)

    def product(self, x: str, weight: Floats, bias: Floats | None = None) -> str:
        """Like `linear`, for sides that are turned already. `x` has a row for each token, as in every other product.

        Each row has its own step, so a token's result depends on no other token, and cached and uncached scores agree.
        """
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / WEIGHT_RANGE
        quantised = self.constant((weight / scales[:, None]).round().T, np.int8)
        largest = self.op("ReduceMax", self.op("Abs", x), self.constant([1], np.int64))
        steps, zero = self.op("Mul", largest, self.constant(1 / 127)), self.constant(128, np.uint8)
        flat_steps = self.reshape(steps, -1)
        self._zero_points = self._zero_points or self.op("Expand", zero, self.op("Shape", flat_steps))
        # A row of zeros has the step 0. Whatever that quantises to is multiplied by 0 again below.
        x = self.op("QuantizeLinear", x, flat_steps, self._zero_points, axis=0)
        one = self.constant(1.0)
        product = self.op("MatMulIntegerToFloat", x, quantised, one, self.constant(scales), zero, domain=CONTRIB)
        product = self.op("Mul", product, steps)
        return product if bias is None else self.op("Add", product, self.constant(bias))

    def save(self, outputs: dict[str, Any], embeddings: Floats) -> None:
        """`outputs` maps each result to its number type."""
        results = [helper.make_tensor_value_info(name, _type(dtype), None) for name, dtype in outputs.items()]
        graph = helper.make_graph(self._nodes, self._folder.name, self._inputs, results, list(self._constants.values()))
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        (self._folder / GRAPH).write_bytes(model.SerializeToString())
        np.save(self._folder / EMBEDDINGS, embeddings.astype(np.float16))


def turned(values: Floats, size: int) -> Floats:
    """With each run of `size` values of the last axis rotated."""
    return (values.reshape(-1, size) @ _hadamard(size)).reshape(values.shape)


def _type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _hadamard(size: int) -> Floats:
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Fixed, irregular signs keep a constant offset in the input from piling up in one output.
    signs = np.where(np.arange(size) ** 2 % 67 % 2, -1, 1)[:, None]
    return (matrix * signs / math.sqrt(size)).astype(np.float32)
