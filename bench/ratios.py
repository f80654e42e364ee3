"""The router against FastMCP, over stdio, with the same servers and in turns."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.options import forget_blocks
from bench.stdio import StdioClient
from bench.targets import Target, percentile_95
from bench.workload import STUDIO, UPSTREAM, suite_workload, write_servers
from router_mcp.errors import RouterError

STARTS, CALLS, IDLE_SECONDS = 5, 300, 10
# The number of tools in the usual catalog, and in the large one, of which some are in Chinese.
SIZES = (255, 5_000)
# FastMCP takes more than a second for each search of the large catalog.
MOST_LARGE_REQUESTS = 20
FIRST_REQUESTS, ROUTERS, SHARING_REQUESTS = 8, 4, 30
QUIET_PERCENT = 10
MB = 2**20

# Not among the timed requests, which are new to both sides.
_PROBE, _CHINESE_PROBE = "what can be done here", "帮我查一下明天的天气怎么样"


@dataclass(frozen=True)
class Plan:
    suite: Path = STUDIO
    sizes: tuple[int, int] = SIZES
    requests: int = 100


@dataclass(frozen=True)
class _Catalog:
    size: int
    requests: list[str]
    ours: list[str]
    peer: list[str]


def _catalog(folder: Path, model: Path, plan: Plan, *, large: bool) -> _Catalog:
    size, requests = (
        (plan.sizes[1], min(plan.requests, MOST_LARGE_REQUESTS)) if large else (plan.sizes[0], plan.requests)
    )
    load = suite_workload(plan.suite, size, requests, chinese=large)
    config = str(write_servers(load.tools, folder / ("large" if large else "usual"), most_servers=None))
    ours = [sys.executable, "-m", "router_mcp", "--upstream", config, "--model", str(model)]
    return _Catalog(size, [row.request for row in load.rows], ours, [sys.executable, "-m", "bench.peer", config])


def timings(sides: Sequence[Callable[[Any], object]], inputs: Sequence[Any]) -> list[list[float]]:
    """In milliseconds. The sides take turns, so that they meet the same load on the machine."""
    times: list[list[float]] = [[] for _ in sides]
    for each in inputs:
        for side, taken in zip(sides, times, strict=True):
            start = time.perf_counter()
            side(each)
            taken.append(1000 * (time.perf_counter() - start))
    return times


def medians(sides: Sequence[Callable[[Any], object]], inputs: Sequence[Any]) -> tuple[float, float]:
    ours, theirs = timings(sides, inputs)
    return statistics.median(ours), statistics.median(theirs)


def _say(message: str) -> None:
    print(message, flush=True)


def _select(client: StdioClient, request: str) -> Any:
    answer = client.call("select_tool", user_request=request)["structuredContent"]
    if answer["decided_by"] == "keywords" and not answer.get("provisional"):
        raise RouterError(
            f"the router answered without its model, so its time would mean nothing: {answer.get('note')}"
        )
    return answer


def _await_index(client: StdioClient) -> None:
    """The router loads its model, indexes its tools and reads their blocks in the background."""
    while True:
        finished = not _select(client, _PROBE).get("provisional")
        while client.process.cpu_percent(1.0) > QUIET_PERCENT:
            pass
        if finished:
            return


def _start(catalog: _Catalog) -> Target:
    starts: list[list[float]] = [[], []]
    for _ in range(STARTS):
        for command, taken in zip((catalog.ours, [*catalog.peer, "search"]), starts, strict=True):
            with StdioClient(command) as client:
                taken.append(1000 * client.start_seconds)
    return Target("start to first tool list, ms", statistics.median(starts[0]), statistics.median(starts[1]), 0.8)


def _takes_anything(tool: dict[str, Any]) -> bool:
    schema = tool["inputSchema"]
    return "__" in tool["name"] and not schema.get("required") and schema.get("additionalProperties", True) is True


def _forwarded_call(catalog: _Catalog) -> Target:
    with StdioClient([*catalog.ours, "--mode", "all"]) as ours, StdioClient(catalog.peer) as peer:
        _await_index(ours)
        listed = ours.ask("tools/list")["tools"]
        name = next(tool["name"] for tool in reversed(listed) if _takes_anything(tool))
        peer_name = name.replace("__", "_", 1)
        sides = [lambda n: ours.call(name, n=n), lambda n: peer.call(peer_name, n=n)]
        return Target("forwarded call, ms", *medians(sides, range(CALLS)), 0.3)


def _first_wait(catalog: _Catalog, empty_home: Path) -> Target:
    """From the first tool list on, with nothing in the cache: not even the packed weights."""
    with StdioClient(catalog.ours, os.environ | {"ROUTER_MCP_HOME": str(empty_home)}) as ours:
        answers: list[Any] = []
        (times,) = timings([lambda text: answers.append(_select(ours, text))], catalog.requests[:FIRST_REQUESTS])
    provisional = sum(bool(answer.get("provisional")) for answer in answers)
    by_keywords = sum(answer["decided_by"] == "keywords" for answer in answers)
    waits = ", ".join(f"{each / 1000:.1f}" for each in times)
    _say(f"Never indexed: waits of {waits} s; {provisional} provisional, {by_keywords} by keywords.")
    return Target("longest wait on a catalog that was never indexed, s", max(times) / 1000, None, 3)


def _selections(catalog: _Catalog, *, large: bool) -> Iterator[Target]:
    forget_blocks()
    at = f"at {catalog.size:,} tools"
    with StdioClient(catalog.ours) as ours, StdioClient([*catalog.peer, "search"]) as peer:
        _await_index(ours)
        answers: list[Any] = []
        sides = [lambda text: answers.append(_select(ours, text)), lambda text: peer.call("search_tools", query=text)]
        sides[1](_PROBE)
        own, theirs = timings(sides, catalog.requests)
        read = sum(bool(answer.get("small_model_read")) for answer in answers)
        _say(f"{catalog.size:,} tools: the small model read {read} of {len(answers)} requests.")
        yield Target(
            f"median selection {at}, ms", statistics.median(own), statistics.median(theirs), 0.1 if large else 0.5
        )
        if large:
            _select(ours, _CHINESE_PROBE)
            yield Target(f"resident memory {at}, some in Chinese, MB", ours.process.memory_info().rss / MB, None, 700)
        else:
            what = f"p95 of a selection {at}, against the peer's median, ms"
            yield Target(what, percentile_95(own), statistics.median(theirs), 1.25)
            yield Target(f"resident memory {at}, MB", ours.process.memory_info().rss / MB, None, 400)
            yield Target("CPU while idle, % of a core", ours.process.cpu_percent(IDLE_SECONDS), None, 1)


def _sharing(catalog: _Catalog) -> Target:
    """With every process that a router starts for itself, but without the stand-in servers."""
    with ExitStack() as stack:
        clients = [stack.enter_context(StdioClient(catalog.ours)) for _ in range(ROUTERS)]
        for client in clients:
            _await_index(client)
            for request in catalog.requests[:SHARING_REQUESTS]:
                _select(client, request)
        processes = [each for client in clients for each in (client.process, *client.process.children(recursive=True))]
        total = sum(each.memory_full_info().pss for each in processes if str(UPSTREAM) not in each.cmdline())
    return Target(f"proportional set size of {ROUTERS} routers, MB", total / MB, None, 800)


def index(folder: Path, model: Path, plan: Plan) -> None:
    """Fill the cache, which is the slow part of `measure`, and needs no quiet machine."""
    for large in (False, True):
        with StdioClient(_catalog(folder, model, plan, large=large).ours) as ours:
            _await_index(ours)


def measure(folder: Path, model: Path, plan: Plan = Plan()) -> Iterator[Target]:
    usual = _catalog(folder, model, plan, large=False)
    yield _first_wait(usual, folder / "empty")
    yield from _selections(usual, large=False)
    yield _start(usual)
    yield _forwarded_call(usual)
    # Only Linux tells each process's share of the pages that it has in common with others.
    if sys.platform == "linux":
        yield _sharing(usual)
    yield from _selections(_catalog(folder, model, plan, large=True), large=True)
