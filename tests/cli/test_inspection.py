"""`doctor`, `tools`, `select --upstream`, and the command line itself."""

import json
import subprocess
import sys

import pytest

from router_mcp.cli.main import COMMANDS, main
from tests.mocks.processes import command, mock, tool, write_config

SERVERS = {
    "good": {**mock(many=200, tools=[tool("get_tides", "Tide tables.\x1b[2J")]), "deny": ["dei"]},
    "payroll": mock(exit="no licence"),
    "keyless": {"command": "x", "env": {"K": "${NOT_SET_ANYWHERE}"}},
    "off": {"command": "x", "disabled": True},
}


def test_doctor_names_each_fix(tmp_path):
    config = write_config(tmp_path, SERVERS)
    done = command(tmp_path, "doctor", "--upstream", config, env={"ROUTER_MCP_NO_MODEL": None})
    assert done.returncode == 1
    for finding in (
        "ok    server good: 216 tools, protocol 2025-11-25",
        'FAIL  server payroll: it exited with status 1, and last wrote: no licence. Check its "args"',
        "FAIL  server keyless: the variable NOT_SET_ANYWHERE is not set",
        "note  server off: skipped",
        "note  server good: 'dei' matches no tool",
        "run `router-mcp pull`",
        "3 to fix.",
    ):
        assert finding in done.stdout


def test_doctor_names_rules_that_match_no_tool(tmp_path):
    server = {**mock(), "ask": ["count", "wipe_*"], "read_only": ["lookup"]}
    config = write_config(tmp_path, {"a": server}, {"ask": ["b__*"], "read_only": ["a__about", "peek"]})
    notes = [
        line for line in command(tmp_path, "doctor", "--upstream", config).stdout.splitlines() if "no tool" in line
    ]
    assert sorted(line.split("'")[1] for line in notes) == ["b__*", "lookup", "peek", "wipe_*"]


def test_doctor_passes_a_healthy_set_up_and_reports_a_broken_config(tmp_path):
    config = write_config(tmp_path, {"good": mock()})
    assert command(tmp_path, "doctor", "--upstream", config).returncode == 0
    config.write_text("{")
    done = command(tmp_path, "doctor", "--upstream", config)
    assert (done.returncode, "FAIL  config: " in done.stdout) == (1, True)


def test_tools_shows_the_catalog_and_the_saving(tmp_path):
    config = write_config(tmp_path, SERVERS)
    shown = command(tmp_path, "tools", "--upstream", config).stdout
    assert "payroll (down, 0 tools) it exited" in shown
    assert "Tide tables.\\x1b[2J" in shown
    catalog = json.loads(command(tmp_path, "tools", "--upstream", config, "--json").stdout)
    direct, routed = catalog["context_tokens"]["direct"], catalog["context_tokens"]["router"]
    assert (len(catalog["tools"]), direct > 3 * routed) == (216, True)
    assert f"saves {1 - routed / direct:.0%}" in shown


def test_select_among_the_upstreams(tmp_path):
    config = write_config(tmp_path, SERVERS, {"caution": 0.01})
    assert command(tmp_path, "select", "tide tables", "--upstream", config).stdout == "good__get_tides\n"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--upstream", "absent.json"], "absent.json does not exist"),
        (["--caution", "2"], "caution must be from 0"),
        (["--model", "absent"], "--model absent does not exist"),
        (["docter"], "did you mean doctor?"),
        (["tools"], "give --upstream FILE"),
        (["install", "notepad"], "invalid choice"),
    ],
)
def test_bad_usage_is_status_2_with_advice(tmp_path, arguments, complaint):
    done = command(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"usage: router-mcp {name}" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "router_mcp", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in COMMANDS)
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"mcp", "numpy", "pydantic"}
