"""A small way to write an ONNX graph whose matrices are quantised to 8 bits."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from router_mcp.engines.interface import Floats
from router_mcp.engines.onnx import EMBEDDINGS, GRAPH, WEIGHTS

CONTRIB = "com.microsoft"
# Weights and activations both get one scale for this many values. Activations have outliers, which one scale for a
# whole tensor can't follow; and a row's result then depends on no other row, so cached and uncached scores agree.
QUANTISATION_BLOCK = 64
INT8_ACTIVATIONS = 4
INLINE_BYTES = 1024
ALIGNMENT = 64


class Builder:
    """Large constants go straight to disk, so that preparing a model takes little memory."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        (folder / WEIGHTS).write_bytes(b"")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def input(self, name: str, dtype: Any, shape: list[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), shape))
        return name

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        array, name = np.asarray(value, dtype, order="C"), f"c{len(self._constants)}"
        if array.nbytes <= INLINE_BYTES:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        tensor = TensorProto(name=name, dims=array.shape, data_type=_type(dtype), data_location=TensorProto.EXTERNAL)
        with (self._folder / WEIGHTS).open("ab") as file:
            file.write(bytes(-file.tell() % ALIGNMENT))
            for key, entry in (("location", WEIGHTS), ("offset", file.tell()), ("length", array.nbytes)):
                tensor.external_data.add(key=key, value=str(entry))
            file.write(array.tobytes())
        self._constants.append(tensor)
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
        """x @ weight.T + bias"""
        outputs, inputs = weight.shape
        padded = np.pad(weight, ((0, 0), (0, -inputs % QUANTISATION_BLOCK)))
        blocks = padded.reshape(outputs, -1, QUANTISATION_BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        quantised = self.constant((blocks / scales[..., None]).round() + 128, np.uint8)
        return self.op(
            "MatMulNBits",
            *(x, quantised, self.constant(scales), *(() if bias is None else ("", "", self.constant(bias)))),
            domain=CONTRIB,
            K=inputs,
            N=outputs,
            bits=8,
            block_size=QUANTISATION_BLOCK,
            accuracy_level=INT8_ACTIVATIONS,
        )

    def save(self, outputs: dict[str, Any], embeddings: Floats) -> None:
        """`outputs` maps each result to its number type."""
        results = [helper.make_tensor_value_info(name, _type(dtype), None) for name, dtype in outputs.items()]
        graph = helper.make_graph(self._nodes, self._folder.name, self._inputs, results, self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        (self._folder / GRAPH).write_bytes(model.SerializeToString())
        np.save(self._folder / EMBEDDINGS, embeddings.astype(np.float16))


def _type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
