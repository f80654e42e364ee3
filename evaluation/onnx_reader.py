"""A whole language model on the router's own runtime, from a folder that `evaluation.quantise` wrote."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np

from router_mcp.engines.onnx import EMBEDDINGS, OUTPUTS, OnnxDecoder
from router_mcp.errors import InputError
from router_mcp.selection.models.interface import Floats, Memory

MOST_TOKENS = 8_192
# A pass multiplies each of its tokens with all the others, also with the later ones that the mask then hides.
PASS_TOKENS = 256


def shared_beginning(*texts: list[int]) -> list[int]:
    """The first and the last in order differ soonest."""
    pairs = zip(min(texts), max(texts), strict=False)
    return [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


class OnnxReader:
    """It remembers the last text, and does not read again what the next one shares with it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._decoder = folder, OnnxDecoder(folder)
        self._read: list[int] = []
        self._past: list[Memory] = []
        self._state = np.zeros(0, np.float32)

    @cached_property
    def _outputs(self) -> Floats:
        name = OUTPUTS if (self._folder / OUTPUTS).exists() else EMBEDDINGS
        return np.asarray(np.load(self._folder / name), np.float32)

    def rewind(self, length: int) -> None:
        """Forget all but the first tokens."""
        if length < len(self._read):
            self._past = [np.concatenate(self._past, axis=2)[:, :, :length]]
            self._read, self._state = self._read[:length], np.zeros(0, np.float32)

    def read(self, tokens: list[int]) -> None:
        if tokens == self._read and self._state.size:
            return
        if len(tokens) > MOST_TOKENS:
            raise InputError(f"a prompt has {len(tokens)} tokens, and {MOST_TOKENS} fit; offer fewer or shorter tools")
        self.rewind(len(shared_beginning(self._read, tokens[:-1])))
        new = np.arange(len(self._read), len(tokens))
        for places in np.array_split(new, math.ceil(len(new) / PASS_TOKENS)):
            sees = np.arange(places[-1] + 1) <= places[:, None]
            states, memory = self._decoder.read(np.take(tokens, places), places, sees, self._past)
            self._past.append(memory)
        self._read, self._state = list(tokens), states[-1]

    def next_logits(self, tokens: list[int], among: Sequence[int] | None = None) -> Floats:
        self.read(tokens)
        return (self._outputs if among is None else self._decoder.output_vectors(np.array(among))) @ self._state

    def likelihoods(self, prompt: list[int], answers: Sequence[list[int]]) -> list[float]:
        """The logarithm for each answer. All are read in one pass, and what they begin with in common only once."""
        self.read(prompt)
        stems = list(dict.fromkeys(tuple(answer[:length]) for answer in answers for length in range(len(answer))))
        states, branches = self._state[None], stems[1:]
        if branches:
            follows = np.array([[stem[: len(other)] == other for other in branches] for stem in branches])
            sees = np.hstack([np.ones((len(branches), len(prompt)), bool), follows])
            tokens, positions = np.array([stem[-1] for stem in branches]), sees.sum(axis=1) - 1
            states = np.vstack([states, self._decoder.read(tokens, positions, sees, self._past)[0]])
        after = dict(zip(stems, log_softmax(states @ self._outputs.T), strict=True))
        return [float(sum(after[tuple(answer[:at])][token] for at, token in enumerate(answer))) for answer in answers]
