"""Servers at a URL."""

import contextlib
import os

import pytest

from tests.mocks.clients import StdioClient, text_of
from tests.mocks.processes import HttpMock, eventually, tool
from tests.mocks.proxy import Proxy, without_proxies

REGIONAL = tool(
    "regional", inputSchema={"type": "object", "properties": {"r": {"type": "string", "x-mcp-header": "R"}}}
)
TOKEN = "right-token-1234"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("remote")


@pytest.fixture(scope="module")
def mocks(folder):
    options = {
        "says_404": {"journal": folder / "journal"},
        "says_400": {"forgotten_status": 400},
        "modern": {"era": "modern", "tools": [{**REGIONAL, "name": "about"}]},
        "sse": {},
        "untyped_sse": {"holds_posts": True},
        "json": {"style": "json", "redirects": {"/old": "/mcp", "/away": "http://elsewhere.test/mcp"}},
        "resumed": {"style": "resumed"},
        "guarded": {"token": TOKEN},
    }
    with contextlib.ExitStack() as stack:
        yield {key: stack.enter_context(HttpMock(**each)) for key, each in options.items()}


@pytest.fixture(scope="module")
def client(folder, mocks):
    guarded = mocks["guarded"].url
    servers = {key: {"url": each.url} for key, each in mocks.items()} | {
        "sse": {"type": "sse", "url": f"{mocks['sse'].base}/sse"},
        "untyped_sse": {"url": f"{mocks['untyped_sse'].base}/sse"},
        "with_header": {"url": guarded, "headers": {"Authorization": "Bearer ${TOKEN}", "X-Team": "${TEAM:-blue}"}},
        "with_variable": {"url": guarded, "bearer_token_env_var": "TOKEN"},
        "wrong_token": {
            "url": f"{guarded}?key=query-secret-99",
            "headers": {"Authorization": "Bearer wrong-token-1234"},
        },
        "unset": {"url": guarded, "headers": {"Authorization": "Bearer ${NOT_SET_ANYWHERE}"}},
        "moved": {"url": f"{mocks['json'].base}/old"},
        "moved_away": {"url": f"{mocks['json'].base}/away"},
        "wrong_path": {"url": f"{mocks['modern'].base}/elsewhere"},
    }
    with StdioClient(folder, servers, "--verbose", env={"TOKEN": TOKEN}, parse_float=str) as client:
        yield client


@pytest.mark.parametrize("key", ["says_404", "says_400", "modern", "sse", "untyped_sse"])
def test_a_restart_that_forgets_the_session_costs_no_call(client, mocks, key):
    assert [text_of(client.call(f"{key}__count")) for _ in range(2)] == ["1", "2"]
    mocks[key].stop()
    mocks[key].start()
    calls = [client.begin_call(f"{key}__count") for _ in range(3)]
    assert sorted(text_of(client.reply(number)["result"]) for number in calls) == ["1", "2", "3"]


@pytest.mark.parametrize("key", ["says_404", "modern", "sse"])
def test_twenty_megabytes_pass_whole(client, key):
    assert len(text_of(client.call(f"{key}__big", size=20_000_000))) == 20_000_000


def test_a_call_whose_outcome_is_unknown_is_not_repeated(client, mocks, folder):
    assert "may or may not have taken effect" in text_of(client.call("says_404__die"))
    assert "can't be reached" in client.wait_for("says_404", "down")["problem"]
    assert "nothing was run" in text_of(client.call("says_404__count"))
    mocks["says_404"].stop()
    mocks["says_404"].start()
    assert eventually(lambda: text_of(client.call("says_404__count")) == "1")
    assert (folder / "journal").read_text().splitlines().count("die") == 1


def test_an_sse_server_that_dies_under_a_post_fails_that_call_without_a_traceback(client, mocks):
    assert "may or may not have taken effect" in text_of(client.call("untyped_sse__die"))
    mocks["untyped_sse"].stop()
    mocks["untyped_sse"].start()
    assert eventually(lambda: text_of(client.call("untyped_sse__count")) == "1")
    assert "Traceback" not in client.log


@pytest.mark.parametrize("key", ["resumed", "moved"])
def test_a_reply_is_followed_to_where_the_server_has_put_it(client, key):
    assert client.call(f"{key}__echo", a=1)["structuredContent"]["arguments"] == {"a": 1}


