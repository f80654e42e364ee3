"""Fills a made-up home folder with clients' files."""

import json
from pathlib import Path

import tomlkit

from router_mcp.cli.main import main
from router_mcp.config.documents import read_document
from router_mcp.install.clients import CLIENTS, config_path

X = {"command": "x"}


def write(name, content):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    as_text = tomlkit.dumps if path.suffix == ".toml" else json.dumps
    path.write_text(content if isinstance(content, str) else as_text(content))
    return path


def set_up(client, files=None, db=None, other=None, **settings):
    """The client's user-wide file, with the servers `db` and `other`."""
    for name, content in (files or {}).items():
        write(name, content)
    plain = {"type": "local", "command": ["x"]} if client == "opencode" else X
    servers = {"db": plain | (db or {}), "other": plain | (other or {})}
    return write(config_path(CLIENTS[client]), {**settings, CLIENTS[client].servers_key: servers})


def entries_of(client, path=None):
    return read_document(path or config_path(CLIENTS[client]))[CLIENTS[client].servers_key]


def install(client, path=None):
    """The names that the client's file has afterwards."""
    assert main(["install", client, *(["--config", str(path)] if path else [])]) == 0
    return sorted(entries_of(client, path))


def install_as_0_2_0(state, path, servers, client="claude-code"):
    folder = state / "clients" / f"{client}-0123abcd"
    hints = {"version": 1, "folder": str(path.parent)} | (
        {"workspace": str(path.parent)} if "work" in path.parts else {}
    )
    backup = write(folder / f"backups/20260101-120000-0-{path.name.lstrip('.')}", {"mcpServers": servers})
    write(folder / "record.json", {"version": 1, "entry_key": "router", "backup": backup.name, "written": "0"})
    behind = write(folder / "servers.json", {"router": hints, "mcpServers": servers})
    return write(path, {"mcpServers": {"router": {"command": "/bin/router-mcp", "args": ["--upstream", str(behind)]}}})


def files_under(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}
