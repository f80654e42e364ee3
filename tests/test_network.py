import os
import socket
import subprocess
import sys

import httpx2
import pytest

from router_mcp.network import http_client, proxy_for
from tests.mocks.proxy import Proxy, without_proxies


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in without_proxies(os.environ):
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    "host", ["localhost", "LocalHost.", "a.localhost", "127.0.0.1", "127.9.9.9", "127.1", "[::1]", "[::ffff:127.0.0.1]"]
)
def test_loopback_is_never_proxied(monkeypatch, host):
    monkeypatch.setenv("ALL_PROXY", "proxy.test:1")
    assert proxy_for(httpx2.URL(f"http://{host}:8000/mcp")) is None
    assert proxy_for(httpx2.URL("http://localhost.example.test/")) == "http://proxy.test:1"


@pytest.mark.parametrize(
    ("exceptions", "spared", "proxied"),
    [
        ("corp.test", "a.corp.test", "acorp.test"),
        ("x.test, .Corp.test", "corp.test", "corp.test.other.test"),
        ("*.corp.test", "a.corp.test", "other.test"),
        ("corp.test:443", "corp.test", "corp.test:8443"),
        ("https://corp.test,http://other.test", "corp.test", "other.test"),
        ("192.0.2.0/25", "192.0.2.7", "192.0.2.200"),
        ("2001:db8::/48,[,:x,.", "[2001:db8::1]", "[2001:db8:1::1]"),
        ("[2001:db8::1]", "[2001:db8::1]", "[2001:db8::2]"),
    ],
)
def test_no_proxy_is_read_as_people_write_it(monkeypatch, exceptions, spared, proxied):
    monkeypatch.setenv("https_proxy", "socks://proxy.test:1/")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert proxy_for(httpx2.URL(f"https://{spared}/")) is None
    assert proxy_for(httpx2.URL(f"https://{proxied}/")) == "socks5://proxy.test:1/"


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
def test_the_proxy_is_chosen_again_after_a_redirect(monkeypatch, http_server, scheme):
    far = http_server(lambda request: (200, {}, b"there")).replace("127.0.0.1", "far.test")
    near = http_server(lambda request: (302, {"Location": f"{far}/file"}, b""))
    with Proxy() as proxy, http_client(httpx2.Client, follow_redirects=True) as client:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
        assert (client.get(near).text, proxy.hosts) == ("there", ["far.test"])


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("socks4://me:sesame@{}", "can't be used"),
        ("http://me:sesame/x@{}", "can't be used"),
        ("http://me:sesame@{}", "through the proxy 127.0.0.1"),
        ("socks5://me:sesame@{}", "through the proxy 127.0.0.1"),
    ],
)
def test_a_bad_proxy_fails_only_the_requests_that_need_it(monkeypatch, http_server, value, said):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", value.format(f"127.0.0.1:{closed.getsockname()[1]}"))
        with http_client(httpx2.Client) as client:
            assert client.get(http_server(lambda request: (200, {}, b"here"))).text == "here"
            with pytest.raises(httpx2.ProxyError, match=said) as failure:
                client.get("http://far.test/")
    assert "sesame" not in str(failure.value)


def test_importing_it_loads_no_http_library():
    check = "import sys, router_mcp.network; sys.exit('httpx2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
