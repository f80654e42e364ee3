"""Teach a multilingual encoder the English encoder's vectors: python -m training.multilingual --teacher DIR"""

import argparse
import random
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from data.formats import Row
from data.installations import installations
from data.mix import load_mix
from data.requests import LANGUAGES, with_steps_as_rows
from data.servers import Server
from router_mcp.errors import run_command
from router_mcp.selection.inputs import Tool
from router_mcp.selection.language import detect
from training.config import CONFIGS, add_run_arguments, add_time_limit, model_folder, read_config
from training.eight_bits import use_eight_bits
from training.encoder import (
    EncoderConfig,
    check_start,
    contents,
    general_tools,
    load_encoder,
    ranking_loss,
    ranking_scores,
    rival_bonus,
    steady_batches,
    unjudged_tools,
)
from training.encoder_model import Encoded, Encoder, join
from training.lessons import Lesson, group_lessons
from training.loop import device, log, optimise
from training.runs import RECORD, rows_of, start_run
from training.steady_lessons import varied_once

RIDGE = 1.0
# A server with only English rows still teaches its subject.
FEWEST_ROWS = 8
ALIGNED_TOGETHER = 64


class MultilingualConfig(EncoderConfig):
    lessons_per_step: int = Field(default=2, gt=0)
    # For each row in any other language. The base model aligns languages, so what English rows teach carries over.
    english_per_chinese: float = Field(default=1.0, ge=0)
    distillation_weight: float = Field(default=2.0, ge=0)
    # The student also reads one English tool in so many, and learns the teacher's vector for it.
    distilled_every: int = Field(default=3, gt=0)
    teacher_frozen_layers: int = Field(default=0, ge=0)


class Pair:
    """Student and teacher. Tools are read as in serving: English ones by the teacher, and the others by the student."""

    def __init__(self, student: Encoder, teacher: Encoder, tools: Iterable[Tool] = ()) -> None:
        """The teacher reads `tools` now, which suits a GPU, and any other when it first comes up."""
        self._student, self._teacher = student, teacher
        self._known: dict[Tool, Encoded] = {}
        if english := list(filter(_is_english, tools)):
            self._taught(english)

    @torch.no_grad()
    def _taught(self, tools: Sequence[Tool]) -> Encoded:
        if new := [tool for tool in dict.fromkeys(tools) if tool not in self._known]:
            encoded = self._teacher([self._teacher.prompt.tool(tool) for tool in new])
            self._known |= {tool: encoded[[place]] for place, tool in enumerate(new)}
        return join([self._known[tool] for tool in tools])

    def requests(self, rows: Sequence[Row]) -> Encoded:
        return self._student([self._student.prompt.request(row.request, row.history) for row in rows])

    def _read_tools(self, tools: Sequence[Tool]) -> Encoded:
        return self._student([self._student.prompt.tool(tool) for tool in tools])

    def tools(self, tools: Sequence[Tool]) -> Encoded:
        english = [at for at, tool in enumerate(tools) if _is_english(tool)]
        others = [at for at in range(len(tools)) if at not in english]
        parts = [self._taught([tools[at] for at in english])] if english else []
        parts += [self._read_tools([tools[at] for at in others])] if others else []
        return join(parts)[torch.tensor(english + others).argsort()]

    def disagreement(self, rows: Sequence[Row], requests: Encoded, tools: Sequence[Tool]) -> Tensor:
        """Reading English as the teacher does keeps requests and tools in other languages in the teacher's space."""
        cosines = [requests.whole.new_ones(1)]
        if sample := list(filter(_is_english, tools)):
            cosines.append((self._read_tools(sample).whole * self._taught(sample).whole).sum(dim=1))
        if english := [at for at, row in enumerate(rows) if row.lang == "en"]:
            with torch.no_grad():
                texts = [self._teacher.prompt.request(rows[at].request, rows[at].history) for at in english]
                taught = self._teacher(texts).whole
            cosines.append((requests.whole[english] * taught).sum(dim=1))
        return 1 - torch.cat(cosines).mean()

    @torch.no_grad()
    def align(self, tools: Iterable[Tool]) -> None:
        """Start both heads as the least-squares map from the student's states to the teacher's vectors."""
        english = list(filter(_is_english, tools))
        texts = [self._student.prompt.tool(tool) for tool in english]
        taught = self._taught(english)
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


