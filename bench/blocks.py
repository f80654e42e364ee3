"""A warm selection against the same selection reading its whole prompt: python -m bench.blocks"""

import argparse
import platform
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from bench.ratios import medians
from data.formats import Row
from data.servers import read_corpus
from evaluation.tables import markdown
from router_mcp import Router, Settings, Tool
from router_mcp.engines.threads import thread_count
from router_mcp.errors import run_command
from router_mcp.release.load import load_models
from router_mcp.release.manifest import read_manifest
from router_mcp.release.pull import pull
from router_mcp.selection.models.small_model import Scorer

TOOLS, REQUESTS = 200, 60


def _select(router: Router, tools: tuple[Tool, ...], row: Row) -> None:
    router.select(row.request, tools, row.history, settings=Settings(always_read=True))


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
    whole.small_model = cast(Scorer, SimpleNamespace(score=uncached.score_uncached))
    shipped = read_manifest(folder).calibration
    # Without the encoder's own weights, the shortlist is never cut.
    uncut = {route: weights for route, weights in shipped.items() if route != "encoder"}
    table: list[list[object]] = [["the small model reads", "cached, ms", "whole prompt, ms", "ratio"]]
    for what, calibration in (("six tools", uncut), ("two to six tools", shipped)):
        routers = [Router(calibration, models) for models in (cached, whole)]
        sides = [partial(_select, router, tools) for router in routers]
        for row in rows:
            sides[0](row)
        sides[1](rows[0])
        ours, theirs = medians(sides, rows)
        table.append([what, round(ours), round(theirs), f"{ours / theirs:.2f}"])

    print(f"{platform.machine()}, {thread_count()} threads, {len(tools)} tools, {len(rows)} requests\n")
    print(markdown(table))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.blocks", description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: measure(arguments.model))


if __name__ == "__main__":
    sys.exit(main())
