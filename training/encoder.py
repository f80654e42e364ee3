"""Fine-tune the encoder that makes the shortlist: python -m training.encoder"""

import argparse
import math
import random
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from data.formats import Row, Suite
from data.installations import installations
from data.mix import load_mix
from data.servers import Server
from router_mcp.errors import InputError, run_command
from router_mcp.release.manifest import PartName
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.language import detect
from training.config import CONFIGS, RunConfig, add_run_arguments, add_time_limit, read_config
from training.encoder_model import Encoded, Encoder, similarities
from training.lessons import Lesson, group_lessons, make_lessons
from training.loop import device, log, optimise
from training.runs import rows_of, start_run
from training.starting_points import read_starting_point
from training.steady_lessons import fill_steps, lessons_by_tool, varied_once

# Similarities times SCALE are logits, and `none` competes as a tool whose similarity is always NONE_SIMILARITY.
SCALE = 24.0
NONE_SIMILARITY = 0.42
# Near misses look like the tools that they miss; at full weight they would blur what a tool is about.
NONE_WEIGHT = 0.6
SCORED_TOGETHER = 32


class EncoderConfig(RunConfig):
    lesson_rows: int = Field(default=36, gt=0)
    lesson_tools: int = Field(default=16, gt=0)
    lessons_per_step: int = Field(default=3, gt=0)
    # The lowest layers stay as they start, and read each text once.
    frozen_layers: int = Field(default=0, ge=0)
    # With frozen layers: further passes over the rows of a subset, in each epoch.
    repeats: dict[str, int] = Field(default_factory=dict)
    # A step on a CPU has a few servers, and a catalog dozens. So another server's tool counts as this many.
    rival_weight: float = Field(default=1, ge=1)


def make_batches(servers: Sequence[Server], config: EncoderConfig) -> list[list[Lesson]]:
    chance = random.Random(config.seed)
    if config.frozen_layers:
        return steady_batches([_in_english(varied_once(server)) for server in servers], config, chance)
    epochs = (make_lessons(servers, config.lesson_rows, config.lesson_tools, chance) for _ in range(config.epochs))
    return [batch for lessons in epochs for batch in group_lessons(lessons, config.lessons_per_step)]


def _in_english(server: Server) -> Server:
    """Without the tools that the multilingual encoder reads, and their rows."""
    if any(row.candidates for row in server.rows):
        return server
    tools = {key: tool for key, tool in server.tools.items() if detect(tool.description) == "en"}
    rows = [row for row in server.rows if tools and all(key in tools or key == NONE for key in row.right)]
    return replace(server, tools=tools, rows=tuple(rows))


def steady_batches(servers: Sequence[Server], config: EncoderConfig, chance: random.Random) -> list[list[Lesson]]:
    passes = list(servers)
    for done in range(max(config.repeats.values(), default=0)):
        for server in servers:
            rows = tuple(row for row in server.rows if config.repeats.get(row.subset, 0) > done)
            passes.append(replace(server, rows=rows))
    batches = []
    for _ in range(config.epochs):
        lessons = [each for s in passes for each in lessons_by_tool(s, config.lesson_rows, config.lesson_tools, chance)]
        batches += fill_steps(lessons, config.lesson_rows * config.lessons_per_step, chance)
    return batches


def contents(batch: Sequence[Lesson]) -> tuple[dict[str, Tool], list[Row]]:
    tools = {key: tool for lesson in batch for key, tool in lesson.tools.items()}
    return tools, [row for lesson in batch for row in lesson.rows]


def general_tools(servers: Sequence[Server]) -> set[str]:
    """Those that run any query, command or code."""
    return {row.answer for server in servers for row in server.rows if row.subset == "general"}


def unjudged_tools(batch: Sequence[Lesson], general: Collection[str]) -> list[list[str]]:
    """For each row. `none` is said of a row's own server: another's general-purpose tool may well do the job."""
    offered = [key for key in contents(batch)[0] if key in general]
    return [
        [key for key in offered if row.answer == NONE and key not in lesson.tools]
        for lesson in batch
        for row in lesson.rows
    ]


def rival_bonus(batch: Sequence[Lesson], weight: float) -> Tensor:
    """[row, tool and `none`]: the logit that makes each tool of the other lessons count `weight` times."""
    keys = contents(batch)[0]
    rivals = [
        [*(row.answer != NONE and key not in lesson.tools for key in keys), False]
        for lesson in batch
        for row in lesson.rows
    ]
    return math.log(weight) * torch.tensor(rivals, device=device())


