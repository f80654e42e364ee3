"""Making a chat model answer with one of the texts that it is offered."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from evaluation.chat_models import BatchModel, TorchModel
from router_mcp.engines.chat import Completion, Messages, Schema, unfenced
from router_mcp.selection.cache import Cache

ANSWER_TOKENS = 32
# The calls of a few tasks.
REMEMBERED_TEXTS = 5_000
# For each conversation, the texts that it may be answered with.
Chooser = Callable[[Sequence[Messages], Sequence[Sequence[str]]], list[Completion]]


def schema_of(texts: Sequence[str]) -> Schema:
    """A pattern, as endpoints limit the length of an enum, and there are over a thousand legal calls."""
    endings = defaultdict(list)
    for text in texts:
        head, space, last = text.rpartition(" ")
        endings[head + space].append(re.escape(last))
    # JSON Schema's patterns know no escaped space.
    branches = (" ".join(map(re.escape, head.split(" "))) + f"({'|'.join(each)})" for head, each in endings.items())
    return {"type": "string", "pattern": f"^({'|'.join(branches)})$"}


class TreeDecoder:
    """Greedy among the tokens that go on to an offered text. What the last prompt shares is not read again."""

    def __init__(self, model: TorchModel) -> None:
        from transformers import DynamicCache

        from training.layouts import Plain

        self._model: Any = model.model
        self._layout = Plain(model.tokenizer, self._model.config.max_position_embeddings)
        self._answers: Cache[str, list[int]] = Cache(REMEMBERED_TEXTS, lambda _: 1)
        self._cache = DynamicCache()
        self._read: list[int] = []

    def choose(self, messages: Messages, texts: Sequence[str]) -> Completion:
        prompt, left = self._layout.prompt(messages), {text: self._answer(text) for text in texts}
        while len(left) > 1:
            # The model is asked only where the texts part.
            shared = _shared(list(left.values()))
            tokens = sorted({answer[len(shared)] for answer in left.values()})
            best = tokens[int(self._next_logits(prompt + shared)[tokens].argmax())]
            left = {text: answer for text, answer in left.items() if answer[len(shared)] == best}
        [(text, answer)] = left.items()
        return Completion(text, len(prompt), len(answer))

    def _answer(self, text: str) -> list[int]:
        if (answer := self._answers.get(text)) is None:
            self._answers.put(text, answer := self._layout.answer(text))
        return answer

    def _next_logits(self, tokens: list[int]) -> Any:
        import torch

        kept = len(_shared([self._read, tokens[:-1]]))
        with torch.inference_mode():
            if kept < len(self._read):
                self._cache.crop(kept - len(self._read))
            new = torch.tensor([tokens[kept:]], device=self._model.device)
            output = self._model(new, cache=self._cache, use_cache=True, logits_to_keep=1)
        self._read = tokens
        return output.logits[0, -1]


def _shared(texts: list[list[int]]) -> list[int]:
    """The beginning that they all have. The first and the last in order differ soonest."""
    pairs = zip(min(texts), max(texts), strict=False)
    return [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def at_once(model: BatchModel) -> int:
    """How many tasks to play together. A `TreeDecoder` remembers one conversation."""
    return 1 if isinstance(model, TorchModel) else model.batch_size


def chooser(model: BatchModel) -> Chooser:
    """A model whose logits are out of reach gets a schema. If it ignores that, its reply may be none of the texts."""
    if isinstance(model, TorchModel):
        decoder = TreeDecoder(model)
        return lambda conversations, offers: list(map(decoder.choose, conversations, offers))

    def under_schemas(conversations: Sequence[Messages], offers: Sequence[Sequence[str]]) -> list[Completion]:
        replies = model.complete_all(conversations, ANSWER_TOKENS, list(map(schema_of, offers)))
        return [replace(reply, text=unfenced(reply.text).strip().strip('"')) for reply in replies]

    return under_schemas
