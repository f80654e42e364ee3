"""Codex's approval modes, required servers, profiles and hooks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from router_mcp.install.draft import Addition, as_table, value_at
from router_mcp.install.rulebooks.mentions import hooks_for
from router_mcp.install.rulebooks.rulebook import Decision, Rule, Rulebook, system_folder

SYSTEM = system_folder("/etc/codex", "/etc/codex", "%ProgramData%/OpenAI/Codex")

# "auto" and "writes" go by a tool's hints, as `call_read_tool` does.
_DECISIONS: dict[str, Decision] = {"approve": "allow", "prompt": "ask"}
_DEFAULT_MODE = "default_tools_approval_mode"
_STARTUP_GRACE_MS = 10_000


class Codex(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        default = str(entry.get(_DEFAULT_MODE))
        for tool, settings in as_table(entry.get("tools")).items():
            mode = str(as_table(settings).get("approval_mode", ""))
            if mode in _DECISIONS:
                yield self._rule(tool, mode)
            elif mode and default == "approve":
                yield Rule("ask", tool, f'approval_mode = "{mode}" for {tool}', self.path, "by the tool's hints")
        if default in _DECISIONS:
            yield self._rule("*", default)

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        if entry.get("required") is True:
            yield "it is required, and Codex would not notice if it failed behind the router"
        if entry.get("omit_tools_from"):
            yield 'the router can\'t do what its "omit_tools_from" asks for'
        if self.draft.read(requirements := SYSTEM / "requirements.toml", "mcp_servers") is not None:
            yield f"{requirements} decides which servers may run"
        is_registered = value_at(entry, "oauth", "client_id") and not value_at(entry, "oauth", "callback_port")
        for file, project in self._layers():
            if is_registered and self.draft.table(file).keys() & {"mcp_oauth_callback_port", "mcp_oauth_callback_url"}:
                yield f'its sign-in needs the callback in {file}; to move it, give its "oauth" a "callback_port"'
            for name in dict.fromkeys((f"mcp__{server}", f"mcp__{server.replace('-', '_')}")):
                for holder in (file, file.with_name("hooks.json")):
                    yield from hooks_for(name, self.draft.read(holder, "hooks"), holder, project)

    def admission(self) -> Iterator[Addition]:
        # Codex begins a turn without the servers that took more than a second to start.
        if all(self.draft.read(file, "mcp_optional_startup_grace_ms") is None for file in (self.path, self.user_file)):
            yield Addition(self.path, ("mcp_optional_startup_grace_ms",), _STARTUP_GRACE_MS)

    def known_projects(self) -> Iterable[str]:
        return self.draft.table(self.path, "projects")

    def other_server_lists(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        for file, _ in self._layers():
            if not self.is_own(file):
                yield file, self.draft.table(file, "mcp_servers")
            for profile in self.draft.table(file, "profiles"):
                yield file, self.draft.table(file, "profiles", profile, "mcp_servers")

    def _rule(self, tool: str, mode: str) -> Rule:
        def mirror(name: str) -> Addition:
            keys = (_DEFAULT_MODE,) if name == "*" else ("tools", name, "approval_mode")
            return self.in_router_entry(*keys, value=mode)

        text = f'{_DEFAULT_MODE} = "{mode}"' if tool == "*" else f'approval_mode = "{mode}" for {tool}'
        return Rule(_DECISIONS[mode], tool, text, self.path, mirror=mirror)

    def _layers(self) -> list[tuple[Path, Path | None]]:
        """Each file, with its project."""
        profiles = sorted(self.user_file.parent.glob("*.config.toml"))
        files = (SYSTEM / "config.toml", SYSTEM / "managed_config.toml", self.user_file, *profiles, self.path)
        in_projects = {project / ".codex/config.toml": project for project in self.projects()}
        return list((dict.fromkeys(files) | in_projects).items())
