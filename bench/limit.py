"""The time that this machine needs for a selection's matrix products alone."""

import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from router_mcp.engines.onnx import GRAPH
from router_mcp.engines.threads import thread_count
from router_mcp.release.convert.builder import CONTRIB, Builder

REPEATS = 7


def _session(model: Path, folder: Path) -> tuple[Any, set[int]]:
    """Only the 8-bit products of a model's graph, each with weights of its own, as they don't fit in any cache."""
    graph, builder, chance = (
        onnx.load(model / GRAPH, load_external_data=False).graph,
        Builder(folder),
        np.random.default_rng(0),
    )
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    products = [shapes[node.input[1]] for node in graph.node if node.op_type == "MatMulIntegerToFloat"]
    inputs = {width: builder.input(f"x{width}", np.uint8, ["tokens", width]) for width in {s[0] for s in products}}
    one, outputs = builder.constant(1.0), {}
    for shape in products:
        weights = builder.constant(chance.integers(-90, 90, shape, np.int8), np.int8)
        outputs[builder.op("MatMulIntegerToFloat", inputs[shape[0]], weights, one, one, domain=CONTRIB)] = np.float32
    builder.save(outputs, np.zeros((1, 1), np.float32))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    return onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"]), set(inputs)


def products_by_length(model: Path, lengths: Iterable[int]) -> dict[int, float]:
    """Milliseconds for a pass over each of these numbers of tokens."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        session, widths = _session(model, Path(folder))
        found = {}
        for tokens in set(lengths):
            inputs, times = {f"x{width}": np.ones((tokens, width), np.uint8) for width in widths}, []
            for _ in range(REPEATS):
                start = time.perf_counter()
                session.run(None, inputs)
                times.append(1000 * (time.perf_counter() - start))
            found[tokens] = statistics.median(times)
    return found


def products_ms(model: Path, tokens: int) -> float:
    return products_by_length(model, [tokens])[tokens]
