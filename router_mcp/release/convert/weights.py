"""A base model's weights with an adapter merged in, one tensor at a time."""

import json
from pathlib import Path

import numpy as np

from router_mcp.errors import ModelError
from router_mcp.selection.models.interface import Floats

_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class Tensors:
    """A safetensors file. The library's numpy reader has no BF16, which is what SmolLM2 is stored in."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if length > path.stat().st_size:
                raise ModelError(f"{path} is no safetensors file, or is cut short; download it again")
            self.header, self._start = json.loads(file.read(length)), 8 + length

    def __getitem__(self, name: str) -> Floats:
        entry = self.header[name]
        offset, count = self._start + entry["data_offsets"][0], int(np.prod(entry["shape"]))
        values = np.fromfile(self._path, _STORED_AS[entry["dtype"]], count, offset=offset).reshape(entry["shape"])
        if entry["dtype"] == "BF16":
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32, copy=False)


class Weights:
    """An adapter holds whole tensors, and for a matrix NAME the pair NAME.up and NAME.down, whose product is added.

    For the small model it also has NAME.input: the mean and the standard deviation of each of the matrix's inputs.
    """

    def __init__(self, base: Path, adapter: Path | None = None) -> None:
        """`base` is a file, or a folder whose model may be in several."""
        files = sorted(base.glob("model*.safetensors")) if base.is_dir() else [base]
        if not files:
            raise ModelError(f"{base} has no model.safetensors; give a model's folder, saved as safetensors")
        self._base, self._adapter = _by_name(files), _by_name([adapter] if adapter else [])
        self.names = sorted(self._base)

    def __getitem__(self, name: str) -> Floats:
        if name in self._adapter:
            return self._adapter[name][name]
        if tensors := self._adapter.get(f"{name}.up"):
            return self._base[name][name] + tensors[f"{name}.up"] @ tensors[f"{name}.down"]
        return self._base[name][name]


def _by_name(files: list[Path]) -> dict[str, Tensors]:
    return {name: tensors for tensors in map(Tensors, files) for name in tensors.header if name != "__metadata__"}
