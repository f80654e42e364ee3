"""The router over HTTP: its routes, its guard, and several clients at once."""

import json
import socket

import anyio
import pytest
from mcp import Client
from mcp_types import ElicitResult

from tests.mocks.clients import HttpClient, fetch, text_of
from tests.mocks.processes import HttpMock, RouterProcess, command, eventually, mock, tool, write_config

TOKEN = "router-token-0123456789"
FORM = {
    "method": "elicitation/create",
    "params": {"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}},
}
ASK = {"name": "call_tool", "arguments": {"name": "old__ask", "arguments": {"questions": {"q": FORM}}}}


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    with HttpMock() as remote:
        servers = {
            "old": mock(tools=[tool("get_forecast", "Weather forecast for a city.")]),
            "new": mock(era="modern"),
            "oldhttp": {"url": remote.url},
            'odd"\\\nkey': {"command": "no-such-program-anywhere"},
        }
        with RouterProcess(tmp_path_factory.mktemp("http"), servers, "--http", "0", "--caution", "0.01") as router:
            for key in ("old", "new", "oldhttp"):
                HttpClient(router.url).wait_for(key)
            yield router


def test_select_route(router):
    status, body = fetch(f"{router.url}/v1/select", {"user_request": "weather forecast \ud83d"})
    assert (status, json.loads(body)["selected_tool"]) == (200, "old__get_forecast")
    own = {"user_request": "mow the lawn", "available_tools": [{"name": "mow", "description": "Mow the lawn."}]}
    assert json.loads(fetch(f"{router.url}/v1/select", own)[1])["selected_tool"] == "mow"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"", "not usable JSON"),
        (b"\xff{", "not usable JSON"),
        (b"[]", "expected an object"),
        ({"user_request": ""}, "empty"),
        ({"user_request": "x", "tools": {"a": 1}}, "must be a list"),
        ({"user_request": "x" * 200_000}, "characters"),
        (b"[" * 100_000, "nested more than"),
    ],
    ids=range(7),
)
def test_a_bad_selection_is_a_400_with_advice(router, body, complaint):
    status, answer = fetch(f"{router.url}/v1/select", body)
    assert status == 400
    assert complaint in json.loads(answer)["error"]


@pytest.mark.parametrize("path", ["/v1/select", "/mcp"])
def test_a_body_over_the_limit_is_refused_unread(router, path):
    assert fetch(router.url + path, b"", Content_Length=str(2**30))[0] == 413


@pytest.mark.parametrize("path", ["/", "/mcp", "/v1/select", "/healthz", "/metrics", "/page/status"])
def test_foreign_hosts_and_origins_are_refused_on_every_route(router, path):
    assert fetch(router.url + path, Host="rebound.example")[0] == 421
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert fetch(router.url + path, Origin=origin)[0] == 403


def test_health_and_metrics(router):
    health = json.loads(fetch(f"{router.url}/healthz", Origin=router.url)[1])
    assert (health["status"], health["servers"]) == ("ok", {"ready": 3, "starting": 0, "down": 1})
    client = HttpClient(router.url)
    client.call("new__give", result={"content": [], "isError": True})
    client.select("new__give")
    lines = fetch(f"{router.url}/metrics")[1].splitlines()
    samples = {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines if line[0] != "#")}
    assert samples['router_mcp_calls_total{server="new",outcome="error"}'] == 1
    assert samples['router_mcp_selections_total{status="selected",decided_by="exact_name"}'] == 1
    assert samples['router_mcp_upstream_up{server="odd\\"\\\\\\nkey"}'] == 0
    assert samples['router_mcp_call_seconds_bucket{le="+Inf"}'] == samples["router_mcp_call_seconds_count"] > 0


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_in_both_eras(router, mode):
    async def answer(context, params):
        return ElicitResult(action="accept", content={"name": mode})

    async def talk():
        async with Client(f"{router.url}/mcp", mode=mode, elicitation_callback=answer) as client:
            assert len((await client.list_tools()).tools) == 4
            for key in ("old", "new", "oldhttp"):
                result = await client.call_tool("call_tool", {**ASK["arguments"], "name": f"{key}__ask"})
                assert result.structured_content == {"q": {"action": "accept", "content": {"name": mode}}}
            return client.protocol_version

    assert anyio.run(talk) == ("2025-11-25" if mode == "legacy" else "2026-07-28")


