"""The whole protocol, for clients of both eras in front of upstreams of both eras and every transport."""

import contextlib
import json

import pytest

from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import DEADLINE, HttpMock, eventually, mock, tool
from tests.mocks.protocol import META

CAPABILITIES = {"elicitation": {}, "sampling": {}, "roots": {"listChanged": True}}
UPSTREAMS = ["old", "new", "oldhttp", "newhttp", "sse"]
LISTS = tool("lists", outputSchema={"type": "array"})
QUESTIONS = {
    "form": {
        "method": "elicitation/create",
        "params": {"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}},
    },
    "model": {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 5}},
    "roots": {"method": "roots/list", "params": {}},
}
ANSWERS = {
    "elicitation/create": {"action": "accept", "content": {"name": "Ada"}},
    "sampling/createMessage": {"role": "assistant", "content": {"type": "text", "text": "hi"}, "model": "m"},
    "roots/list": {"roots": [{"uri": "file:///project"}]},
}


@pytest.fixture(scope="module", params=["legacy", "modern"])
def client(request, tmp_path_factory):
    with contextlib.ExitStack() as stack:

        def remote(name, era):
            return stack.enter_context(HttpMock(name=name, era=era, content=True))

        servers = {
            "old": mock(name="old", content=True),
            "new": mock(name="new", era="modern", content=True, tools=[LISTS]),
            "oldhttp": {"url": remote("oldhttp", "legacy").url},
            "newhttp": {"url": remote("newhttp", "modern").url},
            "sse": {"type": "sse", "url": f"{remote('sse', 'legacy').base}/sse"},
            "both": mock(era="both"),
            "quiet": mock(name="quiet", content=True, announces=False),
        }
        folder, modern = tmp_path_factory.mktemp("protocol"), request.param == "modern"
        client = StdioClient(folder, servers, "--mode", "all", modern=modern, capabilities=CAPABILITIES)
        stack.enter_context(client)
        eventually(lambda: len(client.result("resources/templates/list")["resourceTemplates"]) == 6)
        eventually(lambda: len(client.result("resources/list")["resources"]) == 12)
        eventually(lambda: len(client.result("prompts/list")["prompts"]) == 6)
        yield client


def about(client, key):
    return client.own(f"{key}__about")["structuredContent"]


def without_envelope(client, result):
    if client.modern:
        assert result.pop("resultType") == "complete"
        assert result["_meta"].pop(f"{META}serverInfo")["name"] == "router-mcp"
    return result


def converse(client, params):
    """Call a tool, answering its questions as the client's era demands. Returns the reply and the questions."""
    asked = []
    number = client.begin("tools/call", params)
    while not client.modern and eventually(lambda: client.is_answered(number) or client.questions.qsize()) is not True:
        asked.append(question := client.questions.get(timeout=DEADLINE))
        client.send({"id": question["id"], "result": ANSWERS[question["method"]]})
    reply = client.reply(number)
    while (interim := reply.get("result", {})).get("resultType") == "input_required":
        asked += interim["inputRequests"].values()
        answers = {key: ANSWERS[each["method"]] for key, each in interim["inputRequests"].items()}
        reply = client.request(
            "tools/call", {**params, "inputResponses": answers, "requestState": interim["requestState"]}
        )
    return reply, asked


def test_all_mode_offers_every_tool_and_select_tool(client):
    offered = client.offered()
    assert [name for name in offered if "__" not in name] == ["select_tool"]
    assert {f"{key}__echo" for key in UPSTREAMS} <= offered.keys()


def test_each_upstream_is_spoken_to_in_its_own_best_era(client):
    eras = {key: about(client, key)["modern"] for key in (*UPSTREAMS, "both")}
    assert eras == {"old": False, "new": True, "oldhttp": False, "newhttp": True, "sse": False, "both": True}


def test_only_the_clients_own_meta_and_capabilities_go_upstream(client):
    seen = client.result("tools/call", {"name": "old__about", "_meta": {"trace": 7}})["structuredContent"]
    assert (seen["meta"], seen["capabilities"]) == ({"trace": 7}, CAPABILITIES)


