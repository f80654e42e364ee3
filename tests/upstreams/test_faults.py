"""One router in front of many misbehaving servers at once. None of them may hurt another."""

import json
import re
import signal
import sys
import time

import pytest

from router_mcp.upstreams.upstream import MAX_CALLS_IN_FLIGHT
from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import eventually, is_running, mock, tool

RECURSIVE = {
    "type": "object",
    "properties": {"tree": {"$ref": "#/$defs/node"}},
    "$defs": {
        "node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "size": {"type": "integer"}}}
    },
    "definitions": {"old": {"const": None}},
}
EXPLOSIVE = {
    "type": "object",
    "properties": {"text": {"pattern": "^(a+)+$"}, "deep": {"$ref": "#/$defs/0"}},
    "$defs": {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {"40": {}},
}
ODD_TOOLS = [
    tool("good", inputSchema=RECURSIVE, vendorField={"kept": True}),
    tool("explosive", inputSchema=EXPLOSIVE),
    {"name": "no_schema"},
    tool("untyped", inputSchema={"$schema": "http://json-schema.org/draft-07/schema#"}),
    tool("bad_hint", annotations={"readOnlyHint": "true"}, description=7),
    tool("wants_a_list", inputSchema={"type": "array"}),
    tool("too_deep", inputSchema={"type": "object", "default": json.loads("[" * 120 + "]" * 120)}),
    tool("good", "A second tool of that name."),
    {"description": "No name."},
    "not even an object",
]
LONG = "fetch_the_complete_revision_history_of_a_shared_document"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def client(folder):
    servers = {
        "healthy": mock(name="healthy"),
        "hangs": mock(hang=True),
        "impatient": {**mock(hang=True), "startup_timeout_seconds": 0.5},
        "slow": mock(gate=folder / "gate"),
        "ignores_probe": mock(probe="ignore"),
        "dies_on_probe": mock(probe="die"),
        "payroll": mock(exit="PAYROLL_KEY is not set"),
        "not_found": {"command": "no-such-program-anywhere"},
        "list_fails": mock(list="fail"),
        "resources_hang": mock(content=True, list="hang_resources"),
        "mortal": mock(journal=folder / "mortal.log"),
        "with_grandchild": mock(grandchildren=["plain"]),
        "banner": mock(banner="Server v1\n\n\xff\xfe bad bytes\n{not json}\n[1]\nloading..."),
        "no_newline": mock(noise='debug {"id": 1} '),
        "floods": mock(),
        "paged": mock(page=8),
        "loops": mock(page=8, loop="same"),
        "loops_afresh": mock(page=8, loop="fresh"),
        "odd": mock(tools=ODD_TOOLS, plain=True),
        "a": mock(name="a", tools=[tool("b__c"), tool("x.y"), tool("x_y")], plain=True),
        "a__b": mock(name="a__b", tools=[tool("c")], plain=True),
        "bare": {
            **mock(name="bare", tools=[tool("None"), tool("select_tool"), tool("free")], plain=True),
            "prefix": "",
        },
        "my.company docs": mock(name="docs", tools=[tool(LONG), tool("get:page")], plain=True),
        "huge": mock(many=5000, page=1000, plain=True),
        "changes": mock(),
        "freezes": {**mock(), "call_timeout_seconds": 2},
        "mailer": mock(tools=[tool("send_letter", "Post a letter.")], broken_while=folder / "broken"),
        "typo": {"comand": "x"},
    }
    pinned = ["odd__*", "a__*", "bare__*", "my.company docs__*"]
    with StdioClient(folder, servers, router={"caution": 0.01, "pinned": pinned}) as client:
        yield client


def test_a_server_that_never_answers_holds_up_nothing(client):
    assert "select_tool" in client.offered()
    assert client.call("healthy__echo")["structuredContent"]["server"] == "healthy"
    assert client.servers()["hangs"]["state"] == "starting"
    assert "startup_timeout_seconds" in client.wait_for("impatient", "down")["problem"]


def test_a_slow_server_is_waited_for_by_its_own_callers_only(client, folder):
    waiting = client.begin_call("slow__count")
    assert not client.call("healthy__echo").get("isError")
    assert not client.is_answered(waiting)
    (folder / "gate").touch()
    assert text_of(client.reply(waiting)["result"]) == "1"


@pytest.mark.parametrize("key", ["ignores_probe", "dies_on_probe", "banner", "no_newline", "resources_hang"])
def test_a_quirky_server_works(client, key):
    assert client.call(f"{key}__echo", n=1)["structuredContent"]["arguments"] == {"n": 1}


def test_noise_is_logged_under_its_server(client):
    client.wait_for("banner")
    assert eventually(lambda: "[banner] Server v1" in client.log and "[banner] loading..." in client.log)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("payroll", "exited with status 1, and last wrote: PAYROLL_KEY is not set"),
        ("not_found", "Looked in /"),
        ("list_fails", "the database is locked"),
        ("typo", 'neither "command" nor "url"'),
    ],
)
def test_a_server_that_cannot_start_says_why(client, key, words):
    assert words in client.wait_for(key, "down")["problem"]
    result = client.call(f"{key}__anything")
    assert result["isError"]
    assert "unavailable, so nothing was run" in text_of(result)
    assert words in text_of(result)


