"""Claude Code's permissions, server lists, hooks and subagents."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from router_mcp.config.entries import legal_name
from router_mcp.install.draft import Addition, as_table, as_texts
from router_mcp.install.rulebooks.mentions import agents_for, hooks_for
from router_mcp.install.rulebooks.rulebook import (
    MANAGED,
    Decision,
    Rule,
    Rulebook,
    is_listed,
    system_folder,
    tools_named,
)

SYSTEM = system_folder("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")

_STRONGEST_FIRST: tuple[Decision, ...] = ("deny", "ask", "allow")


class ClaudeCode(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        prefix = f"mcp__{legal_name(server)}__"
        for decision in _STRONGEST_FIRST:
            for file, project in self._settings:
                managed = file.is_relative_to(SYSTEM)
                for text in self.draft.texts(file, "permissions", decision):
                    name, _, arguments = text.strip().partition("(")
                    reads_call = arguments not in ("", "*)", ")")
                    # Claude Code ignores an approval that doesn't name one server in full.
                    if decision == "allow" and (reads_call or not f"{name}__".startswith(prefix)):
                        continue
                    for tool in ["*"] if f"{name}__" == prefix else tools_named(name, prefix):
                        condition = MANAGED if managed else self.within(project)
                        mirror = None if managed else partial(self._mirror, decision, self.workspace or project)
                        yield Rule(decision, tool, text, file, condition, reads_call, mirror)

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        if (managed := SYSTEM / "managed-mcp.json").exists():
            yield f"{managed} decides which servers may run"
        for folder, settings in self._project_tables():
            if server in as_texts(settings.get("disabledMcpServers")):
                yield f"it is turned off in the project {folder}"
        name = f"mcp__{legal_name(server)}"
        for file, project in self._settings:
            if self.draft.read(file, "allowedMcpServers") is not None:
                yield f"allowedMcpServers in {file} decides which servers may run, and can't see behind the router"
            if is_listed(self.draft.read(file, "deniedMcpServers"), server, entry):
                yield f"deniedMcpServers in {file} blocks it"
            yield from hooks_for(name, self.draft.read(file, "hooks"), file, project)
        if self.workspace:
            yield from self._unapproved(server)
        roots = (self._folder, *(project / ".claude" for project in self.projects()))
        yield from agents_for(name, (root / kind for root in roots for kind in ("agents", "skills", "commands")))

    def remarks(self) -> Iterator[str]:
        if not self.workspace and any(settings.get("mcpServers") for _, settings in self._project_tables()):
            yield "the servers of single projects stay where they are"
        if self.workspace and any(each.get("enabledMcpjsonServers") for each in self._approvals()):
            yield "Claude Code will ask once whether this project may use the router"

    def known_projects(self) -> Iterable[str]:
        return self.draft.table(self._state_file, "projects")

    def other_server_lists(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        yield from super().other_server_lists()
        for _, settings in self._project_tables():
            yield self._state_file, as_table(settings.get("mcpServers"))

    def _unapproved(self, server: str) -> Iterator[str]:
        approvals = self._approvals()
        enabled = [name for each in approvals for name in as_texts(each.get("enabledMcpjsonServers"))]
        if any(server in as_texts(each.get("disabledMcpjsonServers")) for each in approvals):
            yield "it was rejected for this project, in disabledMcpjsonServers"
        elif (
            enabled and server not in enabled and not any(each.get("enableAllProjectMcpServers") for each in approvals)
        ):
            yield "it has not been approved for this project"

    def _approvals(self) -> list[dict[str, Any]]:
        return [*(each for _, each in self._project_tables()), *(self.draft.table(file) for file, _ in self._settings)]

    def _mirror(self, decision: Decision, project: Path | None, tool: str) -> Addition:
        # Not the project's shared file: the router is this user's own.
        file = project / ".claude/settings.local.json" if project else self._folder / "settings.json"
        return Addition(file, ("permissions", decision), f"mcp__{self.router}__{tool}", in_list=True)

    def _project_tables(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for project, settings in self.draft.table(self._state_file, "projects").items():
            if self.workspace is None or Path(project).resolve() == self.workspace.resolve():
                yield project, as_table(settings)

    @cached_property
    def _settings(self) -> list[tuple[Path, Path | None]]:
        """Each file, with its project."""
        names = ("settings.json", "settings.local.json")
        managed = (SYSTEM / "managed-settings.json", *sorted(SYSTEM.glob("managed-settings.d/*.json")))
        return [
            *((file, None) for file in (*managed, self._folder / names[0])),
            # The second counts when Claude Code is started in the home folder.
            (self._folder / names[1], None if self.workspace else self._folder.parent),
            *((project / ".claude" / name, project) for project in self.projects() for name in names),
        ]

    @property
    def _state_file(self) -> Path:
        return self.path if self.path.name == ".claude.json" else self.user_file

    @property
    def _folder(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or self._state_file.parent / ".claude")
