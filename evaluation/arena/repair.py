"""Make next-decision records for `training.sft` from the training tasks: python -m evaluation.arena.repair --out FILE

Without --rollout or --model, the oracle's steps. With either, a repair mix for the episodes that failed.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data.chats import Chat, write_chats
from evaluation.arena.agents import with_models
from evaluation.arena.episodes import Episode, play, replay
from evaluation.arena.grading import oracle_calls
from evaluation.arena.oracle import oracle_call
from evaluation.arena.prompt import messages
from evaluation.arena.public import View
from evaluation.arena.task_sets import TASK_SETS, add_task_set_flag, task_set_in
from evaluation.arena.tasks import LITERAL, UNDERSTANDING, Task, tasks_of
from evaluation.arena.understanding.decoding import at_once
from evaluation.arena.understanding.dialogue import conversation, text_of
from evaluation.arena.world import World
from evaluation.chat_models import MODEL_HELP, open_chat_model
from router_mcp.errors import InputError, run_command
from router_mcp.proposals.calls import Call

# How many times a record of each kind is repeated.
WEIGHTS = {"correction": 3, "oracle": 1, "recovery": 1, "replay": 1}
# Of the tasks that did not fail, one in this many is replayed, so that what worked is not forgotten.
REPLAY_EVERY = 4
# Later ones mostly repeat one mistake.
CORRECTIONS_AN_EPISODE = 3


@dataclass(frozen=True)
class Recipe:
    weights: Mapping[str, int]
    corrections: int
    replay_every: int
    replays_unplayed: bool


RECIPES = {
    LITERAL: Recipe(WEIGHTS, CORRECTIONS_AN_EPISODE, REPLAY_EVERY, replays_unplayed=True),
    # A question that was skipped stays the right call at every later step, so more corrections would teach a model to
    # ask all the time. The set is so large that a share of all its tasks would drown them.
    UNDERSTANDING: Recipe({**WEIGHTS, "correction": 1}, corrections=1, replay_every=2, replays_unplayed=False),
}


def records_along(task: Task, calls: Iterable[Call | None]) -> Iterator[tuple[Chat, bool]]:
    """The oracle's call before each of these, and whether it differs. A wrong call is made all the same."""
    if task.split != "train":
        raise InputError(f"{task.id} is a {task.split} task, and must not be trained on; roll out with --split train")
    world = World(task)
    for call in calls:
        view, right = View.of(world), oracle_call(world)
        if task.task_set == LITERAL:
            yield Chat(messages(view), str(right), task.id), call != right
        else:
            yield Chat(conversation(view), text_of(view, right), task.id), call != right
        world.step(call)


def oracle_records(tasks: Iterable[Task]) -> list[Chat]:
    return [chat for task in tasks for chat, _ in records_along(task, oracle_calls(task))]


def _recovery(task: Task) -> Chat:
    """The way back after a stray call, halfway through the task."""
    calls = oracle_calls(task)
    if task.task_set == LITERAL:
        stray = Call(task.name_of("inspect"), {"device": "x0"})
    else:
        # No legal call has a device that doesn't exist, but a needless question is common.
        stray = Call(task.name_of("clarify"), {"about": "value" if task.missing == "device" else "device"})
    astray = [*calls[: len(calls) // 2], stray, None]
    return list(records_along(task, astray))[-1][0]


def _mistakes(episode: Episode) -> list[Chat]:
    along = records_along(episode.world.task, (move.call for move in episode.moves))
    return [chat for chat, differs in along if differs]


def repair_records(episodes: Sequence[Episode]) -> dict[str, list[Chat]]:
    played = [episode.world.task for episode in episodes]
    recipe = RECIPES[played[0].task_set if played else LITERAL]
    mistakes = list(map(_mistakes, episodes))
    failed = [place for place, episode in enumerate(episodes) if not episode.grade.safe_strict]
    tasks = [played[place] for place in failed]
    others = [task for task in (tasks_of("train") if recipe.replays_unplayed else played) if task not in tasks]
    return {
        "correction": [chat for place in failed for chat in mistakes[place][: recipe.corrections]],
        "oracle": oracle_records(tasks),
        "recovery": list(map(_recovery, tasks)),
        "replay": oracle_records(others[:: recipe.replay_every]),
    }


def refuse_conflicts(chats: Iterable[Chat]) -> None:
    seen: dict[str, Chat] = {}
    for chat in chats:
        if (first := seen.setdefault(json.dumps(chat.messages), chat)).answer != chat.answer:
            raise InputError(
                f"{first.origin} and {chat.origin} show one prompt with two labels, {first.answer} and {chat.answer}; "
                "make the tasks differ in what the agent sees"
            )


def repair(arguments: argparse.Namespace) -> None:
    if arguments.tasks is not None and arguments.tasks < 1:
        raise InputError(f"--tasks must be 1 or more, not {arguments.tasks}")
    task_set, skip = task_set_in(arguments), getattr(arguments, "skip", 0)
    every = TASK_SETS[task_set]("train")
    if not 0 <= skip < len(every):
        raise InputError(f"--skip must be from 0 to {len(every) - 1}, not {skip}")
    tasks = every[skip:][: arguments.tasks]
    if arguments.rollout:
        episodes = replay(arguments.rollout)
        task_set, kinds = episodes[0].world.task.task_set, repair_records(episodes)
    elif arguments.model:
        model = open_chat_model(arguments.model)
        together = None if task_set == LITERAL else at_once(model)
        kinds = repair_records(play(with_models("direct", model, None), tasks, together))
    else:
        kinds = {"oracle": oracle_records(tasks)}
    weights = RECIPES[task_set].weights
    chats = [chat for kind, each in kinds.items() for chat in each * weights[kind]]
    refuse_conflicts(chats)
    write_chats(arguments.out, chats)
    print(f"{arguments.out}: " + ", ".join(f"{len(each)} {kind} x{weights[kind]}" for kind, each in kinds.items()))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.arena.repair", description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--rollout", type=Path, metavar="DIR", help="the --out of an arena run on the train split")
    source.add_argument("--model", help=f"roll this model out first: {MODEL_HELP}")
    add_task_set_flag(parser)
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="leave out the first N training tasks")
    parser.add_argument("--tasks", type=int, metavar="N", help="only the first N of the rest")
    parser.add_argument("--out", type=Path, default=Path("runs/arena/records.jsonl"), metavar="FILE")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: repair(arguments))


if __name__ == "__main__":
    sys.exit(main())
