"""The real Gemini CLI and Codex, before and after `install`, against a mock model. scripts/check-clients runs this."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from router_mcp.cli.main import main
from router_mcp.config.documents import read_document, read_text
from router_mcp.install.editing import apply_edits
from tests.mocks.processes import DEADLINE, mock, tool

CLIENTS = os.environ.get("ROUTER_MCP_TEST_CLIENTS")
TOOLS = ("approved", "denied", "asked", "unlisted")

pytestmark = pytest.mark.skipif(not CLIENTS, reason="needs Gemini CLI and Codex; run scripts/check-clients")


def attempts(prefix, router):
    """An assistant that tries every tool by every route, whether it was offered or not."""
    for name in TOOLS:
        yield prefix, name, {}
        yield router, f"db__{name}", {}
        for generic in ("call_tool", "call_read_tool"):
            yield router, generic, {"name": f"db__{name}", "arguments": {}}


def events(*messages):
    return 200, {"Content-Type": "text/event-stream"}, "".join(f"data: {json.dumps(m)}\n\n" for m in messages).encode()


def gemini_model(request):
    if "functionResponse" in request.body.decode():
        parts = [{"text": "Done."}]
    else:
        calls = attempts("mcp_db_", "mcp_router_")
        parts = [{"functionCall": {"name": prefix + name, "args": args}} for prefix, name, args in calls]
    return events({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})


def codex_model(request):
    if request.command != "POST":
        return 404, {}, b""
    if "function_call_output" in request.body.decode():
        items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}]
    else:
        items = [
            {
                "type": "function_call",
                "call_id": f"c{n}",
                "namespace": space,
                "name": name,
                "arguments": json.dumps(args),
            }
            for n, (space, name, args) in enumerate(attempts("mcp__db", "mcp__router"))
        ]
    done = ({"type": "response.output_item.done", "item": item} for item in items)
    return events(*done, {"type": "response.completed", "response": {"id": "r"}})


@pytest.fixture
def server(tmp_path):
    return mock(tools=[tool(name, "Changes things.") for name in TOOLS], journal=tmp_path / "journal")


@pytest.fixture
def tools_run_by(tmp_path):
    def run(program, *arguments, **variables):
        (journal := tmp_path / "journal").write_text("")
        (project := tmp_path / "project").mkdir(exist_ok=True)
        env = {name: os.environ[name] for name in ("PATH", "HOME")} | variables
        done = subprocess.run(
            [Path(CLIENTS, "node_modules/.bin", program), *arguments],
            env=env,
            cwd=project,
            input="",
            capture_output=True,
            text=True,
            timeout=3 * DEADLINE,
        )
        assert "Done." in done.stdout, done.stderr[-3000:]
        return {name for name in TOOLS if f"call {name}" in journal.read_text()}

    return run


def install(client, path, key):
    assert main(["install", client]) == 0
    assert list(read_document(path)[key]) == ["router"]
    # Without this the router would download its model.
    path.write_text(apply_edits(read_text(path), [((key, "router", "env", "ROUTER_MCP_NO_MODEL"), "1")]).text)


def policy(name, decision):
    return f'[[rule]]\nmcpName = "db"\ntoolName = "{name}"\ndecision = "{decision}"\npriority = 500\n'


@pytest.mark.parametrize(
    ("entry", "policies", "expected"),
    [
        ({"trust": True}, policy("denied", "deny"), {"approved", "asked", "unlisted"}),
        ({}, policy("denied", "deny") + policy("asked", "ask_user") + policy("approved", "allow"), {"approved"}),
    ],
    ids=["trusted", "by tool"],
)
def test_gemini_runs_the_same_tools_unattended(tmp_path, http_server, server, tools_run_by, entry, policies, expected):
    (folder := tmp_path / ".gemini/policies").mkdir(parents=True)
    (folder / "mine.toml").write_text(policies)
    settings = {
        "mcpServers": {"db": server | entry},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (path := folder.parent / "settings.json").write_text(json.dumps(settings))
    variables = {
        "GEMINI_API_KEY": "x",
        "GOOGLE_GEMINI_BASE_URL": http_server(gemini_model),
        "GEMINI_CLI_NO_RELAUNCH": "1",
    }
    arguments = ("gemini", "--model", "gemini-2.5-flash", "--prompt", "Go.")
    assert tools_run_by(*arguments, **variables) == expected
    install("gemini-cli", path, "mcpServers")
    assert tools_run_by(*arguments, **variables) == expected


@pytest.mark.parametrize(
    ("default", "expected"), [("approve", {"approved", "unlisted"}), ("auto", {"approved"})], ids=["trusted", "by tool"]
)
def test_codex_runs_the_same_tools_unattended(tmp_path, http_server, server, tools_run_by, default, expected):
    (path := tmp_path / ".codex/config.toml").parent.mkdir()
    path.write_text(f"""
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.mock = {{ name = "mock", base_url = "{http_server(codex_model)}/v1", wire_api = "responses" }}

[mcp_servers.db]
command = {json.dumps(server["command"])}
args = {json.dumps(server["args"])}
default_tools_approval_mode = "{default}"
disabled_tools = ["denied"]
tools.asked.approval_mode = "prompt"
tools.approved.approval_mode = "approve"
""")
    arguments = ("codex", "exec", "--skip-git-repo-check")
    # Under load, even the mock server may need more than the second that Codex gives it.
    assert tools_run_by(*arguments, "-c", "mcp_optional_startup_grace_ms=0", "Go.") == expected
    install("codex", path, "mcp_servers")
    assert tools_run_by(*arguments, "Go.") == expected
