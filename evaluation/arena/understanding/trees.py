"""Records that begin alike, learnt as one prefix tree: what they share is read once."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from data.chats import Chat
from training.layouts import Hits, Plain


def tree_lessons(chats: Sequence[Chat], most_rows: int, chance: random.Random) -> list[list[Chat]]:
    """One pass, in random order. A lesson's records have the same first message, which lists the tools."""
    groups = defaultdict(list)
    # Sorted, so that a group too large for one lesson is cut between episodes more often than within one.
    for chat in sorted(chats, key=lambda chat: [message["content"] for message in chat.messages]):
        groups[chat.messages[0]["content"]].append(chat)
    lessons = [group[at : at + most_rows] for group in groups.values() for at in range(0, len(group), most_rows)]
    return chance.sample(lessons, len(lessons))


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


class Trees(Plain):
    """Has the loss and the gradients of `Plain`, unless the model has a sliding window, which the mask overrides."""

    def batch(self, examples: Sequence[Chat]) -> dict[str, Tensor]:
        prompts, answers = zip(*map(self.tokens, examples), strict=True)
        inputs, paths = prefix_tree([prompt + answer[:-1] for prompt, answer in zip(prompts, answers, strict=True)])
        places = [place for path, answer in zip(paths, answers, strict=True) for place in path[-len(answer) :]]
        return {
            **inputs,
            "logits_to_keep": torch.tensor(places),
            "labels": torch.tensor([token for answer in answers for token in answer]),
            "lengths": torch.tensor(list(map(len, answers))),
        }

    def loss(self, model: Any, head: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Hits]:
        inputs = {name: value.to(head.device) for name, value in batch.items()}
        labels, lengths = inputs.pop("labels"), inputs.pop("lengths").tolist()
        logits = model(**inputs, use_cache=False).logits[0].float()
        exact = [bool(hits.all()) for hits in (logits.argmax(dim=1) == labels).split(lengths)]
        return cross_entropy(logits, labels), {"accuracy": exact}
