"""What a file's place and shape say about how its client would read it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from router_mcp.config.fields import Fields
from router_mcp.errors import InputError

SERVER_KEYS = ("mcpServers", "servers", "context_servers", "mcp_servers")

_PROJECT_FOLDERS = (".vscode", ".cursor", ".gemini", ".codex", ".zed", ".opencode")
_PROJECT_FILES = (".mcp.json", "opencode.json", "opencode.jsonc")
_GEMINI_FIELDS = {"httpUrl", "includeTools", "excludeTools", "trust"}
_ENTRY_FIELDS = {"command", "url", "serverUrl", "httpUrl"}


@dataclass(frozen=True)
class Dialect:
    folder: Path
    """What relative paths start from."""
    workspace: Path | None = None
    """The project that the file belongs to, if it is a project's file."""
    bare_variables: bool = False
    """Whether `$NAME` and `%NAME%` are variables inside any text, as in Gemini CLI."""
    timeout_in_seconds: bool = False
    is_vs_code: bool = False
    is_opencode: bool = False
    env_vars: tuple[str, ...] = ()
    """Names or patterns of the variables that every program inherits."""


def detect_dialect(path: Path, document: dict[str, Any]) -> Dialect:
    # `install` moves servers away from their client's file, and writes down what the place had told.
    hints = Fields(Fields(document).table("router"))
    workspace = Path(given) if (given := hints.text("workspace")) else _workspace_of(path)
    entries = [entry for entry in Fields(document).table("mcpServers").values() if isinstance(entry, dict)]
    is_gemini = (
        path.parent.name == ".gemini"
        or (path.name == "settings.json" and "mcpServers" in document)
        or any(_GEMINI_FIELDS & entry.keys() for entry in entries)
    )
    bare_variables = hints.flag("bare_variables")
    return Dialect(
        Path(hints.text("folder") or workspace or path.parent),
        workspace,
        is_gemini if bare_variables is None else bare_variables,
        timeout_in_seconds="context_servers" in document,
        is_vs_code="servers" in document or "mcp.servers" in document or "servers" in _object(document.get("mcp")),
        is_opencode=_is_opencode(document),
        env_vars=hints.texts("env_vars") or (),
    )


def find_servers(document: dict[str, Any]) -> dict[str, Any]:
    """The raw entries by key, wherever the client keeps them."""
    project = _claude_project(document)
    places = [
        *((document, key) for key in (*SERVER_KEYS, "mcp.servers")),
        (_object(document.get("mcp")), "servers"),
        (project, "mcpServers"),
        *([(document, "mcp")] if _is_opencode(document) else []),
    ]
    if tables := [Fields(parent).table(key) for parent, key in places if key in parent]:
        return {key: entry for table in tables for key, entry in table.items()}
    # Claude Code's plugins list their servers at the top level.
    if document and all(_ENTRY_FIELDS & _object(entry).keys() for entry in document.values()):
        return document
    if "router" in document or "projects" in document:
        return {}
    raise InputError('it lists no servers; write {"mcpServers": {"NAME": {"command": "...", "args": []}}}')


def is_switched_off(document: dict[str, Any], key: str) -> bool:
    """Whether a list outside the server's own entry turns it off."""
    gemini = Fields({} if _is_opencode(document) else _object(document.get("mcp")))
    allowed = gemini.texts("allowed") if "allowed" in gemini.values else Fields(document).texts("allowMCPServers")
    lists = (
        gemini.texts("excluded"),
        Fields(document).texts("excludeMCPServers"),
        Fields(_claude_project(document)).texts("disabledMcpServers"),
    )
    # Gemini CLI ignores case here.
    excluded = {name.strip().lower() for names in lists for name in names or ()}
    return key.strip().lower() in excluded or (allowed is not None and key not in allowed)


def _is_opencode(document: dict[str, Any]) -> bool:
    entries = (_object(entry) for key, entry in _object(document.get("mcp")).items() if key != "servers")
    return any(_ENTRY_FIELDS & entry.keys() for entry in entries)


def _workspace_of(path: Path) -> Path | None:
    homes = (Path.home(), Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()))
    if path.parent.name in _PROJECT_FOLDERS:
        return None if path.parent.parent in homes else path.parent.parent
    user_wide = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    is_user_wide = path.parent == user_wide or str(path) == os.environ.get("OPENCODE_CONFIG")
    return path.parent if path.name in _PROJECT_FILES and not is_user_wide else None


def _claude_project(document: dict[str, Any]) -> dict[str, Any]:
    projects, here = _object(document.get("projects")), Path.cwd()
    keys = (spelling for folder in (here, *here.parents) for spelling in (str(folder), folder.as_posix()))
    return _object(next((projects[key] for key in keys if key in projects), None))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
