"""Records that begin alike, learnt as one prefix tree: what they share is read once."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from data.chats import Chat
from router_mcp.errors import InputError
from training.layouts import Hits, Plain
from training.packing import ATTENTION, Bands, Segment

# So many tokens attend together, to the few branches that any of them is on.
SEGMENT_TOKENS = 96


def _opening(chat: Chat) -> list[str]:
    """Up to the user's first words, which the records of one conversation have in common."""
    first = next((at for at, message in enumerate(chat.messages) if message["role"] == "user"), 0)
    return [message["content"] for message in chat.messages[: first + 1]]


def tree_lessons(chats: Sequence[Chat], rows: int, chance: random.Random) -> list[list[Chat]]:
    """One pass, in random order. A lesson takes whole conversations that begin alike, until it has `rows` records."""
    lessons: list[list[Chat]] = []
    for _, conversation in groupby(sorted(chats, key=_opening), _opening):
        if not lessons or len(lessons[-1]) >= rows:
            lessons.append([])
        lessons[-1] += conversation
    return chance.sample(lessons, len(lessons))


def prefix_tree(texts: Sequence[Sequence[int]]) -> tuple[list[int], NDArray[np.bool_], list[list[int]]]:
    """The tree's tokens, which of them each one sees, and the places of each text's tokens."""
    places: dict[tuple[int, int], int] = {}
    paths = []
    for text in texts:
        place = -1
        paths.append([place := places.setdefault((place, token), len(places)) for token in text])
    sees = np.eye(len(places), dtype=bool)
    for place, (parent, _) in enumerate(places):
        if parent >= 0:
            sees[place] |= sees[parent]
    return [token for _, token in places], sees, paths


@dataclass(frozen=True)
class Tree:
    """The token at `asked[n]` is to be followed by `labels[n]`. `lengths` cuts both into the records' answers."""

    tokens: list[int]
    positions: list[int]
    bands: list[Segment]
    places: NDArray[np.int64]
    asked: list[int]
    labels: list[int]
    lengths: list[int]


def _bands(sees: NDArray[np.bool_]) -> list[Segment]:
    bands = []
    for start in range(0, len(sees), SEGMENT_TOKENS):
        rows = sees[start : start + SEGMENT_TOKENS]
        keys = np.flatnonzero(rows.any(axis=0))
        bands.append(Segment(start + np.arange(len(rows))[None], keys[None], rows[None, :, keys]))
    return bands


class Trees(Plain):
    """Has the loss and the gradients of `Plain`."""

    attention = ATTENTION

    def batch(self, examples: Sequence[Chat]) -> Any:
        prompts, answers = zip(*map(self.tokens, examples), strict=True)
        tokens, sees, paths = prefix_tree([each + answer[:-1] for each, answer in zip(prompts, answers, strict=True)])
        return Tree(
            tokens,
            positions=(sees.sum(axis=1) - 1).tolist(),
            bands=_bands(sees),
            places=np.arange(len(tokens)),
            asked=[place for path, answer in zip(paths, answers, strict=True) for place in path[-len(answer) :]],
            labels=[token for answer in answers for token in answer],
            lengths=list(map(len, answers)),
        )

    def loss(self, model: Any, head: Tensor, batch: Any) -> tuple[Tensor, Hits]:
        tokens, positions, asked, labels = (
            torch.tensor(each, device=head.device)
            for each in (batch.tokens, batch.positions, batch.asked, batch.labels)
        )
        # A record that is repeated, to weigh more, costs nothing more.
        distinct, repeats = asked.unique(return_inverse=True)
        output = model(
            input_ids=tokens[None],
            position_ids=positions[None],
            layout=Bands(batch, head.device),
            logits_to_keep=distinct,
            use_cache=False,
        )
        logits = output.logits[0].float()[repeats]
        exact = [bool(hits.all()) for hits in (logits.argmax(dim=1) == labels).split(batch.lengths)]
        return cross_entropy(logits, labels), {"accuracy": exact}


def refuse_sliding_window(model: Any) -> None:
    if getattr(model.config, "sliding_window", None):
        raise InputError(f"{model.name_or_path} has a sliding window, which a tree overrides; remove `prefix_trees`")
