"""What five corrections for a tool do to its other requests, and to other tools': python -m evaluation.corrections"""

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from data.formats import Row
from data.installations import installations
from data.mix import Mix, load_mix
from evaluation.bootstrap import paired
from evaluation.metrics import share
from evaluation.tables import markdown
from router_mcp import Router, Tool
from router_mcp.errors import run_command
from router_mcp.selection.inputs import NONE

CORRECTIONS = 5
# Of each server: the tools that are tried for errors, and the rows of its other tools that are scored.
TRIED_TOOLS, OTHER_ROWS = 6, 16


def measure(router: Router) -> dict[str, list[tuple[bool, bool]]]:
    """Whether each row is right, before and after. In each held-out server, the tool that errs most is corrected."""
    servers, chance = load_mix(Mix(), None, {"en"}).validation, random.Random(0)
    suite = installations(servers)
    outcomes: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    offered = {row.id: row.candidates or () for row in suite.rows}
    for server in servers:
        tools = tuple(replace(suite.tools[key], name=key) for key in offered[server.rows[0].id])
        rows: dict[str, list[Row]] = defaultdict(list)
        for row in chance.sample(server.rows, len(server.rows)):
            rows[row.answer] += [] if row.history else [row]

        def right(row: Row, among: Sequence[Tool]) -> bool:
            return router.select(row.request, among).selected_tool == row.answer

        # The tool is chosen by its first rows alone, so that its new rows are no worse than usual.
        eligible = [key for key in rows if key != NONE and len(rows[key]) > CORRECTIONS]
        errors = {key: sum(not right(row, tools) for row in rows[key][:CORRECTIONS]) for key in eligible[:TRIED_TOOLS]}
        if not errors:
            continue
        chosen = max(errors, key=errors.__getitem__)
        examples = tuple(row.request for row in rows[chosen][:CORRECTIONS])
        taught = tuple(replace(tool, examples=examples) if tool.name == chosen else tool for tool in tools)
        others = [row for key in rows if key != chosen for row in rows[key]]
        groups = {"new requests for the corrected tool": rows[chosen][CORRECTIONS:]}
        groups["other requests to its server"] = chance.sample(others, min(OTHER_ROWS, len(others)))
        for name, group in groups.items():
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
