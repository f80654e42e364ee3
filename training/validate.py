"""Compare releases' encoders on held-out servers: python -m training.validate bundled DIR"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from data.installations import installations
from data.jobs import family
from data.mix import Mix, load_mix
from data.requests import LANGUAGES, with_steps_as_rows
from data.servers import Server
from router_mcp.errors import InputError, run_command
from router_mcp.selection.inputs import NONE
from training.config import CONFIGS, Section, model_folder, read_config
from training.scoring import Ranking, add_states_argument, rankings, readers_of

# Models are compared where each refuses this share of the near misses, since a calibration can move that point.
REFUSED = 0.8
NOT_NEAR = ("far_none", "absent")


class ValidationConfig(Section):
    data: Mix = Mix()
    # Of the corpus's many held-out rows, only every so many.
    corpus_step: int = 1


def held_out_servers(config: ValidationConfig, suites: Path | None, languages: Sequence[str]) -> list[Server]:
    servers = []
    for server in map(with_steps_as_rows, load_mix(config.data, suites, languages).validation):
        step = config.corpus_step if server.source == "corpus" else 1
        rows = tuple(row for at, row in enumerate(server.rows) if at % step == 0 or row.subset == "general")
        servers.append(replace(server, job=family(server.job), rows=rows))
    return servers


def figures(ranked: Sequence[Ranking], sources: Mapping[str, str]) -> dict[str, tuple[int, str]]:
    """For each group of rows: its size, and in percent how many are ranked first and how many answered rightly."""
    misses = [each.similarity for each in ranked if each.row.answer == NONE and each.row.subset not in NOT_NEAR]
    if not misses:
        raise InputError("the held-out servers have no near misses to set a threshold by; add some, or the corpus")
    threshold = float(np.quantile(misses, REFUSED))
    groups: dict[str, list[Ranking]] = defaultdict(list)
    for each in ranked:
        row = each.row
        if row.answer == NONE:
            groups[f"none: {row.subset}"].append(each)
        else:
            groups["all"].append(each)
            groups[f"source: {sources[row.id]}"].append(each)
            groups[f"kind: {row.subset}" if row.lang == "en" else f"language: {row.lang}"].append(each)
    table = {}
    for name, group in sorted(groups.items()):
        first = np.mean([each.best in each.row.right for each in group])
        right = np.mean([each.answer(threshold) in each.row.right for each in group])
        table[name] = (
            len(group),
            f"{right * 100:.1f}" if name.startswith("none") else f"{first * 100:.1f}; {right * 100:.1f}",
        )
    return table


def validate(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.config, ValidationConfig)
    servers = held_out_servers(config, arguments.suites, LANGUAGES if arguments.multilingual else ["en"])
    suite, sources = installations(servers), {row.id: server.source for server in servers for row in server.rows}
    tables = []
    for release in arguments.releases:
        ranked = list(rankings(readers_of(release, arguments.states), suite))
        tables.append(figures(ranked, sources))
    print("| Rows | Count |", " | ".join(release.name for release in arguments.releases), "|")
    print("|---" * (2 + len(tables)) + "|")
    for name, (count, _) in tables[0].items():
        print(f"| {name} | {count} |", " | ".join(table[name][1] for table in tables), "|")
    if arguments.misses:
        for each in ranked:
            if each.row.answer != NONE and each.best not in each.row.right:
                print(f"{each.row.id} {each.row.request[:120]!r}: {each.best}, not {each.row.answer}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.validate", description=__doc__)
    parser.add_argument("releases", nargs="+", type=model_folder, metavar="DIR", help="a release, or `bundled`")
    parser.add_argument("--config", type=Path, default=CONFIGS / "validation.yaml", metavar="FILE")
    parser.add_argument("--suites", type=Path, metavar="DIR", help="the folder with the suites that the config names")
    parser.add_argument("--multilingual", action="store_true", help="score the rows that are not in English")
    parser.add_argument("--misses", action="store_true", help="list the rows that the last release ranks wrongly")
    add_states_argument(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: validate(arguments))


if __name__ == "__main__":
    sys.exit(main())
