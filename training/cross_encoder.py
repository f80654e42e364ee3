"""Fine-tune a cross-encoder and measure what it would add to a release: python -m training.cross_encoder"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from data.metrics import Prediction, figures
from data.mix import load_mix
from router_mcp import Router
from router_mcp.errors import run_command
from router_mcp.selection.calibration import logits_of
from router_mcp.selection.inputs import NONE
from router_mcp.selection.text import history_text, request_text, tool_text
from router_mcp.state import write_atomically
from training.calibrate import FITS, CalibrationConfig, Sample, fit, gather, validation_suite
from training.config import CONFIGS, Lora, add_run_arguments, positive, read_config
from training.course import SftConfig, lessons_of
from training.decisions import Shortlister
from training.encoder_model import Encoder
from training.loop import device, log, mixed_precision, optimise
from training.packing import Decision
from training.runs import rows_of, start_run

PAIR_TOKENS = 128
WEIGHTS = "cross_encoder.safetensors"


class CrossEncoder(nn.Module):
    def __init__(self, base: str, lora: Lora) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(base, split_special_tokens=True)
        body = AutoModelForSequenceClassification.from_pretrained(
            base, num_labels=1, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        adapter = LoraConfig(task_type="SEQ_CLS", r=lora.rank, lora_alpha=lora.alpha, target_modules="all-linear")
        self.body = get_peft_model(body, adapter)

    def forward(self, decisions: Sequence[Decision]) -> Tensor:
        """[decision, answer]: a logit for `none`, which is 0, and then one for each tool."""
        requests = [f"{request_text(d.request)} {history_text(d.history)}" for d in decisions for _ in d.shortlist]
        texts = [tool_text(tool) for decision in decisions for tool in decision.shortlist]
        pairs = self.tokenizer(
            requests, texts, padding=True, truncation=True, max_length=PAIR_TOKENS, return_tensors="pt"
        )
        with mixed_precision():
            logits = self.body(**pairs.to(device())).logits[:, 0].float()
        rows = logits.split([len(decision.shortlist) for decision in decisions])
        return nn.functional.pad(pad_sequence(list(rows), batch_first=True, padding_value=-torch.inf), (1, 0))


@torch.no_grad()
def with_cross_scores(model: CrossEncoder, sample: Sample) -> Sample:
    """It reads the tools that the small model read."""
    query, tools, small_model = sample.evidence.query, sample.evidence.tools, sample.evidence.small_model
    shortlist = tools[: len(small_model.verdicts)] if small_model else tools
    read = model([Decision(query.request, query.history, tuple(shortlist), ())])[0, 1:].cpu().numpy()
    scores = np.concatenate([read, [read.min()] * (len(tools) - len(read)), [0]])
    return replace(sample, extra={"cross": scores, "none_cross": np.append(np.zeros(len(tools)), read.max())})


def compare(samples: Sequence[Sample]) -> dict[str, str]:
    cross, results = ("cross", "none_cross", "unread"), {}
    for name, names in {
        "encoder": FITS["encoder"][1],
        "encoder + cross-encoder": FITS["encoder"][1] + cross,
        "joined": FITS["joined"][1],
        "joined + cross-encoder": FITS["joined"][1] + cross[:2],
    }.items():
        weights, predictions = fit(samples, names), []
        for sample in samples:
            answers = [
                sample.answers[place] for place in np.argsort(-logits_of(sample.evidence, sample.columns, weights))
            ]
            predictions.append(Prediction(sample.row, answers[0], tuple(each for each in answers if each != NONE)))
        result = figures(predictions)
        results[name] = f"first {result.first}, selected {result.selected}, none {result.none}"
    return results


def train(model: CrossEncoder, config: SftConfig, arguments: argparse.Namespace, out: Path) -> None:
    servers = load_mix(config.data, arguments.suites, {"en"}, config.seed).train
    size = config.lessons_per_step
    lessons = lessons_of(servers, config, config.epochs)[: arguments.max_steps and arguments.max_steps * size]
    batches = [range(len(lessons))[start : start + size] for start in range(0, len(lessons), size)]
    start_run(out, config, rows_of(servers), len(batches))
    shortlister = Shortlister(
        lambda: Encoder(config.shortlist_base, Lora()).to(device()), lessons, config.shortlist, config.seed
    )

    def loss_of(batch: range) -> Tensor:
        decisions = [decision for lesson in batch for decision in shortlister.decisions(lesson)]
        logits = model(decisions)
        right = pad_sequence([torch.tensor(decision.right).roll(1) for decision in decisions], batch_first=True)
        return (logits.logsumexp(1) - logits.masked_fill(~right.to(logits.device), -torch.inf).logsumexp(1)).mean()

    optimise(model, batches, loss_of, config, out)
    trained = {name: value.detach().half() for name, value in model.named_parameters() if value.requires_grad}
    write_atomically(out / WEIGHTS, save(trained), mode=0o644)


def measure(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "cross_encoder.yaml", SftConfig)
    out = arguments.out or Path("runs/cross-encoder")
    torch.manual_seed(config.seed)
    model = CrossEncoder(config.base, config.lora).to(device()).eval()
    if not (out / WEIGHTS).exists():
        train(model, config, arguments, out)
    model.load_state_dict(load_file(out / WEIGHTS), strict=False)
    calibration = read_config(CONFIGS / "calibration.yaml", CalibrationConfig)
    suite = validation_suite(calibration.model_copy(update={"rows": arguments.rows}), arguments.suites)
    samples = [sample for sample in gather(Router.load(arguments.model), suite) if sample.evidence.route == "joined"]
    log(out, {"validation": compare([with_cross_scores(model, sample) for sample in samples])})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.cross_encoder", description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    parser.add_argument("--rows", type=positive, default=3_000, metavar="N", help="use at most N validation rows")
    add_run_arguments(parser, continuable=False)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: measure(arguments))


if __name__ == "__main__":
    sys.exit(main())
