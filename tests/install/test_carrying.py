"""Every client's rules go on holding after `install`, or the server stays where it is."""

import json
import sqlite3
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from router_mcp.cli.main import main
from router_mcp.config.documents import read_document
from router_mcp.config.loading import load_config
from router_mcp.install.clients import CLIENTS, config_path
from router_mcp.install.registration import installed_server_files
from router_mcp.install.review import review
from router_mcp.install.rulebooks.rulebook import tools_named
from tests.install.homes import X, entries_of, files_under, install, install_as_0_2_0, set_up, write
from tests.mocks.clients import StdioClient
from tests.mocks.processes import mock

CLAUDE, LOCAL = ".claude/settings.json", "work/.claude/settings.local.json"
POLICY, OWN_POLICY = ".gemini/policies/mine.toml", ".gemini/policies/router-mcp.toml"
VS_CODE = ".config/Code/User/settings.json"


def permissions(**lists):
    return {"permissions": lists}


def policies(*rules):
    return {
        "rule": [{"mcpName": "db", "toolName": "wipe", "decision": "deny", "priority": 5, **each} for each in rules]
    }


def hook(matcher, command="guard"):
    return {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}


def zed(**decisions):
    tools = {f"mcp:db:{tool}": {"default": decision} for tool, decision in decisions.items()}
    return {"agent": {"tool_permissions": {"default": "confirm", "tools": tools}}}


def options():
    [path] = installed_server_files()
    return read_document(path)["router"]


def verdicts():
    return [verdict for path in installed_server_files() for verdict, _ in review(path)]


DENIALS = {
    "claude code": ("claude-code", {CLAUDE: permissions(deny=["mcp__db__wipe"], allow=["mcp__db__wipe"])}, {}),
    "claude code, a pattern": ("claude-code", {CLAUDE: permissions(deny=["mcp__d*__w*"])}, {}),
    "gemini": ("gemini-cli", {POLICY: policies({})}, {}),
    "gemini, a full name": ("gemini-cli", {POLICY: {"rule": [{"toolName": ["mcp_db_wipe"], "decision": "deny"}]}}, {}),
    "gemini, a setting": ("gemini-cli", {}, {"tools": {"exclude": ["mcp_db_wipe", "run_shell_command"]}}),
    "gemini, elsewhere": ("gemini-cli", {"p/a.toml": policies({})}, {"policyPaths": ["~/p"]}),
    "zed": ("zed", {}, zed(wipe="deny")),
    "opencode": ("opencode", {}, {"permission": {"db_w*": "deny"}}),
    "opencode, a switch": ("opencode", {}, {"tools": {"db_wipe": False}}),
}


@pytest.mark.parametrize(("client", "files", "own"), DENIALS.values(), ids=DENIALS)
def test_a_denied_tool_is_denied_in_the_router(client, files, own):
    set_up(client, files, **own)
    assert install(client) == ["router"]
    [rules] = load_config(installed_server_files()).options.filters
    names = ("db__wipe", "db__query", "other__wipe")
    assert [rules.permits(name, name.partition("__")[2]) for name in names] == [False, True, True]
    assert set(verdicts()) == {"ok"}


MIRRORS = {
    "claude-code": (
        {CLAUDE: permissions(ask=["mcp__db__wipe"], allow=["mcp__db__query"])},
        {},
        CLAUDE,
        permissions(ask=["mcp__db__wipe", "mcp__router__db__wipe"], allow=["mcp__db__query", "mcp__router__db__query"]),
    ),
    "gemini-cli": (
        {POLICY: policies({"decision": "ask_user"}, {"toolName": "query", "decision": "allow", "modes": ["autoEdit"]})},
        {},
        OWN_POLICY,
        policies(
            {"mcpName": "router", "toolName": "db__query", "decision": "allow", "modes": ["autoEdit"]},
            {"mcpName": "router", "toolName": "db__wipe", "decision": "ask_user"},
        ),
    ),
    "opencode": (
        {},
        {"permission": {"*": "ask", "db_query": "allow", "db_wipe": "ask"}},
        ".config/opencode/opencode.json",
        {
            "permission": {"*": "ask", "db_query": "allow", "db_wipe": "ask"}
            | {"router_db__query": "allow", "router_db__wipe": "ask"}
        },
    ),
}


