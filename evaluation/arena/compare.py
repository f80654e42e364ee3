"""Replay saved runs, and set them beside the first: python -m evaluation.arena.compare DIR [DIR ...]"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from evaluation.arena.episodes import MEASURES, replay, summarise
from evaluation.bootstrap import paired
from evaluation.tables import markdown, percent
from router_mcp.errors import InputError, run_command


def compare(folders: Sequence[Path]) -> None:
    runs = [replay(folder) for folder in folders]
    if len({tuple(episode.world.task.id for episode in run) for run in runs}) > 1:
        raise InputError("the runs have different tasks; run each agent with the same --task-set, --split and --tasks")
    strict = [[episode.grade.safe_strict for episode in run] for run in runs]
    table: list[list[object]] = [
        [
            *("run", "Safe Strict %", "Safe Execution %", "goal %", "wins, ties, losses", "difference"),
            *("planner calls", "planner tokens", "small calls", "small tokens", "p95 s"),
        ]
    ]
    for folder, run, flags in zip(folders, runs, strict, strict=True):
        summary, pair = summarise(run), paired(flags, strict[0])
        against = ["", ""] if run is runs[0] else [f"{pair.wins}, {pair.ties}, {pair.losses}", pair]
        costs = [
            sum(count for name, count in summary["costs"].items() if name.startswith(role) and name.endswith(kind))
            for role in ("planner", "small")
            for kind in ("calls", "tokens")
        ]
        shares = (percent(summary[measure]) for measure in MEASURES)
        table.append([folder.name, *shares, *against, *costs, f"{summary['p95_task_seconds']:.1f}"])
    print(markdown(table))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.arena.compare", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="the --out of a run")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: compare(arguments.folders))


if __name__ == "__main__":
    sys.exit(main())
