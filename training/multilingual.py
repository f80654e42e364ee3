"""Teach a multilingual encoder the English encoder's vectors: python -m training.multilingual --teacher DIR"""

import argparse
import random
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from data.formats import Row
from data.installations import installations
from data.mix import load_mix
from data.servers import Server
from router_mcp.errors import run_command
from router_mcp.selection.inputs import Tool
from router_mcp.selection.language import detect
from training.config import CONFIGS, RunConfig, add_run_arguments, read_config
from training.encoder import contents, load_encoder, ranking_loss, ranking_scores
from training.encoder_model import Encoded, Encoder, join
from training.lessons import Lesson, group_lessons
from training.loop import device, log, optimise
from training.runs import rows_of, start_run

RIDGE = 1.0
# A server with no Chinese rows still teaches its subject, in English.
FEWEST_ROWS = 8
DISTILLED_EVERY = 3
ALIGNED_TOGETHER = 64


class MultilingualConfig(RunConfig):
    lessons_per_step: int = Field(default=2, gt=0)
    # The base model aligns languages, so what it learns from English rows carries over to Chinese ones.
    english_per_chinese: float = Field(default=1.0, ge=0)
    distillation_weight: float = Field(default=2.0, ge=0)


class Pair:
    """Student and teacher. Tools are read as in serving: English ones by the teacher, and the others by the student."""

    def __init__(self, student: Encoder, teacher: Encoder, tools: Iterable[Tool]) -> None:
        self._student, self._teacher = student, teacher
        english = [tool for tool in dict.fromkeys(tools) if detect(tool.description) == "en"]
        self._places = {tool: place for place, tool in enumerate(english)}
        with torch.no_grad():
            self._taught = teacher([teacher.prompt.tool(tool) for tool in english])

    def requests(self, rows: Sequence[Row]) -> Encoded:
        return self._student([self._student.prompt.request(row.request, row.history) for row in rows])

    def _read_tools(self, tools: Sequence[Tool]) -> Encoded:
        return self._student([self._student.prompt.tool(tool) for tool in tools])

    def tools(self, tools: Sequence[Tool]) -> Encoded:
        english = [at for at, tool in enumerate(tools) if tool in self._places]
        others = [at for at, tool in enumerate(tools) if tool not in self._places]
        parts = [self._taught[[self._places[tools[at]] for at in english]]] if english else []
        parts += [self._read_tools([tools[at] for at in others])] if others else []
        return join(parts)[torch.tensor(english + others).argsort()]

    def disagreement(self, rows: Sequence[Row], requests: Encoded, tools: Sequence[Tool]) -> Tensor:
        """Reading English as the teacher does keeps Chinese requests and tools in the teacher's space."""
        cosines = [requests.whole.new_ones(1)]
        if sample := [tool for tool in tools[::DISTILLED_EVERY] if tool in self._places]:
            taught = self._taught.whole[[self._places[tool] for tool in sample]]
            cosines.append((self._read_tools(sample).whole * taught).sum(dim=1))
        if english := [at for at, row in enumerate(rows) if row.lang == "en"]:
            with torch.no_grad():
                texts = [self._teacher.prompt.request(rows[at].request, rows[at].history) for at in english]
                taught = self._teacher(texts).whole
            cosines.append((requests.whole[english] * taught).sum(dim=1))
        return 1 - torch.cat(cosines).mean()

    @torch.no_grad()
    def align(self, tools: Iterable[Tool]) -> None:
        """Start both heads as the least-squares map from the student's states to the teacher's vectors."""
        english = [tool for tool in tools if tool in self._places]
        texts = [self._student.prompt.tool(tool) for tool in english]
        taught = self._taught[[self._places[tool] for tool in english]]
        lengths = (taught.weights > 0).sum(dim=1).tolist()
        states, matched = [], []
        for start in range(0, len(texts), ALIGNED_TOGETHER):
            part = texts[start : start + ALIGNED_TOGETHER]
            for place, own in enumerate(self._student.states(part)[0], start):
                states.append(own[: len(texts[place])])
                # The tokenizers differ, so each token is matched with the teacher's at the same share of the text.
                shares = torch.linspace(0, lengths[place] - 1, len(texts[place])).round().long()
                matched.append(taught.tokens[place, shares])
        for head, inputs, targets in (
            (self._student.whole, torch.stack([own.mean(dim=0) for own in states]), taught.whole),
            (self._student.token, torch.cat(states), torch.cat(matched)),
        ):
            inputs = inputs.double()
            gram = inputs.T @ inputs + RIDGE * torch.eye(inputs.shape[1], device=inputs.device)
            solution = torch.linalg.solve(gram, inputs.T @ targets.double()).T
            # Outputs are normalised, so the scale is free: a larger one makes the learning rate suit the heads too.
            head.weight.copy_(solution * 0.05 / solution.std())


def make_batches(servers: Sequence[Server], config: MultilingualConfig) -> list[list[Lesson]]:
    chance, batches = random.Random(config.seed), []
    for _ in range(config.epochs):
        lessons = []
        for server in chance.sample(servers, len(servers)):
            chinese = [row for row in server.rows if row.lang == "zh"]
            english = [row for row in server.rows if row.lang == "en"]
            count = min(len(english), round(max(len(chinese), FEWEST_ROWS) * config.english_per_chinese))
            if rows := [*chinese, *chance.sample(english, count)]:
                lessons.append(Lesson(server.job, server.area, dict(server.tools), rows))
        batches += group_lessons(lessons, config.lessons_per_step)
    return batches


def train(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "multilingual.yaml", MultilingualConfig)
    out = arguments.out or Path("runs/multilingual")
    split = load_mix(config.data, arguments.suites, {"en", "zh"}, config.seed)
    batches = make_batches([s for s in split.train if not s.rows[0].closed], config)[: arguments.max_steps]
    start_run(out, config, rows_of(split.train), len(batches))
    torch.manual_seed(config.seed)
    teacher = load_encoder(arguments.teacher)
    student = Encoder(config.base, config.lora, width=teacher.whole.out_features).to(device())
    suite = installations([server for server in split.validation if any(row.lang == "zh" for row in server.rows)])
    trained_on = (tool for batch in batches for tool in contents(batch)[0].values())
    pair = Pair(student, teacher, [*trained_on, *suite.tools.values()])
    if arguments.init:
        student.restore(arguments.init)
    else:
        pair.align(dict.fromkeys(tool for batch in batches for tool in contents(batch)[0].values()))

    def loss_of(batch: list[Lesson]) -> Tensor:
        tools, rows = contents(batch)
        requests, offered = pair.requests(rows), list(tools.values())
        loss = ranking_loss(requests, pair.tools(offered), rows, list(tools))
        return loss + config.distillation_weight * pair.disagreement(rows, requests, offered)

    optimise(student, batches, loss_of, config, out)
    student.save(out)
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