@pytest.mark.parametrize("key", ["says_404", "json", "sse"])
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ('"result": {"content": [{"type": "text", "text": "cut \\ud83d"}]}', "cut "),
        ('"result": {"content": [{"type": "text", "text": "Latin \xe9"}]}', "Latin "),
        ('"error": "no such row"', "no such row"),
        ('"result": 7', "can't pass on the server's reply"),
        ('"result": {"content": [', "can't pass on the server's reply"),
        ('"result": {"a": ' + "[" * 500 + "]" * 500 + "}", "can't pass on the server's reply"),
    ],
    ids=["half an emoji", "not UTF-8", "bare error", "no object", "cut off", "too deep"],
)
def test_a_flawed_reply_is_mended_or_fails_its_call_at_once(client, key, reply, said):
    number = client.begin_call(f"{key}__give", result={"raw": f'{{"jsonrpc": "2.0", "id": ID, {reply}}}'})
    assert said in str(client.reply(number))
    assert client.servers()[key]["state"] == "ready"


@pytest.mark.parametrize("key", ["says_404", "json", "sse"])
def test_numbers_come_back_as_they_were_written(client, key):
    numbers = ["1234567890.123456789012", "1e400", "19.90"]
    result = f'{{"content": [], "structuredContent": {{"n": [{", ".join(numbers)}]}}}}'
    given = client.call(f"{key}__give", result={"raw": f'{{"jsonrpc": "2.0", "id": ID, "result": {result}}}'})
    assert given["structuredContent"] == {"n": numbers}


@pytest.mark.parametrize("key", ["says_404", "modern", "sse"])
def test_progress_and_cancellation_reach_their_call(client, key):
    number = client.begin_call(f"{key}__wait", {"progressToken": key})
    eventually(lambda: any(each["progressToken"] == key for each in client.heard("progress")))
    assert client.about(key)["waiting"] == 1
    client.cancel(number)
    eventually(lambda: client.about(key)["waiting"] == 0)


@pytest.mark.parametrize("key", ["says_400", "modern", "sse"])
def test_a_change_that_belongs_to_no_request_is_heard(client, key):
    client.call(f"{key}__change", tools=[{**REGIONAL, "name": "about"}, tool("brand_new")])
    eventually(lambda: f"{key}__brand_new" in client.names(key))


def test_a_proxy_carries_all_but_loopback(tmp_path):
    with HttpMock() as remote, HttpMock() as older, Proxy() as proxy:
        servers = {
            "near": {"url": remote.url},
            "far": {"url": remote.url.replace("127.0.0.1", "far.test")},
            "older": {"type": "sse", "url": f"http://older.test:{older.port}/sse"},
        }
        env = without_proxies(os.environ) | {"ALL_PROXY": f"socks5://{proxy.address}"}
        with StdioClient(tmp_path, servers, env=env) as client:
            assert [text_of(client.call(f"{key}__count")) for key in servers] == ["1", "2", "1"]
    assert set(proxy.hosts) == {"far.test", "older.test"}


def test_headers_and_tokens_are_sent(client):
    assert client.about("with_header")["headers"]["x-team"] == "blue"
    assert client.about("with_variable")["headers"]["authorization"] == f"Bearer {TOKEN}"


def test_a_modern_server_gets_its_routing_headers(client):
    headers = client.call("modern__about", r="Zürich\r\nX: y")["structuredContent"]["headers"]
    assert (headers["mcp-method"], headers["mcp-name"]) == ("tools/call", "about")
    assert headers["mcp-param-r"] == "=?base64?WsO8cmljaA0KWDogeQ==?="


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        ("guarded", "router-mcp login guarded"),
        ("wrong_token", "check the token"),
        ("unset", "NOT_SET_ANYWHERE is not set"),
        ("wrong_path", "HTTP 404; check the URL"),
        ("moved_away", "a redirect that can't be followed safely"),
    ],
)
def test_a_refusal_names_the_fix_and_no_secret(client, key, advice):
    assert advice in client.wait_for(key, "down")["problem"]
    for secret in (TOKEN, "wrong-token-1234", "query-secret-99"):
        assert secret not in client.log + str(client.servers())


@pytest.mark.parametrize("key", ["says_404", "modern", "sse"])
def test_numbers_go_out_as_they_were_written(client, key):
    arguments = '{"n":[1234567890.123456789012,1e400,19.90]}'
    params = f'{{"name": "call_tool", "arguments": {{"name": "{key}__about", "arguments": {arguments}}}}}'
    client.write(f'{{"jsonrpc": "2.0", "id": "{key}", "method": "tools/call", "params": {params}}}\n'.encode())
    assert arguments in client.reply(key)["result"]["structuredContent"]["headers"]["body"]
