"""A language model in torch, alone, picking among a row's tools."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from peft import PeftModel
from torch import Tensor

from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE
from router_mcp.selection.models.plain import inert, plain_messages
from training.experiments import LayoutName
from training.layouts import Blocks, Plain, left_padded
from training.loop import device, fast_bfloat16, mixed_precision, on_gpu
from training.methods import Quantisation, load_model, load_tokenizer
from training.packing import ATTENTION, Decision, read_pack
from training.runs import RECORD, adapter_of, read_run

# Free generation; or the likelihood of each offered name and `none`, which allows no other answer.
Mode = Literal["generate", "score"]
# A reply may be this much longer than any name, so that one that goes on after a name is seen to be invalid.
SPARE_TOKENS = 4


@dataclass(frozen=True)
class Reading:
    """`order` has places in the shortlist, best first, with `none` as the place after the last; empty if invalid."""

    order: list[int]
    confidence: float | None
    # All that were read or written.
    tokens: int
    text: str = ""


NOTHING_OFFERED = Reading([0], 1.0, 0)


def ranked(logits: Tensor, tokens: int) -> Reading:
    return Reading(logits.argsort(descending=True).tolist(), logits.float().softmax(dim=0).max().item(), tokens)


def offered_names(decision: Decision) -> list[str]:
    return [*(inert(tool.name) for tool in decision.shortlist), NONE]


def written(reply: str, decision: Decision, tokens: int) -> Reading:
    text, offered = reply.strip(), offered_names(decision)
    return Reading([offered.index(text)] if text in offered else [], None, tokens, text)


def check_fits(decision: Decision, prompt: Sequence[int], longest_answer: int, limit: int) -> None:
    if len(prompt) + longest_answer > limit:
        raise InputError(
            f"the row that asks {decision.request[:60]!r} has {len(prompt)} tokens, and the model reads "
            f"{limit}; shorten its descriptions, or leave it out"
        )


class Reader(ABC):
    batch_size = 1

    @abstractmethod
    def read(self, decisions: Sequence[Decision]) -> list[Reading]: ...


class BlockReader(Reader):
    batch_size = 32

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._layout = model, Blocks(tokenizer)

    def read(self, decisions: Sequence[Decision]) -> list[Reading]:
        packed, head = self._layout.batch(decisions), self._model.get_output_embeddings().weight
        scores = read_pack(self._model, head, self._layout.prompt, packed)
        each = len(packed.tokens) // len(decisions)
        return [ranked(choices + torch.nn.functional.pad(verdicts, (0, 1)), each) for choices, verdicts in scores]


class PlainReader(Reader):
    def __init__(self, model: Any, tokenizer: Any, mode: Mode) -> None:
        self._model, self._tokenizer, self._mode = model, tokenizer, mode
        self._limit = model.config.get_text_config().max_position_embeddings
        self._layout = Plain(tokenizer, self._limit)
        self.batch_size = 16 if on_gpu() else 1

    def read(self, decisions: Sequence[Decision]) -> list[Reading]:
        prompts = [self._layout.prompt(plain_messages(d.request, d.history, d.shortlist)) for d in decisions]
        answers = [list(map(self._layout.answer, offered_names(decision))) for decision in decisions]
        longest = max(len(answer) for each in answers for answer in each)
        for decision, prompt in zip(decisions, prompts, strict=True):
            check_fits(decision, prompt, longest, self._limit)
        inputs = {name: value.to(device()) for name, value in left_padded(prompts).items()}
        if self._mode == "score":
            scores = self._likelihoods(inputs, answers)
            lengths = (len(prompt) + sum(map(len, each)) for prompt, each in zip(prompts, answers, strict=True))
            return list(map(ranked, scores, lengths))
        replies = self._generate(inputs, longest + SPARE_TOKENS)
        return [
            written(self._tokenizer.decode(reply, skip_special_tokens=True), decision, len(prompt + reply))
            for decision, prompt, reply in zip(decisions, prompts, replies, strict=True)
        ]

    def _generate(self, inputs: dict[str, Tensor], most: int) -> list[list[int]]:
        end = self._layout.end
        output = self._model.generate(
            input_ids=inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            max_new_tokens=most,
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=[end, self._tokenizer.eos_token_id],
            pad_token_id=end,
        )
        replies = output[:, inputs["input_ids"].shape[1] :].tolist()
        return [reply[: reply.index(end) + 1] if end in reply else reply for reply in replies]

    def _likelihoods(self, inputs: dict[str, Tensor], answers: list[list[list[int]]]) -> Sequence[Tensor]:
        """Each prompt is read once, and its cache is copied for each of its answers."""
        first = self._model(**inputs, use_cache=True, logits_to_keep=1)
        owners = torch.tensor([at for at, each in enumerate(answers) for _ in each], device=device())
        flat = [torch.tensor(answer) for each in answers for answer in each]
        tokens = torch.nn.utils.rnn.pad_sequence(flat, batch_first=True, padding_value=-1).to(device())
        present, tokens = tokens >= 0, tokens.clamp(min=0)
        first.past_key_values.batch_select_indices(owners)
        rest = self._model(
            input_ids=tokens[:, :-1],
            attention_mask=torch.cat([inputs["attention_mask"][owners], torch.ones_like(tokens[:, :-1])], dim=1),
            position_ids=inputs["position_ids"][owners, -1:] + 1 + torch.arange(tokens.shape[1] - 1, device=device()),
            past_key_values=first.past_key_values,
        )
        logits = torch.cat([first.logits[owners], rest.logits], dim=1).float()
        steps = logits.log_softmax(dim=2).gather(2, tokens[..., None])[..., 0]
        return (steps * present).sum(dim=1).split([len(each) for each in answers])


def is_run(source: str) -> bool:
    return Path(source, RECORD).is_file()


def open_reader(source: str, mode: Mode = "score", *, exact: bool = False, layout: LayoutName | None = None) -> Reader:
    """`source` is a Hub id or model folder, read in the plain layout; or a run, read as it was trained."""
    run = read_run(Path(source)) if is_run(source) else {"config": {"base": source, "layout": "plain"}}
    config: Any = run["config"]
    blocks, nf4 = (layout or config.get("layout", "blocks")) == "blocks", run.get("technique") == "qlora"
    tokenizer = load_tokenizer(config["base"])
    model = load_model(
        config["base"],
        torch.bfloat16 if fast_bfloat16() and not exact else torch.float32,
        ATTENTION if blocks else None,
        Quantisation(**config["qlora"]) if nf4 and not exact else None,
    )
    if is_run(source):
        model = PeftModel.from_pretrained(model, adapter_of(Path(source)))
    model = model.to(device()).eval()
    return BlockReader(model, tokenizer) if blocks else PlainReader(model, tokenizer, mode)


def read_all(reader: Reader, decisions: Sequence[Decision], *, exact: bool = False) -> list[Reading]:
    """A row that offers nothing is `none` without asking."""
    asked, size = [decision for decision in decisions if decision.shortlist], reader.batch_size
    with torch.no_grad(), mixed_precision(not exact):
        readings = iter([each for at in range(0, len(asked), size) for each in reader.read(asked[at : at + size])])
    return [next(readings) if decision.shortlist else NOTHING_OFFERED for decision in decisions]
