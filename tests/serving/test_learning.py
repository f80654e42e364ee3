import json

import pytest
from filelock import FileLock

from data.formats import read_suite
from router_mcp.corrections import Correction, add_correction, corrections_file, learnt_examples, read_corrections
from tests.mocks.clients import HttpClient, StdioClient, fetch
from tests.mocks.processes import RouterProcess, command, eventually, mock, tool, write_config

TOOLS = [
    tool("mail", "Send a letter."),
    tool("op_7", "Does a thing."),
    tool("peek", "Look.", annotations={"readOnlyHint": True}),
]
SERVERS = {"s": mock(tools=TOOLS, plain=True)}
REQUEST = "send the quarterly figures"


def kept(folder):
    file = folder / "state" / "corrections.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def test_nothing_is_kept_unless_asked_for(tmp_path):
    with StdioClient(tmp_path, SERVERS) as client:
        client.select(REQUEST)
        client.call("s__op_7")
    assert not kept(tmp_path)


@pytest.mark.parametrize("modern", [False, True])
def test_calling_another_tool_teaches_the_router_until_that_is_erased(tmp_path, modern):
    with StdioClient(tmp_path, SERVERS, "--caution", "0.01", router={"learn": True}, modern=modern) as client:
        # The selected tool; a look before writing; and two selections, which leave the call's request unknown.
        for requests, called in (([REQUEST], "s__mail"), ([REQUEST], "s__peek"), ([REQUEST, "send more"], "s__op_7")):
            assert [client.select(request)["selected_tool"] for request in requests][-1] == "s__mail"
            client.call(called)
        assert not kept(tmp_path)
        client.select(REQUEST)
        client.call("s__op_7")
        eventually(lambda: client.select("the quarterly figures")["selected_tool"] == "s__op_7")

        assert f"s__mail -> s__op_7  {REQUEST}" in command(tmp_path, "corrections").stdout
        assert [command(tmp_path, "corrections", "--export", tmp_path / "rows.jsonl").returncode for _ in range(2)] == [
            0,
            2,
        ]
        suite = read_suite(tmp_path / "rows.jsonl")
        assert [(row.request, suite.tools[row.answer].name) for row in suite.rows] == [(REQUEST, "s__op_7")]
        assert command(tmp_path, "corrections", "--erase", kept(tmp_path)[0]["id"]).returncode == 0
        eventually(lambda: client.select(REQUEST)["selected_tool"] == "s__mail")


def test_a_result_does_not_wait_for_another_routers_lock(tmp_path):
    with StdioClient(tmp_path, SERVERS, "--caution", "0.01", router={"learn": True}) as client:
        client.wait_for("s")
        with FileLock(tmp_path / "state" / "corrections.jsonl.lock"):
            client.select(REQUEST)
            assert not client.call("s__op_7").get("isError")
        # Had the result waited, the correction would have been given up before the lock was free.
        assert [each["tool"] for each in eventually(lambda: kept(tmp_path))] == ["s__op_7"]


def test_what_the_users_own_correction_settles(tmp_path, monkeypatch):
    with RouterProcess(tmp_path, SERVERS, "--http", "0", "--caution", "0.01", router={"learn": True}) as router:
        (client := HttpClient(router.url)).wait_for("s")

        def correct(request, name):
            status, body = fetch(f"{router.url}/page/correct", {"user_request": request, "tool": name})
            return json.loads(body)["effect" if status == 200 else "error"]

        assert "no tool 's__absent'" in correct(REQUEST, "s__absent")
        assert "names a tool" in correct("use op_7 for this", "mail")
        assert "500 characters" in correct("send it " * 100, "none")
        assert not kept(tmp_path)
        assert correct("look at it " * 100, "op_7") == "Similar requests lean towards it."

        correct(REQUEST, "none")
        answer = client.select(f" {REQUEST.upper()}!")
        assert (answer["selected_tool"], answer["status"], answer["corrected"]) == ("none", "none", True)
        assert not any("input_schema" in each for each in answer["candidates"])
        assert client.select("send the yearly figures")["selected_tool"] == "s__mail"
        assert client.select(REQUEST, tools=TOOLS)["selected_tool"] == "mail"
        steps = client.select("do both", steps=[REQUEST, "send a letter"])["steps"]
        assert [each["selected_tool"] for each in steps] == ["none", "s__mail"]

        correct(f"{REQUEST}.", "peek")
        assert "input_schema" in client.select(REQUEST)["candidates"][0]
        assert [each["tool"] for each in kept(tmp_path)] == ["s__op_7", "s__peek"]

        # Release 0.2.0 saved such a correction.
        monkeypatch.setenv("ROUTER_MCP_HOME", str(tmp_path / "state"))
        add_correction(Correction(source="page", request="use op_7 for this", selected="s__op_7", tool="s__peek"))
        assert client.select("use op_7 for this")["selected_tool"] == "s__op_7"
        assert "No effect" in json.loads(fetch(f"{router.url}/page/corrections")[1])["corrections"][0]["effect"]

        write_config(tmp_path, SERVERS)
        eventually(lambda: client.select(REQUEST)["selected_tool"] == "s__mail")


def test_the_file_survives_an_editor_and_keeps_what_it_cannot_read():
    first, newer = Correction(source="page", request="a", selected="none", tool="t"), '{"format_version": 2}'
    corrections_file().write_bytes(f"\ufeff{first.model_dump_json()}\r\n\r\n{newer}\r\n".encode())
    add_correction(Correction(source="call", request="a", selected="none", tool="overruled"))
    add_correction(Correction(source="call", request="b", selected="none", tool="t"))
    assert (learnt_examples(), read_corrections()[0]) == ({"t": ("a", "b")}, first)
    assert newer in corrections_file().read_text()
    assert corrections_file().stat().st_mode & 0o077 == 0
