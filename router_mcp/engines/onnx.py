"""The default engines, on onnxruntime. `router_mcp.release.convert` writes their files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from router_mcp.engines.table import Table
from router_mcp.engines.threads import thread_count
from router_mcp.errors import ModelError
from router_mcp.selection.models.interface import Floats, Integers, Memory

GRAPH, WEIGHTS, EMBEDDINGS = "model.onnx", "model.data", "embeddings.npy"
# Only for a model whose output layer is not its embeddings.
OUTPUTS = "outputs.npy"
HIDDEN = -1e9


class _Graph:
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.log_severity_level = 3
        # Every input has another length, so plans made for one shape would only pile up.
        options.enable_mem_pattern = False
        # Threads spin between the steps of a run, but sleep between runs: an idle router uses no CPU.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
            self._embeddings = Table(folder / EMBEDDINGS)
        except Exception as error:  # onnxruntime's errors have no common base
            raise ModelError(
                f"onnxruntime {onnxruntime.__version__} can't load {folder}: {error}. "
                "Upgrade onnxruntime, or delete the model folder and run `router-mcp pull`"
            ) from error


class OnnxEncoder(_Graph):
    def encode(self, tokens: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        inputs = {"embedded": self._embeddings.rows(tokens), "positions": np.arange(len(tokens), dtype=np.int64)}
        whole, by_token, weights = self._session.run(None, inputs)
        return whole[0], by_token, weights[:, 0]

    def encode_all(self, texts: Sequence[Sequence[int]]) -> list[tuple[Floats, Floats, Floats]]:
        return [self.encode(tokens) for tokens in texts]


class OnnxDecoder(_Graph):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._outputs = Table(folder / OUTPUTS) if (folder / OUTPUTS).exists() else self._embeddings
        past = [each for each in self._session.get_inputs() if each.name.startswith("past")]
        self._past_names = [each.name for each in past]
        heads, _, width = past[0].shape
        self._no_past = np.zeros((len(past), heads, 0, width), np.float16)

    def read(
        self, tokens: Integers, positions: Integers, sees: NDArray[np.bool_], past: Sequence[Memory]
    ) -> tuple[Floats, Memory]:
        states, memory = self._session.run(
            None,
            {
                "embedded": self._embeddings.rows(tokens),
                "positions": positions.astype(np.int64)[None],
                "mask": np.where(sees, np.float32(0), np.float32(HIDDEN)),
                **dict(zip(self._past_names, np.concatenate([self._no_past, *past], axis=2), strict=True)),
            },
        )
        return states, memory

    def output_vectors(self, tokens: Integers) -> Floats:
        return self._outputs.rows(tokens)
