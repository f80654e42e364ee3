"""Catalogs of any size, with labelled English requests, from the corpus's held-out servers."""

import json
import random
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from data.formats import Row
from data.mix import held_out
from data.servers import read_corpus
from router_mcp import Tool

UPSTREAM = Path(__file__).with_name("upstream.py")
# As many as a heavy user has. Larger catalogs put more tools in each.
MOST_SERVERS = 20


@dataclass(frozen=True)
class Workload:
    tools: tuple[Tool, ...]
    rows: list[Row]


def workload(size: int, requests: int) -> Workload:
    """Servers that training saw fill the larger catalogs, and copies of them the largest; no request is for those."""
    english = [each for each in read_corpus() if all(tool.description.isascii() for tool in each.tools.values())]
    asked = {server.job: server for server in english if held_out(server)}
    fillers = [server for server in english if server.job not in asked]
    own = [(key, tool) for server in asked.values() for key, tool in server.tools.items()]
    more = ((f"{key}/{copy}", tool) for copy in count() for server in fillers for key, tool in server.tools.items())
    chosen = dict([*own[:size], *islice(more, max(size - len(own), 0))])
    rows = [
        r for server in asked.values() for r in server.rows if r.answer in chosen and r.lang == "en" and not r.history
    ]
    tools = tuple(replace(tool, name=key) for key, tool in chosen.items())
    return Workload(tools, random.Random(0).sample(rows, min(requests, len(rows))))


def write_servers(tools: tuple[Tool, ...], folder: Path) -> Path:
    """A config of stand-in servers that offer these tools."""
    owners = list(dict.fromkeys(tool.server for tool in tools))
    listed: dict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for tool in tools:
        server, name = listed[owners[owners.index(tool.server) % MOST_SERVERS]], tool.bare_name
        name = name if name not in server else f"{name}_{len(server)}"
        server[name] = {"name": name, "description": tool.description, "inputSchema": tool.input_schema}
    folder.mkdir(parents=True, exist_ok=True)
    servers = {}
    for owner, definitions in listed.items():
        (file := folder / f"{owner}.json").write_text(json.dumps(list(definitions.values())))
        servers[owner] = {"command": sys.executable, "args": ["-S", str(UPSTREAM), str(file)]}
    (config := folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    return config


def write_suite(load: Workload, folder: Path) -> Path:
    """So that a measured process needn't read the whole corpus, which would count as its memory."""
    tools = (
        {
            "id": t.name,
            "name": t.bare_name,
            "description": t.description,
            "server": t.server,
            "input_schema": t.input_schema,
        }
        for t in load.tools
    )
    rows = ({"user_request": row.request, "answer": row.answer} for row in load.rows)
    folder.mkdir(parents=True)
    (folder / "tools.jsonl").write_text("\n".join(map(json.dumps, tools)))
    (folder / "requests.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder
