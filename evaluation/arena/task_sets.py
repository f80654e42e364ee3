"""The task sets by name, and a task by its id."""

import argparse

from evaluation.arena import tasks as literal
from evaluation.arena.tasks import LITERAL, SIZES, UNDERSTANDING, Task
from evaluation.arena.understanding import tasks as understanding

TASK_SETS = {LITERAL: literal.tasks_of, UNDERSTANDING: understanding.tasks_of}


def add_task_set_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task-set", choices=TASK_SETS, default=LITERAL, help="see docs/arena.md")


def task_set_in(arguments: argparse.Namespace) -> str:
    """A program that makes the arguments itself may know of no task sets."""
    return getattr(arguments, "task_set", LITERAL)


def find_task(key: str) -> Task | None:
    split, _, rest = key.partition("-")
    tasks_of = TASK_SETS[UNDERSTANDING if rest.startswith(UNDERSTANDING) else LITERAL]
    return next((task for task in tasks_of(split) if task.id == key), None) if split in SIZES else None
