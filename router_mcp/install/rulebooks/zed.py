"""Zed's tool permissions and agent profiles."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from router_mcp.install.draft import Addition, as_table
from router_mcp.install.rulebooks.rulebook import Decision, Rule, Rulebook

_PERMISSIONS = ("agent", "tool_permissions")
_DECISIONS: dict[str, Decision] = {"allow": "allow", "confirm": "ask", "deny": "deny"}


class Zed(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        files = [self.path] if self.is_own(self.user_file) else [self.path, self.user_file]
        for file in files:
            yield from self._in_profiles(server, file)
            for name, settings in self.draft.table(file, *_PERMISSIONS, "tools").items():
                if (tool := name.removeprefix(f"mcp:{server}:")) == name:
                    continue
                if any(as_table(settings).get(key) for key in ("always_deny", "always_confirm")):
                    yield Rule("deny", tool, name, file, reads_call=True)
                if (default := str(as_table(settings).get("default"))) in _DECISIONS:
                    # Zed has no patterns for names.
                    mirror = None if "*" in tool else partial(self._mirror, file, default)
                    yield Rule(_DECISIONS[default], tool, name, file, mirror=mirror)
        for file in files:
            if (default := str(self.draft.read(file, *_PERMISSIONS, "default"))) in _DECISIONS:
                yield Rule(_DECISIONS[default], "*", "the default of tool_permissions", file)
            elif self.draft.read(file, "agent", "always_allow_tool_actions") is True:
                yield Rule("allow", "*", "always_allow_tool_actions", file)

    def _in_profiles(self, server: str, file: Path) -> Iterator[Rule]:
        for name, profile in self.draft.table(file, "agent", "profiles").items():
            preset = self.draft.table(file, "agent", "profiles", name, "context_servers", server)
            by_default = as_table(profile).get("enable_all_context_servers", name == "write")
            switches = {"*": preset["enabled"]} if "enabled" in preset else as_table(preset.get("tools"))
            for tool, is_on in switches.items():
                if not (is_on and by_default):
                    yield Rule(
                        "allow" if is_on else "deny", tool, f"the switch for {tool}", file, f"in the profile {name}"
                    )

    def _mirror(self, file: Path, default: str, tool: str) -> Addition:
        return Addition(file, (*_PERMISSIONS, "tools", f"mcp:{self.router}:{tool}", "default"), default)
