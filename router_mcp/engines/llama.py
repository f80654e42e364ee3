"""A GGUF model on llama.cpp, as numbered sequences that share one cache. It is not safe between threads."""

import ctypes
import os
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np

from router_mcp.engines.threads import thread_count
from router_mcp.errors import InputError, ModelError
from router_mcp.selection.models.interface import Floats

GPU_LAYERS = "ROUTER_MCP_GPU_LAYERS"
_ERROR_LEVELS = (3, 4)
_complaints: deque[str] = deque(maxlen=50)


@llama.llama_log_callback
def _log(level: int, text: bytes, _: Any) -> None:
    if level in _ERROR_LEVELS:
        _complaints.append(text.decode(errors="replace").strip())


@dataclass(frozen=True)
class Step:
    """A token sees what its first sequence holds, and is seen by all of them."""

    token: int
    position: int
    sequences: Sequence[int]
    wants_logits: bool = False


def start_llama() -> None:
    """Its log would flood stderr, so only its complaints are kept, for our own errors."""
    llama.llama_log_set(_log, ctypes.c_void_p(0))
    llama.llama_backend_init()
    _complaints.clear()


def _gpu_layers() -> int:
    setting = os.environ.get(GPU_LAYERS) or "999"
    if not setting.isdecimal() or len(setting) > 4:
        raise InputError(f"{GPU_LAYERS} is {setting!r}; set it to a number of layers, or unset it to offload all")
    return int(setting) if llama.llama_supports_gpu_offload() else 0


class Llama:
    def __init__(self, file: Path, *, tokens: int, sequences: int) -> None:
        start_llama()
        options = llama.llama_model_default_params()
        options.n_gpu_layers = _gpu_layers()
        self._model: Any = llama.llama_model_load_from_file(os.fsencode(file), options)
        if not self._model:
            reason = next((text for text in _complaints if "error" in text or "fail" in text), "no reason given")
            raise ModelError(f"llama.cpp can't load {file} ({reason:.200}); download or export it again")
        weakref.finalize(self, llama.llama_model_free, self._model).atexit = False
        settings = llama.llama_context_default_params()
        settings.n_ctx = settings.n_batch = tokens
        settings.n_seq_max, settings.kv_unified = sequences, True
        settings.n_threads = settings.n_threads_batch = thread_count()
        # A recurrent model can't share a part of one sequence with another.
        usable = not llama.llama_model_is_recurrent(self._model) and llama.llama_model_has_decoder(self._model)
        self._context: Any = llama.llama_init_from_model(self._model, settings) if usable else None
        if not self._context or not (memory := llama.llama_get_memory(self._context)):
            raise ModelError(
                f"{file} is no transformer for text, or too large for this machine; use a small chat model"
            )
        weakref.finalize(self, llama.llama_free, self._context).atexit = False
        self._memory, self._tokens = memory, tokens
        self._batch = llama.llama_batch_init(tokens, 0, sequences)
        weakref.finalize(self, llama.llama_batch_free, self._batch).atexit = False
        self.vocabulary: Any = llama.llama_model_get_vocab(self._model)
        self._size = llama.llama_vocab_n_tokens(self.vocabulary)

    def read(self, steps: Sequence[Step]) -> dict[int, Floats]:
        """The logits that were asked for, by place in `steps`. They hold until the next call."""
        if len(steps) > self._tokens:
            raise ModelError(f"the prompt has {len(steps)} tokens, and {self._tokens} fit; shorten the request")
        batch = self._batch
        batch.n_tokens = len(steps)
        for at, step in enumerate(steps):
            batch.token[at], batch.pos[at], batch.logits[at] = step.token, step.position, step.wants_logits
            batch.n_seq_id[at] = len(step.sequences)
            for place, sequence in enumerate(step.sequences):
                batch.seq_id[at][place] = sequence
        if status := llama.llama_decode(self._context, batch):
            raise ModelError(f"llama.cpp can't read the prompt (status {status}); try the default backend, onnx")
        wanted = (at for at, step in enumerate(steps) if step.wants_logits)
        return {
            at: np.ctypeslib.as_array(llama.llama_get_logits_ith(self._context, at), (self._size,)) for at in wanted
        }

    def share(self, source: int, target: int, start: int = 0) -> None:
        """Let `target` see what `source` holds from the position `start` on. Nothing is copied."""
        llama.llama_memory_seq_cp(self._memory, source, target, start, -1)

    def forget(self, *sequences: int) -> None:
        for sequence in sequences:
            llama.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def encode(self, text: str, *, special: bool = False) -> list[int]:
        raw = text.encode()
        tokens = (llama.llama_token * (len(raw) + 2))()
        count = llama.llama_tokenize(self.vocabulary, raw, len(raw), tokens, len(tokens), False, special)
        return list(tokens[:count])

    def chat_template(self) -> str:
        return (llama.llama_model_chat_template(self._model, None) or b"").decode(errors="replace")

    def marks(self) -> dict[str, str]:
        """The texts of the tokens that chat templates ask for."""
        tokens = {
            "bos_token": llama.llama_vocab_bos(self.vocabulary),
            "eos_token": llama.llama_vocab_eos(self.vocabulary),
        }
        return {
            name: llama.llama_vocab_get_text(self.vocabulary, at).decode() if at >= 0 else ""
            for name, at in tokens.items()
        }

    def end_of_turn(self) -> int:
        end = llama.llama_vocab_eot(self.vocabulary)
        return int(end if end >= 0 else llama.llama_vocab_eos(self.vocabulary))
