"""The router against FastMCP, over stdio, with the same servers and in turns."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.stdio import StdioClient
from bench.targets import Target
from bench.workload import workload, write_servers

STARTS, CALLS, IDLE_SECONDS = 5, 300, 10
# By the number of tools: requests, and the most time against FastMCP's and the most memory.
SIZES = {200: (60, 1.0, 450), 5_000: (15, 0.25, 700)}
QUIET_PERCENT = 10


def medians(sides: Sequence[Callable[[Any], object]], inputs: Sequence[Any]) -> tuple[float, float]:
    """In milliseconds. Both sides take turns, so that they meet the same load on the machine."""
    times: list[list[float]] = [[], []]
    for each in inputs:
        for side, taken in zip(sides, times, strict=True):
            start = time.perf_counter()
            side(each)
            taken.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[0]), statistics.median(times[1])


def _commands(config: Path, model: Path, *, search: bool) -> list[list[str]]:
    ours = [sys.executable, "-m", "router_mcp", "--upstream", str(config), "--model", str(model)]
    peer = [sys.executable, "-m", "bench.peer", str(config)]
    return [ours, [*peer, "search"]] if search else [[*ours, "--mode", "all"], peer]


def _await_quiet(client: StdioClient) -> None:
    """The router loads its model and reads its tools in the background."""
    while client.process.cpu_percent(1.0) > QUIET_PERCENT:
        pass


def _selections(size: int, folder: Path, model: Path) -> Iterator[Target]:
    requests, most_ratio, most_memory = SIZES[size]
    load = workload(size, requests)
    commands = _commands(write_servers(load.tools, folder / str(size)), model, search=True)
    with StdioClient(commands[0]) as ours, StdioClient(commands[1]) as peer:
        _await_quiet(ours)
        sides = [
            lambda text: ours.call("select_tool", user_request=text),
            lambda text: peer.call("search_tools", query=text),
        ]
        texts = [row.request for row in load.rows]
        while sides[0](texts[0])["structuredContent"]["decided_by"] != "model":
            time.sleep(1)
        _await_quiet(ours)
        sides[1](texts[0])
        yield Target(f"selection at {size:,} tools, ms", *medians(sides, texts), most_ratio)
        yield Target(
            f"resident memory at {size:,} tools, MB", ours.process.memory_info().rss / 2**20, None, most_memory
        )
        if size == min(SIZES):
            yield Target("CPU while idle, % of a core", ours.process.cpu_percent(IDLE_SECONDS), None, 1)


def measure(folder: Path, model: Path) -> Iterator[Target]:
    config = write_servers(workload(min(SIZES), 0).tools, folder / "start")
    starts: list[list[float]] = [[], []]
    for _ in range(STARTS):
        for command, taken in zip(_commands(config, model, search=True), starts, strict=True):
            with StdioClient(command) as client:
                taken.append(1000 * client.start_seconds)
    yield Target("start to first tool list, ms", statistics.median(starts[0]), statistics.median(starts[1]), 0.8)

    commands = _commands(config, model, search=False)
    with StdioClient(commands[0]) as ours, StdioClient(commands[1]) as peer:
        _await_quiet(ours)
        sides = [lambda n: ours.call(ours.tools[-1], n=n), lambda n: peer.call(peer.tools[-1], n=n)]
        yield Target("forwarded call, ms", *medians(sides, range(CALLS)), 0.5)
    for size in SIZES:
        yield from _selections(size, folder, model)
