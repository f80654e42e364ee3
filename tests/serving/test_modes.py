"""What each mode offers, and the router's own tools."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from router_mcp.serving.tools.call import ToolCalls
from router_mcp.upstreams.fleet import Fleet
from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import mock, tool

FORECAST = tool(
    "get_forecast",
    "Weather forecast for a city.",
    inputSchema={
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "array"}, "note": {"type": "string"}},
        "required": ["city"],
    },
    annotations={"readOnlyHint": True},
)
ISSUE = tool("create_issue", "Open an issue in the tracker.")
CONFIRMED = tool("pay", annotations={"readOnlyHint": True}, _meta={"anthropic/requiresUserInteraction": True})
SERVERS = {
    "weather": mock(name="weather", tools=[FORECAST, tool("admin_reset", "Reset everything.")], instructions="Use °C."),
    "github": mock(name="github", tools=[ISSUE, tool("list_pull_requests"), CONFIRMED], plain=True),
    "gitlab": mock(name="gitlab", tools=[ISSUE], plain=True, content=True),
}
OPTIONS = {"caution": 0, "deny": ["admin_*"], "pinned": ["github__list_pull_requests"]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with StdioClient(tmp_path_factory.mktemp("select"), SERVERS, router=OPTIONS) as client:
        for key in SERVERS:
            client.wait_for(key)
        yield client


def test_select_mode_offers_four_tools_and_the_pinned_ones(client):
    offered = client.offered()
    own = ["select_tool", "list_tools", "call_read_tool", "call_tool"]
    assert list(offered) == [*own, "github__list_pull_requests", "github__pay"]
    assert all(offered[name]["_meta"] == {"anthropic/alwaysLoad": True} for name in own)
    assert [offered[name]["annotations"]["readOnlyHint"] for name in own] == [True, True, True, False]
    assert client.own("github__list_pull_requests")["structuredContent"]["server"] == "github"


def test_the_assistant_is_told_what_is_behind_the_router(client):
    assert all(key in client.greeting["instructions"] for key in SERVERS)
    description = client.offered()["select_tool"]["description"]
    assert "weather (forecast" in description
    assert "github (issue, pull, requests" in description


def test_a_client_that_lists_once_can_select_and_then_call(client):
    result = client.own("select_tool", user_request="weather forecast for Oslo")
    answer = result["structuredContent"]
    assert json.loads(text_of(result)) == answer
    assert (answer["selected_tool"], answer["decided_by"]) == ("weather__get_forecast", "keywords")
    assert answer["candidates"][0]["input_schema"] == FORECAST["inputSchema"]
    called = client.own("call_read_tool", name=answer["selected_tool"], arguments={"city": "Oslo"})
    assert called["structuredContent"] == {"server": "weather", "arguments": {"city": "Oslo"}}


@pytest.mark.parametrize("key", ["tools", "available_tools"])
@pytest.mark.parametrize("encode", [list, json.dumps])
def test_a_request_may_bring_its_own_tools(client, key, encode):
    tools = [{"name": "brew", "description": "Brew a cup of coffee."}, {"name": "mow", "description": "Mow the lawn."}]
    assert client.select("brew me a coffee", **{key: encode(tools)})["selected_tool"] == "brew"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, '"user_request" is missing'),
        ({"user_request": " "}, "empty"),
        ({"user_request": "x", "tools": [{"name": "none"}]}, "rename it"),
        ({"user_request": "x", "tools": [{"name": "a"}, {"name": "a"}]}, "both called"),
        ({"user_request": "x", "history": 3}, "history must be a list"),
    ],
)
def test_a_bad_selection_request_gets_advice(client, arguments, complaint):
    result = client.own("select_tool", **arguments)
    assert result["isError"]
    assert complaint in text_of(result)


@pytest.mark.parametrize("name", ["weather__count", "weather__about"])
def test_the_read_entry_point_refuses_a_write_and_a_tool_without_a_hint(client, name):
    before = client.about("weather")["methods"].count("tools/call")
    assert "not marked read-only" in text_of(client.own("call_read_tool", name=name))
    assert client.about("weather")["methods"].count("tools/call") == before + 1


def test_a_tool_that_needs_approval_cannot_hide_behind_a_generic_one(client):
    for entry_point in ("call_tool", "call_read_tool"):
        assert "call it directly" in text_of(client.own(entry_point, name="github__pay"))
    assert client.own("github__pay")["structuredContent"]["server"] == "github"


def test_arguments_may_be_json_text_where_the_schema_wants_structure(client):
    sent = json.dumps({"city": "Oslo", "days": "[1, 2]", "note": "[1, 2]"})
    result = client.own("call_tool", name="weather__get_forecast", arguments=sent)
    assert result["structuredContent"]["arguments"] == {"city": "Oslo", "days": [1, 2], "note": "[1, 2]"}


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({}, "'city' is a required"),
        ({"city": 3}, "city: 3 is not of type 'string'"),
        ("{oops", "must be a JSON object"),
    ],
)
def test_wrong_arguments_get_the_problem_and_the_schema(client, arguments, problem):
    result = client.own("call_tool", name="weather__get_forecast", arguments=arguments)
    assert result["isError"]
    assert problem in result["structuredContent"]["error"]
    assert json.loads(text_of(result))["input_schema"] == FORECAST["inputSchema"]


def test_misplaced_arguments_are_not_dropped(client):
    assert 'in "arguments"' in text_of(client.own("call_tool", name="weather__echo", city="Oslo"))


def test_a_bare_name_works_only_if_it_is_unique(client):
    assert client.call("get_forecast", city="Oslo")["structuredContent"]["server"] == "weather"
    assert "github__create_issue, gitlab__create_issue" in text_of(client.call("create_issue"))
    assert client.call("gitlab__create_issue")["structuredContent"]["server"] == "gitlab"


def test_a_denied_tool_cannot_be_selected_listed_or_called(client):
    name = "weather__admin_reset"
    for request in ("reset everything", "admin_reset", name):
        assert name not in json.dumps(client.select(request))
    assert name not in client.names("weather")
    assert "reset" not in json.dumps(client.offered())
    for spelling in (name, "admin_reset"):
        assert "there is no tool" in text_of(client.call(spelling))
        assert "there is no tool" in text_of(client.own("list_tools", name=spelling))
        assert client.request("tools/call", {"name": spelling})["error"]["code"] == -32602


def test_browsing(client):
    assert client.servers()["gitlab"] == {"name": "gitlab", "state": "ready", "tools": 1}
    assert client.own("list_tools", server="weather")["structuredContent"]["instructions"] == "Use °C."
    one = client.own("list_tools", server="weather", name="get_forecast")["structuredContent"]
    assert (one["input_schema"], one["read_only"]) == (FORECAST["inputSchema"], True)
    assert "weather, github, gitlab" in text_of(client.own("list_tools", server="wether"))


@pytest.mark.parametrize(("progress", "shown"), [(None, {}), ((40, 255), {"indexing": {"indexed": 40, "total": 255}})])
def test_browsing_shows_how_far_indexing_has_come(progress, shown):
    async def browse():
        tools = ToolCalls(Fleet(), "select", SimpleNamespace(router=SimpleNamespace(progress=progress)), relay=None)
        return await tools.call(SimpleNamespace(params={"name": "list_tools"}))

    assert asyncio.run(browse())["structuredContent"] == {"servers": [], **shown}


def test_route_mode_runs_nothing(tmp_path):
    with StdioClient(tmp_path, SERVERS, "--mode", "route", "--caution", "0", router=OPTIONS) as client:
        client.wait_for("weather")
        assert list(client.offered()) == ["select_tool", "list_tools"]
        assert list(client.greeting["capabilities"]) == ["tools"]
        assert client.select("weather forecast")["selected_tool"] == "weather__get_forecast"
        for name in ("call_tool", "call_read_tool", "weather__echo", "github__list_pull_requests"):
            assert (
                client.request("tools/call", {"name": name, "arguments": {"name": "echo"}})["error"]["code"] == -32602
            )
        assert client.request("prompts/get", {"name": "gitlab__greet"})["error"]["code"] == -32601
