"""Clients' files are found where they are now, and `uninstall` gives the servers back whatever has happened since."""

import shutil
import sys

import pytest

from router_mcp.cli.main import main
from router_mcp.config.documents import read_document
from router_mcp.install.clients import CLIENTS, config_path, config_paths
from router_mcp.install.registration import installed_server_files
from tests.install.homes import X, entries_of, install, install_as_0_2_0, set_up, write


def uninstall(client, path=None):
    assert main(["uninstall", client, *(["--config", str(path)] if path else [])]) == 0
    return entries_of(client, path)


def behind():
    return [read_document(path)["mcpServers"] for path in installed_server_files()]


@pytest.fixture
def project():
    path = write("p/.mcp.json", {"mcpServers": {"a": X}})
    install("claude-code", path)
    return path


def test_a_renamed_project_follows_its_folder_and_is_restored(project, tmp_path):
    moved = project.parent.rename(tmp_path / "q") / project.name
    assert main(["uninstall", "claude-code", "--config", str(project)]) == 2
    assert install("claude-code", moved) == ["router"]
    assert read_document(installed_server_files()[0])["router"]["workspace"] == str(moved.parent)
    assert uninstall("claude-code", moved) == {"a": X}
    assert behind() == []


def test_a_new_project_in_a_renamed_ones_place_shares_nothing_with_it(project, tmp_path):
    moved = project.parent.rename(tmp_path / "q") / project.name
    write(project, {"mcpServers": {"b": X}})
    install("claude-code", project)
    assert behind() == [{"b": X}]
    assert [uninstall("claude-code", each) for each in (moved, project)] == [{"a": X}, {"b": X}]


def test_uninstalling_a_copy_leaves_the_original_working(project, tmp_path):
    copy = shutil.copytree(project.parent, tmp_path / "copy") / project.name
    assert main(["install", "claude-code", "--config", str(copy)]) == 2
    assert (uninstall("claude-code", copy), behind()) == ({"a": X}, [{"a": X}])


def test_the_same_for_a_project_that_release_0_2_0_installed(tmp_path, home):
    original = install_as_0_2_0(home, tmp_path / "work/.mcp.json", {"a": X})
    copy = shutil.copytree(original.parent, tmp_path / "copy") / original.name
    assert (uninstall("claude-code", copy), behind()) == ({"a": X}, [{"a": X}])


def test_the_router_of_another_machine_is_replaced():
    foreign = {"command": "router-mcp", "args": ["--upstream", "/elsewhere/clients/cursor-0123abcd/servers.json"]}
    write(".cursor/mcp.json", {"mcpServers": {"router": foreign, "a": X}})
    assert install("cursor") == ["router"]
    assert entries_of("cursor")["router"]["args"][-1] == str(installed_server_files()[0])
    assert uninstall("cursor") == {"a": X}


def test_a_link_that_became_a_plain_file(tmp_path):
    (link := tmp_path / "mcp.json").symlink_to(write("dotfiles.json", {"mcpServers": {"a": X}}))
    install("cursor", link)
    write("saved", link.read_text()).replace(link)
    assert uninstall("cursor", link) == {"a": X}


@pytest.mark.parametrize("name", ["servers.json", "record.json"])
@pytest.mark.parametrize("damage", ["{", None])
def test_one_of_the_routers_own_files_is_damaged_or_gone(name, damage):
    set_up("cursor")
    install("cursor")
    file = installed_server_files()[0].with_name(name)
    file.write_text(damage) if damage else file.unlink()
    assert uninstall("cursor") == {"db": X, "other": X}


def test_another_state_folder_in_this_terminal(tmp_path, monkeypatch):
    monkeypatch.delenv("ROUTER_MCP_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    set_up("cursor")
    install("cursor")
    assert entries_of("cursor")["router"]["env"]["XDG_DATA_HOME"] == str(tmp_path / "data")
    monkeypatch.delenv("XDG_DATA_HOME")
    assert uninstall("cursor") == {"db": X, "other": X}


def test_a_second_install_revives_nothing_that_was_removed():
    path = set_up("cursor", db={"env": {"TOKEN": "old"}})
    install("cursor")
    now = {"db": X | {"env": {"TOKEN": "new"}}}
    write(path, {"mcpServers": now})
    assert (install("cursor"), behind()) == (["router"], [now])
    assert uninstall("cursor") == now


def test_a_server_that_is_added_again_brings_its_new_token_and_keeps_its_rules():
    path = set_up("cursor", db={"env": {"TOKEN": "old"}, "deny": ["wipe"]})
    install("cursor")
    write(path, {"mcpServers": entries_of("cursor") | {"db": X | {"env": {"TOKEN": "new"}}}})
    assert install("cursor") == ["router"]
    assert behind()[0]["db"] == X | {"env": {"TOKEN": "new"}, "deny": ["wipe"]}


def test_cline_is_installed_in_its_new_file_and_uninstalled_from_its_old_one_too(tmp_path, home):
    current, old = config_paths(CLIENTS["cline"])
    assert current == tmp_path / ".cline/data/settings/cline_mcp_settings.json"
    install_as_0_2_0(home, old, {"b": X}, "cline")
    assert config_path(CLIENTS["cline"]) == old
    nested = {"a": {"transport": {"type": "stdio", **X}}}
    write(current, {"mcpServers": nested})
    assert install("cline") == ["router"]
    # Cline rewrites an entry that way when it saves.
    write(current, {"mcpServers": {"router": {"transport": {"type": "stdio", **entries_of("cline")["router"]}}}})
    assert install("cline") == ["router"]
    assert (uninstall("cline"), entries_of("cline", old)) == (nested, {"b": X})


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("cline", "CLINE_DIR", "data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "settings/cline_mcp_settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.jsonc"),
    ],
)
def test_a_variable_moves_the_clients_file(client, variable, file, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    path = write(f"elsewhere/{file}", {CLIENTS[client].servers_key: {"a": X}})
    assert install(client) == sorted(entries_of(client, path)) == ["router"]
    assert "workspace" not in read_document(installed_server_files()[0])["router"]


def test_the_microsoft_stores_python_is_refused_a_file_in_appdata(monkeypatch, capsys):
    monkeypatch.setattr(sys, "base_prefix", "C:\\Program Files\\WindowsApps\\PythonSoftwareFoundation.Python.3.12")
    path = write("AppData/Roaming/Claude/claude_desktop_config.json", {"mcpServers": {"a": X}})
    assert main(["install", "claude-desktop", "--config", str(path)]) == 2
    assert "private copy" in capsys.readouterr().err


def test_clients_that_use_yaml_are_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["install", "goose"])
    assert "Goose is not supported" in capsys.readouterr().err
