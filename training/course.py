"""What a run of `training.sft` is taught, and what it is validated on."""

import hashlib
import json
import random
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from data.chats import Chat, read_chats
from data.mix import load_mix
from data.servers import Server
from router_mcp.errors import InputError
from router_mcp.selection.evidence import SHORTLIST
from training.config import Lora, RunConfig
from training.decisions import Shortlister
from training.doubts import Doubts
from training.encoder import general_tools, load_encoder
from training.encoder_model import Encoder
from training.experiments import LayoutName
from training.layouts import chat_of
from training.lessons import Lesson, make_lessons
from training.loop import device, on_gpu
from training.methods import AdaLora, Quantisation
from training.runs import Rows, rows_of
from training.steady_lessons import lessons_by_tool, varied_once
from training.trees import tree_lessons


class SftConfig(RunConfig):
    layout: LayoutName = "blocks"
    qlora: Quantisation = Quantisation()
    adalora: AdaLora = AdaLora()
    # Chat records to train and validate on, instead of `data`.
    records: tuple[Path, ...] = ()
    validation_records: tuple[Path, ...] = ()
    # Records that begin alike go into one lesson, which reads their beginning once.
    prefix_trees: bool = False
    max_tokens: int = Field(default=4_096, gt=0)
    lesson_rows: int = Field(default=48, gt=0)
    lesson_tools: int = Field(default=14, gt=0)
    lessons_per_step: int = Field(default=1, gt=0)
    shortlist: int = Field(default=SHORTLIST, gt=0)
    # Makes the shortlists when no --encoder is given.
    shortlist_base: str = "sentence-transformers/all-MiniLM-L6-v2"
    # Only the rows of which --encoder is unsure, with shortlists as long as serving makes them.
    only_unsure: bool = False
    # The lowest layers keep the adapter that they start with.
    frozen_layers: int = Field(default=0, ge=0)
    validation_lessons: int = Field(default=8, ge=0)
    # Processes that make the batches. A GPU waits for fewer than three.
    workers: int = Field(default=0, ge=0)


@dataclass(frozen=True)
class Portion:
    """`open` does the slow preparation, and returns what gives each lesson's examples."""

    rows: Rows
    lessons: int
    open: Callable[[], Callable[[int], Sequence[Any]]]

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(source for source, _, _ in self.rows))

    @property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps(self.rows).encode()).hexdigest()


def lessons_of(servers: Sequence[Server], config: SftConfig, epochs: int) -> list[Lesson]:
    chance = random.Random(config.seed)
    if config.only_unsure:
        varied = [varied_once(server, with_facets=False) for server in servers if not server.rows[0].closed]
        rows, tools = config.lesson_rows, config.lesson_tools
        steady = [each for server in varied * epochs for each in lessons_by_tool(server, rows, tools, chance)]
        return chance.sample(steady, len(steady))
    passes = (make_lessons(servers, config.lesson_rows, config.lesson_tools, chance) for _ in range(epochs))
    return [lesson for lessons in passes for lesson in lessons if lesson.tools]


def _shuffled_lessons(chats: Sequence[Chat], size: int, chance: random.Random) -> list[list[Chat]]:
    shuffled = chance.sample(chats, len(chats))
    return [shuffled[at : at + size] for at in range(0, len(shuffled), size)]


def _of_chats(paths: Sequence[Path], config: SftConfig, epochs: int, most: int | None) -> Portion:
    chats = [chat for path in paths for chat in read_chats(path)]
    chance, size = random.Random(config.seed), config.lesson_rows
    one_pass = tree_lessons if config.prefix_trees else _shuffled_lessons
    lessons = [lesson for _ in range(epochs) for lesson in one_pass(chats, size, chance)][:most]
    rows = [("records", json.dumps(chat.messages), chat.answer) for chat in chats]
    return Portion(rows, len(lessons), lambda: lessons.__getitem__)


def make_course(
    config: SftConfig, suites: Path | None, encoder: Path | None, most: int | None, states: Path | None = None
) -> tuple[Portion, Portion]:
    """Training and validation. `most` limits the lessons of each. What the encoder has read may be kept in `states`."""
    if config.only_unsure and not encoder:
        raise InputError("`only_unsure` needs the encoder that is to be unsure; give --encoder DIR, or `bundled`")
    if config.prefix_trees and not config.records:
        raise InputError("`prefix_trees` is for chat records; set `records`, or remove it")
    most_held_out = min(config.validation_lessons, most or config.validation_lessons)
    if config.records:
        if config.layout != "plain":
            raise InputError("`records` are chats, which have no blocks; set `layout: plain`")
        taught = _of_chats(config.records, config, config.epochs, most)
        return taught, _of_chats(config.validation_records, config, 1, most_held_out)

    @cache
    def ranker() -> Encoder:
        model = (load_encoder(encoder) if encoder else Encoder(config.shortlist_base, Lora())).to(device()).eval()
        if config.eight_bits and states and not on_gpu():
            model.freeze(model.body.config.num_hidden_layers, states)
        return model

    def portion(servers: list[Server], lessons: list[Lesson]) -> Portion:
        def open_portion() -> Callable[[int], Sequence[Any]]:
            if config.only_unsure:
                decisions = Doubts(ranker(), lessons, general_tools(servers), config.seed).decisions
            else:
                decisions = Shortlister(ranker, lessons, config.shortlist, config.seed).decisions
            return decisions if config.layout == "blocks" else lambda at: list(map(chat_of, decisions(at)))

        return Portion(rows_of(servers), len(lessons), open_portion)

    split = load_mix(config.data, suites, {"en"}, config.seed)
    for source, count in (+split.left_out).items():
        print(f"{source}: {count} rows are left out, as not English, skipped or over its limit", file=sys.stderr)
    return (
        portion(split.train, lessons_of(split.train, config, config.epochs)[:most]),
        portion(split.validation, lessons_of(split.validation, config, 1)[:most_held_out]),
    )