@pytest.mark.parametrize("key", UPSTREAMS)
def test_results_and_errors_pass_unchanged(client, key):
    result = {
        "content": [
            {"type": "image", "data": "aGk=", "mimeType": "image/png", "annotations": {"priority": 0.5}},
            {"type": "resource_link", "uri": f"made://by-{key}", "name": "link"},
            {"type": "text", "text": "naïve \u2028 😀", "unknownField": None},
        ],
        "structuredContent": {"big": 2**70, "nothing": None, "ratio": 1.0},
        "isError": True,
        "vendorField": [1],
        "_meta": {"vendor/key": 1},
    }
    passed = without_envelope(client, client.own(f"{key}__give", result=result))
    assert json.dumps(passed, sort_keys=True) == json.dumps(result, sort_keys=True)
    assert client.result("resources/read", {"uri": f"made://by-{key}"})["contents"][0]["text"].endswith(f"of {key}")
    error = {"code": -31999, "message": "No.", "data": {"why": [None]}}
    assert client.request("tools/call", {"name": f"{key}__fail", "arguments": error})["error"] == error


def test_structured_output_that_is_no_object_suits_each_era(client):
    assert ("outputSchema" in client.offered()["new__lists"]) == client.modern
    result = client.own("new__give", result={"content": [], "structuredContent": [1, 2]})
    assert result["structuredContent"] == ([1, 2] if client.modern else {"result": [1, 2]})


@pytest.mark.parametrize("key", UPSTREAMS)
def test_prompts_resources_and_completions(client, key):
    prompt = client.result("prompts/get", {"name": f"{key}__greet", "arguments": {"who": "Ada"}})
    assert prompt["messages"][0]["content"]["text"] == f"greet Ada from {key}"
    for uri in (f"{key}://notes", f"files://{key}/a/b.txt"):
        read = client.result("resources/read", {"uri": uri})
        assert read["contents"] == [{"uri": uri, "text": f"{uri} of {key}"}]
        assert read.get("cacheScope") == ("private" if client.modern else None)
    template = f"files://{key}/{{path}}"
    for ref, own in (
        ({"type": "ref/prompt", "name": f"{key}__greet"}, "greet"),
        ({"type": "ref/resource", "uri": template}, template),
    ):
        completed = client.result("completion/complete", {"ref": ref, "argument": {"name": "x", "value": ""}})
        assert completed["completion"]["values"] == [key, ref["type"], own]


def test_a_uri_that_several_servers_list_reaches_each_of_them(client):
    uris = [each["uri"] for each in client.result("resources/list")["resources"] if each["name"] == "shared://readme"]
    read = [client.result("resources/read", {"uri": uri})["contents"][0] for uri in uris]
    assert uris[0] == "shared://readme"
    assert read == [
        {"uri": uri, "text": f"shared://readme of {key}"} for uri, key in zip(uris, (*UPSTREAMS, "quiet"), strict=True)
    ]


def test_what_does_not_exist_is_an_error_of_the_clients_era(client):
    for uri in ("nowhere://x", "files://old/missing"):
        error = client.request("resources/read", {"uri": uri})["error"]
        assert (error["code"], error["data"]) == (-32602 if client.modern else -32002, {"uri": uri})
    assert client.request("prompts/get", {"name": "nothing"})["error"]["code"] == -32602
    assert client.request("tools/call", {"name": "nothing"})["error"]["code"] == -32602
    assert client.request("tools/call", {"name": 3})["error"]["code"] == -32602
    assert client.request("no/such/method")["error"]["code"] == -32601


@pytest.mark.parametrize("key", UPSTREAMS)
@pytest.mark.parametrize(("level", "heard"), [("debug", ["debug", "error"]), ("warning", ["error"])])
def test_progress_and_logs_arrive_before_the_result(client, key, level, heard):
    meta = {"progressToken": "mine"}
    if client.modern:
        meta[f"{META}logLevel"] = level
    else:
        client.result("logging/setLevel", {"level": level})
    client.notifications.clear()
    client.result("tools/call", {"name": f"{key}__chat", "_meta": meta})
    assert client.heard("progress") == [{"progressToken": "mine", "progress": step, "total": 3} for step in range(3)]
    assert client.heard("message") == [{"level": each, "data": f"{each} from {key}"} for each in heard]


