"""Starting, stopping, and what is left afterwards."""

import json
import os
import resource
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import ROUTER, command, eventually, is_running, mock, tool, write_config


@pytest.mark.parametrize("ending", ["stdin", signal.SIGTERM, signal.SIGKILL])
def test_no_child_or_grandchild_outlives_the_router(tmp_path, ending):
    wrapped = mock(stubborn=True, grandchildren=["plain"])
    servers = {
        "wrapped": {"command": "sh", "args": ["-c", f"{shlex.join([wrapped['command'], *wrapped['args']])}; true"]},
        "polite": mock(grandchildren=["plain", "detached"] if sys.platform == "linux" else ["plain"]),
        "hangs": mock(hang=True, stubborn=True),
    }
    with StdioClient(tmp_path, servers) as client:
        grandchildren = client.about("wrapped")["grandchildren"] + client.about("polite")["grandchildren"]
        client.begin_call("polite__wait")
        family = {child.pid for child in psutil.Process(client.process.pid).children(recursive=True)}
        assert set(grandchildren) < family
        client.process.stdin.close() if ending == "stdin" else client.process.send_signal(ending)
        # Five seconds is the promise; the rest is for a loaded machine.
        eventually(lambda: not any(map(is_running, family)), 15)
        assert client.process.wait(15) == (-signal.SIGKILL if ending == signal.SIGKILL else 0)


def test_the_next_start_knows_the_tools_and_the_era_before_the_server_answers(tmp_path):
    gate, journal = tmp_path / "gate", tmp_path / "journal"
    servers = {"post": mock(tools=[tool("send_letter", "Post a letter.")], gate=gate, probe="die", journal=journal)}
    gate.touch()
    with StdioClient(tmp_path, servers) as first:
        first.wait_for("post")
    gate.unlink()
    with StdioClient(tmp_path, servers, "--mode", "all", "--caution", "0") as second:
        assert "post (send, letter" in second.greeting["instructions"]
        assert "post__send_letter" in second.offered()
        assert second.select("post a letter")["status"] == "selected"
        waiting = second.begin("tools/call", {"name": "post__count"})
        gate.touch()
        assert text_of(second.reply(waiting)["result"]) == "1"
    assert journal.read_text().split().count("probe") == 1


def test_routers_can_share_a_state_folder_and_survive_a_damaged_one(tmp_path):
    servers = {"shared": mock()}
    with StdioClient(tmp_path, servers) as one, StdioClient(tmp_path, servers) as two:
        for turn in range(15):
            for name, client in (("one", one), ("two", two)):
                client.call("shared__change", tools=[tool(f"{name}_{turn}")])
        for name, client in (("one", one), ("two", two)):
            eventually(lambda name=name, client=client: f"shared__{name}_14" in client.names("shared"))
    [record] = (tmp_path / "state/approvals").glob("*.json")
    [cache] = (tmp_path / "state/cache/catalogs").iterdir()
    assert {"one_14", "two_14", "echo"} <= json.loads(record.read_text())["approved"].keys()
    assert json.loads(cache.read_text().splitlines()[0])["version"] == 1
    assert "echo" in json.loads(cache.read_text().splitlines()[1])["listings"]["tools"]["items"]
    for file in (record, cache):
        file.write_bytes(file.read_bytes()[:-20])
    with StdioClient(tmp_path, servers) as three:
        assert text_of(three.call("shared__count")) == "1"


def test_a_state_folder_that_cannot_be_written_and_logs_that_nobody_reads(tmp_path):
    (tmp_path / "state").write_text("a file in the way")
    with StdioClient(tmp_path, {"loud": mock(flood=True), "other": mock()}, stderr=subprocess.PIPE) as client:
        for _ in range(4):
            client.call("other__shout", text="y" * 499 + "\n", times=50)
            client.call("loud__chat", steps=1, pause=0.5)
        assert text_of(client.call("other__count")) == "1"
    client.process.stderr.close()


def test_large_requests_wait_for_a_server_that_is_not_reading(tmp_path):
    with StdioClient(tmp_path, {"busy": mock(), "other": mock()}) as client:
        pid = client.about("busy")["pid"]
        os.kill(pid, signal.SIGSTOP)
        calls = [client.begin_call("busy__count", padding="x" * 24_000_000) for _ in range(4)]
        assert text_of(client.call("other__count")) == "1"
        os.kill(pid, signal.SIGCONT)
        assert sorted(text_of(client.reply(number)["result"]) for number in calls) == ["1", "2", "3", "4"]
        assert client.about("busy")["pid"] == pid


def test_more_servers_start_than_the_soft_limit_on_open_files_has_room_for(tmp_path):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 1024))

    config = write_config(tmp_path, {f"s{number}": mock(plain=True, tools=[tool("t")]) for number in range(12)})
    listed = command(tmp_path, "tools", "--upstream", config, preexec_fn=lower_limit).stdout
    assert all(f"s{number}__t" in listed for number in range(12))


def test_the_router_does_not_start_itself(tmp_path):
    again = [*ROUTER, "--upstream", str(tmp_path / "servers.json")]
    servers = {
        "direct": {"command": again[0], "args": again[1:]},
        "wrapped": {"command": "sh", "args": ["-c", shlex.join(again)]},
        "real": mock(),
    }
    with StdioClient(tmp_path, servers) as client:
        for key in ("direct", "wrapped"):
            assert client.wait_for(key, "skipped")["problem"] == "it is the router itself"
        assert text_of(client.call("real__count")) == "1"


def test_a_program_is_found_without_the_shells_path(tmp_path):
    entry = mock()
    (launcher := tmp_path / ".local/bin/my-launcher").parent.mkdir(parents=True)
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(entry["command"])} "$@"\n')
    launcher.chmod(0o755)
    env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    with StdioClient(tmp_path, {"s": {**entry, "command": "my-launcher"}}, env=env, cwd="/") as client:
        assert str(launcher.parent) in client.about("s")["env"]["PATH"]


def test_requests_that_are_piped_in_are_answered_before_the_router_leaves(tmp_path):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "pipe", "version": "1"}}
    requests = [{"id": 1, "method": "initialize", "params": hello}, {"id": 2, "method": "tools/list"}]
    lines = "\n".join(json.dumps({"jsonrpc": "2.0", **request}) for request in requests)
    done = command(tmp_path, "--upstream", write_config(tmp_path, {}), input=lines)
    greeting, listed = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert (greeting["protocolVersion"], len(listed["tools"]), done.returncode) == ("2024-11-05", 4, 0)


def test_a_server_that_lists_its_tools_during_a_selection_is_considered(tmp_path, http_server):
    def slow_fallback(_):
        gate.touch()
        client.wait_for("post")
        return 500, {}, b""

    gate = tmp_path / "gate"
    servers = {"other": mock(), "post": mock(tools=[tool("send_letter", "Mail a letter.")], gate=gate)}
    fallback = {"url": http_server(slow_fallback), "model": "any", "below": 1, "timeout_seconds": 60}
    with StdioClient(tmp_path, servers, router={"fallback": fallback}) as client:
        client.wait_for("other")
        assert client.select("mail this letter")["selected_tool"] == "post__send_letter"
