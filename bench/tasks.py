"""Replay a suite's tasks over MCP, and count round trips and tokens: python -m bench.tasks [SUITE]

The assistant is scripted, and does the least that a flawless one could: it asks for tools, looks again for each one
that it needs and didn't get whole, and then calls each once. Stand-in servers list the suite's tools. The calls of
those tools are counted but not sent, since a suite has no arguments for them.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from tokenizers import Tokenizer

from bench.stdio import StdioClient
from bench.workload import UPSTREAM
from data.formats import Row, Suite, read_suite
from evaluation.tables import markdown
from router_mcp import Tool
from router_mcp.errors import InputError, RouterError, run_command
from router_mcp.release.manifest import TOKENIZER
from router_mcp.release.pull import pull

STUDIO = Path(__file__).parent.parent / "data" / "studio"


# For each step: its phrase, and by the name of each tool that would do, its server.
Needs = list[tuple[str, dict[str, str]]]


@dataclass
class Conversation:
    """One task. Each round trip is a turn of the assistant's, for which it reads all that has come before."""

    client: StdioClient | None
    count: Callable[[object], int]
    context: int
    round_trips: int = 0
    tokens_read: int = 0
    whole: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)

    def run(self, tool: str) -> None:
        self.round_trips += 1
        self.tokens_read += self.context
        self.context += self.count(tool)

    def look(self, tool: str, /, **arguments: Any) -> None:
        assert self.client
        self.run(tool)
        result = self.client.ask("tools/call", name=tool, arguments=arguments)
        text = "".join(part["text"] for part in result["content"])
        self.context += self.count(arguments) + self.count(text)
        for each in _tools_in(json.loads(text or "[]")):
            self.named.add(each["name"])
            if "input_schema" in each or "inputSchema" in each:
                self.whole.add(each["name"])


def _tools_in(answer: Any) -> Iterator[dict[str, Any]]:
    if isinstance(answer, list):
        yield from (tool for item in answer for tool in _tools_in(item))
    elif "name" in answer:
        yield answer
    else:
        yield from _tools_in([answer.get(key, []) for key in ("candidates", "steps", "tools")])


def directly(talk: Conversation, row: Row, needs: Needs) -> None:
    for _, tools in needs:
        talk.run(next(iter(tools)))


def by_search(talk: Conversation, row: Row, needs: Needs) -> None:
    """FastMCP has no way to browse, so after a miss the assistant may guess the tool's very name."""
    for phrase, tools in needs:
        for query in (phrase, next(iter(tools))):
            if talk.whole.isdisjoint(tools):
                talk.look("search_tools", query=query)
        talk.run(next(iter(tools)))


def by_selection(talk: Conversation, row: Row, needs: Needs, *, with_steps: bool) -> None:
    steps = {"steps": list(row.steps)} if with_steps and row.steps else {}
    talk.look("select_tool", user_request=row.request, **steps)
    for phrase, tools in needs:
        if not steps and talk.named.isdisjoint(tools):
            talk.look("select_tool", user_request=phrase)
        if talk.named.isdisjoint(tools):
            talk.look("list_tools", server=next(iter(tools.values())))
        name = next((name for name in tools if name in talk.named), next(iter(tools)))
        if talk.whole.isdisjoint(tools):
            talk.look("list_tools", name=name)
        talk.run(name)


def _server_of(tool: Tool) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "-", tool.server or "tools")


def _definition(tool: Tool) -> dict[str, Any]:
    schema = {"type": "object", **(tool.input_schema or {})}
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}


def write_config(suite: Suite, folder: Path) -> Path:
    by_server: dict[str, list[Tool]] = defaultdict(list)
    for tool in suite.tools.values():
        by_server[_server_of(tool)].append(tool)
    entries = {}
    for key, tools in by_server.items():
        (file := folder / f"{key}.json").write_text(json.dumps([_definition(tool) for tool in tools]))
        about = {"description": tools[0].server_description, "aliases": tools[0].server_aliases}
        entries[key] = {"command": sys.executable, "args": ["-S", str(UPSTREAM), str(file)], **about}
    (config := folder / "servers.config.json").write_text(json.dumps({"mcpServers": entries}))
    return config


