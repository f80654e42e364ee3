"""An encoder's frozen lower layers, which read each text once: in 8 bits as in serving, and remembered on disk."""

import hashlib
import sqlite3
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from router_mcp.engines.onnx import GRAPH
from router_mcp.release.convert.encoder import write_encoder
from router_mcp.release.convert.weights import Weights
from router_mcp.selection.models.interface import Floats

STATES = "states.sqlite"


class LowerLayers:
    """`weights` are the model's with its adapter merged in. `identity` names those of the lowest `count` layers."""

    def __init__(
        self, config: dict[str, Any], weights: Mapping[str, Floats], count: int, identity: str, folder: Path
    ) -> None:
        self.count, self._identity, self._width = count, identity, config["hidden_size"]
        self._config, self._weights = {**config, "num_hidden_layers": count}, weights
        self._embeddings = weights["embeddings.word_embeddings.weight"]
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(folder / STATES)
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute("CREATE TABLE IF NOT EXISTS states (key BLOB UNIQUE, value BLOB)")

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        with TemporaryDirectory() as folder:
            write_encoder(self._config, cast(Weights, self._weights), Path(folder))
            model = onnx.load(Path(folder, GRAPH))
        # A layer ends in a norm, and only the heads follow the last one.
        end = max(place for place, node in enumerate(model.graph.node) if node.op_type == "LayerNormalization")
        del model.graph.node[end + 1 :], model.graph.output[1:]
        model.graph.output[0].name = model.graph.node[end].output[0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def states(self, texts: Sequence[list[int]]) -> Tensor:
        """[token, width], for the tokens of one text after another."""
        packed = bytearray().join(map(self._read, texts))
        return torch.frombuffer(packed, dtype=torch.float16).view(-1, self._width).float()

    def _read(self, text: list[int]) -> bytes:
        key = hashlib.sha256(f"{self._identity}{text}".encode()).digest()[:16]
        if known := self._database.execute("SELECT value FROM states WHERE key = ?", (key,)).fetchone():
            return bytes(known[0])
        positions = np.arange(len(text), dtype=np.int64)
        inputs = {
            "embedded": self._embeddings[text],
            "positions": positions,
            # The graph lays several texts out in a grid. This one fills the only row.
            "grid": positions[None],
            "owners": np.zeros_like(positions),
            "empty": np.zeros((1, len(text)), np.float32),
        }
        value: bytes = self._session.run(None, inputs)[0].astype(np.float16).tobytes()
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO states VALUES (?, ?)", (key, value))
        return value
