"""List the labelled rows on which an encoder confidently disagrees: python -m training.review --suites DIR"""

import argparse
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from data.formats import Suite
from data.mix import read_source
from data.requests import with_steps_as_rows
from data.servers import Server, read_corpus
from router_mcp.config.redaction import printable
from router_mcp.errors import run_command
from router_mcp.selection.inputs import NONE
from training.config import model_folder, positive
from training.encoder import NONE_SIMILARITY
from training.scoring import Ranking, Readers, add_states_argument, rankings, readers_of

# A rival product's request is meant to look like the tool's own, and a long one is never read whole.
SKIPPED = ("absent", "long")


def disagreements(readers: Readers, servers: Sequence[Server]) -> Iterator[tuple[float, Ranking]]:
    """Among each server's own tools: the rows where another answer beats the label, and by how much."""
    for server in map(with_steps_as_rows, servers):
        if rows := tuple(
            replace(r, candidates=None) for r in server.rows if r.lang == "en" and r.subset not in SKIPPED
        ):
            for ranking in rankings(readers, Suite(server.name, server.tools, rows)):
                scores = {**ranking.nearest, NONE: NONE_SIMILARITY}
                label = max(scores.get(key, min(scores.values())) for key in ranking.row.right)
                if ranking.best not in ranking.row.right and ranking.similarity > label:
                    yield ranking.similarity - label, ranking


def review(arguments: argparse.Namespace) -> None:
    servers = read_source(arguments.suites, arguments.source) if arguments.suites else read_corpus()
    servers = random.Random(0).sample(servers, len(servers))[: arguments.servers]
    found = disagreements(readers_of(arguments.model, arguments.states), servers)
    for margin, ranking in sorted(found, key=lambda each: -each[0])[: arguments.rows]:
        row, chosen = ranking.row, ranking.best.rpartition("/")[2]
        print(printable(f"{margin:.2f} {row.id} {row.answer.rpartition('/')[2]} -> {chosen}: {row.request}"))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training.review", description=__doc__)
    add = parser.add_argument
    add("--model", type=model_folder, default="bundled", metavar="DIR", help="a release or an encoder's run")
    add("--suites", type=Path, metavar="DIR", help="review a suite in this folder, instead of the corpus")
    add("--source", default="mcp_registries", metavar="NAME", help="which suite")
    add("--servers", type=positive, metavar="N", help="read only N servers, drawn at random")
    add("--rows", type=positive, default=300, metavar="N", help="list the N worst rows")
    add_states_argument(parser)
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: review(arguments))


if __name__ == "__main__":
    sys.exit(main())
