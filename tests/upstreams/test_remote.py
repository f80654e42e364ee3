"""Servers at a URL."""

import contextlib
import json
import stat
import subprocess
import urllib.request

import pytest

from tests.mocks.clients import StdioClient, fetch, text_of
from tests.mocks.processes import DEADLINE, ROUTER, HttpMock, command, environment, eventually, tool, write_config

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
        "untyped_sse": {},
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
        "wrong_path": {"url": f"{mocks['modern'].base}/elsewhere"},
    }
    with StdioClient(folder, servers, "--verbose", env={"TOKEN": TOKEN}) as client:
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
    ],
)
def test_a_refusal_names_the_fix_and_no_secret(client, key, advice):
    assert advice in client.wait_for(key, "down")["problem"]
    for secret in (TOKEN, "wrong-token-1234", "query-secret-99"):
        assert secret not in client.log + str(client.servers())


def log_in(folder, config, key):
    """Plays the user's browser."""
    arguments = [*ROUTER, "login", key, "--upstream", config, "--no-browser"]
    with subprocess.Popen(arguments, env=environment(folder), stdout=subprocess.PIPE, text=True) as login:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(login.stdout.readline().split()[-1]):
            pass
        assert "Signed in" in login.communicate(timeout=DEADLINE)[0]


def test_oauth_happens_only_on_command_and_two_routers_share_one_refresh(tmp_path):
    with HttpMock(oauth=True) as remote:

        def counts(path="counts"):
            return json.loads(fetch(f"{remote.base}/{path}")[1])

        config = write_config(tmp_path, {"crm": {"url": remote.url}})
        with StdioClient(tmp_path, config) as one, StdioClient(tmp_path, config) as two:
            assert "router-mcp login crm" in text_of(one.call("crm__count"))
            assert counts()["authorizations"] == 0

            log_in(tmp_path, config, "crm")
            for client in (one, two):
                client.wait_for("crm")
            stored = [path for name in ("tokens", "logins") for path in (tmp_path / "state" / name).iterdir()]
            assert {stat.S_IMODE(path.stat().st_mode) for path in stored} == {0o600}

            counts("expire")
            calls = [(client, client.begin_call("crm__count")) for client in (one, two, one, two)]
            assert sorted(text_of(client.reply(number)["result"]) for client, number in calls) == ["1", "2", "3", "4"]
            assert counts() == {"authorizations": 1, "refreshes": 1, "reused": 0}

            counts("revoke")
            assert "router-mcp login crm" in text_of(one.call("crm__count"))
            assert counts()["authorizations"] == 1
            assert "access-" not in one.log
        assert "Signed out" in command(tmp_path, "login", "crm", "--upstream", config, "--forget").stdout


def test_oauth_with_a_client_that_was_registered_by_hand(tmp_path):
    with HttpMock(oauth=True, client="my-id:my-secret") as remote:
        entry = {"url": remote.url, "auth": {"CLIENT_ID": "my-id", "CLIENT_SECRET": "my-secret"}}
        config = write_config(tmp_path, {"crm": entry, "bare": {"url": remote.url}})
        refused = command(tmp_path, "login", "bare", "--upstream", config, "--no-browser")
        assert (refused.returncode, '"client_id"' in refused.stderr) == (2, True)
        log_in(tmp_path, config, "crm")
        fetch(f"{remote.base}/expire")
        with StdioClient(tmp_path, {"crm": entry}) as client:
            assert text_of(client.call("crm__count")) == "1"
