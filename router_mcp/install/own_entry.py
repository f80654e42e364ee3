"""The entry that starts the router from a client."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from router_mcp.config.fields import Fields
from router_mcp.config.shapes import flat_entry
from router_mcp.config.variables import needed_variables as needed_variables
from router_mcp.install.clients import Client
from router_mcp.install.draft import as_table
from router_mcp.version import NAME

# Clients put this before every tool's name, so it is short.
ENTRY_KEY = "router"


def own_command() -> list[str]:
    """An absolute path: a desktop app has no useful PATH, and a launcher would download inside the handshake."""
    if Path(sys.argv[0]).stem == NAME and (started := shutil.which(sys.argv[0])):
        return [os.path.abspath(started)]
    if installed := shutil.which(NAME, path=sysconfig.get_path("scripts")):
        return [installed]
    return [sys.executable, "-m", "router_mcp"]


def own_entry(client: Client, servers_path: Path, variables: list[str], earlier: Any) -> dict[str, Any]:
    """What the user has added to an earlier entry, such as `--mode all`, is kept."""
    earlier = as_table(earlier)
    fields = Fields(flat_entry(earlier))
    command, *args = own_command()
    options = list(fields.texts("args") or ())
    options = options[2:] if options[:2] == ["-m", "router_mcp"] else options
    if str(servers_path) not in options:
        options += ["--upstream", str(servers_path)]
    env = {**fields.table("env"), **_own_variables()}
    if client.name == "opencode":
        return {**earlier, "type": "local", "command": [command, *args, *options], "environment": env}
    # Gemini CLI and Codex keep secrets from a server unless its entry names them.
    if client.name == "gemini-cli":
        env = {name: f"${{{name}}}" for name in variables} | env
    program = {"command": command, "args": args + options, "env": env}
    if client.name == "codex" and variables:
        program["env_vars"] = sorted({*variables, *(fields.texts("env_vars") or ())})
    if isinstance(earlier.get("transport"), dict):
        return {**earlier, "transport": earlier["transport"] | program}
    return {**({"type": "stdio"} if client.names_type else {}), **earlier, **program}


def time_limits(client: Client, entries: Iterable[dict[str, Any]], *, default: object = None) -> dict[str, Any]:
    """The longest of each kind, for the router's entry. The router itself keeps each server to its own.

    `default` is the user's own for `timeout`, where the client has such a setting.
    """
    entries = list(entries)
    limits = {}
    for limit in client.time_limits:
        if given := [number for entry in entries if isinstance(number := entry.get(limit.key), int | float)]:
            limits[limit.key] = max(*given, default if isinstance(default, int | float) else limit.default)
    return limits


def _own_variables() -> dict[str, str]:
    """A desktop app has none of the terminal's, and its router would look for its state elsewhere."""
    folders = (folder for folder in os.get_exec_path() if os.path.isabs(folder))
    variables = {"PATH": os.pathsep.join(dict.fromkeys(folders))}
    names = ["ROUTER_MCP_HOME"] if os.environ.get("ROUTER_MCP_HOME") else ["XDG_DATA_HOME", "XDG_CACHE_HOME"]
    return variables | {name: str(Path(value).expanduser().absolute()) for name in names if (value := os.getenv(name))}
