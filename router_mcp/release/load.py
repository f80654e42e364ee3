"""From a prepared folder to running models."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import cast

from tokenizers import Tokenizer

from router_mcp.engines.heap import release_freed_memory
from router_mcp.engines.onnx import GRAPH, OnnxDecoder, OnnxEncoder
from router_mcp.engines.unigram import LeanUnigram
from router_mcp.errors import ModelError
from router_mcp.release.backends import GGUF, ONNX
from router_mcp.release.manifest import TOKENIZER, PartName, read_manifest
from router_mcp.release.pull import add_multilingual
from router_mcp.selection.models.encoder import Encoder
from router_mcp.selection.models.ensemble import Models
from router_mcp.selection.models.prompt import BlockPrompt, EncoderPrompt, plain_text_tokenizer
from router_mcp.selection.models.small_model import Scorer, SmallModel
from router_mcp.selection.models.vector_store import VectorStore


def _tokenizer(folder: Path) -> Tokenizer:
    try:
        serialised = (folder / TOKENIZER).read_text(encoding="utf-8")
        # The first test spares other kinds of tokenizer from being parsed twice.
        if '"Unigram"' in serialised and LeanUnigram.reads(definition := json.loads(serialised)):
            return cast(Tokenizer, LeanUnigram(definition))
        return plain_text_tokenizer(serialised)
    except Exception as error:  # tokenizers raises the base class
        raise ModelError(f"can't load {folder / TOKENIZER}: {error}; run `router-mcp pull`") from error


def block_prompt(folder: Path) -> BlockPrompt:
    return BlockPrompt(_tokenizer(folder))


def encoder_prompt(folder: Path) -> EncoderPrompt:
    return EncoderPrompt(_tokenizer(folder))


def load_small_model(folder: Path, backend: str = ONNX) -> Scorer:
    if not (folder / (GRAPH if backend == ONNX else GGUF)).exists():
        fix = f"make one with `router-mcp pull --backend {backend} --out DIR`"
        raise ModelError(f"{folder.parent} was not prepared for the {backend} backend; {fix}")
    if backend == ONNX:
        return SmallModel(OnnxDecoder(folder), block_prompt(folder))
    from router_mcp.engines.llama_blocks import LlamaBlocks

    return LlamaBlocks(folder / GGUF, block_prompt(folder))


def load_models(folder: Path, backend: str = ONNX, small_model: Scorer | None = None) -> Models:
    """`small_model` takes the place of the folder's own. The multilingual encoder is downloaded on first need."""
    parts, store = read_manifest(folder).parts, VectorStore()

    def encoder(name: PartName) -> Encoder:
        return Encoder(OnnxEncoder(folder / name), encoder_prompt(folder / name), parts[name].identity, store)

    def multilingual() -> Encoder:
        add_multilingual(folder)
        loaded = encoder("multilingual")
        release_freed_memory()
        return loaded

    # The first selection waits for both, and onnxruntime lets other threads run while it loads.
    with ThreadPoolExecutor(1) as pool:
        english = pool.submit(encoder, "encoder")
        small_model = small_model or load_small_model(folder / "small_model", backend)
    release_freed_memory()
    return Models(english.result(), small_model, multilingual if "multilingual" in parts else None)
