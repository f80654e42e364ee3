"""Many texts in one sequence, as a prefix tree: a beginning that they share is read once."""

from collections.abc import Sequence

import torch
from torch import Tensor


def prefix_tree(texts: Sequence[list[int]]) -> tuple[dict[str, Tensor], list[list[int]]]:
    """A model's inputs, in which each token sees only its own text, and the places of each text's tokens."""
    places: dict[tuple[int, int], int] = {}
    paths = []
    for text in texts:
        place = -1
        paths.append([place := places.setdefault((place, token), len(places)) for token in text])
    sees = torch.eye(len(places), dtype=torch.bool)
    for place, (parent, _) in enumerate(places):
        if parent >= 0:
            sees[place] |= sees[parent]
    inputs = {
        "input_ids": torch.tensor([[token for _, token in places]]),
        "position_ids": sees.sum(dim=1)[None] - 1,
        "attention_mask": sees[None, None],
    }
    return inputs, paths
