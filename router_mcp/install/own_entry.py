"""The entry that starts the router from a client."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from router_mcp.config.fields import Fields
from router_mcp.config.variables import needed_variables as needed_variables
from router_mcp.install.clients import Client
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
    earlier = earlier if isinstance(earlier, dict) else {}
    command, *args = own_command()
    options = list(Fields(earlier).texts("args") or ())
    options = options[2:] if options[:2] == ["-m", "router_mcp"] else options
    if str(servers_path) not in options:
        options += ["--upstream", str(servers_path)]
    folders = (folder for folder in os.get_exec_path() if os.path.isabs(folder))
    env = {**Fields(earlier).table("env"), "PATH": os.pathsep.join(dict.fromkeys(folders))}
    if home := os.environ.get("ROUTER_MCP_HOME"):
        env["ROUTER_MCP_HOME"] = str(Path(home).expanduser().absolute())
    entry = {**({"type": "stdio"} if client.names_type else {}), **earlier, "command": command, "args": args + options}
    # These two keep secrets from a server unless its entry names them.
    if client.name == "gemini-cli":
        env = {name: f"${{{name}}}" for name in variables} | env
    elif client.name == "codex" and variables:
        entry["env_vars"] = sorted({*variables, *(Fields(earlier).texts("env_vars") or ())})
    return {**entry, "env": env}
