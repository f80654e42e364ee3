"""Run an agent in the arena: python -m evaluation.arena --agent NAME --split train|dev|test --out DIR"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from evaluation.arena.agents import SCRIPTED, WITH_MODELS, scripted, with_models
from evaluation.arena.episodes import MEASURES, play, save
from evaluation.arena.task_sets import TASK_SETS, add_task_set_flag, task_set_in
from evaluation.arena.tasks import LITERAL, SIZES
from evaluation.arena.understanding.decoding import at_once
from evaluation.chat_models import MODEL_HELP, open_chat_model
from router_mcp.errors import InputError, run_command


def run(arguments: argparse.Namespace) -> None:
    if arguments.tasks is not None and arguments.tasks < 1:
        raise InputError(f"--tasks must be 1 or more, not {arguments.tasks}")
    name, task_set, together = arguments.agent, task_set_in(arguments), None
    facts = {"agent": name, "task_set": task_set, "split": arguments.split}
    if name in SCRIPTED:
        agent = scripted(name)
    else:
        facts |= {"planner": arguments.planner} | ({"small": arguments.small} if WITH_MODELS[name] else {})
        models = {
            role: open_chat_model(facts[role], batch_size=arguments.batch_size)
            for role in ("planner", "small")
            if role in facts
        }
        agent = with_models(name, models["planner"], models.get("small"))
        if task_set != LITERAL:
            together = min(map(at_once, models.values()))
        facts["batch_size"] = together or models["planner"].batch_size
    tasks = TASK_SETS[task_set](arguments.split)[: arguments.tasks]
    summary = save(arguments.out, play(agent, tasks, together), facts)
    print(f"{name} on {summary['tasks']} tasks: " + ", ".join(f"{key} {summary[key]:.3f}" for key in MEASURES))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.arena", description=__doc__)
    add = parser.add_argument
    add("--agent", choices=(*SCRIPTED, *WITH_MODELS), required=True)
    add_task_set_flag(parser)
    add("--split", choices=SIZES, default="dev")
    add("--out", type=Path, default=Path("runs/arena/latest"), metavar="DIR")
    add("--planner", default="HuggingFaceTB/SmolLM2-360M-Instruct", metavar="MODEL", help=MODEL_HELP)
    add("--small", default="HuggingFaceTB/SmolLM2-135M-Instruct", metavar="MODEL", help="the same, for `compound`")
    add("--tasks", type=int, metavar="N", help="only the split's first N")
    add("--batch-size", type=int, metavar="N", help="tasks that a model works on at once; 1 gives true latencies")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
