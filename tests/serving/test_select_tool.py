"""What `select_tool` adds to a selection: steps and servers from the wire, instructions, and direct calls."""

import json

import pytest

from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import mock, tool

PAGES = [tool("edit_page", "Edit a page."), tool("purge_page", "Purge a page.")]
SERVERS = {
    "wiki": {**mock(name="wiki", tools=PAGES, plain=True, instructions="Lock a page first."), "ask": ["purge_*"]},
    "shop-1": {**mock("/srv/north", name="shop", tools=[tool("list_orders")], plain=True), "aliases": ["live"]},
    "shop-2": mock("/srv/south", name="shop", tools=[tool("list_orders")], plain=True),
    "mail": {"command": "no-such-program", "aliases": ["inbox"]},
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with StdioClient(tmp_path_factory.mktemp("select"), SERVERS, router={"caution": 0}) as client:
        for key in SERVERS:
            client.wait_for(key, "down" if key == "mail" else "ready")
        yield client


@pytest.mark.parametrize("modern", [False, True])
def test_instructions_come_once_with_the_first_of_a_servers_tools(tmp_path, modern):
    with StdioClient(tmp_path, {key: SERVERS[key] for key in ("wiki", "shop-1")}, modern=modern) as client:
        client.wait_for("wiki"), client.wait_for("shop-1")
        given = [client.select(name).get("instructions") for name in ("list_orders", "edit_page", "edit_page")]
    assert given == [None, {"wiki": "Lock a page first."}, None]


def test_mode_all_has_the_instructions_from_the_first_start_on(tmp_path):
    for is_cached in (False, True):
        with StdioClient(tmp_path, {"wiki": SERVERS["wiki"]}, "--mode", "all") as client:
            client.own("wiki__edit_page")
            assert "Lock a page first." in client.offered()["select_tool"]["description"]
            assert "Lock a page first." in client.greeting["instructions"] or not is_cached


@pytest.mark.parametrize("encode", [list, json.dumps])
def test_steps_are_answered_one_by_one(client, encode):
    answer = client.select("do both", steps=encode(["edit a page", "list the orders in /srv/south/today"]))
    assert [step["selected_tool"] for step in answer["steps"]] == ["wiki__edit_page", "shop-2__list_orders"]


def test_a_server_is_found_by_its_alias_also_while_it_is_down(client):
    assert client.select("list the orders", server="live")["selected_tool"] == "shop-1__list_orders"
    assert client.select("list the orders", server="", steps=[])["status"] == "ambiguous"
    down = client.select("read my mail", server="inbox")
    assert (down["status"], "'mail' is down" in down["note"]) == ("unavailable", True)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"server": "nope"}, "wiki, shop-1 (live), shop-2, mail"), ({"steps": 3}, "a list")]
)
def test_wrong_arguments_are_told_what_is_expected(client, arguments, message):
    result = client.own("select_tool", user_request="edit a page", **arguments)
    assert result["isError"]
    assert message in text_of(result)


def test_a_tool_that_needs_approval_is_marked_to_be_called_directly(client):
    assert client.select("purge_page")["candidates"][0]["call_directly"] is True
    assert "call_directly" not in client.select("edit_page")["candidates"][0]
