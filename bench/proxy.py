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
from bench.soak import soak
from bench.targets import Target, targets_table
from router_mcp.errors import InputError, run_command
from router_mcp.release.pull import pull
from router_mcp.state import write_atomically
from training import machine

FORMAT_VERSION = 1


def run(arguments: argparse.Namespace) -> int:
    if arguments.clients < 1 or arguments.calls < 4:
        raise InputError("give at least 1 for --clients, and 4 for --calls")
    if arguments.only != "soak" and not find_spec("fastmcp"):
        raise InputError('FastMCP is not installed; run `pip install -e ".[peers]"`, or pass `--only soak`')
    model, hardware = pull(arguments.model, progress=True), machine.describe()
    print(f"{hardware['processor']}, {hardware['cores']} cores\n", flush=True)
    targets: list[Target] = []
    result = {"format_version": FORMAT_VERSION, "hardware": hardware}
    with tempfile.TemporaryDirectory() as folder:
        # The user's own caches and approvals stay as they are.
        os.environ["ROUTER_MCP_HOME"] = folder
        if arguments.only != "ratios":
            tally = soak(Path(folder), model, arguments.clients, arguments.calls)
            counts = ", ".join(f"{count:,} {kind}" for kind, count in tally.outcomes.most_common())
            print(f"{arguments.clients} clients, {tally.kills} kills, {tally.seconds:.0f} s: {counts}\n", flush=True)
            targets += tally.targets()
            result["soak"] = vars(tally)
        if arguments.only != "soak":
            targets += ratios.measure(Path(folder), model)
    print(targets_table(targets))
    result["targets"] = list(map(asdict, targets))
    write_atomically(arguments.out / "proxy.json", json.dumps(result, indent=2) + "\n", mode=0o644)
    return int(not all(target.met for target in targets))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.proxy", description=__doc__)
    parser.add_argument("--only", choices=["soak", "ratios"])
    parser.add_argument("--clients", type=int, default=50, metavar="N")
    parser.add_argument("--calls", type=int, default=10_000, metavar="N")
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    parser.add_argument("--out", type=Path, default=Path("runs/bench"), metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
