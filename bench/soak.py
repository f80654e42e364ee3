"""Many clients of both eras on loopback, while upstreams are killed. Every reply must be the caller's own."""

import asyncio
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from mcp import Client

from bench.targets import Target
from bench.workload import UPSTREAM, workload, write_servers
from router_mcp.errors import RouterError

TOOLS = 100
SELECTIONS, LISTINGS = 0.1, 0.1
KILL_EVERY = 400
# A reply that takes longer counts as lost.
REPLY_SECONDS = 120
MOST_GROWTH = 1.05


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    memory_mb: list[float] = field(default_factory=list)
    kills: int = 0
    seconds: float = 0

    def targets(self) -> list[Target]:
        # The first quarter fills the caches.
        quarter = max(len(self.memory_mb) // 4, 1)
        early, late = median(self.memory_mb[quarter : 2 * quarter]), median(self.memory_mb[-quarter:])
        return [
            *(Target(f"{kind} replies", self.outcomes[kind], None, 0) for kind in ("lost", "crossed", "unexplained")),
            Target("memory in the last quarter against the second, MB", late, early, MOST_GROWTH),
        ]


def judge_call(result: Any, server: str, arguments: dict[str, str]) -> str:
    text = result.content[0].text
    if result.is_error:
        # A call that is with a server when it dies must fail, and must say so.
        return "failed with its server" if server in text else "unexplained"
    echo = json.loads(text)
    return "calls" if (echo["server"], echo["arguments"]) == (server, arguments) else "crossed"


async def _ask(client: Client, chance: random.Random, names: list[str], requests: list[str], mark: str) -> str:
    name, draw = chance.choice(names), chance.random()
    if draw < SELECTIONS:
        # An exact name shows whose reply it is. The others go through the model.
        request = name if draw < SELECTIONS / 2 else chance.choice(requests)
        found = (await client.call_tool("select_tool", {"user_request": request})).structured_content or {}
        own = (
            found.get("selected_tool") == name
            if request == name
            else found.get("decided_by", "exact_name") != "exact_name"
        )
        return "selections" if own else "crossed"
    if draw < SELECTIONS + LISTINGS:
        found = (await client.call_tool("list_tools", {"name": name})).structured_content
        return "listings" if name in json.dumps(found) else "crossed"
    arguments = {"mark": mark, "padding": "x" * chance.choice([0, 100, 20_000])}
    result = await client.call_tool("call_tool", {"name": name, "arguments": arguments})
    return judge_call(result, name.partition("__")[0], arguments)


async def _run(
    url: str, router: psutil.Process, names: list[str], requests: list[str], clients: int, calls: int
) -> Tally:
    tally, numbers, started = Tally(), iter(range(calls)), time.perf_counter()

    def disturb(number: int) -> None:
        if number % max(calls // 100, 1) == 0:
            tally.memory_mb.append(router.memory_info().rss / 2**20)
        if number % KILL_EVERY == KILL_EVERY // 2:
            with suppress(psutil.Error, IndexError):
                random.Random(number).choice([p for p in router.children() if str(UPSTREAM) in p.cmdline()]).kill()
                tally.kills += 1

    async def work(place: int) -> None:
        chance = random.Random(place)
        async with Client(f"{url}/mcp", mode="legacy" if place % 2 else "auto") as client:
            for number in numbers:
                disturb(number)
                try:
                    asking = _ask(client, chance, names, requests, f"client{place}_call{number}")
                    tally.outcomes[await asyncio.wait_for(asking, REPLY_SECONDS)] += 1
                except Exception:  # whatever the client raises, its caller got no reply
                    tally.outcomes["lost"] += 1

    await asyncio.gather(*map(work, range(clients)))
    tally.seconds = time.perf_counter() - started
    return tally


def soak(folder: Path, model: Path, clients: int, calls: int) -> Tally:
    load, log = workload(TOOLS, 50), folder / "soak.log"
    config = write_servers(load.tools, folder / "soak")
    names = [name for tool in load.tools if re.fullmatch(r"[\w-]{1,64}", name := f"{tool.server}__{tool.bare_name}")]
    command = [sys.executable, "-m", "router_mcp", "--upstream", str(config), "--model", str(model), "--http", "0"]
    with log.open("wb") as errors, subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=errors) as router:
        try:
            while not (found := re.search(r"listening on (\S+)", log.read_text())):
                if router.poll() is not None:
                    raise RouterError(f"the router did not start: {log.read_text()}")
                time.sleep(0.1)
            requests = [row.request for row in load.rows]
            return asyncio.run(_run(found[1], psutil.Process(router.pid), names, requests, clients, calls))
        finally:
            router.terminate()
