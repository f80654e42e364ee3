"""The two training runs of a tuning: the English encoder, and then the multilingual one, which must follow it."""

import random
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic import Field

from data.formats import Row
from data.mix import Mix, load_mix
from data.servers import Server
from router_mcp.release.manifest import PartName, read_manifest
from router_mcp.selection.inputs import NONE, Tool
from router_mcp.selection.language import detect
from training import encoder, multilingual
from training.config import Section
from training.encoder_model import Encoder
from training.lessons import Lesson
from training.loop import CHECKPOINT
from training.lower_layers import STATES
from training.multilingual import MultilingualConfig, Pair
from training.runs import ENCODER_WEIGHTS, start_run
from training.starting_points import read_starting_point
from training.steady_lessons import fill_steps, lessons_by_tool

LESSON_ROWS, LESSON_TOOLS, STEP_ROWS = 16, 8, 48
REPLAYED_LESSON_ROWS = 12


class Schedule(Section):
    learning_rate: float = Field(gt=0)
    epochs: int = Field(gt=0)
    # Rows of our corpus for each row of the user's.
    replay: float = Field(ge=0)
    frozen_layers: int = Field(gt=0)


class TuneConfig(Section):
    encoder: Schedule
    multilingual: Schedule
    # Requests for servers that were never trained on, by which forgetting is measured.
    other_rows: int = Field(gt=0)


def own_steps(tools: Sequence[Tool], rows: Sequence[Row], chance: random.Random) -> list[list[Lesson]]:
    """One pass. A lesson has some rows of one server, with their tools and some of the server's others."""
    by_name = {tool.name: tool for tool in tools}
    servers = list(dict.fromkeys(tool.server for tool in tools))
    groups: dict[str, list[Row]] = {server: [] for server in servers}
    for row in chance.sample(rows, len(rows)):
        groups[_likeliest_server(row, tools) if row.answer == NONE else by_name[row.answer].server].append(row)
    lessons = []
    for server, own in groups.items():
        names, count = [tool.name for tool in tools if tool.server == server], -(-len(own) // LESSON_ROWS)
        for part in (own[start::count] for start in range(count)):
            answers = dict.fromkeys(row.answer for row in part if row.answer != NONE)
            rivals = [name for name in chance.sample(names, len(names)) if name not in answers]
            chosen = [*answers, *rivals[: max(LESSON_TOOLS - len(answers), 2)]]
            lessons.append(Lesson(server, "", {name: by_name[name] for name in chosen}, part))
    return fill_steps(lessons, STEP_ROWS, chance)


def _likeliest_server(row: Row, tools: Sequence[Tool]) -> str:
    """A near miss teaches most beside the tools that it sounds like."""
    said = {word for word in row.request.lower().split() if len(word) > 3}
    return max(tools, key=lambda tool: len(said.intersection(tool.description.lower().split()))).server


def _replayed_steps(count: int, languages: set[str], chance: random.Random) -> list[list[Lesson]]:
    """Steps of their own, since a corpus server may do the same job as one of the user's."""
    servers: list[Server] = load_mix(Mix(), None, languages).train
    lessons = [each for server in servers for each in lessons_by_tool(server, REPLAYED_LESSON_ROWS, 3, chance)]
    return fill_steps(lessons, STEP_ROWS, chance)[: round(count / STEP_ROWS)]


def _steps(tools: Sequence[Tool], rows: Sequence[Row], schedule: Schedule, languages: set[str]) -> list[list[Lesson]]:
    chance = random.Random(0)
    steps = [step for _ in range(schedule.epochs) for step in own_steps(tools, rows, chance)]
    steps += _replayed_steps(round(schedule.replay * schedule.epochs * len(rows)), languages, chance)
    return chance.sample(steps, len(steps))


def train(
    tools: Sequence[Tool], rows: Sequence[Row], init: Path, config: TuneConfig, work: Path
) -> dict[PartName, Path]:
    """The finished runs. Those that are finished already are not repeated."""
    runs: dict[PartName, Path] = {}

    def begin(part: PartName, schedule: Schedule, steps: int) -> MultilingualConfig | None:
        start, runs[part] = read_starting_point(init, part), work / part
        own = schedule.model_dump(exclude={"replay"})
        run = MultilingualConfig(
            base=start.base, revision=start.revision, lora=start.lora, save_steps=10, distilled_every=6, **own
        )
        # The starting point and the tools' texts are part of what the run is trained on.
        texts = [
            ("start", read_manifest(init).parts[part].identity, ""),
            *(("tools", t.description, t.name) for t in tools),
        ]
        start_run(runs[part], run, [*texts, *(("requests", row.request, row.answer) for row in rows)], steps)
        torch.manual_seed(run.seed)
        if (runs[part] / ENCODER_WEIGHTS).exists():
            return None
        print(f"Training the {'English' if part == 'encoder' else part} encoder.", file=sys.stderr)
        return run

    def loaded(source: Path, part: PartName, schedule: Schedule) -> Encoder:
        model = encoder.load_encoder(source, part)
        model.freeze(schedule.frozen_layers, work / part)
        return model

    english = {tool.name: tool for tool in tools if detect(tool.description) == "en"}
    taught = [row for row in rows if row.lang == "en" and (row.answer in english or row.answer == NONE)]
    if any(row.answer != NONE for row in taught):
        steps = _steps(list(english.values()), taught, config.encoder, {"en"})
        if run := begin("encoder", config.encoder, len(steps)):
            encoder.fit(loaded(init, "encoder", config.encoder), steps, (), run, runs["encoder"])
    if "multilingual" in read_manifest(init).parts:
        # Rows in other languages teach it directly, so they are passed over as often as the English encoder's rows.
        foreign = [row for row in rows if row.lang != "en" or row not in taught]
        repeated = foreign * max(config.encoder.epochs // config.multilingual.epochs - 1, 0)
        steps = _steps(tools, [*rows, *repeated], config.multilingual, {"zh"})
        if run := begin("multilingual", config.multilingual, len(steps)):
            student = loaded(init, "multilingual", config.multilingual)
            pair = Pair(student, loaded(runs.get("encoder", init), "encoder", config.encoder))
            multilingual.fit(student, pair, steps, (), run, runs["multilingual"])
    return runs


def discard_scratch(work: Path) -> None:
    """What only an unfinished run needs, and is many times the size of the release."""
    for path in [*work.glob(f"*/{STATES}*"), *work.glob(f"*/{CHECKPOINT}")]:
        path.unlink()
