"""MCP Apps, as a client that shows views would use them."""

import json

import pytest

from tests.mocks.clients import HttpClient, HttpSession, StdioClient, text_of
from tests.mocks.processes import RouterProcess, eventually, mock, tool

UI = {"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}}
SHARED, UNLISTED = "ui://app/main.html", "ui://map/main.html"


def with_ui(name, **ui):
    return tool(name, _meta={"ui": ui})


CHART = [
    tool("show_chart", _meta={"ui": {"resourceUri": SHARED}, "ui/resourceUri": SHARED}),
    with_ui("next_page", visibility=["app"]),
]
MAP = [
    with_ui("show_map", resourceUri=UNLISTED),
    with_ui("pan_map", visibility=["app"]),
    with_ui("erase_map", visibility=["app"]),
    with_ui("share_map", visibility=["model"]),
    tool("geocode"),
    tool("buy_map"),
]
SERVERS = {
    "prod": mock(name="prod", tools=CHART, plain=True, content=True, resources=[SHARED]),
    "staging": mock(name="staging", tools=CHART, plain=True, content=True),
    "maps": {**mock(name="maps", tools=MAP, content=True), "deny": ["erase_map"], "ask": ["buy_map"]},
    "mail": mock(name="mail", tools=[tool("send")], plain=True),
}
OPTIONS = {"caution": 0, "pinned": ["send"]}


@pytest.fixture(scope="module", params=[("select", False), ("all", True)], ids=["select, legacy", "all, modern"])
def host(request, tmp_path_factory):
    mode, modern = request.param
    folder = tmp_path_factory.mktemp("apps")
    with StdioClient(folder, SERVERS, "--mode", mode, router=OPTIONS, capabilities=UI, modern=modern) as client:
        wanted = {"prod__show_chart", "staging__show_chart", "maps__show_map", "mail__send"}
        eventually(lambda: wanted <= client.offered().keys())
        yield client


def visibility(definition):
    return definition.get("_meta", {}).get("ui", {}).get("visibility", ["model", "app"])


def page_of(client, name):
    uri = client.offered()[name]["_meta"]["ui"]["resourceUri"]
    [page] = client.result("resources/read", {"uri": uri})["contents"]
    assert uri.startswith("ui://")
    assert page["uri"] == uri
    return page["text"]


def test_the_capability_reaches_the_server(host):
    assert host.own("about")["structuredContent"]["capabilities"] == UI


def test_each_tool_leads_to_its_own_servers_view(host):
    assert page_of(host, "maps__show_map") == f"{UNLISTED} of maps"
    assert [page_of(host, f"{key}__show_chart") for key in ("prod", "staging")] == [
        f"{SHARED} of prod",
        f"{SHARED} of staging",
    ]
    meta = host.offered()["prod__show_chart"]["_meta"]
    assert meta["ui/resourceUri"] == meta["ui"]["resourceUri"]
    assert eventually(lambda: meta["ui/resourceUri"] in json.dumps(host.result("resources/list")))
    assert "error" in host.request("resources/read", {"uri": SHARED})


@pytest.mark.parametrize("name", ["pan_map", "geocode"])
def test_a_view_finds_its_servers_tools_under_their_own_names(host, name):
    assert visibility(host.offered()[name]) == ["app"]
    assert host.own(name)["structuredContent"]["server"] == "maps"


def test_a_view_gets_no_way_round_the_rules_or_to_another_server(host):
    offered = host.offered()
    assert not {"erase_map", "maps__erase_map", "buy_map", "share_map"} & offered.keys()
    assert all("error" in host.request("tools/call", {"name": name}) for name in ("erase_map", "buy_map"))
    assert {*visibility(offered["mail__send"]), *visibility(offered.get("call_tool", offered["select_tool"]))} == {
        "model"
    }


def test_the_model_never_hears_of_a_tool_that_is_for_views(host):
    for_model = [each for each in host.offered().values() if "model" in visibility(each)]
    told = [for_model, host.select("pan the map")["candidates"], host.select("maps__pan_map")["candidates"]]
    assert "pan_map" not in json.dumps(told)
    if "call_tool" in host.offered():
        assert "maps__pan_map" not in host.names("maps")
        assert all("there is no tool" in text_of(host.call(name)) for name in ("pan_map", "maps__pan_map"))


def test_a_tool_that_two_servers_have_runs_only_where_it_is_certain(host):
    assert "can't tell whose view" in text_of(host.own("next_page"))
    host.own("staging__show_chart")
    assert host.own("next_page")["structuredContent"]["server"] == "staging"
    host.own("prod__show_chart")
    assert "can't tell whose view" in text_of(host.own("next_page"))


def test_a_client_without_views_sees_ordinary_tools(tmp_path):
    with StdioClient(tmp_path, {"maps": SERVERS["maps"]}) as client:
        assert client.about("maps")["capabilities"] == {}
        assert [name for name in client.offered() if "map" in name] == ["maps__buy_map"]
        assert client.call("maps__show_map")["structuredContent"]["server"] == "maps"
        assert all("error" in client.request("tools/call", {"name": name}) for name in ("pan_map", "maps__pan_map"))


def test_over_http_each_client_is_served_by_what_it_has_declared(tmp_path):
    with RouterProcess(tmp_path, {"maps": SERVERS["maps"]}, "--http", "0") as router:
        plain = HttpClient(router.url)
        assert plain.about("maps")["capabilities"]["extensions"] == UI["extensions"]
        assert "pan_map" not in json.dumps(plain.offered())
        assert "error" in plain.request("tools/call", {"name": "pan_map"})
        for host in (HttpClient(router.url, UI), HttpSession(router.url, UI)):
            assert page_of(host, "maps__show_map") == f"{UNLISTED} of maps"
            assert host.own("pan_map")["structuredContent"]["server"] == "maps"