@pytest.mark.parametrize("client", MIRRORS)
def test_asked_and_approved_tools_keep_their_rules_under_their_new_names(client, tmp_path, home, capsys):
    files, own, file, expected = MIRRORS[client]
    set_up(client, files, **own)
    before = files_under(tmp_path)
    main(["install", client, "--dry-run"])
    shown = capsys.readouterr().out
    assert files_under(tmp_path, home) == before
    assert "db__wipe is asked for each time" in shown
    assert f"in {tmp_path / file}" in shown

    assert install(client) == ["router"]
    assert (options()["ask"], options()["pinned"], options()["max_name_length"]) == (["db__wipe"], ["db__query"], 51)
    assert expected.items() <= read_document(tmp_path / file).items()
    assert verdicts() == ["ok", "ok"]
    installed = files_under(tmp_path, home)
    install(client)
    assert files_under(tmp_path, home) == installed
    main(["uninstall", client])
    assert files_under(tmp_path) == before


def test_the_same_in_zed_vs_code_cursor_cline_and_codex(tmp_path):
    path = set_up("zed", **zed(wipe="confirm", query="allow"))
    install("zed")
    tools = read_document(path)["agent"]["tool_permissions"]["tools"]
    assert [tools[f"mcp:router:db__{name}"]["default"] for name in ("wipe", "query")] == ["confirm", "allow"]

    set_up("vscode", {VS_CODE: {"chat.tools.eligibleForAutoApproval": {"db/wipe": False, "runTask": False}}})
    install("vscode")
    asked = read_document(tmp_path / VS_CODE)["chat.tools.eligibleForAutoApproval"]
    assert asked == {"db/wipe": False, "runTask": False, "router/db__wipe": False}

    set_up("cursor", {".cursor/permissions.json": {"mcpAllowlist": ["db:get_*"]}})
    install("cursor")
    assert read_document(tmp_path / ".cursor/permissions.json")["mcpAllowlist"] == ["db:get_*", "router:db__get_*"]

    set_up("cline", db={"autoApprove": ["query"]})
    install("cline")
    assert entries_of("cline")["router"]["autoApprove"] == ["db__query"]

    set_up("codex", db={"tools": {"wipe": {"approval_mode": "prompt"}, "query": {"approval_mode": "approve"}}})
    install("codex")
    modes = {name: each["approval_mode"] for name, each in entries_of("codex")["router"]["tools"].items()}
    assert modes == {"db__wipe": "prompt", "db__query": "approve"}
    assert set(verdicts()) == {"ok"}


def test_an_approval_for_one_project_holds_in_that_project_only(tmp_path):
    files = {"work/.claude/settings.json": permissions(allow=["mcp__db__query"])}
    set_up("claude-code", files, projects={str(tmp_path / "work"): {}})
    assert install("claude-code") == ["router"]
    assert read_document(tmp_path / LOCAL) == permissions(allow=["mcp__router__db__query"])
    assert not (tmp_path / CLAUDE).exists()


def test_uninstall_takes_its_rules_out_of_a_file_that_has_changed_since(tmp_path):
    set_up("claude-code", {CLAUDE: permissions(ask=["mcp__db__wipe"])})
    install("claude-code")
    write(CLAUDE, read_document(tmp_path / CLAUDE) | {"model": "later"})
    main(["uninstall", "claude-code"])
    assert read_document(tmp_path / CLAUDE) == permissions(ask=["mcp__db__wipe"]) | {"model": "later"}


