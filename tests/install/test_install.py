"""`install` and `uninstall`, on a made-up home folder."""

import json
import os
import stat
import subprocess
from pathlib import Path

import pytest

from router_mcp.cli.main import main
from router_mcp.config.dialect import find_servers
from router_mcp.config.documents import read_document
from router_mcp.config.loading import load_config
from router_mcp.config.shapes import flat_entry
from router_mcp.install.clients import CLIENTS, config_path
from tests.install.homes import files_under
from tests.mocks.processes import DEADLINE, mock

ENTRIES = {"one": {"command": "x", "env": {"KEY": "${MY_KEY}"}}, "two": {"url": "https://example.com//mcp"}}
TOML = """# my note
model = "o"

[mcp_servers.one]
command = "x"
[mcp_servers.one.env]
KEY = "${MY_KEY}"

[other]
kept = true

[mcp_servers.two]
url = "https://example.com//mcp"
"""


def prepare(name, entries=ENTRIES, encoding="utf-8", **more):
    client = CLIENTS[name]
    (path := config_path(client)).parent.mkdir(parents=True, exist_ok=True)
    body = json.dumps({"other": {"kept": True}, client.servers_key: entries, **more}, indent="\t")
    body = body.replace("${MY_KEY}", "{env:MY_KEY}") if name == "opencode" else body
    path.write_bytes(
        (TOML if name == "codex" else f"// my note\n{body[:-2]},\n}}\n").replace("\n", "\r\n").encode(encoding)
    )
    return path


def servers_file(path):
    return Path(flat_entry(find_servers(read_document(path))["router"])["args"][-1])


@pytest.mark.parametrize("name", CLIENTS)
def test_install_moves_the_servers_and_uninstall_restores_every_byte(name, tmp_path, home, capsys):
    path = prepare(name)
    path.chmod(0o640)
    original, before = path.read_bytes(), load_config([path], {"MY_KEY": "k"}).servers

    assert main(["install", name, "--dry-run"]) == 0
    assert files_under(tmp_path, home) == {path: original}
    assert "one goes behind the router" in capsys.readouterr().out

    assert main(["install", name]) == 0
    assert str(path) in capsys.readouterr().out
    document = read_document(path)
    [(key, entry)] = find_servers(document).items()
    assert (key, document["other"], b"my note\r\n" in path.read_bytes()) == ("router", {"kept": True}, True)
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert os.path.isabs(flat_entry(entry)["command"])
    assert os.access(flat_entry(entry)["command"], os.X_OK)
    assert ("MY_KEY" in json.dumps(entry)) == (name in ("codex", "gemini-cli"))
    assert load_config([servers_file(path)], {"MY_KEY": "k"}).servers == before
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, servers_file(path))] == [0o640, 0o600]
    assert original in files_under(home).values()

    installed = files_under(tmp_path, home)
    assert main(["install", name]) == 0
    assert files_under(tmp_path, home) == installed

    assert main(["uninstall", name, "--dry-run"]) == 0
    assert files_under(tmp_path, home) == installed
    assert main(["uninstall", name]) == 0
    assert path.read_bytes() == original
    assert main(["uninstall", name]) == 0
    assert "nothing to undo" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "encoding"), [("zed", "utf-16"), ("codex", "utf-8-sig")])
def test_uninstall_keeps_what_was_changed_since(name, encoding):
    path = prepare(name, encoding=encoding)
    main(["install", name])
    path.write_bytes(path.read_bytes().decode(encoding).replace("my note", "my later note").encode(encoding))
    behind = servers_file(path)
    behind.write_text(behind.read_text().replace('"x"', '"edited"'))
    main(["uninstall", name])
    assert "my later note" in path.read_bytes().decode(encoding)
    assert find_servers(read_document(path)) == {**ENTRIES, "one": {**ENTRIES["one"], "command": "edited"}}