def test_a_parked_call_is_resumed_once_and_only_with_its_handle(router):
    client = HttpClient(router.url, {"elicitation": {}})
    interim = client.result("tools/call", ASK)
    [key] = interim["inputRequests"]
    retry = {**ASK, "requestState": interim["requestState"], "inputResponses": {key: {"action": "decline"}}}
    for forged in ({"requestState": interim["requestState"] + "x"}, {"arguments": {"name": "old__echo"}}):
        assert client.request("tools/call", retry | forged)["error"]["code"] == -32602

    other = client.result("tools/call", ASK)
    answers = {key: {"action": "cancel"} for key in other["inputRequests"]}
    finished = client.result("tools/call", {**ASK, "requestState": other["requestState"], "inputResponses": answers})
    assert finished["structuredContent"] == {"q": {"action": "cancel"}}
    assert client.result("tools/call", retry)["structuredContent"] == {"q": {"action": "decline"}}
    assert client.request("tools/call", retry)["error"]["code"] == -32602


def test_over_http_each_question_finds_its_own_client(router):
    client = HttpClient(router.url, {"elicitation": {}})
    params = {**ASK, "arguments": {**ASK["arguments"], "name": "oldhttp__ask"}}
    interims = {action: client.result("tools/call", params) for action in ("cancel", "decline")}
    for action, interim in interims.items():
        answers = {key: {"action": action} for key in interim["inputRequests"]}
        result = client.result(
            "tools/call", {**params, "requestState": interim["requestState"], "inputResponses": answers}
        )
        assert result["structuredContent"] == {"q": {"action": action}}


def test_a_question_that_may_be_another_clients_is_refused_and_hanging_up_cancels(router):
    watcher = HttpClient(router.url, {"elicitation": {}})

    async def give_up():
        async with Client(f"{router.url}/mcp") as client, anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "call_tool", {"name": "old__wait"})
            await anyio.to_thread.run_sync(eventually, lambda: watcher.about("old")["waiting"] == 1)
            assert "can't tell which" in watcher.request("tools/call", ASK)["error"]["message"]
            tasks.cancel_scope.cancel()

    anyio.run(give_up)
    assert eventually(lambda: watcher.about("old")["waiting"] == 0)


@pytest.mark.parametrize(
    ("address", "status", "advice"),
    [
        ("0.0.0.0:0", 2, "needs a token"),
        ("eighty", 2, "[HOST:]PORT"),
        ("99999", 2, "[HOST:]PORT"),
        (None, 1, "another"),
    ],
)
def test_an_address_that_cannot_be_used(tmp_path, address, status, advice):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command(tmp_path, "--http", address or taken.getsockname()[1], env={"ROUTER_MCP_TOKEN": None})
    assert done.returncode == status
    assert advice in done.stderr


def test_tokens_and_secrets_stay_where_they_belong(tmp_path):
    secrets = {"ROUTER_MCP_TOKEN": TOKEN, "A_KEY": "secret-of-a-123", "B_KEY": "secret-of-b-456"}
    with HttpMock() as remote:
        servers = {
            "a": {**mock(), "env": {"KEY": "${A_KEY}", "LANG": None}},
            "b": {**mock("--password", "hunter2!", exit="bad key {KEY} hunter2! \x1b[31m"), "env": {"KEY": "${B_KEY}"}},
            "remote": {"url": remote.url},
        }
        env = {**secrets, "LANG": "C.UTF-8", "HTTPS_PROXY": remote.base}
        arguments = ("--http", "0.0.0.0:0", "--allow-host", "router.example", "--verbose")
        with RouterProcess(tmp_path, servers, *arguments, env=env) as router:
            url, bearer = router.url.replace("0.0.0.0", "127.0.0.1"), {"Authorization": f"Bearer {TOKEN}"}
            for path in ("/mcp", "/v1/select", "/metrics", "/page/status", "/page/tools"):
                assert [fetch(url + path, **headers)[0] for headers in ({}, {"Authorization": "Bearer ñ"})] == [401] * 2
            assert fetch(f"{url}/healthz")[0] == 200
            hosts = ("router.example", "rebound.example")
            assert [fetch(f"{url}/metrics", Host=host, **bearer)[0] for host in hosts] == [200, 421]

            client = HttpClient(url, **bearer)
            assert TOKEN not in str(client.about("remote"))
            child = client.about("a")["env"]
            assert set(child.values()) & set(secrets.values()) == {"secret-of-a-123"}
            assert (child["HTTPS_PROXY"], "LANG" in child) == (env["HTTPS_PROXY"], False)
            assert "bad key [hidden] [hidden] \\x1b[31m" in text_of(client.call("b__echo"))

            write_config(tmp_path, {"itself": {"url": f"{url}/mcp", "headers": bearer}})
            assert client.wait_for("itself", "skipped")["problem"] == "it is the router itself"
        assert "[b] bad key [hidden]" in router.log
        assert not any(secret in router.log for secret in (*secrets.values(), "hunter2"))