def test_state_lasts_between_calls(client):
    first = int(text_of(client.call("healthy__count")))
    assert [int(text_of(client.call("healthy__count"))) - first for _ in range(2)] == [1, 2]


def test_a_death_in_mid_call_fails_that_call_once_and_the_server_comes_back(client, folder):
    assert text_of(client.call("mortal__count")) == "1"
    result = client.call("mortal__die")
    assert result["isError"]
    assert "exited with status 3" in text_of(result)
    assert "may or may not have taken effect" in text_of(result)
    after = client.call("mortal__count")
    assert text_of(after) == "1"
    assert "was restarted" in after["_meta"]["router-mcp/restarted"]
    assert "_meta" not in client.call("mortal__count")
    assert (folder / "mortal.log").read_text().splitlines().count("die") == 1
    assert client.servers()["mortal"]["restarts"] == 1


def test_a_grandchild_that_holds_the_pipe_neither_hangs_the_call_nor_survives(client):
    [grandchild] = client.about("with_grandchild")["grandchildren"]
    assert "exited with status 3" in text_of(client.call("with_grandchild__die"))
    assert eventually(lambda: not is_running(grandchild))
    assert client.about("with_grandchild")["grandchildren"] != [grandchild]


@pytest.mark.parametrize("line", ["flood flood flood\n", "no newline at all "])
def test_a_flood_on_stderr_is_drained_and_not_logged_whole(client, line):
    assert text_of(client.call("floods__shout", text=line * 1000, times=300)) == "shouted"
    assert len(client.log) < 500_000


@pytest.mark.parametrize("key", ["paged", "loops", "loops_afresh"])
def test_every_page_is_read_and_a_looping_cursor_ends(client, key):
    client.wait_for(key)
    client.wait_for("healthy")
    assert client.names(key) == [name.replace("healthy", key) for name in client.names("healthy")]


def test_invalid_tools_are_repaired_or_left_out_one_by_one(client):
    client.wait_for("odd")
    offered = {name[5:]: each for name, each in client.offered().items() if name.startswith("odd__")}
    assert list(offered) == ["good", "explosive", "no_schema", "untyped", "bad_hint"]
    assert offered["good"] == {**ODD_TOOLS[0], "name": "odd__good"}
    assert offered["no_schema"]["inputSchema"] == {"type": "object"}
    assert offered["untyped"]["inputSchema"] == {**ODD_TOOLS[3]["inputSchema"], "type": "object"}
    assert "not marked read-only" in text_of(client.own("call_read_tool", name="odd__bad_hint"))
    assert eventually(lambda: "'wants_a_list' is left out" in client.log)


def test_a_schema_cannot_make_the_router_fetch(client, http_server):
    fetched = []
    url = http_server(lambda request: fetched.append(request.path) or (200, {}, b'{"type": "string"}'))
    schema = {"type": "object", "properties": {"far": {"$ref": f"{url}/far.json"}}}
    client.call("changes__change", tools=[tool("refers", inputSchema=schema)])
    eventually(lambda: "changes__refers" in client.names("changes"))
    assert not client.call("changes__refers", far=1).get("isError")
    assert fetched == []


def test_a_schema_cannot_hang_the_router(client):
    assert "tree.next.size" in text_of(client.call("odd__good", tree={"next": {"size": "big"}}))
    assert not client.call("odd__explosive", text="a" * 100 + "!").get("isError")
    assert not client.call("odd__explosive", deep=1).get("isError")


def test_colliding_reserved_illegal_and_long_names_are_mended_and_still_lead_home(client):
    reached = {}
    for key in ("a", "a__b", "bare", "my.company docs"):
        client.wait_for(key)
    for key in ("a", "a__b", "bare", "my.company docs"):
        for name in client.names(key):
            assert re.fullmatch(r"[a-zA-Z0-9_-]{1,48}", name)
            reached[name] = client.own(name)["structuredContent"]["server"]
    assert list(reached.values()) == ["a"] * 3 + ["a__b"] + ["bare"] * 3 + ["docs"] * 2
    assert {"a__x_y", "free", "my_company_docs__get_page"} <= reached.keys()
    assert not {"a__b__c", "None", "select_tool"} & reached.keys()


