"""What selection needs from a runtime."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
# The keys and values of some tokens: [key or value of each layer, head, token, width].
Memory = NDArray[np.float16]


class EncoderEngine(Protocol):
    def encode(self, tokens: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        """The text's vector, its tokens' vectors, and its tokens' weights."""

    def encode_all(self, texts: Sequence[Sequence[int]]) -> list[tuple[Floats, Floats, Floats]]:
        """The same for several texts, which may share a pass. No text's result depends on another."""


class DecoderEngine(Protocol):
    def read(
        self, tokens: Integers, positions: Integers, sees: NDArray[np.bool_], past: Sequence[Memory]
    ) -> tuple[Floats, Memory]:
        """The tokens' final states and their memory. `sees` is [token, token of `past` and then of `tokens`]."""

    def output_vectors(self, tokens: Integers) -> Floats:
        """The rows of the output layer for these vocabulary entries."""