@pytest.mark.parametrize("key", UPSTREAMS)
def test_cancellation_reaches_the_right_call(client, key):
    first, second = (client.begin("tools/call", {"name": f"{key}__wait"}) for _ in range(2))
    eventually(lambda: about(client, key)["waiting"] == 2)
    client.cancel(first)
    eventually(lambda: about(client, key)["waiting"] == 1)
    client.cancel(second)
    eventually(lambda: about(client, key)["waiting"] == 0)
    assert not client.is_answered(first)


@pytest.mark.parametrize("key", UPSTREAMS)
def test_elicitation_sampling_and_roots(client, key):
    reply, asked = converse(client, {"name": f"{key}__ask", "arguments": {"questions": QUESTIONS, "state": "s1"}})
    assert reply["result"]["structuredContent"] == {name: ANSWERS[each["method"]] for name, each in QUESTIONS.items()}
    assert [(each["method"], each.get("params", {})) for each in asked] == [
        (each["method"], each["params"]) for each in QUESTIONS.values()
    ]


@pytest.mark.parametrize("key", ["old", "new"])
def test_a_client_is_never_asked_what_it_has_not_declared(client, key):
    by_url = {"method": "elicitation/create", "params": {"mode": "url", "url": "https://example.com", "message": "Go"}}
    reply, asked = converse(client, {"name": f"{key}__ask", "arguments": {"questions": {"q": by_url}}})
    assert asked == []
    assert "does not support" in reply["error"]["message"]


@pytest.mark.parametrize("key", UPSTREAMS)
def test_list_changes_and_resource_updates(client, key):
    uri = f"{key}://notes"
    if client.modern:
        wanted = {"toolsListChanged": True, "promptsListChanged": True, "resourceSubscriptions": [uri]}
        client.notifications.clear()
        listening = client.begin("subscriptions/listen", {"notifications": wanted})
        eventually(lambda: client.heard("subscriptions/acknowledged"))
    else:
        client.result("resources/subscribe", {"uri": uri})
    eventually(lambda: about(client, key)["subscriptions"] == [uri])
    client.notifications.clear()
    client.own(f"{key}__touch", uri=uri)
    assert eventually(lambda: client.heard("resources/updated"))[0]["uri"] == uri
    client.own(f"{key}__change", tools=[LISTS, tool("fresh")], prompts=["greet", "fresh"])
    eventually(lambda: client.heard("tools/list_changed") and client.heard("prompts/list_changed"))
    assert f"{key}__fresh" in client.offered()
    assert {"name": f"{key}__fresh"} in client.result("prompts/list")["prompts"]
    client.cancel(listening) if client.modern else client.result("resources/unsubscribe", {"uri": uri})
    eventually(lambda: about(client, key)["subscriptions"] == [])


def test_a_server_that_announces_nothing_is_asked_again(client):
    client.own("quiet__change", prompts=["silent"])
    assert eventually(lambda: {"name": "quiet__silent"} in client.result("prompts/list")["prompts"])


def test_a_subscription_outlasts_a_restart(client):
    uri = "quiet://notes"
    if client.modern:
        client.begin("subscriptions/listen", {"notifications": {"resourceSubscriptions": [uri]}})
    else:
        client.result("resources/subscribe", {"uri": uri})
    eventually(lambda: about(client, "quiet")["subscriptions"])
    assert client.own("quiet__die")["isError"]
    assert eventually(lambda: about(client, "quiet")["subscriptions"]) == [uri]


def test_bad_lines_are_refused_and_the_connection_goes_on(client):
    client.write(b"hello?\n")
    assert client.reply(None)["error"]["code"] == -32700
    for number, params in enumerate(("[" * 5000 + "]" * 5000, f'"{"x" * 33 * 2**20}"', "[]")):
        client.write(f'{{"jsonrpc":"2.0","id":{number},"method":"tools/call","params":{params}}}\n'.encode())
        assert client.reply(number)["error"]["code"] == -32600
    assert text_of(client.own("both__count")) == "1"
