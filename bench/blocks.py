"""A warm selection against the same selection reading its whole prompt: python -m bench.blocks"""

import argparse
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.ratios import medians
from bench.targets import Target, targets_table
from data.servers import read_corpus
from router_mcp import Router, Tool
from router_mcp.engines.threads import thread_count
from router_mcp.errors import run_command
from router_mcp.release.load import load_models
from router_mcp.release.manifest import read_manifest
from router_mcp.release.pull import pull

TOOLS, REQUESTS = 200, 60
TARGET = 1 / 3


def measure(model: Path | None) -> int:
    servers = read_corpus()[::9]
    own = [(key, tool) for server in servers for key, tool in server.tools.items() if tool.description.isascii()]
    tools = tuple(Tool(key, t.description, server=t.server, bare_name=t.name) for key, t in own[:TOOLS])
    names = {tool.name for tool in tools}
    rows = [row for server in servers for row in server.rows if row.answer in names and row.lang == "en"]
    rows = rows[:: len(rows) // REQUESTS][:REQUESTS]

    folder = pull(model, progress=True)
    cached, whole = load_models(folder), load_models(folder)
    uncached: Any = whole.small_model
    uncached.score = uncached.score_uncached
    shipped = read_manifest(folder).calibration
    # Without the encoder's own weights, the shortlist is never cut.
    uncut = {route: weights for route, weights in shipped.items() if route != "encoder"}
    targets = []
    for what, calibration in (("six tools read, ms", uncut), ("two to six tools read, ms", shipped)):
        routers = [Router(calibration, models) for models in (cached, whole)]
        sides = [lambda row, router=router: router.select(row.request, tools, row.history) for router in routers]
        for row in rows:
            sides[0](row)
        sides[1](rows[0])
        targets.append(Target(what, *medians(sides, rows), TARGET))

    print(f"{platform.machine()}, {thread_count()} threads, {len(tools)} tools, {len(rows)} requests\n")
    print(targets_table(targets))
    return int(not all(target.met for target in targets))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.blocks", description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: measure(arguments.model))


if __name__ == "__main__":
    sys.exit(main())
