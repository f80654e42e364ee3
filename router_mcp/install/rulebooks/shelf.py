"""Each client's rulebook."""

from collections.abc import Iterator
from pathlib import Path

from router_mcp.install.clients import Client
from router_mcp.install.draft import Draft
from router_mcp.install.rulebooks.claude_code import ClaudeCode
from router_mcp.install.rulebooks.codex import Codex
from router_mcp.install.rulebooks.editors import Cline, Cursor, VsCode, Windsurf
from router_mcp.install.rulebooks.gemini import Gemini
from router_mcp.install.rulebooks.opencode import Opencode
from router_mcp.install.rulebooks.rulebook import Rulebook
from router_mcp.install.rulebooks.zed import Zed


class ClaudeDesktop(Rulebook):
    def remarks(self) -> Iterator[str]:
        yield "tools that you blocked in the app can't be read from its files: add them to the router's \"deny\""


_RULEBOOKS: dict[str, type[Rulebook]] = {
    "claude-desktop": ClaudeDesktop,
    "claude-code": ClaudeCode,
    "cursor": Cursor,
    "vscode": VsCode,
    "windsurf": Windsurf,
    "zed": Zed,
    "gemini-cli": Gemini,
    "codex": Codex,
    "cline": Cline,
    "opencode": Opencode,
}


def rulebook_of(client: Client, path: Path, workspace: Path | None, router: str, draft: Draft) -> Rulebook:
    return _RULEBOOKS.get(client.name, Rulebook)(client, path, workspace, router, draft)
