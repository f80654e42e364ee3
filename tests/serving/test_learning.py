import json
import shutil

import pytest
from filelock import FileLock

from data.formats import read_suite
from router_mcp.corrections import Correction, add_correction, corrections_file, learnt_examples, read_corrections
from tests.mocks.browser import Browser
from tests.mocks.clients import StdioClient
from tests.mocks.processes import RouterProcess, command, eventually, mock, require, tool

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


def test_the_user_corrects_a_selection_on_the_page(tmp_path):
    chromium = require(shutil.which("chromium"), "chromium is not on PATH")
    with (
        RouterProcess(tmp_path, SERVERS, "--http", "0", router={"learn": True}) as router,
        Browser(chromium, tmp_path / "p") as page,
    ):
        page.send("Page.navigate", url=router.url)
        eventually(lambda: "s\tready" in page.text("#servers"))
        page.type("#request", REQUEST, enter=True)
        eventually(lambda: not page.evaluate("document.getElementById('correct').hidden"))
        for name, note in (("s__absent", "must be the routed name"), ("s__op_7", "lean towards s__op_7")):
            page.type("#right", name, enter=True)
            eventually(lambda note=note: note in page.text("#note"))
    assert [(each["source"], each["request"], each["tool"]) for each in kept(tmp_path)] == [
        ("page", REQUEST, "s__op_7")
    ]


def test_the_file_survives_an_editor_and_keeps_what_it_cannot_read():
    first, newer = Correction(source="page", request="a", selected="none", tool="t"), '{"format_version": 2}'
    corrections_file().write_bytes(f"\ufeff{first.model_dump_json()}\r\n\r\n{newer}\r\n".encode())
    add_correction(Correction(source="call", request="a", selected="none", tool="overruled"))
    add_correction(Correction(source="call", request="b", selected="none", tool="t"))
    assert (learnt_examples(), read_corrections()[0]) == ({"t": ("a", "b")}, first)
    assert newer in corrections_file().read_text()
    assert corrections_file().stat().st_mode & 0o077 == 0