def ranking_loss(
    requests: Encoded,
    tools: Encoded,
    rows: Sequence[Row],
    keys: Sequence[str],
    spared: Sequence[Sequence[str]] = (),
    bonus: Tensor | float = 0.0,
) -> Tensor:
    """Cross-entropy over the tools and `none`: of both similarities together, and of each alone.

    `spared` has for each row the tools that count as neither right nor wrong.
    """
    whole, by_token = similarities(requests, tools)
    places = {key: place for place, key in enumerate((*keys, NONE))}
    pairs = torch.tensor([(at, places[key]) for at, row in enumerate(rows) for key in row.right if key in places])
    right = torch.zeros(len(rows), len(places), dtype=torch.bool).index_put(tuple(pairs.T), torch.tensor(True))
    right = right.to(whole.device)
    weights = torch.where(right[:, -1], NONE_WEIGHT, 1.0)

    # A closed row is judged only among its own tools, since another may be right for it.
    unjudged = torch.zeros_like(right)
    for at, row in enumerate(rows):
        if row.closed:
            unjudged[at, [place for place, key in enumerate(keys) if key not in (row.candidates or ())]] = True
    for at, own in enumerate(spared):
        unjudged[at, [places[key] for key in own]] = True

    def cross_entropy(similarity: Tensor) -> Tensor:
        logits = SCALE * torch.nn.functional.pad(similarity, (0, 1), value=NONE_SIMILARITY) + bonus
        logits = logits.masked_fill(unjudged, -torch.inf)
        return ((logits.logsumexp(1) - logits.masked_fill(~right, -torch.inf).logsumexp(1)) * weights).mean()

    return cross_entropy((whole + by_token) / 2) + 0.25 * (cross_entropy(whole) + cross_entropy(by_token))


def load_encoder(folder: Path, part: PartName = "encoder") -> Encoder:
    """The encoder of a finished run or of a release."""
    return Encoder.starting_from(read_starting_point(folder, part)).to(device()).eval()


@torch.no_grad()
def ranking_scores(requests: Encoded, tools: Encoded, suite: Suite) -> dict[str, float]:
    """For each subset, the share of rows whose tool is ranked first; and of all rows, in the top five."""
    keys, hits = list(suite.tools), defaultdict(list)
    parts = (requests[start : start + SCORED_TOGETHER] for start in range(0, len(suite.rows), SCORED_TOGETHER))
    orders = (order for part in parts for order in torch.add(*similarities(part, tools)).argsort(descending=True).cpu())
    for row, order in zip(suite.rows, orders, strict=True):
        if row.answer != NONE:
            offered = set(suite.offered(row))
            ranked = [keys[index] for index in order.tolist() if keys[index] in offered]
            for name in ("first", f"first/{row.subset}"):
                hits[name].append(ranked[0] in row.right)
            hits["top5"].append(any(key in row.right for key in ranked[:5]))
    return {name: round(sum(values) / len(values), 4) for name, values in sorted(hits.items())}


def check_start(folder: Path, part: PartName, config: RunConfig) -> None:
    start = read_starting_point(folder, part)
    if start.base != config.base or start.lora != config.lora.model_copy(update={"dropout": start.lora.dropout}):
        lora = start.lora.model_dump(exclude={"dropout"})
        raise InputError(f"to start from {folder}, the config needs `base: {start.base}` and `lora: {lora}`")


def fit(
    model: Encoder,
    batches: Sequence[list[Lesson]],
    general: Collection[str],
    config: EncoderConfig,
    out: Path,
    minutes: float | None = None,
) -> None:
    def loss_of(batch: list[Lesson]) -> Tensor:
        tools, rows = contents(batch)
        requests = [model.prompt.request(row.request, row.history) for row in rows]
        both = model([*requests, *map(model.prompt.tool, tools.values())])
        spared, bonus = unjudged_tools(batch, general), rival_bonus(batch, config.rival_weight)
        return ranking_loss(both[: len(rows)], both[len(rows) :], rows, list(tools), spared, bonus)

    optimise(model, batches, loss_of, config, out, minutes)
    model.save(out)


def train(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "encoder.yaml", EncoderConfig)
    out = arguments.out or Path("runs/encoder")
    if arguments.init:
        check_start(arguments.init, "encoder", config)
    split = load_mix(config.data, arguments.suites, {"en"}, config.seed)
    servers = split.train
    batches = make_batches(servers, config)[: arguments.max_steps]
    start_run(out, config, rows_of(servers), len(batches))
    torch.manual_seed(config.seed)
    if arguments.init:
        model = load_encoder(arguments.init)
    else:
        model = Encoder(config.base, config.lora, revision=config.revision).to(device())
    if config.frozen_layers:
        model.freeze(config.frozen_layers, out)
    fit(model, batches, general_tools(servers), config, out, getattr(arguments, "minutes", None))
    # With frozen layers, time is short; `training.validate` scores the result on request.
    if not config.frozen_layers:
        _log_validation(model, split.validation, out)


@torch.no_grad()
def _log_validation(model: Encoder, servers: Sequence[Server], out: Path) -> None:
    for source in dict.fromkeys(server.source for server in servers):
        suite = installations([server for server in servers if server.source == source])
        requests = model([model.prompt.request(row.request, row.history) for row in suite.rows])
        tools = model([model.prompt.tool(tool) for tool in suite.tools.values()])
        log(out, {"source": source, "validation": ranking_scores(requests, tools, suite)})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.encoder", description=__doc__)
    add_run_arguments(parser)
    add_time_limit(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: train(arguments))


if __name__ == "__main__":
    sys.exit(main())
