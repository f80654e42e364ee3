"""What five corrections for a tool do to its other requests, and to other tools': python -m evaluation.corrections"""

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from data.generate import DEFAULT_SIZE, reference_dataset
from data.generation.rows import DatasetRow
from data.generation.templates import essence
from data.metrics import share
from evaluation.bootstrap import paired
from evaluation.tables import markdown
from router_mcp import Router, Tool
from router_mcp.cli.select import REFERENCE_CATALOG, read_tools
from router_mcp.errors import run_command

CORRECTIONS = 5
# For each tool: the requests that are searched for errors, and its new requests and the others' that are scored.
TRIED_ROWS, NEW_ROWS, OTHER_ROWS = 40, 30, 30


def measure(router: Router) -> dict[str, list[tuple[bool, bool]]]:
    """Whether each row is right, before and after. New requests are from other templates than the corrected ones."""
    tools, splits, chance = read_tools(REFERENCE_CATALOG), reference_dataset(DEFAULT_SIZE), random.Random(0)
    outcomes: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    seen, unseen = (
        list({essence(row["user_request"]): row for row in rows if row["subset"] != "missing_tool"}.values())
        for rows in (splits["train"], splits["validation"] + splits["test"])
    )

    def right(row: DatasetRow, among: Sequence[Tool]) -> bool:
        return bool(router.select(row["user_request"], among).selected_tool == row["answer"])

    for tool in tools:
        tried = [row for row in seen if row["answer"] == tool.name][:TRIED_ROWS]
        errors = tuple(islice((row["user_request"] for row in tried if not right(row, tools)), CORRECTIONS))
        if len(errors) < CORRECTIONS:
            continue
        taught = tuple(replace(each, examples=errors) if each is tool else each for each in tools)
        new = [row for row in unseen if row["answer"] == tool.name][:NEW_ROWS]
        others = chance.sample([row for row in unseen if row["answer"] != tool.name], OTHER_ROWS)
        for name, group in (("new requests for the corrected tool", new), ("for other tools, or none", others)):
            outcomes[name] += [(right(row, tools), right(row, taught)) for row in group]
    return outcomes


def report(model: Path | None) -> None:
    table: list[list[object]] = [["rows", "count", "right before %", "right after %", "difference"]]
    for name, pairs in measure(Router.load(model)).items():
        before, after = zip(*pairs, strict=True)
        table.append([name, len(pairs), share(before), share(after), paired(after, before)])
    print(markdown(table))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.corrections", description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: report(arguments.model))


if __name__ == "__main__":
    sys.exit(main())
