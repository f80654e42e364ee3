"""From a prepared folder to running models."""

from pathlib import Path

from tokenizers import Tokenizer

from router_mcp.engines.onnx import OnnxDecoder, OnnxEncoder
from router_mcp.errors import InputError, ModelError
from router_mcp.release.manifest import TOKENIZER, PartName, read_manifest
from router_mcp.selection.encoder import Encoder
from router_mcp.selection.models import Models
from router_mcp.selection.prompt import BlockPrompt, EncoderPrompt, plain_text_tokenizer
from router_mcp.selection.small_model import SmallModel
from router_mcp.selection.vector_store import VectorStore


def check_backend(backend: str) -> None:
    if backend != "onnx":
        raise InputError(f"this version has no {backend!r} backend; use the default, onnx")


def _tokenizer(folder: Path) -> Tokenizer:
    try:
        return plain_text_tokenizer((folder / TOKENIZER).read_text(encoding="utf-8"))
    except Exception as error:  # tokenizers raises the base class
        raise ModelError(f"can't load {folder / TOKENIZER}: {error}; run `router-mcp pull`") from error


def load_models(folder: Path) -> Models:
    parts, store = read_manifest(folder).parts, VectorStore()

    def encoder(name: PartName) -> Encoder:
        return Encoder(
            OnnxEncoder(folder / name), EncoderPrompt(_tokenizer(folder / name)), parts[name].identity, store
        )

    small_model = SmallModel(OnnxDecoder(folder / "small_model"), BlockPrompt(_tokenizer(folder / "small_model")))
    return Models(
        encoder("encoder"), small_model, (lambda: encoder("multilingual")) if "multilingual" in parts else None
    )
