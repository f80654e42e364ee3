"""Fine-tune the encoder that makes the shortlist: python -m training.encoder"""

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from data.formats import Row, Suite
from data.installations import installations
from data.mix import load_mix
from data.servers import Server
from router_mcp.errors import InputError, run_command
from router_mcp.selection.inputs import NONE, Tool
from training.config import CONFIGS, RunConfig, add_run_arguments, read_config
from training.encoder_model import Encoded, Encoder, similarities
from training.lessons import Lesson, group_lessons, make_lessons
from training.loop import device, log, optimise
from training.runs import ENCODER_WEIGHTS, read_run, rows_of, start_run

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


def make_batches(servers: Sequence[Server], config: EncoderConfig) -> list[list[Lesson]]:
    chance = random.Random(config.seed)
    epochs = (make_lessons(servers, config.lesson_rows, config.lesson_tools, chance) for _ in range(config.epochs))
    return [batch for lessons in epochs for batch in group_lessons(lessons, config.lessons_per_step)]


def contents(batch: Sequence[Lesson]) -> tuple[dict[str, Tool], list[Row]]:
    tools = {key: tool for lesson in batch for key, tool in lesson.tools.items()}
    return tools, [row for lesson in batch for row in lesson.rows]


def ranking_loss(requests: Encoded, tools: Encoded, rows: Sequence[Row], keys: Sequence[str]) -> Tensor:
    """Cross-entropy over the tools and `none`: of both similarities together, and of each alone."""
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

    def cross_entropy(similarity: Tensor) -> Tensor:
        logits = SCALE * torch.nn.functional.pad(similarity, (0, 1), value=NONE_SIMILARITY)
        logits = logits.masked_fill(unjudged, -torch.inf)
        return ((logits.logsumexp(1) - logits.masked_fill(~right, -torch.inf).logsumexp(1)) * weights).mean()

    return cross_entropy((whole + by_token) / 2) + 0.25 * (cross_entropy(whole) + cross_entropy(by_token))


def load_encoder(folder: Path) -> Encoder:
    """The encoder of a finished run."""
    config = read_run(folder)["config"]
    if not (folder / ENCODER_WEIGHTS).exists():
        raise InputError(f"{folder} has no {ENCODER_WEIGHTS}; finish `python -m training.encoder --out {folder}` first")
    model = Encoder(config["base"], EncoderConfig.model_validate(config).lora)
    model.restore(folder)
    return model.to(device()).eval()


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


def train(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config or CONFIGS / "encoder.yaml", EncoderConfig)
    out = arguments.out or Path("runs/encoder")
    split = load_mix(config.data, arguments.suites, {"en"}, config.seed)
    batches = make_batches(split.train, config)[: arguments.max_steps]
    start_run(out, config, rows_of(split.train), len(batches))
    torch.manual_seed(config.seed)
    model = load_encoder(arguments.init) if arguments.init else Encoder(config.base, config.lora).to(device())

    def encode(tools: Sequence[Tool], rows: Sequence[Row]) -> tuple[Encoded, Encoded]:
        both = model(
            [*(model.prompt.request(row.request, row.history) for row in rows), *map(model.prompt.tool, tools)]
        )
        return both[: len(rows)], both[len(rows) :]

    def loss_of(batch: list[Lesson]) -> Tensor:
        tools, rows = contents(batch)
        return ranking_loss(*encode(list(tools.values()), rows), rows, list(tools))

    optimise(model, batches, loss_of, config, out)
    model.save(out)
    for source in dict.fromkeys(server.source for server in split.validation):
        suite = installations([server for server in split.validation if server.source == source])
        with torch.no_grad():
            scores = ranking_scores(*encode(list(suite.tools.values()), suite.rows), suite)
        log(out, {"source": source, "validation": scores})


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.encoder", description=__doc__)
    add_run_arguments(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: train(arguments))


if __name__ == "__main__":
    sys.exit(main())
