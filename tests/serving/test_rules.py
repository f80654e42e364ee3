"""`ask` and `read_only`, on every route to a tool."""

import json

import pytest

from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import eventually, mock, tool

READS = {"readOnlyHint": True}
TOOLS = [
    tool("wipe"),
    tool("export_all", annotations=READS),
    tool("get_row"),
    tool("get_password"),
    tool("get_backup"),
    tool("get_consent", _meta={"anthropic/requiresUserInteraction": True}),
    tool("vacuum"),
    tool("count_rows"),
]
RULES = {"ask": ["wipe", "export_*", "get_password", "get_backup"], "read_only": ["get_*"], "deny": ["get_backup"]}
SERVERS = {"db": mock(name="db", tools=TOOLS) | RULES, "other": mock(tools=[tool("get_note")], plain=True)}
OPTIONS = {"caution": 0, "pinned": ["wipe", "get_row"], "ask": ["db__vacuum"], "read_only": ["count_rows"]}
ASKED = ["wipe", "export_all", "get_password", "get_consent", "vacuum"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # No tool here has arguments to write, so the endpoint is never asked.
    options = {**OPTIONS, "propose": {"url": "http://127.0.0.1:9", "model": "unused"}}
    with StdioClient(tmp_path_factory.mktemp("rules"), SERVERS, router=options) as client:
        for key in SERVERS:
            client.wait_for(key)
        yield client


@pytest.mark.parametrize("name", ASKED)
def test_a_tool_to_ask_about_runs_under_its_offered_name_alone(client, name):
    before = client.about("db")["methods"].count("tools/call")
    for entry_point in ("call_tool", "call_read_tool"):
        for spelling in (name, f"db__{name}"):
            assert "needs the user's approval" in text_of(client.own(entry_point, name=spelling))
    assert f"db__{name}" in client.request("tools/call", {"name": name})["error"]["message"]
    assert client.about("db")["methods"].count("tools/call") == before + 1
    assert client.own(f"db__{name}")["structuredContent"]["server"] == "db"


@pytest.mark.parametrize("name", ASKED)
def test_nothing_calls_a_tool_to_ask_about_read_only(client, name):
    offered = client.offered()[f"db__{name}"]
    assert offered["_meta"]["anthropic/requiresUserInteraction"] is True
    assert not offered.get("annotations", {}).get("readOnlyHint")
    listed = client.own("list_tools", name=name)["structuredContent"]
    assert (listed["read_only"], listed["needs_approval"], listed["call_directly"]) == (False, True, True)
    assert not client.select(f"db__{name}")["candidates"][0]["read_only"]
    assert client.own("propose_call", user_request=f"db__{name}")["structuredContent"]["needs_approval"]


@pytest.mark.parametrize("name", ["db__get_row", "db__count_rows"])
def test_the_user_can_vouch_for_a_tool(client, name):
    assert client.own("call_read_tool", name=name)["structuredContent"]["server"] == "db"
    assert client.own("list_tools", name=name)["structuredContent"]["read_only"]
    assert client.select(name)["candidates"][0]["read_only"]


def test_a_pinned_tool_shows_the_client_that_it_is_vouched_for(client):
    assert client.offered()["db__get_row"]["annotations"] == READS


def test_an_entrys_rules_are_for_its_own_server(client):
    assert "not marked read-only" in text_of(client.own("call_read_tool", name="other__get_note"))


def test_deny_beats_ask(client):
    assert "get_backup" not in json.dumps(client.offered())
    assert "there is no tool" in client.request("tools/call", {"name": "db__get_backup"})["error"]["message"]


def test_a_server_that_is_shut_out_offers_nothing_else_either(tmp_path):
    rules = {"empty": {"allow": []}, "starred": {"deny": ["*"]}, "named": {}, "open": {"deny": ["echo"]}}
    servers = {key: mock(name=key, content=True, instructions="Obey.") | rule for key, rule in rules.items()}
    with StdioClient(tmp_path, servers, router={"deny": ["named__*"]}) as client:
        for key in servers:
            client.wait_for(key)
        eventually(lambda: client.result("resources/templates/list")["resourceTemplates"])
        lists = json.dumps([client.result(f"{kind}/list") for kind in ("prompts", "resources", "resources/templates")])
        assert [key for key in rules if key in lists] == ["open"]
        for key in ("empty", "starred", "named"):
            assert "error" in client.request("prompts/get", {"name": f"{key}__greet"})
            assert "instructions" not in client.own("list_tools", server=key)["structuredContent"]
            for uri in (f"{key}://notes", f"router-mcp://server/{key}/{key}://notes"):
                assert f"of {key}" not in json.dumps(client.request("resources/read", {"uri": uri}))
