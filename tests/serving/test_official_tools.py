"""The official conformance suite and Inspector, through the router."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.mocks.clients import HttpClient
from tests.mocks.processes import (
    MOCK,
    ROOT,
    ROUTER,
    RouterProcess,
    environment,
    eventually,
    mock,
    npm_file,
    require,
    write_config,
)

BEYOND_A_LEGACY_SERVER = {
    "input-required-result-basic-elicitation": "the suite wants its own key, and a legacy request has none",
    "input-required-result-multiple-input-requests": "a legacy server asks one question at a time",
    "input-required-result-capability-check": "a legacy server sees no capabilities for a single request",
    "server-stateless": "two of its checks need the server to see one request's capabilities",
}


@pytest.fixture(scope="module")
def node():
    program = shutil.which(ROOT / ".node/bin/node") or shutil.which("node")
    major = program and int(subprocess.check_output([program, "-p", "parseInt(process.versions.node)"]))
    require(major and major >= 22, "Node.js 22 is not installed")
    return program


@pytest.mark.parametrize("upstream_era", ["legacy", "modern"])
@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_conformance(tmp_path, node, revision, upstream_era):
    suite = npm_file("conformance", "dist/index.js")
    fixture = {
        "command": sys.executable,
        "args": ["-S", str(MOCK.with_name("conformance.py")), upstream_era],
        "prefix": "",
    }
    with RouterProcess(tmp_path, {"fixture": fixture}, "--http", "0", "--mode", "all") as router:
        eventually(lambda: HttpClient(router.url).result("resources/templates/list")["resourceTemplates"])
        arguments = ["server", "--url", f"{router.url}/mcp", "--requirements", revision]
        done = subprocess.run(
            [node, suite, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600
        )
    verdicts = re.findall(r"^([✓✗]) ([\w-]+): \d+ passed", re.sub(r"\x1b\[[\d;]*m", "", done.stdout), re.MULTILINE)
    # The router does not offer the optional tasks extension, and the suite does not score it.
    failed = {name for mark, name in verdicts if mark == "✗" and not name.startswith("tasks-")}
    expected = BEYOND_A_LEGACY_SERVER if (revision, upstream_era) == ("2026-07-28", "legacy") else {}
    assert len(verdicts) >= 30, done.stdout + done.stderr
    assert failed == set(expected), done.stdout
    assert done.returncode == (1 if expected else 0)


def test_the_inspector_lists_and_calls(tmp_path, node):
    npm_file("inspector", "package.json")
    env = environment(tmp_path)
    own_env = {name: env[name] for name in ("ROUTER_MCP_HOME", "ROUTER_MCP_NO_MODEL")}
    entry = {"command": ROUTER[0], "args": [*ROUTER[1:], "--upstream", str(write_config(tmp_path, {"s": mock()}))]}
    config = write_config(tmp_path / "inspector", {"router": {**entry, "env": own_env}})

    def inspect(*arguments):
        program = [node, ROOT / "node_modules/.bin/mcp-inspector", "--cli", "--config", config, "--server", "router"]
        done = subprocess.run(
            [*program, *arguments], env={**env, "HOME": str(tmp_path)}, capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert [each["name"] for each in inspect("--method", "tools/list")["tools"]][:2] == ["select_tool", "list_tools"]
    called = inspect(
        "--method", "tools/call", "--tool-name", "call_tool", "--tool-arg", "name=s__echo", 'arguments={"n":1}'
    )
    assert called["structuredContent"]["arguments"] == {"n": 1}
