"""A base model's weights with an adapter merged in, one tensor at a time."""

from pathlib import Path

import ml_dtypes  # noqa: F401  (it teaches numpy BF16, which is what SmolLM2 is stored in)
import numpy as np
from safetensors import SafetensorError, safe_open

from router_mcp.errors import ModelError
from router_mcp.selection.models.interface import Floats


class Tensors:
    """A safetensors file. It is opened for each tensor, so that what has been read does not stay in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with safe_open(path, "numpy") as file:
                slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118  (it is no dict)
                self.header = {name: {"dtype": s.get_dtype(), "shape": s.get_shape()} for name, s in slices.items()}
        except SafetensorError as error:
            raise ModelError(f"{path} is no safetensors file, or is cut short; download it again") from error

    def __getitem__(self, name: str) -> Floats:
        if name not in self.header:
            raise KeyError(name)
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(name), np.float32)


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
    return {name: tensors for tensors in map(Tensors, files) for name in tensors.header}
