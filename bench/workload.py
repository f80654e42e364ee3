"""Catalogs of any size, with labelled English requests."""

import json
import math
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, cycle, islice
from pathlib import Path

from data.formats import Row, read_suite
from data.mix import held_out
from data.servers import read_corpus
from router_mcp import InputError, Tool
from router_mcp.selection.language import detect

UPSTREAM = Path(__file__).with_name("upstream.py")
# As many as a heavy user has. Larger catalogs put more tools in each.
MOST_SERVERS = 20
STUDIO = Path(__file__).parent.parent / "data" / "studio"
# Tools that fill up a suite get at least this many servers of their own.
FILLER_SERVERS = 2
CHINESE_SHARE = 0.05
# A pasted log is read in many passages, and a tool's name needs no model: neither is a single request's usual work.
UNTIMED_SUBSETS = ("long", "named")


@dataclass(frozen=True)
class Workload:
    tools: tuple[Tool, ...]
    rows: list[Row]


def workload(size: int, requests: int) -> Workload:
    """From the corpus's held-out servers.

    Servers that training saw fill the larger catalogs, and copies of them the largest; no request is for those.
    """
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


def suite_workload(suite: Path, size: int, requests: int, *, chinese: bool = False) -> Workload:
    """A suite's tools, filled up to `size` from the corpus, with its single requests, all different."""
    read = read_suite(suite)
    own = dict(islice(read.tools.items(), size))
    rows = {
        row.request: row
        for row in read.rows
        if row.lang == "en"
        and not (row.needs or row.history or row.subset in UNTIMED_SUBSETS)
        and (row.answer in own or (row.answer == "none" and len(own) == len(read.tools)))
    }
    if not rows:
        raise InputError(f"{suite} has no single English request for its first {size} tools; give another suite")
    tools = [replace(tool, name=key) for key, tool in own.items()]
    servers = max(MOST_SERVERS - len({tool.server for tool in tools}), FILLER_SERVERS)
    fillers = islice(_fillers(math.ceil(size * CHINESE_SHARE) if chinese else 0, servers), size - len(tools))
    return Workload((*tools, *fillers), random.Random(0).sample(list(rows.values()), min(requests, len(rows))))


def _fillers(chinese: int, servers: int) -> Iterator[Tool]:
    """The corpus's tools without end. One that comes again has another name, or it would be indexed only once."""
    # The short descriptions of `broad` would make the small model's work look lighter than it is.
    usual = (server for server in read_corpus() if server.area != "broad")
    corpus = [(place, tool) for place, server in enumerate(usual) for tool in server.tools.values()]
    first = islice((each for each in corpus if detect(each[1].description) == "zh"), chinese)
    english = [each for each in corpus if each[1].description.isascii()]
    seen: Counter[str] = Counter()
    for place, tool in chain(first, cycle(english)):
        # The router would replace a dot and the peer would not, and a call needs one name for both.
        name = tool.bare_name.replace(".", "_")
        seen[name] += 1
        name += f"_{seen[name]}" if seen[name] > 1 else ""
        server = f"more{place % servers}"
        yield replace(tool, name=f"{server}__{name}", bare_name=name, server=server)


def write_servers(tools: tuple[Tool, ...], folder: Path, most_servers: int | None = MOST_SERVERS) -> Path:
    """A config of stand-in servers that offer these tools."""
    examples = {tool.server: tool for tool in tools}
    owners = list(examples)
    listed: dict[str, dict[str, dict[str, object]]] = defaultdict(dict)
    for tool in tools:
        server, name = listed[owners[owners.index(tool.server) % (most_servers or len(owners))]], tool.bare_name
        name = name if name not in server else f"{name}_{len(server)}"
        schema = {"type": "object", **(tool.input_schema or {})}
        server[name] = {"name": name, "description": tool.description, "inputSchema": schema}
    folder.mkdir(parents=True, exist_ok=True)
    servers = {}
    for owner, definitions in listed.items():
        key = re.sub(r"[^A-Za-z0-9_-]", "-", owner or "tools")
        (file := folder / f"{key}.json").write_text(json.dumps(list(definitions.values())))
        about = {"description": examples[owner].server_description, "aliases": examples[owner].server_aliases}
        servers[key] = {"command": sys.executable, "args": ["-S", str(UPSTREAM), str(file)], **about}
    (config := folder / "servers.config.json").write_text(json.dumps({"mcpServers": servers}))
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
    servers = {t.server: {"description": t.server_description, "aliases": t.server_aliases} for t in load.tools}
    folder.mkdir(parents=True)
    (folder / "servers.json").write_text(json.dumps(servers))
    (folder / "tools.jsonl").write_text("\n".join(map(json.dumps, tools)))
    (folder / "requests.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder
