"""Gemini CLI's policies, settings, off switches, hooks and subagents."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from router_mcp.config.dialect import is_switched_off
from router_mcp.install.draft import Addition, as_list, as_table, as_texts
from router_mcp.install.rulebooks.mentions import agents_for, hooks_for
from router_mcp.install.rulebooks.rulebook import MANAGED, Decision, Rule, Rulebook, system_folder, tools_named

SYSTEM = system_folder("/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli")

_DECISIONS: dict[str, Decision] = {"allow": "allow", "ask_user": "ask", "deny": "deny"}
_EXTENSION_TIER, _WORKSPACE_TIER, _USER_TIER, _ADMIN_TIER = 2, 3, 4, 5
# Where Gemini CLI ranks its settings among the policies.
_TOOL_LISTS: tuple[tuple[tuple[str, ...], Decision, float], ...] = (
    (("tools", "exclude"), "deny", 4.4),
    (("excludeTools",), "deny", 4.4),
    (("tools", "confirmationRequired"), "ask", 4.35),
    (("tools", "allowed"), "allow", 4.3),
    (("tools", "core"), "allow", 4.25),
)
_NOT_CORE, _TRUSTED, _ADMITTED = 4.24, 4.2, 4.1
_BUILT_IN = re.compile(
    r"run_shell_command|(read|write)_file|read_many_files|replace|glob|grep_search|search_file_content|list_directory"
    r"|web_fetch|google_web_search|save_memory|write_todos|ask_user|activate_skill|invoke_agent|[A-Z]\w+Tool|.*\(.*"
)

Ranked = tuple[float, Rule]


class Gemini(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        ranked = [*self._from_policies(server), *self._from_settings(server)]
        if entry.get("trust") is True:
            trust = Rule("allow", "*", '"trust"', self.path, mirror=lambda _: self.in_router_entry("trust", value=True))
            ranked.append((_TRUSTED, trust))
        # Of equals the stricter comes first.
        for _, rule in sorted(ranked, key=lambda pair: (-pair[0], ("deny", "ask", "allow").index(pair[1].decision))):
            # A trusted server's question is never shown, but a run without a terminal is refused.
            overridden = rule.decision == "ask" and entry.get("trust") is True
            yield Rule("deny", rule.tool, rule.text, rule.file, "without a terminal") if overridden else rule

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        switches = self._folder / "mcp-server-enablement.json"
        if any(self.draft.read(switches, key, "enabled") is False for key in (server, server.strip().lower())):
            yield f"{switches} turns it off"
        name = f"mcp_{server}"
        for file, project in self._settings:
            settings = self.draft.table(file)
            # Once a server is behind the router, the list that admits the router need no longer name it.
            lists = {"mcp": {"excluded": self.draft.read(file, "mcp", "excluded")}} if file == self.path else settings
            if is_switched_off(lists, server) or is_switched_off(lists, self.router):
                yield f"a list of servers in {file} leaves out either it or the router"
            if self.draft.table(file, "admin", "mcp"):
                yield f"{file} has an administrator's settings for MCP"
            yield from hooks_for(name, settings.get("hooks"), file, project)
        for file, _, _ in self._policies():
            if any(self._named_by(as_table(each), server, "deny") for each in self._items(file, "safety_checker")):
                yield f"a safety checker in {file} looks at its calls"
        yield from agents_for(name, (self._folder / "agents", *(each / ".gemini/agents" for each in self.projects())))

    def admission(self) -> Iterator[Addition]:
        for keys in (("mcp", "allowed"), ("allowMCPServers",)):
            if self.draft.texts(self.path, *keys):
                yield Addition(self.path, keys, self.router, in_list=True)

    def known_projects(self) -> list[str]:
        trusted = self.draft.table(self._folder / "trustedFolders.json")
        return [*trusted, *self.draft.table(self._folder / "projects.json", "projects")]

    def other_server_lists(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        return ((file, self.draft.table(file, "mcpServers")) for file, _ in self._settings if file != self.path)

    def _from_policies(self, server: str) -> Iterator[Ranked]:
        for file, tier, condition in self._policies():
            for policy in map(as_table, self._items(file, "rule")):
                decision = _DECISIONS.get(str(policy.get("decision")), "deny")
                limits: dict[str, Any] = {key: policy[key] for key in ("interactive", "subagent") if key in policy}
                # Plan mode is stricter by itself, and yolo mode approves everything by itself.
                usual_modes = {"default", "autoEdit"} | (set() if decision == "allow" else {"yolo"})
                if (modes := as_texts(policy.get("modes"))) and not usual_modes <= set(modes):
                    limits["modes"] = modes
                on_call = {key: policy[key] for key in ("argsPattern", "toolAnnotations") if key in policy}
                when = f"with {json.dumps(limits | on_call, default=str)}" if limits or on_call else ""
                priority = policy["priority"] if isinstance(policy.get("priority"), int) else 999
                text = f"the rule for {' '.join(as_texts(policy.get('mcpName')) + as_texts(policy.get('toolName')))}"
                for tool in self._named_by(policy, server, decision):
                    # Every router of this user's reads the same policies, also those of other projects.
                    writable = not condition and not (tool == "*" and (self.workspace or on_call))
                    mirror = partial(self._mirror_policy, policy, tier) if writable else None
                    rule = Rule(decision, tool, text, file, f"{condition} {when}".strip(), bool(on_call), mirror)
                    yield tier + priority / 1000, rule

    def _from_settings(self, server: str) -> Iterator[Ranked]:
        for file, project in self._settings:
            managed = file in self._system_settings
            condition = MANAGED if managed else self.within(project)
            for keys, decision, rank in _TOOL_LISTS:
                for name in self.draft.texts(file, *keys):
                    for tool in _tools(name, server, decision):
                        writable = not managed and not (tool == "*" and self.workspace and file != self.path)
                        mirror = partial(self._mirror_setting, file, keys) if writable else None
                        yield rank, Rule(decision, tool, name, file, condition, mirror=mirror)
            if self.draft.read(file, "tools", "core") is not None:
                yield _NOT_CORE, Rule("deny", "*", "tools.core", file, condition)
            if server in self.draft.texts(file, "mcp", "allowed"):
                yield _ADMITTED, Rule("allow", "*", "mcp.allowed", file, condition)
        for file in sorted(self._folder.glob("extensions/*/gemini-extension.json")):
            for name in self.draft.texts(file, "excludeTools"):
                yield from ((_ADMIN_TIER, Rule("deny", tool, name, file)) for tool in _tools(name, server, "deny"))

    def _named_by(self, policy: dict[str, Any], server: str, decision: Decision) -> list[str]:
        # Gemini CLI ignores some forms that its manual shows. Those may restrict, but never approve.
        names = as_texts(policy.get("toolName")) or ([] if decision == "allow" else ["*"])
        if "mcpName" not in policy:
            return [tool for name in names for tool in _tools(name, server, decision)]
        if policy["mcpName"] not in (server, "*"):
            return []
        exact = [name for name in names if name == "*" or (policy["mcpName"] == server and "*" not in name)]
        return exact if decision == "allow" else [name.removeprefix(f"mcp_{server}_") for name in names]

    def _mirror_policy(self, policy: dict[str, Any], tier: int, tool: str) -> Addition:
        rule = {**policy, "mcpName": self.router, "toolName": tool}
        if tier < _USER_TIER or not isinstance(rule.get("priority"), int):
            rule["priority"] = 0
        modes = as_texts(policy.get("modes"))
        if tool == "*" and (not modes or "default" in modes):
            # Another server behind the router may be approved by "trust", which doesn't hold in plan mode.
            rule["modes"] = [mode for mode in modes or ("default", "autoEdit", "yolo") if mode != "plan"]
        return Addition(self._own_policies, ("rule",), rule, in_list=True)

    def _mirror_setting(self, file: Path, keys: tuple[str, ...], tool: str) -> Addition:
        return Addition(file, keys, f"mcp_{self.router}_{tool}", in_list=True)

    def _items(self, file: Path, key: str) -> list[Any]:
        return as_list(self.draft.read(file, key))

    def _policies(self) -> Iterator[tuple[Path, int, str]]:
        """Each file, with its tier and its condition."""

        def listed(key: str) -> list[Path]:
            return [
                Path(os.path.expanduser(each)) for file, _ in self._settings for each in self.draft.texts(file, key)
            ]

        places = [
            *((place, _ADMIN_TIER, MANAGED) for place in (SYSTEM / "policies", *listed("adminPolicyPaths"))),
            *((place, _USER_TIER, "") for place in listed("policyPaths") or [self._own_policies.parent]),
            *((each / ".gemini/policies", _WORKSPACE_TIER, f"in the project {each}") for each in self.projects()),
            *((place, _EXTENSION_TIER, "") for place in sorted(self._folder.glob("extensions/*/policies"))),
        ]
        for place, tier, condition in places:
            drafted = (file for file in self.draft.edited if file.parent == place)
            for file in [place] if place.is_file() else sorted({*place.glob("*.toml"), *drafted}):
                yield file, tier, condition

    @cached_property
    def _settings(self) -> list[tuple[Path, Path | None]]:
        """Each file, with its project."""
        files: dict[Path, Path | None] = dict.fromkeys((*self._system_settings, self._folder / "settings.json"))
        files |= {project / ".gemini/settings.json": project for project in self.projects()}
        return [*(pair for pair in files.items() if not self.is_own(pair[0])), (self.path, self.workspace)]

    @property
    def _system_settings(self) -> tuple[Path, Path]:
        settings = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM / "settings.json")
        return settings, Path(
            os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or settings.parent / "system-defaults.json"
        )

    @property
    def _own_policies(self) -> Path:
        return self._folder / "policies/router-mcp.toml"

    @property
    def _folder(self) -> Path:
        return self.user_file.parent


def _tools(name: str, server: str, decision: Decision) -> list[str]:
    """What a name without `mcpName` means among this server's tools."""
    prefix = f"mcp_{server}_"
    if name in ("*", "mcp_*", f"{prefix}*"):
        return ["*"]
    if "*" not in name and name.startswith(prefix):
        return [name.removeprefix(prefix)]
    if decision == "allow" or _BUILT_IN.fullmatch(name):
        return []
    if name.startswith("mcp_*_"):
        return [name.removeprefix("mcp_*_")]
    if name.startswith("mcp_"):
        return [] if name.endswith("_*") else tools_named(name, prefix)
    # Earlier versions knew a tool as `server__tool`, or by its own name.
    return tools_named(name, f"{server}__") if "__" in name else [name]
