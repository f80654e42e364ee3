"""OAuth, with the test playing the user's browser."""

import asyncio
import hashlib
import json
import os
import shlex
import socket
import ssl
import stat
import subprocess
import urllib.request

import pytest
from mcp.client.oauth import FileOAuthStore, OAuthApp, authorize_in_browser

from tests.mocks.clients import StdioClient, fetch, text_of
from tests.mocks.processes import DEADLINE, ROUTER, HttpMock, command, environment, eventually, write_config
from tests.mocks.proxy import Proxy, without_proxies


def browse(url, proxies=None, context=None):
    handlers = urllib.request.ProxyHandler(proxies or {}), urllib.request.HTTPSHandler(context=context)
    urllib.request.build_opener(*handlers).open(url, timeout=DEADLINE).close()


def log_in(folder, config, key, env=None, **browser):
    arguments = [*ROUTER, "login", key, "--upstream", config, "--no-browser"]
    with subprocess.Popen(arguments, env=environment(folder, **env or {}), stdout=subprocess.PIPE, text=True) as login:
        try:
            browse(login.stdout.readline().split()[-1], **browser)
            assert login.wait(DEADLINE) == 0
            assert "Signed in" in login.stdout.read()
        finally:
            login.kill()


def log_in_as_release_0_2_0_did(folder, remote):
    app = OAuthApp("router-mcp", store=FileOAuthStore(folder / "state/tokens", encryption_key=None))
    auth = app.auth(remote.url, user_id="local")
    asyncio.run(authorize_in_browser(auth, open_url=lambda url: asyncio.to_thread(browse, url)))
    (logins := folder / "state/logins").mkdir()
    name = hashlib.sha256(remote.url.encode()).hexdigest()[:32]
    (logins / f"{name}.json").write_text(json.dumps({"version": 1, "issuer": remote.base}))


def grant(client, key):
    """What the mock has granted to the token that it was sent. Its accounts are numbered as they sign in."""
    return json.loads(client.about(key)["headers"].get("grant", "{}"))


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


def test_entries_with_one_url_keep_their_own_logins_and_an_old_one_serves_the_rest(tmp_path, monkeypatch):
    for name in without_proxies(os.environ):
        monkeypatch.delenv(name)
    with HttpMock(oauth=True, needs={"count": "write"}) as remote:
        log_in_as_release_0_2_0_did(tmp_path, remote)
        fetch(f"{remote.base}/expire")
        servers = {key: {"url": remote.url, "oauth_resource": "https://api.test/"} for key in ("work", "home", "spare")}
        config = write_config(tmp_path, servers)
        with StdioClient(tmp_path, config) as client:
            assert [grant(client, key)["account"] for key in servers] == [1, 1, 1]

            refusal = text_of(client.call("work__count"))
            assert "scope write" in refusal and "router-mcp login work" in refusal
            log_in(tmp_path, config, "work")
            assert text_of(client.call("work__count")) == "1"
            assert (grant(client, "work")["scope"], grant(client, "work")["resource"]) == (
                "read write",
                "https://api.test/",
            )
            log_in(tmp_path, config, "home")
            assert [grant(client, key)["account"] for key in servers] == [2, 3, 1]
            assert grant(client, "home")["scope"] == "read"

            command(tmp_path, "login", "work", "--upstream", config, "--forget")
            assert "router-mcp login work" in text_of(client.call("work__about"))
            assert [grant(client, key)["account"] for key in ("home", "spare")] == [3, 1]
            command(tmp_path, "login", "spare", "--upstream", config, "--forget")
            assert "router-mcp login spare" in text_of(client.call("spare__about"))
            assert grant(client, "home")["account"] == 3


def test_a_connection_that_needed_no_login_takes_one_up_and_loses_no_call(tmp_path):
    with HttpMock(oauth=True, open=True) as remote:
        config = write_config(tmp_path, {"crm": {"url": remote.url}})
        with StdioClient(tmp_path, config) as client:
            running = client.begin_call("crm__wait")
            eventually(lambda: client.about("crm")["waiting"])
            log_in(tmp_path, config, "crm")
            assert grant(client, "crm")["account"] == 1
            assert client.about("crm")["methods"].count("initialize") == 1
            assert not client.is_answered(running)
            client.cancel(running)
            eventually(lambda: client.log.count("ready:") == 2)
            assert client.about("crm")["methods"].count("initialize") == 2


def test_the_callback_comes_to_a_fixed_port(tmp_path):
    with HttpMock(oauth=True) as remote:
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            config = write_config(tmp_path, {"crm": {"url": remote.url, "oauth": {"callbackPort": port}}})
            refused = command(tmp_path, "login", "crm", "--upstream", config, "--no-browser")
            assert (refused.returncode, f"port, {port}, is in use" in refused.stderr) == (1, True)
        log_in(tmp_path, config, "crm")
        with StdioClient(tmp_path, config) as client:
            assert grant(client, "crm")["redirect_uri"] == f"http://localhost:{port}/callback"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_login_and_its_refresh_go_through_the_proxy(tmp_path, monkeypatch, scheme):
    certificate = tmp_path / "far.pem"
    request = shlex.split("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=far.test")
    names = ["-addext", "subjectAltName=DNS:far.test"]
    subprocess.run([*request, *names, "-keyout", certificate, "-out", certificate], check=True, capture_output=True)
    for name in without_proxies(os.environ):
        monkeypatch.delenv(name)
    with HttpMock(oauth=True, certificate=certificate) as remote, Proxy() as proxy:
        base = f"https://far.test:{remote.port}"
        env = {"HTTPS_PROXY": f"{scheme}://{proxy.address}", "SSL_CERT_FILE": str(certificate)}
        browser = {"proxies": {"https": proxy.address}, "context": ssl.create_default_context(cafile=certificate)}
        config = write_config(tmp_path, {"crm": {"url": f"{base}/mcp"}})
        log_in(tmp_path, config, "crm", env, **browser)
        browse(f"{base}/expire", **browser)
        with StdioClient(tmp_path, config, env=env) as client:
            assert text_of(client.call("crm__count")) == "1"
