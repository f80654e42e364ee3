"""What goes through the router comes out as it went in, or as near to it as can be."""

import json

import pytest

from tests.mocks.clients import HttpSession, StdioClient, fetch, text_of
from tests.mocks.processes import RouterProcess, mock, tool
from tests.mocks.protocol import META, MODERN

LITERALS = ["1234567890.123456789012", "1e400", "-1E-400", "19.90", "1e2", "0.5", "0.1000000000000000055511"]
NUMBERS = f"[{','.join(LITERALS)},{10**30}]"
PRICED = tool("priced", inputSchema={"type": "object", "properties": {"n": {"type": "integer", "maximum": 1e-7}}})
SERVERS = {"s": mock(also=["quote"], tools=[PRICED])}


def literal(text):
    return ("number", text)


@pytest.fixture(scope="module")
def stdio(tmp_path_factory):
    with StdioClient(tmp_path_factory.mktemp("exact"), SERVERS, parse_float=literal) as client:
        yield client


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with RouterProcess(tmp_path_factory.mktemp("exact"), SERVERS, "--http", "0") as router:
        yield router.url


@pytest.fixture(params=["stdio", "legacy HTTP", "modern HTTP"])
def call(request):
    """Calls a tool with arguments that are given as JSON text."""

    def body(name, arguments, meta=None):
        params = {"name": "call_tool", "arguments": {"name": name, "arguments": "HERE"}, "_meta": meta or {}}
        message = {"jsonrpc": "2.0", "id": "raw", "method": "tools/call", "params": params}
        return json.dumps(message).replace('"HERE"', arguments).encode()

    def on_stdio(name, arguments):
        client = request.getfixturevalue("stdio")
        client.write(body(name, arguments) + b"\n")
        return client.reply("raw")

    def on_legacy_http(name, arguments):
        return HttpSession(request.getfixturevalue("url")).post(body(name, arguments), literal)

    def on_modern_http(name, arguments):
        _, reply = fetch(
            f"{request.getfixturevalue('url')}/mcp",
            body(name, arguments, {f"{META}protocolVersion": MODERN, f"{META}clientCapabilities": {}}),
            Content_Type="application/json",
            Accept="application/json, text/event-stream",
            MCP_Protocol_Version=MODERN,
            Mcp_Method="tools/call",
            Mcp_Name="call_tool",
        )
        return json.loads(reply, parse_float=literal)

    return {"stdio": on_stdio, "legacy HTTP": on_legacy_http, "modern HTTP": on_modern_http}[request.param]


def scribbled(call, line):
    return call("s__scribble", json.dumps({"line": line}))


@pytest.mark.parametrize("encode", [str, json.dumps])
def test_numbers_reach_the_server_as_they_were_written(call, encode):
    assert f'"arguments":{{"n":{NUMBERS}}}' in text_of(call("s__quote", encode(f'{{"n": {NUMBERS}}}'))["result"])


def test_numbers_reach_the_client_as_they_were_written(call):
    expected = {"n": [*map(literal, LITERALS), 10**30]}
    result = f'{{"content":[{{"type":"text","text":"\\ud83d"}}],"structuredContent":{{"n":{NUMBERS}}}}}'
    for sound in (result, result.replace("\\ud83d", "")):
        reply = scribbled(call, f'{{"jsonrpc":"2.0","id":ID,"result":{sound}}}')
        assert reply["result"]["structuredContent"] == expected
    error = f'{{"jsonrpc":"2.0","id":ID,"error":{{"code":1,"message":"no","data":{{"n":{NUMBERS}}}}}}}'
    assert scribbled(call, error)["error"]["data"] == expected


def test_numbers_pass_to_and_from_a_remote_server(tmp_path, http_server):
    received = []

    def answer(request):
        message = json.loads(request.body or "{}")
        received.append(request.body.decode())
        if "id" not in message:
            return 202, {}, b""
        result = {
            "server/discover": json.dumps({"supportedVersions": [MODERN], "capabilities": {"tools": {}}}),
            "tools/list": json.dumps({"tools": [tool("sum")]}),
            "tools/call": f'{{"content":[],"structuredContent":{{"n":{NUMBERS}}}}}',
        }.get(message["method"], "null")
        body = f'{{"jsonrpc":"2.0","id":{message["id"]},"result":{result}}}'
        return 200, {"Content-Type": "application/json"}, body.encode()

    with StdioClient(tmp_path, {"far": {"url": http_server(answer)}}, parse_float=literal) as client:
        result = client.own("call_tool", name="far__sum", arguments=f'{{"n": {NUMBERS}}}')
    assert result["structuredContent"] == {"n": [*map(literal, LITERALS), 10**30]}
    assert any(f'"arguments":{{"n":{NUMBERS}}}' in body for body in received)


def test_half_an_emoji_from_a_client_is_replaced(call):
    reply = call("s__echo", r'{"cut": "a\ud83d", "whole": "\ud83d\ude00", "path": "C:\\ud83d"}')
    assert reply["result"]["structuredContent"]["arguments"] == {"cut": "a?", "whole": "😀", "path": r"C:\ud83d"}


def test_the_routers_own_answers_hold_plain_numbers(stdio):
    stdio.wait_for("s")
    described = stdio.own("list_tools", name="s__priced")
    assert json.loads(text_of(described))["input_schema"] == PRICED["inputSchema"]
    assert "[1e-07] is not of type" in text_of(stdio.call("s__priced", n=[1e-7]))
    selected = stdio.own("select_tool", user_request="priced", tools=[PRICED])
    assert json.loads(text_of(selected))["candidates"][0]["input_schema"] == PRICED["inputSchema"]


DONE = '{"content":[{"type":"text","text":"done"}]}'


@pytest.mark.parametrize(
    "line",
    [
        f'{{"id":ID,"result":{DONE}}}',
        f'{{"jsonrpc":"1.0","id":ID,"result":{DONE},"error":null}}',
        f'{{"jsonrpc":2.0,"id":"ID","result":{DONE}}}',
        f'{{"jsonrpc":"2.0","id":ID.0,"result":{DONE}}}',
        f'{{"jsonrpc":"2.0","id":ID,"method":"tools/call","result":{DONE}}}',
        f'[{{"jsonrpc":"2.0","id":ID,"result":{DONE}}}]',
        f'\xef\xbb\xbf{{"id":ID,"result":{DONE}}}',
        f'{{"id":ID,"level":"warn","error":"retrying"}}\n{{"jsonrpc":"2.0","id":ID,"result":{DONE}}}',
    ],
)
def test_a_reply_that_is_not_quite_valid_is_delivered(stdio, line):
    assert text_of(stdio.call("s__scribble", line=line)) == "done"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"jsonrpc":"2.0","id":ID,"error":"out of paper"}', "out of paper"),
        ('{"id":ID,"error":{"code":"E_PAPER","message":"out of paper"}}', "out of paper"),
        ('{"jsonrpc":"2.0","id":ID,"error":{"code":7}}', "without a message"),
        ('{"jsonrpc":"2.0","id":"ID","result":"done"}', "not an object"),
        ('{"jsonrpc":"2.0","id":ID}', "not an object"),
        ('{"result":{"text":"two\nlines"},"jsonrpc":"2.0","id":ID}', "not valid JSON"),
    ],
)
def test_a_reply_beyond_mending_fails_its_call_at_once(stdio, line, words):
    assert words in stdio.reply(stdio.begin_call("s__scribble", line=line))["error"]["message"]
