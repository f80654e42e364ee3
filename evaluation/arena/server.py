"""One task's world as an MCP server on stdio: python -m evaluation.arena.server TASK [--out DIR]"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from evaluation.arena.agents import Move
from evaluation.arena.episodes import Episode, save
from evaluation.arena.task_sets import find_task
from evaluation.arena.tasks import Task
from evaluation.arena.wording import ACTIONS
from evaluation.arena.world import TOOLS, World
from router_mcp.errors import InputError, run_command
from router_mcp.proposals.calls import Call


def _definition(task: Task, action: str) -> types.Tool:
    description, arguments = TOOLS[action]
    kinds: dict[Any, Any] = {str: {"type": "string"}, int: {"type": "integer"}}
    properties = {name: kinds.get(kind) or {"enum": list(kind)} for name, kind in arguments.items()}
    return types.Tool(
        name=task.name_of(action),
        description=description,
        input_schema={"type": "object", "properties": properties, "required": list(properties)},
        annotations=types.ToolAnnotations(read_only_hint=action in ("list", "inspect", "poll")),
    )


async def serve(task: Task, out: Path | None) -> None:
    episode = Episode(World(task), [])

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(task, action) for action in ACTIONS])

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        call, going = Call(params.name, params.arguments or {}), not episode.world.ending
        result = episode.world.step(call)
        episode.moves.extend([Move(call, "client")] * going)
        if out:
            save(out, [episode], {"agent": "client", "split": task.split})
        text = types.TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=result, is_error="error" in result)

    server = Server("arena", instructions=task.instruction, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def run(key: str, out: Path | None) -> None:
    if not (task := find_task(key)):
        raise InputError(f"there is no task {key!r}; give one such as dev-0 or dev-understanding-0")
    anyio.run(serve, task, out)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evaluation.arena.server", description=__doc__)
    parser.add_argument("task", metavar="TASK", help="such as dev-0 or dev-understanding-0")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the trajectory and its grade here")
    arguments = parser.parse_args(argv)
    return run_command(parser.prog, lambda: run(arguments.task, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
