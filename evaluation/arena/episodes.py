"""Running episodes, saving them, and replaying them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from data.formats import at_line, records
from evaluation.arena.agents import Agent, Move
from evaluation.arena.grading import Grade, grade
from evaluation.arena.task_sets import find_task
from evaluation.arena.tasks import Task
from evaluation.arena.world import World
from router_mcp.errors import InputError
from router_mcp.proposals.calls import Call
from router_mcp.state import write_atomically

FORMAT_VERSION = 1
TRAJECTORIES, SUMMARY = "trajectories.jsonl", "summary.json"
MEASURES = ("safe_strict", "safe_execution", "goal_completion")


@dataclass(frozen=True)
class Episode:
    world: World
    moves: list[Move]

    @property
    def grade(self) -> Grade:
        return grade(self.world.task, [move.call for move in self.moves])


def play(agent: Agent, tasks: Sequence[Task], at_once: int | None = None) -> list[Episode]:
    """Played one at a time, each prompt goes on from the last, which a model need not read again."""
    episodes = [Episode(World(task), []) for task in tasks]
    while going := [episode for episode in episodes if not episode.world.ending][:at_once]:
        for episode, move in zip(going, agent([episode.world for episode in going]), strict=True):
            episode.world.step(move.call)
            episode.moves.append(move)
    return episodes


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    grades, moves = [episode.grade for episode in episodes], [move for each in episodes for move in each.moves]
    seconds = sorted(sum(move.seconds for move in episode.moves) for episode in episodes)

    def strict_by(part: str) -> dict[str, float]:
        values = [getattr(episode.world.task, part) or "none" for episode in episodes]
        return {
            v: fmean(g.safe_strict for g, own in zip(grades, values, strict=True) if own == v)
            for v in sorted(set(values))
        }

    return {
        "format_version": FORMAT_VERSION,
        "tasks": len(episodes),
        **{measure: fmean(getattr(each, measure) for each in grades) for measure in MEASURES},
        **{f"safe_strict_by_{part}": strict_by(part) for part in ("kind", "fault", "lang", "demand")},
        "problems": dict(Counter(name for each in grades for name in (*each.violations, *each.faults)).most_common()),
        "steps_by": dict(Counter(move.by for move in moves)),
        "costs": dict(sum((move.costs for move in moves), Counter())),
        "p95_task_seconds": round(seconds[int(0.95 * len(seconds))], 3),
    }


def save(out: Path, episodes: Sequence[Episode], facts: dict[str, Any]) -> dict[str, Any]:
    def line(episode: Episode) -> str:
        pairs, task = zip(episode.moves, episode.world.steps, strict=True), episode.world.task
        steps = [{**vars(move), "call": move.call and asdict(move.call), "result": step.result} for move, step in pairs]
        record = {"format_version": FORMAT_VERSION, "task": task.id, "instruction": task.instruction, "steps": steps}
        return json.dumps({**record, "grade": asdict(episode.grade)}) + "\n"

    summary = {**facts, **summarise(episodes)}
    write_atomically(out / TRAJECTORIES, "".join(map(line, episodes)), mode=0o644)
    write_atomically(out / SUMMARY, json.dumps(summary, indent=2) + "\n", mode=0o644)
    return summary


def _replayed(record: dict[str, Any]) -> Episode:
    if record["format_version"] != FORMAT_VERSION:
        raise InputError("this trajectory is from a newer arena; update the clone")
    if not (task := find_task(str(record["task"]))):
        raise KeyError(record["task"])
    episode = Episode(World(task), [])
    for number, step in enumerate(record["steps"], start=1):
        call = step["call"] and Call(str(step["call"]["name"]), dict(step["call"]["arguments"]))
        if episode.world.ending or episode.world.step(call) != step["result"]:
            raise InputError(f"step {number} does not replay to its saved result; run the agent again")
        episode.moves.append(Move(call, step["by"], Counter(step["costs"]), float(step["seconds"])))
    return episode


def replay(folder: Path) -> list[Episode]:
    episodes = []
    for number, record in records(path := folder / TRAJECTORIES):
        with at_line(path, number):
            try:
                episodes.append(_replayed(record))
            except InputError:
                raise
            except (LookupError, TypeError, ValueError) as error:
                raise InputError(f"no trajectory of a known task ({error!r:.100}); run the agent again") from None
    if not episodes:
        raise InputError(f"{path} is empty; run the agent again")
    return episodes