def staying(client, reason, files=None, **own):
    return pytest.param(client, files or {}, own, reason, id=f"{client}: {reason}")


@pytest.mark.parametrize(
    ("client", "files", "own", "reason"),
    [
        staying("claude-code", "denies all", {CLAUDE: permissions(deny=["mcp__db"])}),
        staying("claude-code", "asks before all", {CLAUDE: permissions(ask=["mcp__db__*"])}),
        staying("claude-code", "approves all", {CLAUDE: permissions(allow=["mcp__db"])}),
        staying("claude-code", "looks at each call", {CLAUDE: permissions(deny=["mcp__db__sql(table:users)"])}),
        staying("claude-code", "too long", {CLAUDE: permissions(ask=["mcp__db__" + "x" * 50])}),
        staying("claude-code", "only in the project", {LOCAL: permissions(deny=["mcp__db__x"])}, projects={"work": {}}),
        staying("claude-code", "administrator", {"etc/managed-settings.json": permissions(deny=["mcp__db__wipe"])}),
        staying("claude-code", "turned off", projects={"/p": {"disabledMcpServers": ["db"]}}),
        staying("claude-code", "same name", projects={"/p": {"mcpServers": {"db": X}}}),
        staying("claude-code", "deniedMcpServers", {CLAUDE: {"deniedMcpServers": [{"serverName": "db"}]}}),
        staying("claude-code", "hook", {CLAUDE: hook("Bash|mcp__db__.*")}),
        staying("claude-code", "PreToolUse", {CLAUDE: hook("*", "sh ~/guard"), "guard": "grep mcp__db__wipe"}),
        staying("claude-code", "a.md", {".claude/agents/a.md": "---\ndisallowedTools:\n  - mcp__db__wipe\n---\n"}),
        staying("gemini-cli", "turns it off", {".gemini/mcp-server-enablement.json": {"db": {"enabled": False}}}),
        staying("gemini-cli", "looks at each call", {POLICY: policies({"argsPattern": "DROP"})}),
        staying("gemini-cli", "holds only with", {POLICY: policies({"interactive": False})}),
        staying(
            "gemini-cli",
            "an exception",
            {POLICY: policies({}, {"decision": "allow", "priority": 9, "modes": ["yolo"]})},
        ),
        staying("gemini-cli", "leaves out", {"etc/settings.json": {"mcp": {"excluded": ["DB"]}}}),
        staying("gemini-cli", "approves all", db={"trust": True}),
        staying(
            "gemini-cli",
            "a terminal",
            {POLICY: policies({"decision": "ask_user", "priority": 900})},
            db={"trust": True},
        ),
        staying("gemini-cli", "makes an exception", {POLICY: policies({})}, db={"trust": True}),
        staying("gemini-cli", "authProviderType", db={"authProviderType": "google_credentials"}),
        staying("codex", "required", db={"required": True}),
        staying("codex", "asks before all", db={"default_tools_approval_mode": "prompt"}),
        staying("codex", "same name", {".codex/ci.config.toml": {"mcp_servers": {"db": {"enabled": False}}}}),
        staying("codex", "callback", db={"oauth": {"client_id": "c"}}, mcp_oauth_callback_port=1234),
        staying("zed", "profile", agent={"profiles": {"p": {"context_servers": {"db": {"tools": {"wipe": False}}}}}}),
        staying("cursor", "cli", {".cursor/cli-config.json": permissions(deny=["Mcp(db:wipe)"])}),
        staying("cursor", "switched off", {".cursor/projects/p/mcp-disabled.json": ["db"]}),
        staying("vscode", "deniedServers", {VS_CODE: {"chat.mcp.deniedServers": [{"serverName": "db"}]}}),
        staying("opencode", "for the agent plan", agent={"plan": {"permission": {"db_wipe": "deny"}}}),
        staying("opencode", "an exception", permission={"db_w*": "deny", "db_watch": "allow"}),
        staying("opencode", "a pattern", permission={"db_w*": "ask"}),
    ],
)
def test_a_server_stays_if_a_rule_cannot_be_carried_over(client, files, own, reason, capsys):
    set_up(client, files, **own)
    assert install(client) == ["db", "router"]
    [line] = [line for line in capsys.readouterr().out.splitlines() if "db stays in" in line]
    assert reason in line
    assert not {"trust", "default_tools_approval_mode"} & entries_of(client)["router"].keys()