def replay(
    suite: Suite,
    assistant: Callable[[Conversation, Row, Needs], None],
    begin: Callable[[], Conversation],
    separator: str,
) -> list[float]:
    """The means for a task: round trips, tokens in the context at its end, and tokens read in all its turns."""
    talks = []
    for row in (row for row in suite.rows if row.needs):
        needs: Needs = []
        for phrase, keys in zip(row.steps or [row.request] * len(row.needs), row.needs, strict=True):
            tools = [suite.tools[key] for key in keys]
            needs.append((phrase, {f"{_server_of(tool)}{separator}{tool.name}": _server_of(tool) for tool in tools}))
        assistant(talk := begin(), row, needs)
        talks.append((talk.round_trips, talk.context, talk.tokens_read))
    return [fmean(column) for column in zip(*talks, strict=True)]


def _await_index(client: StdioClient) -> None:
    while any(each["state"] == "starting" for each in client.call("list_tools")["structuredContent"]["servers"]):
        time.sleep(0.2)
    while True:
        answer = client.call("select_tool", user_request="what can be done here")["structuredContent"]
        if answer["decided_by"] == "keywords" and "still being prepared" not in answer["note"]:
            raise RouterError(f"the router has no model: {answer['note']}")
        if answer["decided_by"] != "keywords" and not answer.get("provisional"):
            return
        time.sleep(5)


def measure(suite: Suite, model: Path, folder: Path, *, with_peer: bool) -> dict[str, list[float]]:
    tokenizer = Tokenizer.from_file(str(model / "small_model" / TOKENIZER))

    def count(value: object) -> int:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return len(tokenizer.encode(text).ids)

    config = write_config(suite, folder)
    every_tool = count([_definition(tool) for tool in suite.tools.values()])
    results = {"Direct connection": replay(suite, directly, lambda: Conversation(None, count, every_tool), "_")}
    if with_peer:
        with StdioClient([sys.executable, "-m", "bench.peer", str(config), "search"]) as peer:
            begin = partial(Conversation, peer, count, count(peer.ask("tools/list")["tools"]))
            results["FastMCP's search"] = replay(suite, by_search, begin, "_")
    with StdioClient([sys.executable, "-m", "router_mcp", "--upstream", str(config), "--model", str(model)]) as ours:
        _await_index(ours)
        begin = partial(Conversation, ours, count, count(ours.ask("tools/list")["tools"]))
        for name, with_steps in (("router-mcp, with `steps`", True), ("router-mcp, without", False)):
            results[name] = replay(suite, partial(by_selection, with_steps=with_steps), begin, "__")
    return results


def run(arguments: argparse.Namespace) -> None:
    suite = read_suite(arguments.suite)
    if not any(row.needs for row in suite.rows):
        raise InputError(f'{arguments.suite} has no tasks; give a suite whose rows have "needs"')
    if not arguments.no_peers and not find_spec("fastmcp"):
        raise InputError('FastMCP is not installed; run `pip install -e ".[peers]"`, or pass --no-peers')
    with tempfile.TemporaryDirectory() as folder:
        results = measure(suite, pull(arguments.model, progress=True), Path(folder), with_peer=not arguments.no_peers)
    table = [["Mean for a task", "Round trips", "Tokens in context", "Tokens read"]]
    for name, figures in results.items():
        ratios = [own / direct for own, direct in zip(figures, results["Direct connection"], strict=True)]
        cells = zip(figures, ratios, (2, 0, 0), strict=True)
        table.append([name, *(f"{figure:,.{digits}f} ({ratio:.2f})" for figure, ratio, digits in cells)])
    print(markdown(table))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.tasks", description=__doc__)
    parser.add_argument("suite", nargs="?", type=Path, default=STUDIO, metavar="SUITE", help="default: data/studio")
    parser.add_argument("--model", type=Path, metavar="DIR", help="another release than the bundled one")
    parser.add_argument("--no-peers", action="store_true", help="leave out FastMCP")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