def _is_english(tool: Tool) -> bool:
    return detect(tool.description) == "en"


def _with_some_english(server: Server, config: MultilingualConfig, chance: random.Random) -> Server:
    rows = with_steps_as_rows(server).rows
    foreign, english = ([row for row in rows if (row.lang == "en") == wanted] for wanted in (False, True))
    chance.shuffle(english)
    if config.frozen_layers:
        # A further tool costs more than a further row, and only English rows show what a general-purpose tool is for.
        asked = {row.answer for row in foreign}
        english = [row for row in english if row.subset == "general"] + [row for row in english if row.answer in asked]
    count = round(max(len(foreign), FEWEST_ROWS) * config.english_per_chinese)
    return replace(server, rows=tuple(dict.fromkeys([*foreign, *english[:count]])))


def make_batches(servers: Sequence[Server], config: MultilingualConfig) -> list[list[Lesson]]:
    chance, batches = random.Random(config.seed), []
    if config.frozen_layers:
        return steady_batches(
            [_with_some_english(varied_once(each), config, chance) for each in servers], config, chance
        )
    for _ in range(config.epochs):
        chosen = (_with_some_english(server, config, chance) for server in chance.sample(servers, len(servers)))
        lessons = [Lesson(each.job, each.area, dict(each.tools), list(each.rows)) for each in chosen if each.rows]
        batches += group_lessons(lessons, config.lessons_per_step)
    return batches


def fit(
    student: Encoder,
    pair: Pair,
    batches: Sequence[list[Lesson]],
    general: Collection[str],
    config: MultilingualConfig,
    out: Path,
    minutes: float | None = None,
) -> None:
    def loss_of(batch: list[Lesson]) -> Tensor:
        tools, rows = contents(batch)
        requests, offered = pair.requests(rows), list(tools.values())
        disagreement = pair.disagreement(rows, requests, offered[:: config.distilled_every])
        spared, bonus = unjudged_tools(batch, general), rival_bonus(batch, config.rival_weight)
        loss = ranking_loss(requests, pair.tools(offered), rows, list(tools), spared, bonus)
        return loss + config.distillation_weight * disagreement

    optimise(student, batches, loss_of, config, out, minutes)
    student.save(out)


def train(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "multilingual.yaml", MultilingualConfig)
    out = arguments.out or Path("runs/multilingual")
    if arguments.init:
        check_start(arguments.init, "multilingual", config)
    split = load_mix(config.data, arguments.suites, {"en", *LANGUAGES}, config.seed)
    servers = split.train
    batches = make_batches([s for s in servers if not s.rows[0].closed], config)[: arguments.max_steps]
    start_run(out, config, rows_of(servers), len(batches))
    torch.manual_seed(config.seed)
    teacher = load_encoder(arguments.teacher)
    if config.teacher_frozen_layers:
        # The teacher's own run has read most of the tools already.
        teacher.freeze(
            config.teacher_frozen_layers, arguments.teacher if (arguments.teacher / RECORD).exists() else out
        )
    if config.eight_bits:
        use_eight_bits(teacher)
    if arguments.init:
        student = load_encoder(arguments.init, "multilingual")
    else:
        student = Encoder(config.base, config.lora, teacher.whole.out_features, revision=config.revision).to(device())
    if config.frozen_layers:
        student.freeze(config.frozen_layers, out)
    pair = Pair(student, teacher)
    if not arguments.init:
        pair.align(dict.fromkeys(tool for batch in batches for tool in contents(batch)[0].values()))
    fit(student, pair, batches, general_tools(servers), config, out, getattr(arguments, "minutes", None))
    if not config.frozen_layers:
        _log_validation(pair, split.validation, out)


@torch.no_grad()
def _log_validation(pair: Pair, servers: Sequence[Server], out: Path) -> None:
    suite = installations([server for server in servers if any(row.lang != "en" for row in server.rows)])
    if rows := tuple(row for row in suite.rows if row.lang != "en"):
        scores = ranking_scores(pair.requests(rows), pair.tools(list(suite.tools.values())), replace(suite, rows=rows))
        log(out, {"validation": scores})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.multilingual", description=__doc__)
    parser.add_argument(
        "--teacher", type=model_folder, default=Path("runs/encoder"), metavar="DIR", help="an encoder run or a release"
    )
    add_run_arguments(parser)
    add_time_limit(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: train(arguments))


if __name__ == "__main__":
    sys.exit(main())
