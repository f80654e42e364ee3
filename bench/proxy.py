"""The proxy under load, and against FastMCP: python -m bench.proxy"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from bench import ratios
from bench.download import english_download
from bench.options import add_workload_arguments, keep_cache_in
from bench.soak import soak
from bench.targets import Target, targets_table
from router_mcp.errors import InputError, run_command
from router_mcp.release.manifest import read_manifest
from router_mcp.release.pull import pull
from router_mcp.selection.inputs import MAX_TOOLS
from router_mcp.state import write_atomically
from training import machine

FORMAT_VERSION = 1


def run(arguments: argparse.Namespace) -> int:
    if arguments.clients < 1 or arguments.calls < 4 or arguments.requests < 1:
        raise InputError("give at least 1 for --clients and --requests, and 4 for --calls")
    if not all(1 <= size <= MAX_TOOLS for size in arguments.sizes):
        raise InputError(f"give --sizes from 1 to {MAX_TOOLS}")
    if arguments.only == "index" and not arguments.cache:
        raise InputError("--only index fills a cache for later runs; name its folder with --cache")
    if arguments.only in (None, "ratios") and not find_spec("fastmcp"):
        raise InputError('FastMCP is not installed; run `pip install -e ".[peers]"`, or pass `--only soak`')
    model, hardware = pull(arguments.model, progress=True), machine.describe()
    plan = ratios.Plan(arguments.suite, tuple(arguments.sizes), arguments.requests)
    print(f"{hardware['processor']}, {hardware['cores']} cores\n", flush=True)
    targets: list[Target] = []
    result = {"format_version": FORMAT_VERSION, "hardware": hardware}
    with tempfile.TemporaryDirectory() as folder:
        # The user's own caches and approvals stay as they are.
        os.environ["ROUTER_MCP_HOME"] = folder
        if arguments.cache:
            keep_cache_in(arguments.cache)
        if arguments.only == "index":
            ratios.index(Path(folder), model, plan)
            return 0
        if arguments.only != "ratios":
            tally = soak(Path(folder), model, arguments.clients, arguments.calls)
            counts = ", ".join(f"{count:,} {kind}" for kind, count in tally.outcomes.most_common())
            print(f"{arguments.clients} clients, {tally.kills} kills, {tally.seconds:.0f} s: {counts}\n", flush=True)
            targets += tally.targets()
            result["soak"] = vars(tally)
        if arguments.only != "soak":
            targets += ratios.measure(Path(folder), model, plan)
            download = english_download(read_manifest(model))
            targets += [download] if download else []
            print("" if download else "The download was not measured: Hugging Face can't be reached.\n")
    print(targets_table(targets))
    result["targets"] = list(map(asdict, targets))
    write_atomically(arguments.out / "proxy.json", json.dumps(result, indent=2) + "\n", mode=0o644)
    return int(not all(target.met for target in targets))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.proxy", description=__doc__)
    parser.add_argument("--only", choices=["soak", "ratios", "index"], help="index only fills --cache")
    add_workload_arguments(parser)
    parser.add_argument(
        "--sizes", nargs=2, type=int, default=ratios.SIZES, metavar="N", help="tools in the usual and the large catalog"
    )
    parser.add_argument("--requests", type=int, default=ratios.Plan.requests, metavar="N", help="to be timed")
    parser.add_argument("--clients", type=int, default=50, metavar="N")
    parser.add_argument("--calls", type=int, default=10_000, metavar="N")
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    parser.add_argument("--out", type=Path, default=Path("runs/bench"), metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
