"""The README's commands, in its order, as a user with Claude Desktop and one server would type them."""

import json
import os
import re
import shlex
import subprocess
import sys

from router_mcp.cli.select import REFERENCE_CATALOG
from router_mcp.install.clients import CLIENTS, config_path
from tests.mocks.processes import ROOT, ROUTER, eventually, mock, tool

README = (ROOT / "README.md").read_text(encoding="utf-8")
# These install packages, so .ci/run runs them: the script that it calls for each.
RUN_BY_CI = {"scripts/demo": "scripts/demo", "scripts/test": "scripts/test", "pipx": "scripts/check-install"}
# Seconds. A selection first indexes its tools, which takes long on a loaded machine.
WITH_MODEL = 600


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


LINES = [line for block in blocks("sh") for line in block.splitlines() if shlex.split(line, comments=True)]


def test_ci_runs_the_commands_that_install():
    others = {shlex.split(line, comments=True)[0] for line in LINES} - {"router-mcp"}
    assert others <= set(RUN_BY_CI)
    assert all(RUN_BY_CI[program] in (ROOT / ".ci/run").read_text(encoding="utf-8") for program in others)


def run_until_it_listens(command, log, **options):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as process:
        try:
            eventually(lambda: "http://" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
        finally:
            process.terminate()


def test_each_command_of_the_router_does_what_its_comment_says(model_folder, tmp_path, home):
    (home / "models").mkdir()
    (home / "models" / model_folder.name).symlink_to(model_folder)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "CLAUDE", "CODEX"))}
    env = {**inherited, "HOME": str(tmp_path), "BROWSER": "true"}
    servers = json.dumps({"mcpServers": {"notes": mock(plain=True, tools=[tool("read_note", "Read one note.")])}})
    (client_file := config_path(CLIENTS["claude-desktop"], environ=env)).parent.mkdir(parents=True)
    for file in (client_file, tmp_path / "servers.json"):
        file.write_text(servers)
    names = {each["name"] for each in json.loads(REFERENCE_CATALOG.read_bytes())} | {"none"}

    options, checked = {"cwd": tmp_path, "env": env, "stdin": subprocess.DEVNULL}, 0
    for line in LINES:
        program, *arguments = shlex.split(line, comments=True)
        if program != "router-mcp":
            continue
        if {"ui", "--http"} & set(arguments):
            run_until_it_listens([*ROUTER, *arguments], tmp_path / "log", **options)
            continue
        done = subprocess.run([*ROUTER, *arguments], capture_output=True, text=True, timeout=WITH_MODEL, **options)
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        if (said := re.search(r"# (\w+)", line)) and said[1] in names:
            assert done.stdout.strip() == said[1]
            checked += 1
    assert checked
    for code in blocks("python"):
        subprocess.run([sys.executable, "-c", code], check=True, timeout=WITH_MODEL, **options)


def test_its_json_parses_and_its_links_lead_to_files():
    assert all(isinstance(json.loads(block), dict) for block in blocks("json"))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", README)
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []
