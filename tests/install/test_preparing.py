"""`install` offers to get the model and the index ready."""

import os
import sys

import pytest

from router_mcp.cli import install
from router_mcp.cli.main import main
from tests.install.homes import write
from tests.mocks.processes import command, mock, tool


@pytest.mark.parametrize(
    ("terminal", "flags", "answer", "prepares"),
    [
        (True, [], "", True),
        (True, [], "n", False),
        (True, ["--no-prepare"], None, False),
        (True, ["--dry-run", "--prepare"], None, False),
        (False, [], None, False),
        (False, ["--prepare"], None, True),
    ],
)
def test_only_a_terminal_is_asked(monkeypatch, terminal, flags, answer, prepares):
    questions, prepared = [], []
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: terminal)
    monkeypatch.setattr("builtins.input", lambda question: questions.append(question) or answer)
    monkeypatch.setattr(install, "_prepare", prepared.append)
    assert main(["install", "cursor", *flags]) == 0
    assert (bool(questions), bool(prepared)) == (answer is not None, prepares)


def test_preparing_indexes_the_catalog_and_doctor_counts_it(tmp_path, model_folder):
    (tmp_path / "state").mkdir()
    os.symlink(model_folder.parent, tmp_path / "state" / model_folder.parent.name)
    tools = [tool("get_tides", "Tide tables."), tool("send_mail", "Sends an email.")]
    write(".cursor/mcp.json", {"mcpServers": {"a": mock(plain=True, tools=tools), "b": mock(exit="no licence")}})

    def run(*arguments):
        return command(tmp_path, *arguments, env={"ROUTER_MCP_NO_MODEL": None})

    assert "indexed" not in run("install", "cursor").stdout
    assert "note  index: 0 of 2 tools are indexed" in run("doctor").stdout
    prepared = run("install", "cursor", "--prepare")
    assert "2 of 2 tools are indexed.\nNot started: b." in prepared.stdout
    assert "Indexing: 100%" in prepared.stderr
    assert "ok    index: 2 of 2 tools are indexed" in run("doctor").stdout
