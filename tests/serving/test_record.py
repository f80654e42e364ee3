"""The record that routers on stdio keep for `router-mcp ui`."""

import json
import os
import time

from router_mcp.serving.activity import record
from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import DEADLINE, command, eventually, mock, tool, write_config

SERVERS = {"s": mock(tools=[tool("mail", "Send a letter.")]), "gone": mock(exit="broken")}
REPORT = {"pid": 1, "files": [], "mode": "select", "model": {"state": "ready"}, "servers": []}


def call(name):
    return {"kind": "call", "time": time.time(), "milliseconds": 1, "tool": name, "outcome": "ok"}


def events(folder):
    files = (folder / "state" / "activity").glob("*/events.jsonl")
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


def test_outcomes_are_recorded_but_no_argument_result_or_request(tmp_path):
    with StdioClient(tmp_path, SERVERS, "--caution", "0.01") as client:
        client.wait_for("s")
        client.select("send a PRIVATE letter")
        client.call("echo", said="PRIVATE")
        client.call("s__give", result={"content": [], "isError": True})
        client.own("call_read_tool", name="s__count")
        client.own("call_tool", name="s__count", arguments="[PRIVATE")
        client.call("PRIVATE")
        client.call("gone__echo")
        waiting = client.begin_call("s__wait", {"progressToken": 1})
        eventually(lambda: client.heard("progress"))
        client.cancel(waiting)
        client.call("s__shout", text="PRIVATE\n")
        eventually(lambda: len(events(tmp_path)) == 9)
        assert "PRIVATE" in text_of(client.call("s__die"))
        # The last call must not be lost when the client leaves at once.
        client.process.stdin.close()
        client.process.wait(DEADLINE)
    selection, *calls = events(tmp_path)
    assert (selection["format_version"], selection["selected_tool"]) == (1, "s__mail")
    assert [(each["tool"], each["outcome"]) for each in calls] == [
        ("s__echo", "ok"),
        ("s__give", "error"),
        ("s__count", "refused"),
        ("s__count", "refused"),
        (None, "refused"),
        (None, "failed"),
        ("s__wait", "cancelled"),
        ("s__shout", "ok"),
        ("s__die", "failed"),
    ]
    paths = [folder := tmp_path / "state" / "activity", *folder.rglob("*")]
    assert not any(b"PRIVATE" in path.read_bytes() for path in paths if path.is_file())
    assert not any(path.stat().st_mode & 0o077 for path in paths)

    assert command(tmp_path, "ui", "--erase").returncode == 0
    assert list(folder.iterdir()) == []


def test_text_is_kept_with_learn_and_the_record_can_be_turned_off(tmp_path):
    servers, folder = {"s": {**SERVERS["s"], "env": {"API_KEY": "sk-0123456789"}}}, tmp_path / "state" / "activity"
    with StdioClient(tmp_path, servers, router={"learn": True}) as client:
        client.select("send sk-0123456789 in a letter")
        assert [each["request"] for each in eventually(lambda: events(tmp_path))] == ["send [hidden] in a letter"]
        write_config(tmp_path, servers, {"learn": True, "record": False})
        eventually(lambda: not list(folder.iterdir()))
        client.select("send another letter")
        client.process.stdin.close()
        client.process.wait(DEADLINE)
    assert list(folder.iterdir()) == []


def test_a_record_that_cannot_be_written_costs_no_call(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "activity").touch()
    with StdioClient(tmp_path, SERVERS) as client:
        eventually(lambda: "record can't be written" in client.log)
        assert not client.call("s__echo").get("isError")


def test_one_routers_events_are_bounded_and_keep_the_newest():
    writer = record.Writer()
    for batch in range(8):
        writer.write(REPORT, [call(f"tool_{batch}_{number}") for number in range(500)])
    [router] = record.read_routers()
    assert (router.folder / "events.jsonl").stat().st_size <= record.MOST_EVENT_BYTES
    assert [each.tool for each in router.events(2)] == ["tool_7_498", "tool_7_499"]


def test_erasing_holds_while_a_router_runs_and_a_damaged_line_is_passed_over():
    (writer := record.Writer()).write(REPORT, [call("before")])
    record.erase()
    writer.write(REPORT, [call("after")])
    [router] = record.read_routers()
    with (router.folder / "events.jsonl").open("a") as file:
        file.write(json.dumps({**call("later"), "format_version": 2}) + '\n{"cut sh')
    assert (router.state, [each.tool for each in router.events(10)]) == ("running", ["after"])


def test_only_the_latest_ended_routers_are_kept():
    (running := record.Writer()).write(REPORT, [])
    [own] = record.record_folder().iterdir()
    ages = {f"day{number:02}": 3600 * (number + 1) for number in range(record.MOST_ENDED_ROUTERS + 2)}
    for name, age in {**ages, "idle": 60, own.name: 2 * record.KEPT_SECONDS}.items():
        (folder := record.record_folder() / name).mkdir(exist_ok=True)
        (folder / "router.json").write_text(json.dumps(REPORT))
        os.utime(folder / "router.json", (time.time() - age,) * 2)
        if name in ages:
            (folder / "events.jsonl").touch()
    record.tidy()
    states = {each.folder.name: each.state for each in record.read_routers()}
    assert states == {own.name: "frozen", **dict.fromkeys(list(ages)[:-2], "ended")}
    os.utime(record.record_folder() / "day00" / "router.json", (time.time() - record.KEPT_SECONDS - 1,) * 2)
    record.tidy()
    assert not (record.record_folder() / "day00").exists()
    running.withdraw()


def test_ui_without_servers_says_what_to_do(tmp_path):
    done = command(tmp_path, "ui", "--no-browser")
    assert (done.returncode, "router-mcp install CLIENT" in done.stderr) == (2, True)
