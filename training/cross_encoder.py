"""Fine-tune a cross-encoder and measure what it would add to a release: python -m training.cross_encoder"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from data.mix import load_mix
from evaluation.metrics import Prediction, figures
from router_mcp import Router, Tool, Turn
from router_mcp.errors import run_command
from router_mcp.selection.inputs import NONE
from router_mcp.selection.text import history_text, request_text, tool_text
from training.calibrate import FITS, CalibrationConfig, Sample, fit, gather, validation_suite
from training.config import CONFIGS, Lora, add_run_arguments, read_config
from training.decisions import Shortlister
from training.encoder_model import Encoder
from training.loop import device, log, optimise
from training.runs import start_run
from training.sft import SftConfig, lessons_of

PAIR_TOKENS = 96


class CrossEncoder(nn.Module):
    def __init__(self, base: str, lora: Lora) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(base, split_special_tokens=True)
        body = AutoModelForSequenceClassification.from_pretrained(
            base, num_labels=1, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        adapter = LoraConfig(task_type="SEQ_CLS", r=lora.rank, lora_alpha=lora.alpha, target_modules="all-linear")
        self.body = get_peft_model(body, adapter)

    def forward(self, request: str, history: Sequence[Turn], tools: Sequence[Tool]) -> Tensor:
        """A logit for each tool, and 0 for none."""
        requests = [f"{request_text(request)} {history_text(history)}"] * len(tools)
        texts = [tool_text(tool) for tool in tools]
        pairs = self.tokenizer(
            requests, texts, padding=True, truncation=True, max_length=PAIR_TOKENS, return_tensors="pt"
        )
        return nn.functional.pad(self.body(**pairs.to(device())).logits[:, 0], (0, 1))


@torch.no_grad()
def with_cross_scores(model: CrossEncoder, sample: Sample, shortlist: int) -> Sample:
    query, tools = sample.evidence.query, sample.evidence.tools
    read = model(query.request, query.history, tools[:shortlist])[:-1].cpu().numpy()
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
            columns = sample.columns
            order = np.argsort(-np.sum([weights[feature] * columns[feature] for feature in names], axis=0))
            answers = [sample.answers[place] for place in order]
            predictions.append(Prediction(sample.row, answers[0], tuple(each for each in answers if each != NONE)))
        result = figures(predictions)
        results[name] = f"first {result.first}, selected {result.selected}, none {result.none}"
    return results


def train(config: SftConfig, arguments: argparse.Namespace, out: Path) -> CrossEncoder:
    servers = load_mix(config.data, arguments.suites, {"en"}, config.seed).train
    lessons = lessons_of(servers, config, config.epochs)[: arguments.max_steps]
    start_run(out, config, servers, len(lessons))
    torch.manual_seed(config.seed)
    shortlister = Shortlister(
        Encoder(config.shortlist_base, Lora()).to(device()), lessons, config.shortlist, config.seed
    )
    model = CrossEncoder(config.base, config.lora).to(device())

    def loss_of(lesson: int) -> Tensor:
        decisions = shortlister.decisions(lesson)
        logits = [model(each.request, each.history, each.shortlist) for each in decisions]
        right = [each[list(decision.right)].logsumexp(0) for each, decision in zip(logits, decisions, strict=True)]
        return (torch.stack([each.logsumexp(0) for each in logits]) - torch.stack(right)).mean()

    optimise(model, range(len(lessons)), loss_of, config, out)
    return model


def measure(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "cross_encoder.yaml", SftConfig)
    out = arguments.out or Path("runs/cross-encoder")
    model = train(config, arguments, out)
    suite = validation_suite(read_config(CONFIGS / "calibration.yaml", CalibrationConfig), arguments.suites)
    samples = [sample for sample in gather(Router.load(arguments.model), suite) if sample.evidence.route == "joined"]
    log(out, {"validation": compare([with_cross_scores(model, sample, config.shortlist) for sample in samples])})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.cross_encoder", description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    add_run_arguments(parser, continuable=False)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: measure(arguments))


if __name__ == "__main__":
    sys.exit(main())
