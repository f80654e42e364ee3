"""Where each MCP client keeps its servers."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    servers_key: str = "mcpServers"
    names_type: bool = False
    """Whether its entries carry "type": "stdio"."""


CLIENTS = {
    client.name: client
    for client in (
        Client("claude-desktop", "Claude Desktop"),
        Client("claude-code", "Claude Code", names_type=True),
        Client("cursor", "Cursor", names_type=True),
        Client("vscode", "VS Code", "servers", names_type=True),
        Client("windsurf", "Windsurf"),
        Client("zed", "Zed", "context_servers"),
        Client("gemini-cli", "Gemini CLI"),
        Client("codex", "Codex", "mcp_servers"),
        Client("cline", "Cline"),
    )
}
ALIASES = {"gemini": "gemini-cli", "vs-code": "vscode"}


def config_path(client: Client, platform: str = sys.platform, environ: Mapping[str, str] = os.environ) -> Path:
    """The user-wide file, whether or not it exists."""
    windows = platform == "win32"

    def folder(variable: str, default: Path) -> Path:
        return Path(environ[variable]) if environ.get(variable) else default

    home = folder("USERPROFILE" if windows else "HOME", Path.home())
    if windows:
        apps = folder("APPDATA", home / "AppData/Roaming")
    elif platform == "darwin":
        apps = home / "Library/Application Support"
    else:
        apps = folder("XDG_CONFIG_HOME", home / ".config")
    # Claude Desktop from the Microsoft Store reads a private copy of the folder, and ignores the usual one.
    packages = (folder("LOCALAPPDATA", home / "AppData/Local") / "Packages").glob("Claude_*") if windows else ()
    claude = next((package / "LocalCache/Roaming" for package in sorted(packages)), apps)
    return {
        "claude-desktop": claude / "Claude/claude_desktop_config.json",
        "claude-code": folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
        "cursor": home / ".cursor/mcp.json",
        "vscode": apps / "Code/User/mcp.json",
        "windsurf": home / ".codeium/windsurf/mcp_config.json",
        "zed": (home / ".config" if platform == "darwin" else apps) / "zed/settings.json",
        "gemini-cli": home / ".gemini/settings.json",
        "codex": folder("CODEX_HOME", home / ".codex") / "config.toml",
        "cline": apps / "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    }[client.name]
