"""Texts as vectors: one for the whole text, and one for each token."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from router_mcp.selection.cache import Cache
from router_mcp.selection.inputs import Tool, Turn
from router_mcp.selection.models.interface import EncoderEngine
from router_mcp.selection.models.prompt import EncoderPrompt
from router_mcp.selection.models.vector_store import VectorStore

TOKEN_WIDTH = 128
# Token vectors have length 1, and hardly any of their 128 components is beyond 0.5.
TOKEN_SCALE = 254
CACHE_BYTES = 64 * 2**20
# Written to disk this often, so that an interrupted indexing is not lost.
STORE_EVERY = 64
_UNTHREADED_PRODUCTS = 2**18


@dataclass(frozen=True)
class RequestVectors:
    whole: NDArray[np.float32]
    tokens: NDArray[np.float32]
    weights: NDArray[np.float32]


@dataclass(frozen=True)
class ToolVectors:
    whole: NDArray[np.float16]
    tokens: NDArray[np.int8]

    def token_similarity(self, request: RequestVectors) -> float:
        """The weighted mean, over the request's tokens, of the best match among the tool's."""
        return float(token_similarities(request, [self])[0])


def token_similarities(request: RequestVectors, texts: Sequence[ToolVectors]) -> NDArray[np.float32]:
    starts = np.cumsum([0, *(len(each.tokens) for each in texts[:-1])])
    tokens = np.concatenate([each.tokens for each in texts], dtype=np.float32)
    # In parts so small that the BLAS starts no threads, which would be left spinning against the engine's.
    step = max(_UNTHREADED_PRODUCTS // request.tokens.size, 1)
    products = np.hstack([request.tokens @ tokens[at : at + step].T for at in range(0, len(tokens), step)])
    return request.weights @ np.maximum.reduceat(products, starts, axis=1).clip(min=0) / np.float32(TOKEN_SCALE)


class Encoder:
    """`identity` names the weights, so that vectors of different releases never mix on disk."""

    def __init__(self, engine: EncoderEngine, prompt: EncoderPrompt, identity: str, store: VectorStore) -> None:
        self._engine, self._prompt, self._identity, self._store = engine, prompt, identity, store
        self._cache: Cache[bytes, bytes] = Cache(CACHE_BYTES, len)

    def request(self, request: str, history: Sequence[Turn] = ()) -> RequestVectors:
        return RequestVectors(*self._engine.encode(self._prompt.request(request, history)))

    def requests(self, asked: Sequence[tuple[str, Sequence[Turn]]]) -> list[RequestVectors]:
        """Several requests, each with its history, which share their passes through the model."""
        return [RequestVectors(*each) for each in self._engine.encode_all([self._prompt.request(*a) for a in asked])]

    @cached_property
    def width(self) -> int:
        return len(self.request("").whole)

    def _look_up(self, texts: Sequence[Tool | str]) -> tuple[list[tuple[bytes, list[int]]], dict[bytes, bytes]]:
        inputs = [self._prompt.request(text) if isinstance(text, str) else self._prompt.tool(text) for text in texts]
        keys = [hashlib.sha256(f"{self._identity}{tokens}".encode()).digest()[:16] for tokens in inputs]
        known = {key: value for key in keys if (value := self._cache.get(key))}
        if absent := [key for key in keys if key not in known]:
            known |= {key: self._cache.put(key, value) for key, value in self._store.read(absent).items()}
        return list(zip(keys, inputs, strict=True)), known

    def missing(self, texts: Sequence[Tool | str]) -> int:
        """How many of the texts have never been encoded."""
        wanted, known = self._look_up(texts)
        return sum(key not in known for key, _ in wanted)

    def stored(self, texts: Sequence[Tool | str]) -> list[ToolVectors | None]:
        """The vectors of those that have been encoded before."""
        wanted, known = self._look_up(texts)
        return [_unpack(known[key], len(tokens)) if key in known else None for key, tokens in wanted]

    def vectors(self, texts: Sequence[Tool | str]) -> list[ToolVectors]:
        """The vectors of tools and of example requests."""
        wanted, known = self._look_up(texts)
        new = list({key: tokens for key, tokens in wanted if key not in known}.items())
        for start in range(0, len(new), STORE_EVERY):
            part = dict(new[start : start + STORE_EVERY])
            encoded = zip(part, self._engine.encode_all(list(part.values())), strict=True)
            computed = {key: self._cache.put(key, _pack(whole, tokens)) for key, (whole, tokens, _) in encoded}
            self._store.write(computed)
            known |= computed
        return [_unpack(known[key], len(tokens)) for key, tokens in wanted]


def _pack(whole: NDArray[np.float32], tokens: NDArray[np.float32]) -> bytes:
    return (tokens * TOKEN_SCALE).round().clip(-127, 127).astype(np.int8).tobytes() + whole.astype("<f2").tobytes()


def _unpack(packed: bytes, length: int) -> ToolVectors:
    tokens = np.frombuffer(packed, np.int8, length * TOKEN_WIDTH).reshape(length, TOKEN_WIDTH)
    return ToolVectors(np.frombuffer(packed, "<f2", offset=tokens.size), tokens)
