"""The rules of VS Code and of the editors that are built on it: Cursor, Windsurf and Cline."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from router_mcp.config.documents import read_document
from router_mcp.errors import RouterError
from router_mcp.install.clients import apps_folder
from router_mcp.install.draft import Addition, as_list, as_table, as_texts
from router_mcp.install.rulebooks.mentions import agents_for
from router_mcp.install.rulebooks.rulebook import Decision, Rule, Rulebook, is_listed

_NEVER_APPROVED = "chat.tools.eligibleForAutoApproval"
_VS_CODES_OWN_TOOL = re.compile(r"[a-z]+[A-Z]\w*(Task|Terminal)|runTask|runCommands")


class VsCode(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        for file, condition in self._settings():
            for name, eligible in self.draft.table(file, _NEVER_APPROVED).items():
                owner, _, tool = name.rpartition("/")
                if (
                    eligible is False
                    and owner.lower() in ("", server.lower())
                    and not _VS_CODES_OWN_TOOL.fullmatch(name)
                ):
                    mirror = None if "*" in tool else partial(self._mirror, file)
                    yield Rule("ask", tool, f'"{name}"', file, condition, mirror=mirror)

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        for file, _ in self._settings():
            settings = self.draft.table(file)
            if settings.get("chat.mcp.access") == "registry" or settings.get("chat.mcp.allowedServers") is not None:
                yield f"{file} decides which servers may run, and can't see behind the router"
            if is_listed(settings.get("chat.mcp.deniedServers"), server, entry):
                yield f"chat.mcp.deniedServers in {file} blocks it"
        # VS Code makes a tool's id from the first 13 letters of its server's name.
        tools = f"mcp_{re.sub(r'[^a-z0-9_.-]+', '_', server.lower())[:13]}_"
        for name in self._switched_off:
            if re.fullmatch(rf"mcp\.config\.\w+\.{re.escape(server)}", name) or name.startswith(tools):
                yield "it, or one of its tools, is switched off in VS Code"
        folders = (project / ".github" / kind for project in self.projects() for kind in ("agents", "prompts"))
        yield from agents_for(server, (self.user_file.parent / "prompts", *folders))

    def remarks(self) -> Iterator[str]:
        yield "approvals that you gave in the chat don't carry over, so VS Code will ask again"

    @cached_property
    def _switched_off(self) -> list[str]:
        switches: list[Any] = []
        for stored in _editor_state(self.user_file.parent, "mcp.enablement"):
            switches += as_list(stored)
        for picked in map(as_table, _editor_state(self.user_file.parent, "chat/selectedTools")):
            switches += as_list(picked.get("toolSetEntries")) + as_list(picked.get("toolEntries"))
            switches += [
                [name, False] for key in ("disabledToolSets", "disabledTools") for name in as_texts(picked.get(key))
            ]
        return [str(pair[0]) for pair in map(as_list, switches) if pair[1:] == [False]]

    def _settings(self) -> Iterator[tuple[Path, str]]:
        yield from ((project / ".vscode/settings.json", self.within(project)) for project in self.projects())
        yield (self.user_file if self.workspace else self.path).with_name("settings.json"), ""

    def _mirror(self, file: Path, tool: str) -> Addition:
        return Addition(file, (_NEVER_APPROVED, f"{self.router}/{tool}"), False)


class Cursor(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        lists: list[tuple[Decision, str, tuple[str, ...], str]] = [
            ("deny", "cli", ("permissions", "deny"), "Mcp({})"),
            ("allow", "cli", ("permissions", "allow"), "Mcp({})"),
            ("allow", "editor", ("mcpAllowlist",), "{}"),
        ]
        for decision, program, keys, form in lists:
            for folder, project in self._folders():
                file = (
                    folder
                    / {"editor": "permissions.json", "cli": "cli.json" if project else "cli-config.json"}[program]
                )
                condition = f"for Cursor's {program} {self.within(project)}".strip()
                for text in self.draft.texts(file, *keys):
                    if not fnmatchcase(text, form.format("*")):
                        continue
                    owner, _, tool = text.removeprefix("Mcp(").removesuffix(")").partition(":")
                    if fnmatchcase(server.lower(), owner.strip().lower()):
                        tool = tool.strip() or "*"
                        # A user-wide approval of the router would cover the routers of other projects too.
                        writable = not (tool == "*" and self.workspace and not project)
                        mirror = partial(self._mirror, file, keys, form) if writable else None
                        yield Rule(decision, tool, text, file, condition, mirror=mirror)

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        for folder, _ in self._folders():
            if self.draft.read(file := folder / "hooks.json", "hooks", "beforeMCPExecution"):
                yield f"a hook in {file} looks at every call, and would see only the router's"
        if any(re.fullmatch(rf"(user-|project-\d+-.*-)?{re.escape(server)}", name) for name in self._switched_off):
            yield "it is switched off in Cursor"

    def remarks(self) -> Iterator[str]:
        yield "single tools that you switched off in Cursor's settings can't be read: add them to the router's \"deny\""

    @cached_property
    def _switched_off(self) -> list[str]:
        keys = ("cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers")
        in_cli = map(read_document, self.user_file.parent.glob("projects/*/mcp-disabled.json"))
        lists = (*_editor_state(apps_folder() / "Cursor/User", *keys), *in_cli)
        return [name for stored in lists for name in as_texts(stored)]

    def _folders(self) -> list[tuple[Path, Path | None]]:
        return [(self.user_file.parent, None), *((project / ".cursor", project) for project in self.projects())]

    def _mirror(self, file: Path, keys: tuple[str, ...], form: str, tool: str) -> Addition:
        return Addition(file, keys, form.format(f"{self.router}:{tool}"), in_list=True)


class Windsurf(Rulebook):
    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        for folder in (self.user_file.parent, *(project / ".windsurf" for project in self.projects())):
            if self.draft.read(file := folder / "hooks.json", "hooks", "pre_mcp_tool_use"):
                yield f"a hook in {file} looks at every call, and would see only the router's"


class Cline(Rulebook):
    def rules(self, server: str, entry: dict[str, Any]) -> Iterator[Rule]:
        def mirror(tool: str) -> Addition:
            return self.in_router_entry("autoApprove", value=tool, in_list=True)

        # Cline compares whole names.
        for tool in as_texts(entry.get("autoApprove")):
            if "*" not in tool:
                yield Rule("allow", tool, f"autoApprove for {tool}", self.path, mirror=mirror)

    def obstacles(self, server: str, entry: dict[str, Any]) -> Iterator[str]:
        if entry.get("remoteConfigured"):
            yield "your organisation manages it"


def _editor_state(user_folder: Path, *keys: str) -> Iterator[Any]:
    """What the editor has stored under these keys, for the user and for each workspace."""
    for file in (*user_folder.glob("globalStorage/state.vscdb"), *user_folder.glob("workspaceStorage/*/state.vscdb")):
        try:
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as database:
                query = "SELECT value FROM ItemTable WHERE key = ?"
                yield from [json.loads(value) for key in keys for (value,) in database.execute(query, (key,))]
        except (sqlite3.Error, ValueError) as error:
            raise RouterError(f"{file} can't be read ({error}); close the editor, and try again") from None
