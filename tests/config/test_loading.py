"""Every client's dialect."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp.config.entries import OAuthClient, Program, Remote, ToolFilter
from router_mcp.config.loading import load_config
from router_mcp.errors import InputError
from router_mcp.selection.settings import Fallback, Settings

ENVIRON = {"A": "alpha", "EMPTY": ""}
URL = "https://example.com/mcp"


@pytest.fixture
def load(tmp_path):
    def load(document, name="servers.json"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(document if isinstance(document, str) else json.dumps(document))
        return load_config([path], ENVIRON)

    return load


@pytest.fixture
def entry(load):
    return lambda raw, name="servers.json": load({"mcpServers": {"s": raw}}, name).servers["s"]


def test_claude_desktop_and_cline(load):
    raw = {"command": "npx", "args": ["-y", 8], "env": {"PORT": 80, "ON": True}, "autoApprove": [], "timeout": 3600}
    servers = load({"preferences": {}, "mcpServers": {"a": raw, "b": {"type": "streamableHttp", "url": URL}}}).servers
    assert servers["a"].target == Program("npx", ("-y", "8"), {"PORT": "80", "ON": "true"})
    assert (servers["a"].call_timeout_seconds, servers["b"].target) == (3600, Remote(URL))


def test_claude_code_lays_the_current_project_over_the_user(load):
    project = {"mcpServers": {"a": {"command": "local", "timeout": 90_000}}, "disabledMcpServers": ["b"]}
    projects = {str(Path.cwd()): project, "/elsewhere": {"mcpServers": {"c": {"command": "x"}}}}
    servers = load({"mcpServers": {"a": {"command": "user"}, "b": {"command": "x"}}, "projects": projects}).servers
    assert (servers["a"].target.command, servers["a"].call_timeout_seconds) == ("local", 90)
    assert (list(servers), servers["b"].target) == (["a", "b"], None)


def test_vs_code(load, tmp_path):
    (tmp_path / ".env").write_bytes('# keys\r\nexport FROM_FILE="one two"\r\nBOTH=file\r\n'.encode("utf-16"))
    text = """{ // comment
      "inputs": [{"id": "api-key"}],
      "servers": {
        "a": {"type": "stdio", "command": "x", "args": ["${workspaceFolder}${/}src", "${workspaceFolderBasename}"],
              "envFile": "${workspaceFolder}/.env", "env": {"BOTH": "entry", "GONE": null}, "sandboxEnabled": true,},
        "b": {"type": "http", "url": "https://example.com", "headers": {"Key": "${input:api-key}"}},
      }}"""
    servers = load(text, ".vscode/mcp.json").servers
    env = {"FROM_FILE": "one two", "BOTH": "entry", "GONE": None}
    assert servers["a"].target == Program("x", (str(tmp_path / "src"), tmp_path.name), env, str(tmp_path))
    assert "sandbox" in servers["a"].warnings[0]
    assert "ROUTER_MCP_INPUT_API_KEY" in servers["b"].problem
    assert list(load({"mcp": {"servers": {"in_settings": {"command": "x"}}}}).servers) == ["in_settings"]


def test_cursor_and_windsurf(entry, tmp_path):
    (tmp_path / "key.txt").write_text("from-a-file\n")
    raw = {"serverUrl": URL, "headers": {"Key": "${file:key.txt}"}, "auth": {"CLIENT_ID": "${env:A}", "scopes": ["r"]}}
    assert entry(raw).target == Remote(URL, False, {"Key": "from-a-file"}, OAuthClient("alpha", scopes=("r",)))
    assert entry({"command": "${userHome}/x"}).target.command == f"{Path.home()}/x"


def test_zed(load):
    raw = {
        "old": {"command": {"path": "x", "args": ["1"], "env": {"K": "v"}}, "timeout": 7200},
        "off": {"command": "x", "enabled": False},
        "extension": {"settings": {}},
    }
    servers = load({"theme": "One", "context_servers": raw}, "settings.json").servers
    assert (servers["old"].target, servers["old"].call_timeout_seconds) == (Program("x", ("1",), {"K": "v"}), 7200)
    assert ["disabled" in servers["off"].skipped, "extension" in servers["extension"].skipped] == [True, True]


def test_gemini(load):
    raw = {
        "a": {"command": "x", "args": ["$A/%A%/$UNSET"], "includeTools": ["t", "u"], "excludeTools": ["u"]},
        "b": {"httpUrl": URL, "timeout": 30_000},
        "c": {"command": "x"},
        "d": {"command": "x"},
    }
    document = {"mcp": {"allowed": ["a", "b", "c"], "excluded": ["c"]}, "mcpServers": raw}
    servers = load(document, ".gemini/settings.json").servers
    assert servers["a"].target.args == ("alpha/alpha/$UNSET",)
    assert [servers["a"].filter.permits(name) for name in "tuv"] == [True, False, False]
    assert (servers["b"].call_timeout_seconds, servers["c"].target, servers["d"].target) == (30, None, None)


def test_codex(load):
    text = f"""
    model = "o"
    [mcp_servers.a]
    command = "x"
    env_vars = ["A", "UNSET"]
    enabled_tools = []
    startup_timeout_sec = 20
    tool_timeout_sec = 5
    [mcp_servers.a.env]
    PORT = 80
    [mcp_servers."b.c"]
    url = "{URL}"
    bearer_token_env_var = "A"
    http_headers = {{ One = "1" }}
    env_http_headers = {{ Two = "A" }}
    """
    local, remote = load(text, "config.toml").servers.values()
    assert (local.target.env, local.filter) == ({"A": "alpha", "PORT": "80"}, ToolFilter(allow=()))
    assert (local.startup_timeout_seconds, local.call_timeout_seconds) == (20, 5)
    assert remote.target.headers == {"One": "1", "Two": "alpha", "Authorization": "Bearer alpha"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, "alpha") for text in ("${A}", "${env:A}", "$A", "%A%", "${A:-x}")),
        *((text, "x") for text in ("${B:-x}", "${EMPTY:-x}", "${env:B:-x}")),
        ("Bearer $A", "Bearer alpha"),
        ("$${A}", "${A}"),
        *((text, text) for text in ("pa$A$word", "100%A%", "${1}", "$")),
    ],
)
def test_variables(entry, text, value):
    assert entry({"command": "x", "env": {"K": text}}).target.env == {"K": value}


def test_a_shells_own_variables_are_left_to_it(entry):
    raw = {"command": "sh", "args": ["-c", "echo $A ${OWN}"], "env": {"OWN": "mine"}}
    assert entry(raw).target.args == ("-c", "echo $A mine")


@pytest.mark.parametrize(
    ("raw", "problem"),
    [
        ({"url": URL, "headers": {"K": "Bearer ${C}"}}, "the variable C is not set"),
        ({"command": "x", "env": {"K": "$C"}}, "the variable C is not set"),
        ({"command": "x", "envFile": "absent.env"}, "does not exist"),
        ({"command": "x", "args": "a b"}, '"args" must be a list'),
        ({"command": ["x"]}, '"command" must be text'),
        ({"command": "x", "args": ["\0"]}, "NUL"),
        ({"command": "x", "description": "\ud83d"}, "surrogate"),
        ({"command": "x", "disabled": "perhaps"}, "true or false"),
        ({"command": "x", "deny": "rm"}, '"deny" must be a list'),
        ({"url": "example.com"}, "must look like"),
        ({"url": "http://h:port"}, "must look like"),
        ({"type": "ws", "url": URL}, '"http" or "sse"'),
        ({"url": URL, "headers": {"K": "a\r\nEvil: 1"}}, "line break"),
        ({"url": URL, "headersHelper": "get.sh"}, "headersHelper"),
        ("npx thing", "expected an object"),
    ],
)
def test_a_bad_entry_fails_alone_and_says_why(load, raw, problem):
    servers = load({"mcpServers": {"bad": raw, "good": {"command": "x"}}}).servers
    assert problem in servers["bad"].problem
    assert (servers["bad"].target, servers["good"].target) == (None, Program("x"))


@pytest.mark.parametrize(
    ("raw", "own"),
    [
        ({"command": "C:\\Tools\\router-mcp.exe"}, True),
        ({"command": "uvx", "args": ["router-mcp@1.0", "--upstream", "x"]}, True),
        ({"command": "/usr/bin/python3.12", "args": ["-m", "router_mcp"]}, True),
        ({"command": "uvx", "args": ["mcp-server-git", "--repository", "/src/router-mcp"]}, False),
        ({"command": "uvx", "args": ["mcp-server-git", "--repository", "router-mcp"]}, False),
        ({"command": "uv", "args": ["--directory", "router-mcp", "run", "other"]}, False),
    ],
)
def test_the_routers_own_entry_is_recognised(entry, raw, own):
    assert (entry(raw).skipped == "it is the router itself") == own


def test_the_routers_options_and_several_files(tmp_path):
    fallback = {"url": "http://127.0.0.1:1/${A}", "api_key": "${A}", "below": 0.4}
    documents = [
        {"mcpServers": {"a": {"command": "x"}}, "router": {"version": 1, "caution": 0.2, "deny": ["rm"]}},
        {"mcpServers": {"a": {"command": "y"}}, "router": {"fallback": fallback, "deny": ["dd"]}},
    ]
    paths = [tmp_path / f"{number}.json" for number in range(2)]
    for path, document in zip(paths, documents, strict=True):
        path.write_text(json.dumps(document))
    config = load_config(paths, ENVIRON)
    expected = Fallback(url="http://127.0.0.1:1/alpha", api_key="alpha", below=0.4)
    assert config.options.settings == Settings(caution=0.2, fallback=expected)
    assert [each.deny for each in config.options.filters] == [("rm",), ("dd",)]
    assert (config.servers["a"].target.command, len(config.servers["a"].warnings)) == ("y", 1)


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ([], "expected an object"),
        ({"mcpservers": {}}, "lists no servers"),
        ({"mcpServers": []}, "must be an object"),
        ({"router": {"denny": []}}, 'did you mean "deny"'),
        ({"router": {"version": 2}}, "upgrade"),
        ({"router": {"caution": 7}}, "caution must be from 0"),
        ({"router": {"fallback": {"model": "m"}}}, "url must look like"),
        ({"mcpServers": {str(n): {} for n in range(501)}}, "more than 500"),
    ],
)
def test_a_file_that_cannot_be_used(load, document, complaint):
    with pytest.raises(InputError, match=rf"servers\.json.*{complaint}"):
        load(document)


FIELDS = "command args env cwd url type headers timeout tools deny examples oauth prefix enabled env_vars envFile"
WORDS = st.sampled_from([*FIELDS.split(), "${A}", "${C}", "${file:\0}", "~nobody", URL, "http://[", "\0", "\ud800", ""])
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(
    st.sampled_from([{"command": "x"}, {"url": URL}]),
    st.dictionaries(st.sampled_from(FIELDS.split()), JUNK, max_size=2),
)
def test_any_entry_gives_a_server_or_a_reason(tmp_path_factory, base, junk):
    (path := tmp_path_factory.getbasetemp() / "junk.json").write_text(json.dumps({"mcpServers": {"s": base | junk}}))
    entry = load_config([path], ENVIRON).servers["s"]
    assert [bool(entry.target), bool(entry.problem), bool(entry.skipped)].count(True) == 1
