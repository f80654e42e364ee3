"""What differs on Windows. scripts/check-windows runs these under Wine; pytest does not collect them elsewhere."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import win32api
import win32con
import win32event
from filelock import FileLock

from router_mcp import Router, Settings, Tool
from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import ROUTER, command, environment, eventually, mock, tool
from tests.release.conftest import hub, toy  # noqa: F401

MODEL = Path(os.environ["ROUTER_MCP_TEST_MODEL"])
AWKWARD = [
    "db?x=1&w=2",
    "a^b|c<d>e",
    "!PATH!",
    "(two words)",
    'say "hi" & echo ran > ran.txt',
    '{"key": "a&b", "empty": ""}',
    'odd " quote & echo ran > ran.txt',
    "C:\\a folder\\",
    'back\\"slash',
    "",
    "a,b;c=d",
    "Zürich 北京",
]
# Wine's cmd, unlike Windows's, expands again what `%*` has put in, so no quoting gets these through a batch file there.
PERCENT = ["%PATH% and %20 and 100%"]
ON_WINE = hasattr(ctypes.windll.ntdll, "wine_get_version")
SENT = {"plain": AWKWARD + PERCENT, "batch": AWKWARD if ON_WINE else AWKWARD + PERCENT}
# Wine takes many times as long as Linux to start a Python.
DEADLINE = 300


@pytest.fixture(scope="module", autouse=True)
def _patience():
    with pytest.MonkeyPatch.context() as patch:
        for module in ("clients", "processes"):
            patch.setattr(f"tests.mocks.{module}.DEADLINE", DEADLINE)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stdio")


@pytest.fixture(scope="module")
def client(folder):
    entry = mock(plain=True, tools=[tool("about"), tool("count")])
    (programs := folder / "My Programs (x86)").mkdir()
    # As npm installs a program: a batch file, and beside it a shell script without an ending.
    (programs / "launch").write_text("#!/bin/sh\n")
    (programs / "launch.cmd").write_text(f'@"{sys.executable}" %*\n')
    servers = {
        "plain": mock(*SENT["plain"], tools=[tool("forecast", "Get the weather forecast for a city.")]),
        "batch": {"command": "launch", "args": [*entry["args"], *SENT["batch"]], "env": {"Path": f'"{programs}"'}},
        "batch_by_path": {**entry, "command": str(programs / "launch")},
        "no_exe": {**entry, "command": sys.executable.removesuffix(".exe")},
        "line_break": {"command": str(programs / "launch.cmd"), "args": ["a\necho ran > ran.txt"]},
    }
    with StdioClient(folder, servers, "--model", MODEL, env={"ROUTER_MCP_NO_MODEL": None}, cwd=folder) as client:
        yield client


def test_text_passes_through_stdio_unchanged(client):
    text = "line\r\nbreak\n\x1a 北京 😀" * 20_000
    assert client.call("plain__echo", text=text)["structuredContent"]["arguments"] == {"text": text}


@pytest.mark.parametrize("key", ["plain", "batch"])
def test_awkward_arguments_arrive_whole_and_none_is_run(client, folder, key):
    assert client.about(key)["argv"] == SENT[key]
    assert not (folder / "ran.txt").exists()


def test_a_line_break_is_refused_for_a_batch_file(client):
    assert "can't be given a line break" in client.wait_for("line_break", "down")["problem"]


@pytest.mark.parametrize("key", ["batch_by_path", "no_exe"])
def test_a_full_path_is_found_without_its_ending(client, key):
    assert text_of(client.call(f"{key}__count")) == "1"


def test_the_model_selects(client):
    def with_all_tools_indexed():
        answer = client.select("will it rain in Oslo tomorrow?")
        return answer["decided_by"] == "model" and not answer.get("provisional") and answer

    assert eventually(with_all_tools_indexed, DEADLINE)["selected_tool"] == "plain__forecast"


def test_the_small_model_reads():
    tools = [Tool("forecast", "Get the weather forecast for a city."), Tool("send_mail", "Send an email.")]
    answer = Router.load(MODEL).select("will it rain in Oslo tomorrow?", tools, settings=Settings(always_read=True))
    assert (answer.selected_tool, answer.small_model_read) == ("forecast", True)


@pytest.mark.parametrize("ending", ["stdin", "kill"])
def test_no_child_or_grandchild_outlives_the_router(tmp_path, ending):
    (launcher := tmp_path / "launch.cmd").write_text(f'@"{sys.executable}" %*\n')
    stubborn = mock(stubborn=True, grandchildren=["plain"])
    with StdioClient(tmp_path, {"direct": stubborn, "batch": {**stubborn, "command": str(launcher)}}) as client:
        pids = [
            pid
            for key in ("direct", "batch")
            for pid in (client.about(key)["pid"], *client.about(key)["grandchildren"])
        ]
        family = [win32api.OpenProcess(win32con.SYNCHRONIZE, False, pid) for pid in pids]
        assert [win32event.WaitForSingleObject(each, 0) for each in family] == [win32event.WAIT_TIMEOUT] * 4
        client.process.stdin.close() if ending == "stdin" else client.process.kill()
        # Well under the five minutes after which the stubborn ones leave by themselves.
        assert win32event.WaitForMultipleObjects(family, True, 60_000) == win32event.WAIT_OBJECT_0
        assert client.process.wait(DEADLINE) == (0 if ending == "stdin" else 1)


def test_install_gives_an_entry_that_runs_and_uninstall_gives_the_servers_back(tmp_path):
    (file := tmp_path / "AppData/Claude/claude_desktop_config.json").parent.mkdir(parents=True)
    before = {"mcpServers": {"notes": mock("Zürich 北京")}, "theme": "dunkelgrün"}
    file.write_text(json.dumps(before, indent=2, ensure_ascii=False), encoding="utf-8")
    env = {"APPDATA": str(tmp_path / "AppData"), "LOCALAPPDATA": str(tmp_path / "Local")}
    assert (done := command(tmp_path, "install", "claude-desktop", env=env)).returncode == 0, done.stderr
    [entry] = json.loads(file.read_bytes())["mcpServers"].values()
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "desktop", "version": "1"}}
    call = {"name": "call_tool", "arguments": {"name": "notes__about"}}
    requests = [{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/call", "params": call}]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    started = [entry["command"], *entry["args"]]
    with subprocess.Popen(started, env=environment(tmp_path) | entry.get("env", {}), **pipes) as router:
        router.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in requests).encode())
        router.stdin.flush()
        reply = next(each for each in map(json.loads, router.stdout) if each.get("id") == 2)
    assert reply["result"]["structuredContent"]["argv"] == ["Zürich 北京"]
    assert (done := command(tmp_path, "uninstall", "claude-desktop", env=env)).returncode == 0, done.stderr
    assert json.loads(file.read_bytes()) == before


def test_a_pull_waits_for_the_lock_mends_damage_and_copies(hub, toy, home, tmp_path):  # noqa: F811
    models, arguments = home / "models", [*ROUTER, "pull", "--model", toy.release]
    models.mkdir()
    with FileLock(models / "pull.lock"):
        waiting = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert any("Waiting for another pull" in line for line in waiting.stderr)
        assert hub.downloads == []
    said = waiting.communicate(timeout=DEADLINE)
    assert waiting.returncode == 0, said
    [ready] = [path for path in models.iterdir() if path.is_dir()]

    whole = (weights := ready / "small_model/model.data").read_bytes()
    weights.write_bytes(whole[:-1])
    (copy := tmp_path / "empty already").mkdir()
    assert "prepared again" in hub.pull("--out", copy).stderr
    assert weights.read_bytes() == (copy / "small_model/model.data").read_bytes() == whole
    assert [path for path in models.iterdir() if path.is_dir()] == [ready]
