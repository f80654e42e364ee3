"""Each engine's speed, memory and accuracy at each size of catalog, without torch: python -m bench.edge"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench import edge_report
from bench.limit import products_by_length
from bench.options import add_workload_arguments, forget_blocks, keep_cache_in
from bench.profiles import PROFILES
from bench.workload import Workload, suite_workload, write_suite
from router_mcp.engines.threads import thread_count
from router_mcp.errors import InputError, RouterError, run_command
from router_mcp.release.load import encoder_prompt
from router_mcp.release.manifest import BUNDLED, read_manifest
from router_mcp.release.pull import pull
from router_mcp.selection.inputs import MAX_TOOLS
from training import machine

FORMAT_VERSION = 1
# A catalog of this size has some Chinese tools, as the large one of `bench.proxy` has.
CHINESE_FROM = 1_000


@dataclass(frozen=True)
class Engine:
    layout: str
    gguf: str | None = None


ENGINES = {
    "onnx-int8": Engine("blocks"),
    "llama.cpp-F16": Engine("blocks", "F16"),
    "llama.cpp-Q8_0": Engine("blocks", "Q8_0"),
    "llama.cpp-Q4_K_M": Engine("blocks", "Q4_K_M"),
    edge_report.PLAIN: Engine("plain", "Q8_0"),
}


def _gguf(release: Path, kind: str, plain: bool, folder: Path) -> Path:
    """The release's small model; for the plain layout its base, since the adapter is trained on blocks."""
    from export.gguf import export_gguf

    part, file = read_manifest(release).parts["small_model"], folder / f"{kind}-{plain}.gguf"
    if not plain and not (release / part.adapter).exists():
        raise InputError(f"{release} has no adapter to make GGUF files from; give a release, or --engines onnx-int8")
    if not file.exists():
        export_gguf(part.base, file, kind, None if plain else release / part.adapter)
    return file


def _size_mb(path: Path) -> float:
    return sum(each.stat().st_size for each in ([path] if path.is_file() else path.iterdir())) / 2**20


def _apart(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "bench.engines", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
        raise RouterError(f"a measurement failed ({reason}); if memory is short, give smaller --sizes")
    return dict(json.loads(done.stdout))


def _products_ms(model: Path, load: Workload, read: list[int]) -> float:
    """The median request's. `read` has the small model's tokens for each request, which may be none."""
    prompt = encoder_prompt(model / "encoder")
    encoded = [len(prompt.request(row.request)) for row in load.rows]
    encoder = products_by_length(model / "encoder", encoded)
    small_model = {0: 0.0} | products_by_length(model / "small_model", filter(None, read))
    return statistics.median(encoder[first] + small_model[second] for first, second in zip(encoded, read, strict=True))


def _measure(arguments: argparse.Namespace, model: Path, work: Path) -> list[dict[str, Any]]:
    rows = []
    for size in arguments.sizes:
        load = suite_workload(arguments.suite, size, arguments.requests, chinese=size >= CHINESE_FROM)
        suite = write_suite(load, work / f"suite-{size}")
        for name in arguments.engines:
            print(f"{name}, {size} tools", file=sys.stderr, flush=True)
            engine = ENGINES[name]
            gguf = engine.gguf and _gguf(arguments.model or BUNDLED, engine.gguf, engine.layout == "plain", work)
            forget_blocks()
            row = {"engine": name, "tools": size, **_apart(model, suite, engine.layout, gguf or "")}
            row["disk_mb"] = _size_mb(model / "encoder") + _size_mb(Path(gguf or model / "small_model"))
            read = row.pop("tokens_read")
            if not gguf:
                row["products_ms"] = _products_ms(model, load, read)
            rows.append(row)
    return rows


def run(arguments: argparse.Namespace) -> int:
    if arguments.requests < 1 or not all(1 <= size <= MAX_TOOLS for size in arguments.sizes):
        raise InputError(f"give at least 1 for --requests, and --sizes from 1 to {MAX_TOOLS}")
    model, hardware = pull(arguments.model, progress=True), machine.describe()
    result: dict[str, Any] = {"format_version": FORMAT_VERSION, "release": read_manifest(model).version}
    if profile := PROFILES.get(arguments.profile):
        os.environ["ROUTER_MCP_THREADS"] = str(min(profile.threads, hardware["cores"]))
        result["profile"] = {"name": arguments.profile, "memory_mb": profile.memory_mb}
        result["profile"]["on_its_hardware"] = profile.fits(hardware)
    missing = [] if find_spec("llama_cpp") else [name for name in arguments.engines if ENGINES[name].gguf]
    arguments.engines = [name for name in arguments.engines if name not in missing]
    with tempfile.TemporaryDirectory() as work:
        # Without --cache an empty one, so that the first engine at each size pays for its index.
        os.environ["ROUTER_MCP_HOME"] = work
        if arguments.cache:
            keep_cache_in(arguments.cache)
        rows = _measure(arguments, model, Path(work))
    result |= {"hardware": hardware, "threads": thread_count(), "not_run": missing, "rows": rows}
    print(edge_report.write(arguments.out, result))
    return int(not rows or not all(target.met for target in edge_report.targets(result)))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.edge", description=__doc__)
    add = parser.add_argument
    add("--profile", choices=PROFILES, help="use this device's threads and memory budget")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES), metavar="NAME", help=f"of {', '.join(ENGINES)}")
    add("--sizes", nargs="+", type=int, default=[10, 255, 5_000], metavar="N", help="tools in the catalog")
    add("--requests", type=int, default=30, metavar="N", help="at each size")
    add_workload_arguments(parser)
    add("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    add("--out", type=Path, default=Path("runs/bench"), metavar="DIR")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
