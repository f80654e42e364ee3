"""opencode's permissions, for all agents and for single ones."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from router_mcp.config.entries import legal_name
from router_mcp.install.clients import config_paths
from router_mcp.install.draft import Addition, as_table
from router_mcp.install.rulebooks.mentions import agents_for
from router_mcp.install.rulebooks.rulebook import MANAGED, Decision, Rule, Rulebook, system_folder, tools_named

SYSTEM = system_folder("/etc/opencode", "/Library/Application Support/opencode", "%ProgramData%/opencode")

_NAMES = ("opencode.json", "opencode.jsonc")
_DECISIONS: dict[str, Decision] = {"allow": "allow", "True": "allow", "ask": "ask"}


class Opencode(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> list[Rule]:
        found = [Rule("allow", "*", "the default", self.path)]
        for file, condition in self._layers():
            found += self._rules_at(server, file, (), condition)
        for file, condition in self._layers():
            for kind in ("mode", "agent"):
                for agent in self.draft.table(file, kind):
                    found += self._rules_at(server, file, (kind, agent), f"for the agent {agent} {condition}".strip())
        # Here the last rule that matches decides.
        return found[::-1]

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        roots = [self.user_file.parent, *(project / ".opencode" for project in self.projects())]
        yield from agents_for(legal_name(server), (root / kind for root in roots for kind in ("agent", "agents")))

    def other_server_lists(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        return ((file, self.draft.table(file, "mcp")) for file, _ in self._layers() if not self.is_own(file))

    def _rules_at(self, server: str, file: Path, keys: tuple[str, ...], condition: str) -> Iterator[Rule]:
        for key in ("tools", "permission"):
            given = self.draft.read(file, *keys, key)
            for name, value in ({"*": given} if isinstance(given, str) else as_table(given)).items():
                # opencode matches the inner patterns against "*" for a server's tool.
                if (action := value.get("*") if isinstance(value, dict) else value) is None:
                    continue
                decision = _DECISIONS.get(str(action), "deny")
                # What a project's own router may do belongs in that project's file.
                target = self.path if self.workspace and not condition else file
                mirror = None if MANAGED in condition else partial(self._mirror, target, (*keys, key), action)
                for tool in tools_named(name, f"{legal_name(server)}_"):
                    yield Rule(decision, tool, f'"{name}"', file, condition, mirror=mirror)

    def _mirror(self, file: Path, keys: tuple[str, ...], action: object, tool: str) -> Addition:
        return Addition(file, (*keys, f"{self.router}_{tool}"), action)

    def _layers(self) -> list[tuple[Path, str]]:
        """Each file with its condition, the weakest first."""
        current, commented, oldest = config_paths(self.client)
        layers = dict.fromkeys((oldest, current, commented), "")
        if custom := os.environ.get("OPENCODE_CONFIG"):
            layers[Path(custom)] = ""
        for project in self.projects():
            for folder in (project, project / ".opencode"):
                layers |= {folder / name: self.within(project) for name in _NAMES if folder / name not in layers}
        return list((layers | {self.path: ""} | {SYSTEM / name: MANAGED for name in _NAMES}).items())