@pytest.mark.parametrize(
    ("client", "files"),
    [
        ("claude-code", {CLAUDE: {"allowedMcpServers": [{"serverName": "db"}]}}),
        ("claude-code", {CLAUDE: permissions(deny=["mcp__*"])}),
        ("claude-code", {CLAUDE: hook("mcp__.*__write.*")}),
        ("gemini-cli", {POLICY: policies({"mcpName": "*", "toolName": "*", "toolAnnotations": {"x": True}})}),
        ("cursor", {".cursor/hooks.json": {"hooks": {"beforeMCPExecution": [{"command": "guard"}]}}}),
        ("windsurf", {".codeium/windsurf/hooks.json": {"hooks": {"pre_mcp_tool_use": [{"command": "guard"}]}}}),
    ],
)
def test_a_guard_over_all_servers_keeps_them_all(client, files):
    set_up(client, files)
    assert install(client) == ["db", "other", "router"]


def test_rules_and_hooks_for_other_things_hold_no_server_back():
    rules = permissions(deny=["Bash(rm *)", "mcp__db2__wipe", "mcp__dbx"], ask=["mcp__*"], allow=["Read"])
    set_up("claude-code", {CLAUDE: rules | hook("Edit|Notebook.*"), ".claude/agents/a.md": "---\ntools: Read\n---\n"})
    assert install("claude-code") == ["router"]
    assert not {"deny", "ask", "pinned"} & options().keys()


@pytest.mark.parametrize(
    ("client", "editor", "key", "stored"),
    [
        ("vscode", "Code", "mcp.enablement", [["mcp.config.usrlocal.db", False], ["mcp.config.usrlocal.other", True]]),
        ("vscode", "Code", "chat/selectedTools", {"toolEntries": [["mcp_db_wipe", False], ["mcp_other_x", True]]}),
        ("cursor", "Cursor", "cursor/disabledMcpServers", ["user-db"]),
    ],
)
def test_switches_in_an_editors_database(client, editor, key, stored, tmp_path):
    set_up(client)
    (folder := tmp_path / ".config" / editor / "User/workspaceStorage/a b").mkdir(parents=True)
    with closing(sqlite3.connect(folder / "state.vscdb")) as database, database:
        database.execute("CREATE TABLE ItemTable (key, value)")
        database.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, json.dumps(stored)))
    assert install(client) == ["db", "router"]


def test_a_projects_rejected_server_stays_and_its_router_hides_no_other(tmp_path):
    set_up("claude-code")
    install("claude-code")
    path = write("work/.mcp.json", {"mcpServers": {"a": X, "b": X}})
    write(LOCAL, {"disabledMcpjsonServers": ["a"]})
    assert install("claude-code", path) == ["a", "router2"]


def test_trust_moves_to_the_router_only_while_it_covers_nothing_else():
    path = set_up("gemini-cli", db={"trust": True}, other={"trust": True})
    assert install("gemini-cli") == ["router"]
    entry = entries_of("gemini-cli")["router"]
    assert entry.pop("trust") is True
    write(path, {"mcpServers": {"router": entry | {"trust": True}, "new": X, "trusted": X | {"trust": True}}})
    assert install("gemini-cli") == ["new", "router"]
    write(path, {"mcpServers": {"router": entry}})
    assert install("gemini-cli") == ["router"]
    assert "trust" not in entries_of("gemini-cli")["router"]


