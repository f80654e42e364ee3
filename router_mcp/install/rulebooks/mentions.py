"""Finds a server's name in hooks and in agents' definitions, which can't be rewritten for the router."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from router_mcp.install.draft import as_list, as_table

_MAX_BYTES = 2**20
# As in `mcp__.*`, `mcp__(a|b)__x` or `.*delete.*`.
_ANY_SERVER = re.compile(r"mcp(_*[.\[(\\*]|_+($|\|))|(^|[|(^])\.[*+]_*[A-Za-z(]")
_FRONT_MATTER = re.compile(r"\A\W*?---\s*?\n(.*?)\n---", re.DOTALL)
_TOOL_KEYS = re.compile(r"^[\w-]*(?:tools|permission|hooks|mcpServers) *:.*(?:\n[ \t-].*)*", re.MULTILINE | re.I)


def hooks_for(name: str, hooks: object, file: Path, project: Path | None = None) -> Iterator[str]:
    """`name` is how the names of the server's tools start, such as `mcp__db`."""
    for event, groups in as_table(hooks).items():
        for group in map(as_table, as_list(groups)):
            texts = [json.dumps(group, default=str), *_scripts(group, project)]
            if _ANY_SERVER.search(str(group.get("matcher", ""))) or any(_names(name, text) for text in texts):
                yield f"a {event} hook in {file} looks at its tools' names, and would see only the router's"


def agents_for(name: str, folders: Iterable[Path]) -> Iterator[str]:
    for folder in folders:
        for file in sorted({*folder.glob("*.md"), *folder.glob("*/*.md")}):
            front_matter = _FRONT_MATTER.match(_start_of(file))
            if front_matter and any(_names(name, part) for part in _TOOL_KEYS.findall(front_matter[1])):
                yield f"{file} has a list of tools of its own that names it"


def _names(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![A-Za-z0-9-])", text))


def _scripts(group: dict[str, object], project: Path | None) -> Iterator[str]:
    for hook in as_list(group.get("hooks")):
        command = re.sub(r"""["']""", "", str(as_table(hook).get("command", "")))
        for word in re.sub(r"\$\{?\w+_PROJECT_DIR\}?", ".", command).split():
            yield _start_of((project or Path.home()) / os.path.expandvars(os.path.expanduser(word)))


def _start_of(file: Path) -> str:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with file.open("rb") as opened:
        return opened.read(_MAX_BYTES).decode(errors="replace")
