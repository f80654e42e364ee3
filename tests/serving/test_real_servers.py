"""The official client, through the router, to real servers."""

import json
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import DEADLINE, ROUTER, environment, eventually, npm_file, write_config


def test_select_then_call_with_the_real_model(tmp_path, model_folder):
    (project := tmp_path / "project").mkdir()
    (project / "notes.txt").write_text("Buy more tea.")
    git = [
        "git",
        "-C",
        project,
        "-c",
        "user.name=Ada",
        "-c",
        "user.email=ada@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start the notes"]):
        subprocess.run([*git, *step], check=True)
    servers = {
        "time": {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]},
        "git": {"command": sys.executable, "args": ["-m", "mcp_server_git", "--repository", str(project)]},
        "filesystem": {"command": "node", "args": [npm_file("server-filesystem", "dist/index.js"), str(project)]},
    }
    arguments = [*ROUTER[1:], "--upstream", str(write_config(tmp_path, servers)), "--model", str(model_folder)]
    router = StdioServerParameters(
        command=ROUTER[0], args=arguments, env=environment(tmp_path, ROUTER_MCP_NO_MODEL=None)
    )
    tasks = [
        ("What time is it in Tokyo right now?", "time__get_current_time", {"timezone": "Asia/Tokyo"}, "+09:00"),
        ("Show me the history of commits", "git__git_log", {"repo_path": str(project)}, "Start the notes"),
        (
            "Make a new folder called drafts",
            "filesystem__create_directory",
            {"path": str(project / "drafts")},
            "drafts",
        ),
    ]

    async def select(client, request):
        return (await client.call_tool("select_tool", {"user_request": request})).structured_content

    async def work():
        async with Client(router) as client:
            with anyio.fail_after(3 * DEADLINE):
                while True:
                    states = (await client.call_tool("list_tools")).structured_content["servers"]
                    if (
                        all(each["state"] == "ready" for each in states)
                        and (await select(client, "hello"))["decided_by"] == "model"
                    ):
                        break
                    await anyio.sleep(0.5)
            for request, name, given, expected in tasks:
                answer = await select(client, request)
                assert (answer["selected_tool"], answer["decided_by"]) == (name, "model")
                entry_point = "call_read_tool" if answer["candidates"][0]["read_only"] else "call_tool"
                result = await client.call_tool(entry_point, {"name": name, "arguments": given})
                assert expected in result.content[0].text
            assert (await select(client, "Order a large pizza with mushrooms"))["status"] == "none"

    anyio.run(work)
    assert (project / "drafts").is_dir()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    servers = {
        "everything": {"command": "node", "args": [npm_file("server-everything", "dist/index.js"), "stdio"]},
        "files": {"command": "node", "args": [npm_file("server-filesystem", "dist/index.js"), str(folder)]},
    }
    with StdioClient(folder, servers, capabilities={"roots": {"listChanged": True}}) as client:
        yield client


def test_the_typescript_reference_server(client):
    assert "5" in text_of(client.call("everything__get-sum", a=2, b=3))
    assert "image" in [block["type"] for block in client.call("everything__get-tiny-image")["content"]]
    link = next(each for each in client.call("everything__get-resource-links", count=1)["content"] if "uri" in each)
    assert client.result("resources/read", {"uri": link["uri"]})["contents"][0]["uri"] == link["uri"]
    prompts = eventually(lambda: client.result("prompts/list")["prompts"])
    assert client.result("prompts/get", {"name": prompts[0]["name"]})["messages"]
    assert "warning" not in client.log


def test_the_clients_roots_and_their_changes_reach_the_filesystem_server(client):
    def allowed(folder):
        while not client.questions.empty():
            client.send({"id": client.questions.get()["id"], "result": {"roots": [{"uri": folder.as_uri()}]}})
        return folder.name in json.dumps(client.call("files__list_allowed_directories"))

    for name in ("first-root", "second-root"):
        (folder := client.folder / name).mkdir()
        assert eventually(lambda folder=folder: allowed(folder))
        client.send({"method": "notifications/roots/list_changed"})
