"""Where each MCP client keeps its servers, and how it starts them."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TimeLimit:
    """A key of a server's entry, and what the client assumes without it, in that key's unit."""

    key: str
    default: float


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    servers_key: str = "mcpServers"
    names_type: bool = False
    """Whether its entries carry "type": "stdio"."""
    passes_environment: bool = True
    """Whether its servers inherit its variables, and not just a few such as HOME."""
    time_limits: tuple[TimeLimit, ...] = ()
    project_file: str | None = None


CLIENTS = {
    client.name: client
    for client in (
        Client("claude-desktop", "Claude Desktop", passes_environment=False),
        Client(
            "claude-code",
            "Claude Code",
            names_type=True,
            time_limits=(TimeLimit("timeout", 100_000_000),),
            project_file=".mcp.json",
        ),
        Client("cursor", "Cursor", names_type=True, project_file=".cursor/mcp.json"),
        Client("vscode", "VS Code", "servers", names_type=True, project_file=".vscode/mcp.json"),
        Client("windsurf", "Windsurf"),
        Client(
            "zed", "Zed", "context_servers", time_limits=(TimeLimit("timeout", 60),), project_file=".zed/settings.json"
        ),
        Client(
            "gemini-cli",
            "Gemini CLI",
            time_limits=(TimeLimit("timeout", 600_000),),
            project_file=".gemini/settings.json",
        ),
        Client(
            "codex",
            "Codex",
            "mcp_servers",
            passes_environment=False,
            time_limits=(TimeLimit("tool_timeout_sec", 300), TimeLimit("startup_timeout_sec", 30)),
            project_file=".codex/config.toml",
        ),
        Client("cline", "Cline", time_limits=(TimeLimit("timeout", 60),)),
        Client(
            "opencode", "opencode", "mcp", time_limits=(TimeLimit("timeout", 60_000),), project_file="opencode.json"
        ),
    )
}
ALIASES = {"gemini": "gemini-cli", "vs-code": "vscode"}
UNSUPPORTED = {"continue": "Continue", "goose": "Goose"}


def config_path(client: Client, platform: str = sys.platform, environ: Mapping[str, str] = os.environ) -> Path:
    """The user-wide file, whether or not it exists."""
    paths = config_paths(client, platform, environ)
    return next((path for path in paths if path.exists()), paths[0])


def config_paths(client: Client, platform: str = sys.platform, environ: Mapping[str, str] = os.environ) -> list[Path]:
    """Every place where the user-wide file may be, the current one first."""
    home, apps = _home(platform, environ), apps_folder(platform, environ)

    def place(variable: str, default: Path) -> Path:
        return Path(environ[variable]) if environ.get(variable) else default

    # Claude Desktop from the Microsoft Store reads a private copy of the folder, and ignores the usual one.
    packages = place("LOCALAPPDATA", home / "AppData/Local") / "Packages"
    private = sorted(packages.glob("Claude_*")) if platform == "win32" else []
    claude = private[0] / "LocalCache/Roaming" if private else apps
    cline = place("CLINE_DATA_DIR", place("CLINE_DIR", home / ".cline") / "data")
    cline_before_4 = apps / "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
    cline_is_placed = any(environ.get(f"CLINE_{name}") for name in ("DIR", "DATA_DIR", "MCP_SETTINGS_PATH"))
    opencode = place("XDG_CONFIG_HOME", home / ".config") / "opencode"
    return {
        "claude-desktop": [claude / "Claude/claude_desktop_config.json"],
        "claude-code": [place("CLAUDE_CONFIG_DIR", home) / ".claude.json"],
        "cursor": [home / ".cursor/mcp.json"],
        "vscode": [apps / "Code/User/mcp.json"],
        "windsurf": [home / ".codeium/windsurf/mcp_config.json"],
        "zed": [(home / ".config" if platform == "darwin" else apps) / "zed/settings.json"],
        "gemini-cli": [place("GEMINI_CLI_HOME", home) / ".gemini/settings.json"],
        "codex": [place("CODEX_HOME", home / ".codex") / "config.toml"],
        "cline": [
            place("CLINE_MCP_SETTINGS_PATH", cline / "settings/cline_mcp_settings.json"),
            *([] if cline_is_placed else [cline_before_4]),
        ],
        "opencode": [opencode / name for name in ("opencode.json", "opencode.jsonc", "config.json")],
    }[client.name]


def apps_folder(platform: str = sys.platform, environ: Mapping[str, str] = os.environ) -> Path:
    """Where desktop apps keep their settings."""
    home = _home(platform, environ)
    if platform == "darwin":
        return home / "Library/Application Support"
    if platform == "win32":
        return Path(environ.get("APPDATA") or home / "AppData/Roaming")
    return Path(environ.get("XDG_CONFIG_HOME") or home / ".config")


def _home(platform: str, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("USERPROFILE" if platform == "win32" else "HOME") or Path.home())