@pytest.mark.parametrize(
    ("client", "key", "own", "longest"),
    [
        ("codex", "tool_timeout_sec", 900, 900),
        ("codex", "startup_timeout_sec", 90, 90),
        ("gemini-cli", "timeout", 1_800_000, 1_800_000),
        ("gemini-cli", "timeout", 5_000, 600_000),
        ("cline", "timeout", 600, 600),
        ("zed", "timeout", 300, 300),
        ("opencode", "timeout", 120_000, 120_000),
    ],
)
def test_the_router_gets_a_time_limit_that_suits_every_server(client, key, own, longest):
    set_up(client, db={key: own})
    install(client)
    assert entries_of(client)["router"][key] == longest


@pytest.mark.parametrize(("client", "inherits"), [("claude-code", True), ("vscode", True), ("codex", False)])
def test_servers_inherit_what_their_client_passed_on(client, inherits):
    set_up(client)
    install(client)
    env = load_config(installed_server_files(), {"AWS_PROFILE": "work"}).servers["db"].target.env
    assert env == ({"AWS_PROFILE": "work"} if inherits else {})


def test_through_a_running_router(tmp_path):
    set_up("claude-code", {CLAUDE: permissions(deny=["mcp__db__count"], ask=["mcp__db__echo"])}, db=mock())
    install("claude-code")
    with StdioClient(tmp_path, installed_server_files()[0], env={"SSH_AUTH_SOCK": "/agent"}) as client:
        assert client.about("db")["env"]["SSH_AUTH_SOCK"] == "/agent"
        assert [bool(client.call(f"db__{name}").get("isError")) for name in ("count", "echo")] == [True, True]
        assert [name for name in client.offered() if "__" in name] == ["db__echo"]


@pytest.mark.parametrize("file", [".claude.json", "work/.mcp.json"])
def test_doctor_finds_what_release_0_2_0_lost_and_installing_again_mends_it(file, home, capsys):
    path = install_as_0_2_0(home, Path.home() / file, {"db": X, "off": X})
    write(CLAUDE, permissions(deny=["mcp__db__wipe", "mcp__off"]))
    assert main(["doctor", "--wait", "0"]) == 1
    failures = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAIL  Claude Code")]
    assert ["mcp__db__wipe" in failures[0], "denies all" in failures[1]] == [True, True]
    assert (str(path) in failures[0]) == (path != config_path(CLIENTS["claude-code"]))
    assert install("claude-code", path) == ["off", "router"]
    assert (options()["deny"], verdicts()) == (["db__wipe"], ["ok"])


def test_doctor_sees_that_trust_would_lift_an_ask_rule():
    set_up("gemini-cli", db={"trust": True, "ask": ["wipe"]}, other={"trust": True})
    assert "db" in install("gemini-cli")
    [path] = installed_server_files()
    write(path, read_document(path) | {"mcpServers": {"other": X | {"ask": ["wipe"]}}})
    assert verdicts() == ["FAIL"]


KEYS = """permissions deny allow hooks matcher PreToolUse rule toolName mcpName decision priority modes tools mcp
allowed agent profiles context_servers tool_permissions default permission projects mcp:db:wipe db db_* mcp__db__* *"""
WORDS = st.sampled_from(KEYS.split())
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(0, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=20, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(WORDS.filter(lambda key: key not in ("mcp", "context_servers")), JUNK, max_size=4))
def test_any_settings_give_a_plan_or_a_message(junk):
    for client in ("claude-code", "gemini-cli", "zed", "opencode"):
        set_up(client, {CLAUDE: junk}, **junk)
        assert main(["install", client, "--dry-run"]) in (0, 2)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("ab_*?", max_size=6), st.text("ab_", min_size=1, max_size=3), st.text("ab_", min_size=1, max_size=3))
def test_a_pattern_means_the_same_without_the_servers_prefix(pattern, prefix, tool):
    assert any(fnmatchcase(tool, each) for each in tools_named(pattern, prefix)) == fnmatchcase(prefix + tool, pattern)
