"""Validation that looks like use: requests against several servers that do different jobs."""

import random
from collections.abc import Sequence
from dataclasses import replace

from data.formats import Suite
from data.servers import Server

FEWEST_SERVERS, MOST_SERVERS = 5, 15


def installations(servers: Sequence[Server], seed: int = 0) -> Suite:
    """Every row of `servers`, each offered its own server's tools and those of 4 to 14 others."""
    chance = random.Random(seed)
    rows = []
    for server in servers:
        by_job = {other.job: other for other in chance.sample(servers, len(servers)) if other.job != server.job}
        others = list(by_job.values())[: chance.randint(FEWEST_SERVERS, MOST_SERVERS) - 1]
        candidates = tuple(dict.fromkeys(key for each in (server, *others) for key in each.tools))
        rows += [replace(row, candidates=candidates) for row in server.rows]
    return Suite("validation", {key: tool for server in servers for key, tool in server.tools.items()}, tuple(rows))
