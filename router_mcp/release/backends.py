"""The engines that can run the small model. The encoders always run on onnxruntime."""

from importlib.util import find_spec
from pathlib import Path

from router_mcp.errors import InputError

ONNX, LLAMA = BACKENDS = ("onnx", "llama.cpp")
GGUF = "model.gguf"


def check_backend(backend: str, model: Path | None) -> None:
    if backend not in BACKENDS:
        raise InputError(f"there is no backend {backend!r}; use {' or '.join(BACKENDS)}")
    if backend == LLAMA and not (find_spec("llama_cpp") and find_spec("gguf")):
        raise InputError('the llama.cpp backend is not installed; install router-mcp with the extra "[llama]"')
    if backend != LLAMA and is_own_gguf(model):
        raise InputError(f"{model} is a file; give a model folder, or for a GGUF file add --backend llama.cpp")


def is_own_gguf(model: Path | None) -> bool:
    """A user's own model, which takes the place of the bundled release's small model."""
    return model is not None and model.expanduser().is_file()
