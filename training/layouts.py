"""The two layouts that a model is trained in: how lessons become a batch, and what its loss is."""

import random
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from data.chats import Chat
from router_mcp.engines.chat import Messages
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.models.plain import inert, plain_messages
from router_mcp.selection.models.prompt import BlockPrompt, plain_text_tokenizer
from training.loop import on_gpu
from training.packing import ATTENTION, CPU_BAND, GPU_BAND, Decision, Pack, answer_logits, pack

IGNORED = -100
Hits = dict[str, list[bool]]


class Layout(Protocol):
    attention: str | None

    def check(self, examples: Iterable[Any]) -> None:
        """Before training starts, refuse or report what doesn't fit."""

    def batch(self, examples: Sequence[Any]) -> Any: ...

    def loss(self, model: Any, head: Tensor, batch: Any) -> tuple[Tensor, Hits]:
        """The mean loss, and for "accuracy" and any further measure, which examples were answered rightly."""


class Blocks:
    """The loss covers only the tokens where the offered labels differ, and the verdicts."""

    attention: str | None = ATTENTION

    def __init__(self, tokenizer: Any) -> None:
        self.prompt = BlockPrompt(plain_text_tokenizer(tokenizer.backend_tokenizer.to_str()))
        self._band = GPU_BAND if on_gpu() else CPU_BAND

    def check(self, examples: Iterable[Decision]) -> None:
        tool_fits = cache(lambda tool: self.prompt.reads_whole("", [tool]))
        cut = sum(
            not (all(map(tool_fits, each.shortlist)) and self.prompt.reads_whole(each.request, [])) for each in examples
        )
        if cut:
            print(f"{cut} rows have a request or description that is read only in part, as in serving", file=sys.stderr)

    def batch(self, examples: Sequence[Decision]) -> Pack:
        return pack(self.prompt, examples, self._band)

    def loss(self, model: Any, head: Tensor, batch: Pack) -> tuple[Tensor, Hits]:
        choices, verdicts = answer_logits(model, head, self.prompt, batch)
        right = torch.from_numpy(batch.right).to(head.device)
        readings = {"accuracy": choices + verdicts, "choice_accuracy": choices, "verdict_accuracy": verdicts}
        hits = {name: right.gather(1, each.argmax(1, keepdim=True))[:, 0].tolist() for name, each in readings.items()}
        both = torch.stack([choices, verdicts])
        return (both.logsumexp(dim=2) - both.masked_fill(~right, -torch.inf).logsumexp(dim=2)).sum(dim=0).mean(), hits


class Plain:
    """The model's own chat template. The loss covers the answer and the token that ends it."""

    attention: str | None = None

    def __init__(self, tokenizer: Any, max_tokens: int) -> None:
        if not tokenizer.chat_template:
            raise InputError(f"{tokenizer.name_or_path} has no chat template; give an instruction-tuned model")
        self._tokenizer, self._max_tokens = tokenizer, max_tokens
        marker = "ANSWER"
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": marker}]
        after = self._encode(tokenizer.apply_chat_template(turns, tokenize=False).rpartition(marker)[2])
        self.end = next((token for token in after if token in tokenizer.added_tokens_decoder), tokenizer.eos_token_id)

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False)["input_ids"])

    def prompt(self, messages: Messages) -> list[int]:
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        return self._encode(self._tokenizer.apply_chat_template([dict(each) for each in messages], **options))

    def answer(self, text: str) -> list[int]:
        return [*self._encode(text), self.end]

    def tokens(self, chat: Chat) -> tuple[list[int], list[int]]:
        prompt, answer = self.prompt(chat.messages), self.answer(chat.answer)
        if (length := len(prompt) + len(answer)) > self._max_tokens:
            raise InputError(f"{chat.origin} has {length} tokens; shorten it, or raise max_tokens ({self._max_tokens})")
        return prompt, answer

    def check(self, examples: Iterable[Chat]) -> None:
        for chat in examples:
            self.tokens(chat)

    def batch(self, examples: Sequence[Chat]) -> dict[str, Tensor]:
        prompts, answers = zip(*map(self.tokens, examples), strict=True)
        inputs = left_padded([prompt + answer[:-1] for prompt, answer in zip(prompts, answers, strict=True)])
        return {**inputs, "labels": left_padded(answers, IGNORED)["input_ids"]}

    def loss(self, model: Any, head: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Hits]:
        inputs = {name: value.to(head.device) for name, value in batch.items()}
        labels = inputs.pop("labels")
        logits = model(**inputs, use_cache=False, logits_to_keep=labels.shape[1]).logits.float()
        exact = ((logits.argmax(dim=2) == labels) | (labels == IGNORED)).all(dim=1)
        return cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORED), {"accuracy": exact.tolist()}


def left_padded(texts: Sequence[list[int]], padding: int = 0) -> dict[str, Tensor]:
    """All end at the same place, so only the last few places need the output layer."""
    longest = max(map(len, texts))
    mask = torch.tensor([[0] * (longest - len(text)) + [1] * len(text) for text in texts])
    ids = torch.tensor([[padding] * (longest - len(text)) + text for text in texts])
    return {"input_ids": ids, "attention_mask": mask, "position_ids": (mask.cumsum(dim=1) - 1).clamp(min=0)}


def chat_of(decision: Decision) -> Chat:
    """A shortlist comes with its right tool first, so it is shuffled. Of tools with one name, the first stays."""
    tools: dict[str, tuple[Tool, bool]] = {}
    for tool, right in zip(decision.shortlist, decision.right, strict=False):
        tools.setdefault(tool.name, (tool, right))
    shown = random.Random(decision.request).sample(list(tools.values()), len(tools))
    answer = next((inert(tool.name) for tool, right in shown if right), NONE)
    messages = plain_messages(decision.request, decision.history, [tool for tool, _ in shown])
    return Chat(messages, answer, f"the row that asks {decision.request[:60]!r}")
