"""The terms in which every client's rules are read."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Literal

from router_mcp.config.shapes import flat_entry
from router_mcp.install.clients import Client, config_path
from router_mcp.install.draft import Addition, Draft, as_list, as_table, as_texts

Decision = Literal["allow", "ask", "deny"]
Mirror = Callable[[str], Addition]
"""Writes the same rule for a tool of the router, given that tool's name or `*`."""

MANAGED = "as an administrator's rule"


@dataclass(frozen=True)
class Rule:
    decision: Decision
    tool: str
    """A name or a pattern, among the tools of one server."""
    text: str
    file: Path
    condition: str = ""
    """When it holds, if not always, such as "in one project"."""
    reads_call: bool = False
    """Whether it depends on a call's arguments or a tool's hints, which `call_tool` hides from the client."""
    mirror: Mirror | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.text} in {self.file}"


@dataclass(frozen=True)
class Rulebook:
    """By itself, that of a client whose files hold no rules besides those that the router reads in an entry."""

    client: Client
    path: Path
    workspace: Path | None
    """The project that `path` belongs to. None for a user-wide file."""
    router: str
    """The router's key among the client's servers."""
    draft: Draft

    def rules(self, server: str, entry: dict[str, Any]) -> Iterable[Rule]:
        """Those for this server's tools. The first that matches a tool decides."""
        return ()

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterable[str]:
        """Why this server must stay in the client, whatever the rules for its tools."""
        return ()

    def admission(self) -> Iterable[Addition]:
        """What the client needs in order to use the router at all."""
        return ()

    def remarks(self) -> Iterable[str]:
        """What the client may enforce that can't be read."""
        return ()

    def known_projects(self) -> Iterable[str]:
        return ()

    def other_server_lists(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The client lays these over or under the servers of `path`, by name."""
        files = [project / self.client.project_file for project in self.projects() if self.client.project_file]
        for file in (self.user_file, *files):
            if not self.is_own(file):
                yield file, self.draft.table(file, self.client.servers_key)

    def projects(self) -> list[Path]:
        """Those that can be found, of the projects in which the servers of `path` run."""
        if self.workspace:
            return [self.workspace]
        folders = [*map(Path, self.known_projects()), Path.cwd(), *Path.cwd().parents]
        homes = (Path.home(), self.user_file.parent.parent)
        return [each for each in dict.fromkeys(folders) if each not in homes and os.access(each, os.X_OK)]

    def within(self, project: Path | None) -> str:
        """The condition of a rule in this project's files."""
        return "" if project in (None, self.workspace) else f"in the project {project}"

    def is_own(self, file: Path) -> bool:
        return file.resolve() == self.path.resolve()

    def in_router_entry(self, *keys: str, value: Any, in_list: bool = False) -> Addition:
        return Addition(self.path, (self.client.servers_key, self.router, *keys), value, in_list)

    @property
    def user_file(self) -> Path:
        return config_path(self.client)


def system_folder(linux: str, macos: str, windows: str) -> Path:
    """Where an administrator puts a client's settings."""
    return Path({"darwin": macos, "win32": os.path.expandvars(windows)}.get(sys.platform, linux))


@cache
def tools_named(pattern: str, prefix: str) -> list[str]:
    """The patterns for a server's tools, if a client matches `pattern` against `prefix` and the tool's name."""
    if not prefix:
        return [pattern] if pattern else []
    if pattern.startswith("*"):
        # The star covers all of the prefix and more, or ends somewhere within it.
        rest = pattern.lstrip("*")
        within = (tool for start in range(len(prefix) + 1) for tool in tools_named(rest, prefix[start:]))
        return list(dict.fromkeys([f"*{rest}", *within]))
    return tools_named(pattern[1:], prefix[1:]) if pattern[:1] in (prefix[0], "?") else []


def is_listed(matchers: object, server: str, entry: dict[str, Any]) -> bool:
    """Whether a list such as `deniedMcpServers`, in Claude Code and VS Code, names this server."""
    flat = flat_entry(entry)
    url, command = str(flat.get("url", "")).lower(), [flat.get("command"), *as_texts(flat.get("args"))]
    return any(
        each.get("serverName") == server
        or each.get("serverCommand") == command
        # An address that holds a variable may turn out to be any.
        or (url and "serverUrl" in each and ("${" in url or fnmatchcase(url, f"{each['serverUrl']}*".lower())))
        for each in map(as_table, as_list(matchers))
    )
