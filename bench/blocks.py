"""A warm selection against the same selection reading its whole prompt: python -m bench.blocks"""

import argparse
import platform
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
    routers = [Router(read_manifest(folder).calibration, models) for models in (cached, whole)]
    for router in routers:
        router.select(rows[0].request, tools)
    times: list[list[float]] = [[], []]
    for row in rows:
        routers[0].select(row.request, tools, row.history)
        # In turns, so that both meet the same load on the machine.
        for router, seconds in zip(routers, times, strict=True):
            start = time.perf_counter()
            router.select(row.request, tools, row.history)
            seconds.append(time.perf_counter() - start)

    print(f"{platform.machine()}, {thread_count()} threads, {len(tools)} tools, {len(rows)} requests")
    for name, seconds in zip(("blocks cached", "whole prompt"), times, strict=True):
        p95 = statistics.quantiles(seconds, n=20)[-1]
        print(f"{name}: p50 {1000 * statistics.median(seconds):.0f} ms, p95 {1000 * p95:.0f} ms")
    ratio = statistics.median(times[0]) / statistics.median(times[1])
    print(f"ratio {ratio:.2f}; the target is at most {TARGET:.2f}")
    return 0 if ratio <= TARGET else 1


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.blocks", description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: measure(arguments.model))


if __name__ == "__main__":
    sys.exit(main())
