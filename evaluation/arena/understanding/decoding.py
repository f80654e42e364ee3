"""Making a chat model answer with one of the texts that it is offered."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from evaluation.chat_models import BatchModel, LocalModel
from evaluation.onnx_reader import shared_beginning
from router_mcp.engines.chat import Completion, Messages, Schema, unfenced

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
    """Greedy among the tokens that go on to an offered text."""

    def __init__(self, model: LocalModel) -> None:
        self._model, self._answer = model, lru_cache(REMEMBERED_TEXTS)(self._tokens_of)

    def choose(self, messages: Messages, texts: Sequence[str]) -> Completion:
        prompt, left = self._model.layout.prompt(messages), {text: self._answer(text) for text in texts}
        while len(left) > 1:
            # The model is asked only where the texts part.
            shared = shared_beginning(*left.values())
            tokens = sorted({answer[len(shared)] for answer in left.values()})
            best = tokens[int(self._model.next_logits(prompt + shared, tokens).argmax())]
            left = {text: answer for text, answer in left.items() if answer[len(shared)] == best}
        [(text, answer)] = left.items()
        return Completion(text, len(prompt), len(answer))

    def _tokens_of(self, text: str) -> list[int]:
        # A task has over a thousand texts, and transformers' wrapper takes far longer than the tokenizer.
        tokens = self._model.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids
        return [*tokens, self._model.layout.end]


def at_once(model: BatchModel) -> int:
    """How many tasks to play together. A local model remembers one conversation."""
    return 1 if isinstance(model, LocalModel) else model.batch_size


def chooser(model: BatchModel) -> Chooser:
    """A model whose logits are out of reach gets a schema. If it ignores that, its reply may be none of the texts."""
    if isinstance(model, LocalModel):
        decoder = TreeDecoder(model)
        return lambda conversations, offers: list(map(decoder.choose, conversations, offers))

    def under_schemas(conversations: Sequence[Messages], offers: Sequence[Sequence[str]]) -> list[Completion]:
        replies = model.complete_all(conversations, ANSWER_TOKENS, list(map(schema_of, offers)))
        return [replace(reply, text=unfenced(reply.text).strip().strip('"')) for reply in replies]

    return under_schemas
