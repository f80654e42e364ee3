"""Rules that are misspelt or misplaced, and what clients add to an entry."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp.config.entries import OAuthClient, Program, Remote, ServerEntry, ToolFilter
from router_mcp.config.loading import load_config
from router_mcp.config.rules import entry_rules
from router_mcp.errors import InputError

X = {"command": "x"}
URL = "https://example.com/mcp"


@pytest.fixture
def load(tmp_path):
    def load(document, name="servers.json", **environ):
        (path := tmp_path / name).write_text(json.dumps(document))
        return load_config([path], environ)

    return load


@pytest.fixture
def entry(load):
    return lambda raw, **environ: load({"mcpServers": {"a": raw}}, **environ).servers["a"]


@pytest.mark.parametrize(
    "rule",
    [
        *({key: ["t"]} for key in ("Deny", "deny ", "exclude_tools", "disallowedTools", "blocked-tools", "denyList")),
        *({key: {"deny": ["t"]}} for key in ("tools", "router", "permissions", "toolFilter")),
        {"tools": {"t": False}},
        {"tools": {"t": {"enabled": False}}},
        {"include_tools": ["u"]},
        {"tools": {"include": ["u"]}},
    ],
    ids=json.dumps,
)
def test_a_plain_rule_in_an_entry_is_obeyed(entry, rule):
    parsed = entry(X | rule)
    assert (parsed.problem, parsed.filter.permits("t"), parsed.filter.permits("u")) == (None, False, True)


def test_other_spellings_of_ask_read_only_and_disabled(entry):
    parsed = entry(X | {"Ask": ["t"], "readOnlyTools": ["r"], "tools": {"u": {"approval_mode": "prompt"}}})
    assert (parsed.ask, parsed.read_only) == (("t", "u"), ("r",))
    assert entry(X | {"default_tools_approval_mode": "prompt"}).ask == ("*",)
    assert [bool(entry(X | off).skipped) for off in ({"Disabled": True}, {"enable": False})] == [True, True]


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        *(({key: ["t"]}, 'did you mean "deny"') for key in ("denny", "dney", "deni", "exludeTools")),
        ({"alow": ["t"]}, 'did you mean "allow"'),
        ({"aks": ["t"]}, 'did you mean "ask"'),
        ({"disabeld": True}, 'did you mean "disabled"'),
        ({"Deny": "t"}, "must be a list"),
        ({"readOnly": True}, "must be a list"),
        ({"permissions": {"allow": ["t"]}}, "unclear"),
        ({"allow": ["t"], "include_tools": ["u"]}, "two different lists"),
    ],
)
def test_an_unclear_rule_fails_its_server_alone(load, rule, advice):
    servers = load({"mcpServers": {"a": X | rule, "b": X}}).servers
    assert (servers["a"].target, servers["b"].target) == (None, Program("x"))
    assert advice in servers["a"].problem


def test_keys_that_are_no_rules_change_nothing(entry):
    lists = "alwaysAllow autoApprove allowedHosts allowedDirectories excludeTags tags task tasks inputs dependencies"
    others = {"dev": {"watch": "*"}, "trust": True, "required": True, "hidden": False, "config": "c", "id": "i"}
    assert entry(X | {key: ["t"] for key in lists.split()} | others) == ServerEntry(key="a", target=Program("x"))


@pytest.mark.parametrize(
    "document",
    [
        {"deny": ["t"]},
        {"excludeTools": ["t"]},
        {"allow": ["u"]},
        {"Router": {"deny": ["t"]}},
        {"routr": {"deny": ["t"]}},
        {"router": {"Deny": ["t"]}},
        {"permissions": {"deny": ["mcp__a__t"], "allow": ["Bash"]}, "allowedTools": ["Bash"]},
        {"mcpServers": {"a": X, "deny": ["t"]}},
        {"mcpServers": {"a": X, "router": {"deny": ["t"]}}},
    ],
    ids=json.dumps,
)
def test_a_rule_outside_the_router_object_is_obeyed(load, document):
    config = load({"mcpServers": {"a": X}} | document)
    permitted = [all(each.permits(name, f"a__{name}") for each in config.options.filters) for name in "tu"]
    assert (list(config.servers), permitted) == (["a"], [False, True])


def test_a_misspelt_rule_for_all_servers_is_refused(load):
    with pytest.raises(InputError, match='"denny"; did you mean "deny"'):
        load({"mcpServers": {"a": X}, "denny": ["t"]})


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from(["deny", "excludeTools", "disabled_tools"]), st.integers(1, 13), st.sampled_from("aeinstz"))
def test_no_slip_of_one_letter_goes_unnoticed(key, place, letter):
    place = min(place, len(key) - 1)
    head, tail = key[:place], key[place + 1 :]
    for slip in (head + tail, head + letter + tail, head + letter + key[place:]):
        try:
            rules = entry_rules({slip: ["t"]})
        except InputError:
            continue
        assert rules.deny == ("t",), slip


def test_a_deny_rule_knows_a_tool_by_the_name_that_clients_show():
    assert not ToolFilter(deny=("files_delete",)).permits("files.delete")


def test_opencode(load, tmp_path):
    (tmp_path / "key").write_text("from-a-file")
    servers = {
        "a": {"type": "local", "command": ["x", "${OWN}"], "environment": {"K": "{env:A}"}, "timeout": 3000},
        "b": {"type": "remote", "url": URL, "headers": {"K": "{file:key}"}, "oauth": {"scope": "r w"}},
        "c": {"enabled": False},
    }
    a, b, c = load({"mcp": servers}, "opencode.json", A="alpha").servers.values()
    assert (a.target, a.call_timeout_seconds) == (Program("x", ("${OWN}",), {"K": "alpha"}, str(tmp_path)), 3)
    assert b.target == Remote(URL, False, {"K": "from-a-file"}, OAuthClient(scopes=("r", "w")))
    assert c.skipped


def test_clines_nested_entries(entry):
    assert entry({"transport": {"type": "stdio", "command": "x", "args": ["1"]}}).target == Program("x", ("1",))
    transport = {"type": "sse", "url": URL, "headers": {"K": "${process.env.A}"}}
    remote = entry({"transport": transport, "oauthClient": {"clientId": "c"}, "oauth": {"tokens": {}}}, A="alpha")
    assert remote.target == Remote(URL, True, {"K": "alpha"}, OAuthClient("c"))


def test_vs_code_expands_a_tilde_and_appends_to_the_path(load, entry):
    raw = {"command": "x", "args": ["~/notes", "a~b"], "env": {"PATH": "/more"}}
    in_editor, elsewhere = load({"servers": {"a": raw}}, PATH="/bin").servers["a"], entry(raw, PATH="/bin")
    assert in_editor.target == Program("x", (f"{Path.home()}/notes", "a~b"), {"PATH": f"/bin{os.pathsep}/more"})
    assert elsewhere.target == Program("x", ("~/notes", "a~b"), {"PATH": "/more"})
    assert in_editor.digest(with_credentials=True) == elsewhere.digest(with_credentials=True)


def test_programs_inherit_all_but_the_routers_variables_and_each_others_secrets(load):
    servers = {"a": X | {"env": {"K": "${A_TOKEN}"}}, "b": X, "c": X | {"args": ["-e", "A_TOKEN"]}}
    environ = {"A_TOKEN": "a-secret", "KUBECONFIG": "/k", "ROUTER_MCP_TOKEN": "ours", "PATH": "/bin"}
    loaded = load({"mcpServers": servers, "router": {"env_vars": ["*"]}}, **environ).servers
    assert [sorted(each.target.env) for each in loaded.values()] == [
        ["K", "KUBECONFIG"],
        ["KUBECONFIG"],
        ["A_TOKEN", "KUBECONFIG"],
    ]
    plain = ServerEntry(key="b", target=Program("x"))
    assert loaded["b"].digest(with_credentials=True) == plain.digest(with_credentials=True)


def test_a_sign_in_that_only_the_client_can_do_is_named(entry):
    assert "authProviderType" in entry({"httpUrl": URL, "authProviderType": "google_credentials"}).warnings[0]


def test_yaml_is_named_as_unsupported(tmp_path):
    (path := tmp_path / "config.yaml").write_text("extensions:\n  git:\n    cmd: uvx\n")
    with pytest.raises(InputError, match="Continue and Goose use, is not supported"):
        load_config([path])
