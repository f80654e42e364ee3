"""Train LoRA on the arena's records, as prefix trees: python -m evaluation.arena.understanding.train --config FILE"""

import argparse
import json
import math
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from data.chats import read_chats
from evaluation.arena.understanding.trees import Trees, tree_lessons
from router_mcp.errors import InputError, run_command
from training import methods
from training.config import positive, read_config
from training.course import SftConfig
from training.loop import fast_bfloat16
from training.runs import ADAPTER, adapter_of, start_run
from training.tracking import Tracker
from training.trainer import Examples, Trainer, last_checkpoint, trainer_arguments


def _model(config: SftConfig, init: Path | None, steps: int) -> Any:
    dtype = torch.bfloat16 if fast_bfloat16() else torch.float32
    model = methods.load_model(config.base, dtype, revision=config.revision)
    if getattr(model.config, "sliding_window", None):
        raise InputError(f"{config.base} has a sliding window, which a tree would override; train it with training.sft")
    if init:
        return methods.continued(model, adapter_of(init), "lora")
    return methods.with_adapter(model, "lora", config.lora, config.adalora, steps)


def train(path: Path, out: Path, init: Path | None = None, max_steps: int | None = None) -> None:
    config = read_config(path, SftConfig)
    if config.validation_records:
        raise InputError(f"{path}: validation_records are not read here; remove them, and score the run on --split dev")
    if not (chats := [chat for file in config.records for chat in read_chats(file)]):
        raise InputError(f"{path} gives no records; set `records` to files that evaluation.arena.repair wrote")
    chance = random.Random(config.seed)
    lessons = [lesson for _ in range(config.epochs) for lesson in tree_lessons(chats, config.lesson_rows, chance)]
    lessons = lessons[: max_steps and max_steps * config.lessons_per_step]
    steps = math.ceil(len(lessons) / config.lessons_per_step)
    start_run(out, config, [("records", json.dumps(chat.messages), chat.answer) for chat in chats], steps)
    if (out / ADAPTER).is_dir():
        return

    torch.manual_seed(config.seed)
    tokenizer = methods.load_tokenizer(config.base, config.revision)
    layout = Trees(tokenizer, config.max_tokens)
    layout.check(chat for lesson in lessons for chat in lesson)
    model, taught = _model(config, init, steps), (lessons.__getitem__, len(lessons))
    held_out: tuple[Examples, int] = (lambda _: [], 0)
    trainer = Trainer(model, tokenizer, layout, trainer_arguments(config, out), [taught, held_out])
    trainer.add_callback(tracker := Tracker(out, config.model_dump(mode="json")))
    trainer.train(resume_from_checkpoint=last_checkpoint(out))
    # The adapter's folder marks the run as finished, so it must never be half written.
    model.save_pretrained(partial := out / f".{ADAPTER}.partial")
    partial.rename(out / ADAPTER)
    tracker.finish(tracker.latest)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.arena.understanding.train", description=__doc__)
    add = parser.add_argument
    add("--config", type=Path, required=True, metavar="FILE", help="like those in configs/arena/understanding")
    add("--out", type=Path, required=True, metavar="DIR", help="the run's folder; an unfinished run in it resumes")
    add("--init", type=Path, metavar="DIR", help="start from a finished run")
    add("--max-steps", type=positive, metavar="N", help="shorten the run to N steps")
    arguments = parser.parse_args(argv)

    def run() -> None:
        train(arguments.config, arguments.out, arguments.init, arguments.max_steps)
        print(f"The adapter is in {arguments.out / ADAPTER}")

    return run_command(parser.prog, run)


if __name__ == "__main__":
    sys.exit(main())
