"""Teach a multilingual encoder the English encoder's vectors: python -m training.multilingual --teacher DIR"""

import argparse
import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from data.formats import Row
from data.mix import load_mix
from data.servers import Server
from router_mcp.errors import run_command
from router_mcp.selection.inputs import Tool
from router_mcp.selection.language import detect
from training.config import CONFIGS, RunConfig, add_run_arguments, read_config
from training.encoder import contents, load_encoder, ranking_loss, ranking_scores, validation_suite
from training.encoder_model import Encoded, Encoder, join
from training.lessons import Lesson, group_lessons
from training.loop import device, log, optimise
from training.runs import start_run

RIDGE = 1.0
DISTILLED_EVERY = 6


class MultilingualConfig(RunConfig):
    lessons_per_step: int = Field(default=2, gt=0)
    # The base model aligns languages, so what it learns from English rows carries over to Chinese ones.
    english_per_chinese: float = Field(default=1.0, ge=0)
    distillation_weight: float = Field(default=2.0, ge=0)


class Pair:
    """Student and teacher. Tools are read as in serving: English ones by the teacher, and the others by the student."""

    def __init__(self, student: Encoder, teacher: Encoder) -> None:
        self.student, self._teacher = student, teacher
        self._taught: dict[Tool, Encoded] = {}

    @torch.no_grad()
    def taught(self, tools: Sequence[Tool]) -> list[Encoded]:
        if new := [tool for tool in tools if tool not in self._taught]:
            encoded = self._teacher([self._teacher.prompt.tool(tool) for tool in new])
            self._taught |= {tool: encoded[place : place + 1] for place, tool in enumerate(new)}
        return [self._taught[tool] for tool in tools]

    def requests(self, rows: Sequence[Row]) -> Encoded:
        return self.student([self.student.prompt.request(row.request, row.history) for row in rows])

    def read_tools(self, tools: Sequence[Tool]) -> Encoded:
        return self.student([self.student.prompt.tool(tool) for tool in tools])

    def tools(self, tools: Sequence[Tool]) -> Encoded:
        english = [tool for tool in tools if detect(tool.description) == "en"]
        encoded = dict(zip(english, self.taught(english), strict=True))
        if others := [tool for tool in tools if tool not in encoded]:
            read = self.read_tools(others)
            encoded |= {tool: read[place : place + 1] for place, tool in enumerate(others)}
        return join([encoded[tool] for tool in tools])

    @torch.no_grad()
    def align(self, tools: Sequence[Tool]) -> None:
        """Start both heads as the least-squares map from the student's states to the teacher's vectors."""
        taught, states = self.taught(tools), []
        hook = self.student.token.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0][0]))
        for tool in tools:
            self.read_tools([tool])
        hook.remove()
        # The tokenizers differ, so each token is matched with the teacher's at the same share of the text.
        matched = [
            each.tokens[0, torch.linspace(0, each.tokens.shape[1] - 1, len(own)).round().long()]
            for each, own in zip(taught, states, strict=True)
        ]
        for head, inputs, targets in (
            (self.student.whole, torch.stack([own.mean(dim=0) for own in states]), join(taught).whole),
            (self.student.token, torch.cat(states), torch.cat(matched)),
        ):
            gram = inputs.T @ inputs + RIDGE * torch.eye(inputs.shape[1], device=inputs.device)
            solution = torch.linalg.solve(gram, inputs.T @ targets).T
            # Outputs are normalised, so the scale is free: a larger one makes the learning rate suit the heads too.
            head.weight.copy_(solution * 0.05 / solution.std())


def make_batches(servers: Sequence[Server], config: MultilingualConfig) -> list[list[Lesson]]:
    chance, batches = random.Random(config.seed), []
    for _ in range(config.epochs):
        lessons = []
        for server in chance.sample(servers, len(servers)):
            chinese = [row for row in server.rows if row.lang == "zh"]
            english = [row for row in server.rows if row.lang == "en"]
            count = min(len(english), round(len(chinese) * config.english_per_chinese))
            if chinese:
                rows = [*chinese, *chance.sample(english, count)]
                lessons.append(Lesson(server.job, server.area, dict(server.tools), rows))
        batches += group_lessons(lessons, config.lessons_per_step)
    return batches


def train(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "multilingual.yaml", MultilingualConfig)
    out = arguments.out or Path("runs/multilingual")
    split = load_mix(config.data, arguments.suites, {"en", "zh"}, config.seed)
    batches = make_batches(split.train, config)[: arguments.max_steps]
    start_run(out, config, split.train, len(batches))
    torch.manual_seed(config.seed)
    teacher = load_encoder(arguments.teacher)
    student = Encoder(config.base, config.lora, width=teacher.whole.out_features).to(device())
    pair = Pair(student, teacher)
    if arguments.init:
        student.restore(arguments.init)
    else:
        tools = dict.fromkeys(tool for batch in batches for tool in contents(batch)[0].values())
        pair.align([tool for tool in tools if detect(tool.description) == "en"])

    def loss_of(batch: list[Lesson]) -> Tensor:
        tools, rows = contents(batch)
        loss = ranking_loss(pair.requests(rows), pair.tools(list(tools.values())), rows, list(tools))
        # Reading a few English tools as the teacher does keeps Chinese tools in the same space.
        if sample := [tool for tool in list(tools.values())[::DISTILLED_EVERY] if detect(tool.description) == "en"]:
            agreement = (pair.read_tools(sample).whole * join(pair.taught(sample)).whole).sum(dim=1)
            loss = loss + config.distillation_weight * (1 - agreement).mean()
        return loss

    optimise(student, batches, loss_of, config, out)
    student.save(out)
    suite = validation_suite(split.validation)
    if rows := tuple(row for row in suite.rows if row.lang == "zh"):
        with torch.no_grad():
            scores = ranking_scores(
                pair.requests(rows), pair.tools(list(suite.tools.values())), replace(suite, rows=rows)
            )
        log(out, {"validation": scores})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.multilingual", description=__doc__)
    parser.add_argument("--teacher", type=Path, default=Path("runs/encoder"), metavar="DIR", help="an encoder run")
    add_run_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: train(arguments))


if __name__ == "__main__":
    sys.exit(main())
