"""Start the router over the real time and git servers, and use it as an assistant would."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

# Each request, with the arguments that an assistant would write for its tool.
Calls = list[tuple[str, dict[str, Any]]]


def make_repository(folder: Path) -> None:
    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", "-C", str(folder), *identity, *arguments], check=True, capture_output=True)

    folder.mkdir()
    git("init")
    (folder / "notes.txt").write_text("buy milk\n")
    git("add", "notes.txt")
    git("commit", "-m", "Start the shopping list")


async def select(client: Client, request: str) -> dict[str, Any]:
    answer = (await client.call_tool("select_tool", {"user_request": request})).structured_content
    print(f"\n> {request}")
    print(f"  {answer['selected_tool']} (confidence {answer['confidence']:.2f}, decided by {answer['decided_by']})")
    return dict(answer)


async def call(client: Client, name: str, arguments: dict[str, Any]) -> None:
    result = await client.call_tool("call_tool", {"name": name, "arguments": arguments})
    for line in "\n".join(getattr(part, "text", "") for part in result.content).strip().splitlines():
        print(f"  | {line}")


async def do_task(client: Client, request: str, steps: Calls) -> None:
    """One selection gives the tools for every step."""
    asked = {"user_request": request, "steps": [phrase for phrase, _ in steps]}
    answer = (await client.call_tool("select_tool", asked)).structured_content
    print(f"\n> {request}")
    for step, (_, arguments) in zip(answer["steps"], steps, strict=True):
        print(f"  {step['step']}: {step['selected_tool']} (confidence {step['confidence']:.2f})")
        await call(client, step["selected_tool"], arguments)


async def wait_for_servers(client: Client) -> None:
    """A person takes longer to type than the servers take to start."""
    while True:
        servers = (await client.call_tool("list_tools")).structured_content["servers"]
        if all(server["state"] != "starting" for server in servers):
            return
        await asyncio.sleep(0.2)


async def show(config: Path, calls: Calls, task: tuple[str, Calls]) -> None:
    command = ["-m", "router_mcp", "--upstream", str(config)]
    with (config.parent / "router.log").open("w") as log:
        router = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
        async with Client(stdio_client(router, errlog=log)) as client:
            print("The assistant sees:", ", ".join(tool.name for tool in (await client.list_tools()).tools))
            await wait_for_servers(client)
            for request, arguments in calls:
                name = (await select(client, request))["selected_tool"]
                await call(client, name, arguments)
            await do_task(client, *task)
            await select(client, "Order a large pizza for tonight")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        repository, config = Path(temporary, "repository"), Path(temporary, "servers.json")
        make_repository(repository)
        servers = {
            "time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]},
            "git": {"command": sys.executable, "args": ["-m", "mcp_server_git", "--repository", str(repository)]},
        }
        config.write_text(json.dumps({"mcpServers": servers}))
        calls = [
            ("What time is it in Tokyo right now?", {"timezone": "Asia/Tokyo"}),
            ("Show me the history of commits", {"repo_path": str(repository)}),
        ]
        (repository / "notes.txt").write_text("buy milk\nbuy eggs\n")
        here = {"repo_path": str(repository)}
        steps: Calls = [
            ("show the unstaged changes", here),
            ("create a new branch", {**here, "branch_name": "eggs"}),
            ("add notes.txt to the staging area", {**here, "files": ["notes.txt"]}),
        ]
        asyncio.run(show(config, calls, ("See what I changed, make a branch for it, and stage it", steps)))


if __name__ == "__main__":
    main()
