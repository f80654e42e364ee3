"""The default engines, on onnxruntime. `router_mcp.release.convert` writes their files."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from router_mcp.engines.heap import Tidier
from router_mcp.engines.sessions import open_session
from router_mcp.engines.table import Table
from router_mcp.errors import ModelError, RouterError
from router_mcp.selection.models.interface import Floats, Integers, Memory

GRAPH, WEIGHTS, EMBEDDINGS = "model.onnx", "model.data", "embeddings.npy"
# Only for a model whose output layer is not its embeddings.
OUTPUTS = "outputs.npy"
HIDDEN = -1e9
# Texts share a pass up to this many tokens. Past that, reading the weights is no longer much of its cost.
PASS_TOKENS = 128
# Rows of whole SIMD registers are summed in the same order however long they are, so padding changes no result.
COLUMN_STEP = 16

Encoded = tuple[Floats, Floats, Floats]


class _Graph:
    _tidier = Tidier()

    def __init__(self, folder: Path) -> None:
        try:
            self._session = open_session(folder / GRAPH)
            self._embeddings = Table(folder / EMBEDDINGS)
        except RouterError:
            raise
        except Exception as error:  # onnxruntime's errors have no common base
            raise ModelError(
                f"onnxruntime {onnxruntime.__version__} can't load {folder}: {error}. "
                "Upgrade onnxruntime, or delete the model folder and run `router-mcp pull`"
            ) from error

    def _run(self, inputs: dict[str, Any]) -> Any:
        results = self._session.run(None, inputs)
        self._tidier.note_work()
        return results


class OnnxEncoder(_Graph):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # A graph that 0.2.0 wrote takes one text at a time.
        self._shares = any(each.name == "grid" for each in self._session.get_inputs())

    def encode(self, tokens: Sequence[int]) -> Encoded:
        return self.encode_all([tokens])[0]

    def encode_all(self, texts: Sequence[Sequence[int]]) -> list[Encoded]:
        if not self._shares:
            return [self._encode_alone(tokens) for tokens in texts]
        results: dict[int, Encoded] = {}
        for places in _passes([len(tokens) for tokens in texts]):
            results.update(zip(places, self._encode_together([texts[place] for place in places]), strict=True))
        return [results[place] for place in range(len(texts))]

    def _encode_alone(self, tokens: Sequence[int]) -> Encoded:
        inputs = {"embedded": self._embeddings.rows(tokens), "positions": np.arange(len(tokens), dtype=np.int64)}
        whole, by_token, weights = self._run(inputs)
        return whole[0], by_token, weights[:, 0]

    def _encode_together(self, texts: Sequence[Sequence[int]]) -> list[Encoded]:
        lengths = np.array([len(tokens) for tokens in texts])
        columns = COLUMN_STEP * math.ceil(lengths.max() / COLUMN_STEP)
        filled = np.arange(columns) < lengths[:, None]
        owners, positions = np.array(np.nonzero(filled), np.int64)
        starts = np.cumsum(lengths) - lengths
        inputs = {
            "embedded": self._embeddings.rows(token for tokens in texts for token in tokens),
            "positions": positions,
            "owners": owners,
            # An empty cell repeats its own text's first token.
            "grid": (starts[:, None] + np.arange(columns) * filled).astype(np.int64),
            "empty": np.where(filled, np.float32(0), np.float32(HIDDEN)),
        }
        whole, by_token, weights = self._run(inputs)
        return [
            (whole[text], by_token[start : start + length], weights[text, :length])
            for text, (start, length) in enumerate(zip(starts, lengths, strict=True))
        ]


def _passes(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The places of the texts of each pass. Texts of like length go together, which leaves few cells empty."""
    places: list[int] = []
    for place in sorted(range(len(lengths)), key=lengths.__getitem__):
        if places and (len(places) + 1) * lengths[place] > PASS_TOKENS:
            yield places
            places = []
        places.append(place)
    if places:
        yield places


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
        states, memory = self._run(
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
