"""Servers with their labelled requests: the unit in which data is split, batched and put into installations."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from data.formats import Row, Suite, at_line, numbered_lines
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE, Tool, Turn
from router_mcp.selection.language import detect

CORPUS = Path(__file__).parent / "corpus"

_SUBSETS = {"p": "plain", "i": "indirect", "a": "agent", "g": "general", "z": "zh", "f": "follow_up"}
EUROPEAN_AND_JAPANESE = ("es", "de", "fr", "pt", "ja")
_NONE_SECTIONS = {"none:": "near_none", "other:": "far_none"}
_TOOL = re.compile(r"tool: *([^\s(|]+) *(?:\((.*?)\))? *\|(.*)")
_LOOSE_ROWS = 40


@dataclass(frozen=True)
class Server:
    """Servers with the same `job` could serve each other's requests, so they are never offered together."""

    name: str
    source: str
    job: str
    tools: Mapping[str, Tool]
    rows: tuple[Row, ...]
    area: str = ""
    # What people call the product that the server is tied to, if there is one.
    product: str = ""


def read_corpus(folder: Path = CORPUS) -> list[Server]:
    files = sorted(folder.glob("*/*.txt"))
    if not files:
        raise InputError(f"{folder} has no AREA/SERVER.txt files; docs/data.md has the format")
    return [read_server(file) for file in files]


def read_server(path: Path) -> Server:
    header = {"server": path.stem, "job": path.stem}
    tools: dict[str, Tool] = {}
    rows: list[Row] = []
    answer, section, scope = None, None, f"{path.parent.name}/{path.stem}"
    for number, line in numbered_lines(path):
        with at_line(path, number):
            kind, _, text = line.partition(" ")
            if kind in ("server:", "job:"):
                header[kind[:-1]] = text.strip()
            elif line in _NONE_SECTIONS:
                answer, section = NONE, _NONE_SECTIONS[line]
            elif match := _TOOL.fullmatch(line):
                answer, section = f"{scope}/{match[1]}", None
                if answer in tools:
                    raise InputError(f"a second tool called {match[1]}; rename one")
                schema = {"type": "object", "properties": {name: {} for name in re.findall(r"\w+", match[2] or "")}}
                description = match[3].strip().replace("\\n", "\n")
                tools[answer] = Tool(match[1], description, server=header["server"], input_schema=schema)
            elif kind in EUROPEAN_AND_JAPANESE and answer and text:
                rows.append(Row(f"{scope}:{number}", text, answer, subset=section or "intl", lang=kind))
            elif kind in _SUBSETS and answer and text:
                rows.append(_read_row(f"{scope}:{number}", kind, text, answer, section))
            else:
                raise InputError("expected `tool: name(…) | text`, `none:`, `other:` or a request under one of them")
    return Server(header["server"], "corpus", header["job"], tools, tuple(rows), area=path.parent.name)


def _read_row(key: str, kind: str, text: str, answer: str, section: str | None) -> Row:
    history: tuple[Turn, ...] = ()
    if kind == "f":
        if len(parts := text.split(" | ")) != 3:
            raise InputError("a follow-up is `f earlier request | reply | request`")
        history, text = (Turn("user", parts[0]), Turn("assistant", parts[1])), parts[2]
    subset = _SUBSETS[kind] if kind in "zf" else section or _SUBSETS[kind]
    # Follow-ups are in two languages, so a Chinese one is known by its script.
    language = "zh" if kind == "z" or (kind == "f" and detect(text) in ("zh", "ja")) else "en"
    return Row(key, text, answer, subset=subset, lang=language, history=history)


def servers_of(suite: Suite) -> list[Server]:
    """Divide a suite by the server of each row's tools. Rows that name no server form groups of their own."""
    groups: dict[str, list[Row]] = defaultdict(list)
    loose = []
    for row in suite.rows:
        owners = {suite.tools[key].server for key in ((row.candidates or ()) if row.answer == NONE else [row.answer])}
        if len(owners) == 1 and (owner := owners.pop()):
            groups[owner].append(row)
        else:
            loose.append(row)
    # Rows with one answer stay together, so that holding out a group holds out its tools.
    number = 0
    for row in sorted(loose, key=lambda row: suite.tools[row.answer].name if row.answer != NONE else ""):
        group = groups[f"group {number}"]
        if len(group) >= _LOOSE_ROWS and (row.answer == NONE or row.answer != group[-1].answer):
            number += 1
        groups[f"group {number}"].append(row)

    servers = []
    for name, rows in groups.items():
        keys = dict.fromkeys(key for row in rows for key in (row.answer, *(row.candidates or ())) if key != NONE)
        tools = {key: suite.tools[key] for key in keys}
        servers.append(Server(name, suite.name, f"{suite.name}/{name}", tools, tuple(rows)))
    return servers