def test_five_thousand_tools(client):
    assert client.wait_for("huge")["tools"] == 5000
    assert client.select("handle a record of kind4321")["selected_tool"] == "huge__item_4321"
    assert not client.call("huge__item_4999").get("isError")
    page = client.own("list_tools", server="huge", offset=4800)["structuredContent"]
    assert (len(page["tools"]), page["next_offset"]) == (100, 4900)
    assert len(client.offered()["select_tool"]["description"].encode()) <= 2000


def test_twenty_megabytes_pass_whole(client):
    assert text_of(client.call("healthy__big", size=20_000_000)) == "x" * 20_000_000


def test_a_reply_over_the_limit_fails_that_call_only(client):
    pid = client.about("healthy")["pid"]
    reply = client.reply(client.begin_call("healthy__big", size=65 * 2**20))
    assert "over the limit of 64 MB" in reply["error"]["message"]
    assert client.about("healthy")["pid"] == pid


@pytest.mark.parametrize("result", ["[" * 300 + "]" * 300, '{"cut": ', "null"])
def test_an_unreadable_reply_fails_that_call_at_once(client, result):
    reply = client.reply(client.begin_call("healthy__scribble", line=f'{{"jsonrpc":"2.0","id":ID,"result":{result}}}'))
    assert "can't pass on the server's reply" in reply["error"]["message"]


def test_broken_characters_in_a_reply_are_replaced(client):
    line = '{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"caf\xe9 \\ud83d"}]}}'
    assert text_of(client.call("healthy__scribble", line=line)) == "caf\ufffd ?"


def test_a_server_that_changes_its_tools_is_followed(client):
    client.call("changes__change", tools=[tool("translate", "Translate into Klingon.")])
    eventually(lambda: "changes__translate" in client.names("changes"))
    assert client.select("translate into Klingon")["selected_tool"] == "changes__translate"
    client.call("changes__change", tools=[])
    eventually(lambda: "changes__translate" not in client.names("changes"))
    assert "there is no tool" in text_of(client.call("changes__translate"))


def test_progress_keeps_a_call_alive_and_a_frozen_server_is_replaced(client):
    pid = client.about("freezes")["pid"]
    steady = client.begin_call("freezes__chat", {"progressToken": 1}, steps=12, pause=0.2)
    assert text_of(client.reply(steady)["result"]) == "done"
    assert "call_timeout_seconds" in text_of(client.call("freezes__freeze"))
    eventually(lambda: not is_running(pid))
    assert client.about("freezes")["pid"] != pid


def test_a_full_queue_is_refused_at_once_and_others_go_on(client):
    client.wait_for("paged")
    waiting = [client.begin_call("paged__wait") for _ in range(MAX_CALLS_IN_FLIGHT)]
    assert "calls in flight" in text_of(client.call("paged__echo"))
    assert not client.call("healthy__echo").get("isError")
    for number in waiting:
        client.cancel(number)
    assert eventually(lambda: client.call("paged__about").get("structuredContent", {}).get("waiting") == 0)


def test_a_server_that_is_down_is_unavailable_and_not_none(client, folder):
    client.wait_for("mailer")
    (folder / "broken").touch()
    client.call("mailer__die")
    eventually(lambda: "licence" in client.servers()["mailer"].get("problem", ""))
    answer = client.select("post a letter")
    assert (answer["selected_tool"], answer["status"]) == ("mailer__send_letter", "unavailable")
    assert "the licence file is missing" in answer["note"]
    (folder / "broken").unlink()
    assert eventually(lambda: client.select("post a letter")["status"] == "selected")


def test_a_down_server_whose_tools_were_never_seen_is_named(client):
    client.wait_for("payroll", "down")
    answer = client.select("calculate payroll")
    assert (answer["selected_tool"], answer["status"]) == ("none", "unavailable")
    assert "PAYROLL_KEY is not set" in answer["note"]
    unrelated = client.select("juggle flaming torches")
    assert unrelated["status"] == "none"
    assert "could not be considered" in unrelated["note"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_an_answer_that_came_while_the_router_was_suspended_is_delivered(tmp_path):
    journal, gate, limit = tmp_path / "journal", tmp_path / "gate", 2
    with StdioClient(
        tmp_path, {"s": {**mock(also=["pause"], journal=journal), "call_timeout_seconds": limit}}
    ) as client:
        client.wait_for("s")
        waiting = client.begin_call("s__pause", gate=str(gate))
        eventually(lambda: "pause" in journal.read_text())
        client.process.send_signal(signal.SIGSTOP)
        gate.touch()
        # The suspension itself, which has to outlast the limit.
        time.sleep(limit + 0.5)
        client.process.send_signal(signal.SIGCONT)
        assert text_of(client.reply(waiting)["result"]) == "resumed"
