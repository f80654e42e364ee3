"""The requests that were written for other people's servers. They name tools; the tools' texts come from a suite."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from data.formats import Row, at_line, numbered_lines, records
from data.servers import EUROPEAN_AND_JAPANESE, Server
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE, Tool, parse_tool

REQUESTS = Path(__file__).parent / "requests"

LANGUAGES = ("zh", *EUROPEAN_AND_JAPANESE)
_FOR_A_TOOL = {
    "p": "plain",
    "i": "indirect",
    "a": "agent",
    "g": "general",
    "s": "schema_only",
    "n": "product",
    "k": "shape",
    "l": "long",
}
_FOR_NONE = {"p": "near_none", "x": "absent"}
_TASKS = "tasks:"


def read_requests(folder: Path, suite: Path, skipped: Collection[str] = ()) -> list[Server]:
    """The servers that the files in `folder` have requests for, each with all of its tools in the `suite`."""
    catalog = _tools_by_server(suite / "tools.jsonl")
    servers: dict[str, Server] = {}
    for path in sorted(folder.glob("*.txt")):
        for server in _read_file(path, catalog, skipped):
            earlier = servers.get(server.name)
            servers[server.name] = replace(earlier, rows=earlier.rows + server.rows) if earlier else server
    return [server for server in servers.values() if server.rows]


def servers_named(folder: Path) -> set[str]:
    lines = (line for path in folder.glob("*.txt") for _, line in numbered_lines(path))
    return {line.removeprefix("server:").strip() for line in lines if line.startswith("server:")}


def with_steps_as_rows(server: Server) -> Server:
    """The server without its tasks, but with an `agent` row for each of their steps."""
    tasks = [row for row in server.rows if row.steps and len(row.steps) == len(row.needs) and not row.closed]
    rows = [row for row in server.rows if row not in tasks]
    for task in tasks:
        for number, (step, needed) in enumerate(zip(task.steps, task.needs, strict=True), start=1):
            rows.append(Row(f"{task.id}.{number}", step, needed[0], subset="agent", also_right=needed[1:]))
    return replace(server, rows=tuple(rows))


def _tools_by_server(path: Path) -> dict[str, dict[str, Tool]]:
    catalog: dict[str, dict[str, Tool]] = defaultdict(dict)
    for number, record in records(path):
        with at_line(path, number):
            tool = parse_tool(record)
        # An id is the server and the name, and then a mark if the server has two tools of that name.
        catalog[tool.server][f"{path.parent.name}/{record.get('id')}"] = tool
    return dict(catalog)


def _read_file(path: Path, catalog: Mapping[str, Mapping[str, Tool]], skipped: Collection[str]) -> Iterator[Server]:
    source = path.parent.name
    server: Server | None = None
    heading, skipping = "", False
    for number, line in numbered_lines(path):
        kind, _, text = line.partition(" ")
        text = text.strip()
        if kind == "server:":
            if server:
                yield server
            server, skipping = None, text in skipped
        if skipping:
            continue
        with at_line(path, number):
            if kind == "server:":
                if text not in catalog:
                    raise InputError(f"the suite {source} has no server {text!r}; correct the name")
                server, heading = Server(text, source, f"{source}/{text}", catalog[text], ()), ""
            elif not server:
                raise InputError("expected `server: NAME` first")
            elif kind == "job:":
                server = replace(server, job=text)
            elif kind == "product:":
                server = replace(server, product=text)
            elif kind == "tool:":
                heading = _key(server, text)
            elif line in ("none:", _TASKS):
                heading = NONE if line == "none:" else _TASKS
            else:
                row = _read_row(f"{source}/{path.stem}:{number}", kind, text, heading, server)
                server = replace(server, rows=(*server.rows, row))
    if server:
        yield server


def _key(server: Server, name: str) -> str:
    if (key := f"{server.source}/{server.name}/{name.strip()}") not in server.tools:
        raise InputError(f"{server.name} has no tool {name.strip()!r}; correct the name")
    return key


def _read_row(key: str, kind: str, text: str, heading: str, server: Server) -> Row:
    if heading == _TASKS and kind == "t":
        return _read_task(key, text, server)
    subsets = _FOR_NONE if heading == NONE else _FOR_A_TOOL
    if heading in ("", _TASKS) or not text or kind not in (*subsets, *LANGUAGES):
        raise InputError("expected a heading, or a kind of request that its heading allows; docs/data.md lists them")
    if kind in LANGUAGES:
        subset = "near_none" if heading == NONE else "zh" if kind == "zh" else "intl"
        return Row(key, text, heading, subset=subset, lang=kind)
    return Row(key, text.replace("\\n", "\n") if kind == "l" else text, heading, subset=subsets[kind])


def _read_task(key: str, text: str, server: Server) -> Row:
    request, *parts = text.split(" || ")
    steps = [part.rpartition(" => ") for part in parts]
    if not steps or not all(phrase for phrase, _, _ in steps):
        raise InputError("a task is `t request || step => tool || step => tool`")
    needed = [_key(server, name) for _, _, name in steps]
    return Row(
        key,
        request,
        needed[0],
        subset="task",
        also_right=tuple(dict.fromkeys(each for each in needed if each != needed[0])),
        steps=tuple(phrase.strip() for phrase, _, _ in steps),
        needs=tuple((each,) for each in needed),
    )
