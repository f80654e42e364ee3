"""OAuth settings, and the digests that name stored logins."""

import json

import pytest

from router_mcp.config.entries import Program, Remote, ServerEntry
from router_mcp.config.loading import load_config

URL = "https://example.com/mcp"


@pytest.fixture
def entry(tmp_path):
    def entry(**raw):
        (path := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"a": {"url": URL, **raw}}}))
        return load_config([path], {}).servers["a"]

    return entry


@pytest.mark.parametrize(
    ("kind", "oauth", "address"),
    [
        ("http", {"callbackPort": 3118}, "http://localhost:3118/callback"),
        ("remote", {"callbackPort": 3118}, "http://127.0.0.1:3118/mcp/oauth/callback"),
        # `codex mcp add` prints this path for the URL.
        ("http", {"callback_port": 3118}, "http://127.0.0.1:3118/callback/w9gKTtkB7gWy"),
        ("http", {"callback_port": 3118, "callback_url": "http://127.0.0.1/cb"}, "http://127.0.0.1:3118/cb"),
        ("http", {"callbackPort": 3118, "redirectUri": "http://localhost:1/own"}, "http://localhost:1/own"),
        ("http", {"callback_url": "http://127.0.0.1/cb"}, "http://127.0.0.1:0/cb"),
        ("http", {}, None),
    ],
)
def test_a_callback_port_gives_the_address_that_the_client_registered(entry, kind, oauth, address):
    assert entry(type=kind, oauth=oauth).target.oauth.redirect_uri == address


@pytest.mark.parametrize("port", [65536, 1.5, -1, "http"])
def test_what_is_no_port_fails_the_server(entry, port):
    assert "callbackPort" in entry(oauth={"callbackPort": port}).problem


def test_a_resource_is_read_and_is_part_of_the_credentials(entry):
    plain, other = entry(), entry(oauth_resource="https://api.example.com")
    assert (plain.target.oauth.resource, other.target.oauth.resource) == (None, "https://api.example.com")
    assert plain.digest(with_credentials=True) != other.digest(with_credentials=True)


def test_digests_are_those_of_release_0_2_0():
    entries = [ServerEntry(key="a", target=target) for target in (Remote(URL), Program("x", ("y",), {"K": "v"}))]
    assert [entry.digest(with_credentials=whole) for entry in entries for whole in (True, False)] == [
        "5f855b4ca397e6134a9b7897e2180228",
        "bb233533a3db506dd7840620c5f645c9",
        "88468a9ae7c4a802b922a2288da1e4c4",
        "181b6de04047af0f945efdfebd3a1ac1",
    ]
