"""A Unigram tokenizer in little memory.

The tokenizers library keeps such a vocabulary as a tree of tables: 300 MB for the multilingual encoder's. Here it is
three arrays, and for each text the library gets a vocabulary of only the pieces that occur in it. Those are all that
it could have chosen from, so the tokens are the same.
"""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.models import Unigram


@dataclass(frozen=True)
class Tokens:
    ids: list[int]


def _hashes(texts: list[str]) -> NDArray[np.int64]:
    # Of the bytes, since Python hashes a string as it lies in memory, where "FU" and "商" are the same.
    return np.fromiter((hash(text.encode()) for text in texts), np.int64, len(texts))


class LeanUnigram:
    """As much of `Tokenizer` as an encoder's prompt uses. Special tokens in a text are ordinary text."""

    def __init__(self, definition: dict[str, Any]) -> None:
        model = definition["model"]
        pieces = [piece for piece, _ in model["vocab"]]
        self._scores = np.array([score for _, score in model["vocab"]])
        # A piece is found by its 64-bit hash, so its text need not be kept.
        hashes = _hashes(pieces)
        self._ids = np.argsort(hashes)
        self._hashes = hashes[self._ids]
        self._longest = max(map(len, pieces))
        # An unknown character scores below the rarest piece, which must therefore be in every vocabulary.
        self._always = {pieces[at]: at for at in (model["unk_id"], int(self._scores.argmin()))}
        bare = {"type": "Unigram", "vocab": [model["vocab"][model["unk_id"]]], "unk_id": 0}
        self._frame = Tokenizer.from_str(json.dumps(definition | {"model": bare, "padding": None, "truncation": None}))
        self._ends = self._frame.encode("").ids

    @staticmethod
    def reads(definition: dict[str, Any]) -> bool:
        """Whether this class gives the library's tokens for the content of a tokenizer.json."""
        model = definition["model"]
        plain = model.get("type") == "Unigram" and model["unk_id"] is not None and not model.get("byte_fallback")
        staged = definition["normalizer"] and definition["pre_tokenizer"]
        return bool(plain and staged and all(token["special"] for token in definition["added_tokens"]))

    def get_added_tokens_decoder(self) -> Any:
        return self._frame.get_added_tokens_decoder()

    def encode(self, text: str, add_special_tokens: bool = True) -> Tokens:
        words = self._frame.pre_tokenizer.pre_tokenize_str(self._frame.normalizer.normalize_str(text))
        pieces = self._always | self._pieces_in({word for word, _ in words})
        model, own_ids = Unigram([(piece, self._scores[at]) for piece, at in pieces.items()], 0), list(pieces.values())
        ids = [own_ids[token.id] for word, _ in words for token in model.tokenize(word)]
        return Tokens([*self._ends[:1], *ids, *self._ends[1:]] if add_special_tokens else ids)

    def _pieces_in(self, words: set[str]) -> dict[str, int]:
        runs = [
            word[start:end]
            for word in words
            for start in range(len(word))
            for end in range(start + 1, min(start + self._longest, len(word)) + 1)
        ]
        hashes = _hashes(runs)
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        return {runs[at]: int(self._ids[places[at]]) for at in np.flatnonzero(self._hashes[places] == hashes)}