def test_installing_again_moves_new_servers_and_keeps_the_users_options():
    path = prepare("cursor")
    main(["install", "cursor"])
    entry = find_servers(read_document(path))["router"]
    entry["args"] = ["--mode", "all", *entry["args"]]
    prepare("cursor", {"router": entry, "three": {"command": "z"}, "one": {"command": "rival"}})
    main(["install", "cursor"])
    assert find_servers(read_document(path)) == {"router": entry, "one": {"command": "rival"}}
    assert find_servers(read_document(servers_file(path))) == {**ENTRIES, "three": {"command": "z"}}
    main(["uninstall", "cursor"])
    assert sorted(find_servers(read_document(path))) == ["one", "three", "two"]


def test_what_the_router_could_not_run_stays_and_is_explained(capsys):
    staying = {
        "asks": {"command": "x", "env": {"K": "${input:key}"}},
        "sandboxed": {"command": "x", "sandboxEnabled": True},
        "socket": {"type": "http", "url": "unix:///run/x.sock"},
    }
    path = prepare("vscode", {**staying, "router": {"command": "my-network-router"}})
    main(["install", "vscode"])
    assert list(find_servers(read_document(path))) == [*staying, "router2"]
    assert capsys.readouterr().out.count("stays in VS Code: ") == 3


def test_geminis_allow_list_lets_the_router_in_and_keeps_the_others_out():
    path = prepare("gemini-cli", mcp={"allowed": ["one"]})
    main(["install", "gemini"])
    document = read_document(path)
    assert (document["mcp"]["allowed"], list(document["mcpServers"])) == (["one", "router"], ["two", "router"])


def test_a_projects_file_keeps_its_meaning_and_a_link_stays_a_link(tmp_path):
    (real := tmp_path / "dotfiles.json").write_text(
        '{"servers": {"a": {"command": "x", "args": ["${workspaceFolder}"]}}}'
    )
    (link := tmp_path / "project/.vscode/mcp.json").parent.mkdir(parents=True)
    link.symlink_to(real)
    main(["install", "vscode", "--config", str(link)])
    assert link.is_symlink()
    assert load_config([servers_file(real)]).servers["a"].target.args == (str(tmp_path / "project"),)


def test_a_broken_file_is_never_written_and_a_missing_one_is_made_and_removed(tmp_path, home, capsys):
    (path := prepare("cursor")).write_text('{"mcpServers": {"a": }')
    assert main(["install", "cursor"]) == 2
    assert "line 1" in capsys.readouterr().err
    assert files_under(tmp_path, home) == {path: b'{"mcpServers": {"a": }'}
    for name in ("windsurf", "codex"):
        main(["install", name])
        assert list(find_servers(read_document(config_path(CLIENTS[name])))) == ["router"]
        main(["uninstall", name])
        assert not config_path(CLIENTS[name]).exists()


def test_the_registered_entry_works_with_nothing_but_its_own_environment():
    path = prepare("claude-desktop", {"moved": mock()})
    main(["install", "claude-desktop"])
    entry = find_servers(read_document(path))["router"]
    arguments = [entry["command"], *entry["args"][:-2], "tools", *entry["args"][-2:]]
    assert "moved__echo" in subprocess.check_output(arguments, env=entry["env"], cwd="/", text=True, timeout=DEADLINE)


def test_locations_on_each_platform(tmp_path):
    environ = {"HOME": "/h", "USERPROFILE": "/u", "APPDATA": "/u/Roaming", "LOCALAPPDATA": str(tmp_path)}

    def places(name):
        return [config_path(CLIENTS[name], platform, environ).as_posix() for platform in ("darwin", "win32", "linux")]

    apps = ["/h/Library/Application Support", "/u/Roaming", "/h/.config"]
    assert places("claude-desktop") == [f"{folder}/Claude/claude_desktop_config.json" for folder in apps]
    assert places("vscode") == [f"{folder}/Code/User/mcp.json" for folder in apps]
    assert places("zed") == [f"{folder}/zed/settings.json" for folder in ("/h/.config", *apps[1:])]
    assert places("codex") == [f"{folder}/.codex/config.toml" for folder in ("/h", "/u", "/h")]
    (store := tmp_path / "Packages/Claude_abc123/LocalCache/Roaming/Claude").mkdir(parents=True)
    assert places("claude-desktop")[1] == (store / "claude_desktop_config.json").as_posix()
