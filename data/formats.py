"""Labelled requests, and the two JSON Lines forms that hold them: datasets and suites."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from router_mcp.config.documents import read_document
from router_mcp.errors import InputError
from router_mcp.selection.inputs import (
    NONE,
    Tool,
    Turn,
    parse_history,
    parse_request,
    parse_steps,
    parse_tool,
    parse_tools,
)
from router_mcp.selection.language import detect

MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class Row:
    """`answer`, `also_right` and `candidates` hold tool ids. No candidates means the suite's whole catalog."""

    id: str
    request: str
    answer: str
    candidates: tuple[str, ...] | None = None
    subset: str = "all"
    lang: str = "en"
    history: tuple[Turn, ...] = ()
    also_right: tuple[str, ...] = ()
    # A dataset's row says nothing of tools that it doesn't offer: one of them may well be right.
    closed: bool = False
    # For a task: the phrases that an assistant would send, and for each step the tools of which any is right.
    steps: tuple[str, ...] = ()
    needs: tuple[tuple[str, ...], ...] = ()

    @property
    def right(self) -> tuple[str, ...]:
        return (self.answer, *self.also_right)


@dataclass(frozen=True)
class Suite:
    name: str
    tools: Mapping[str, Tool]
    rows: tuple[Row, ...]

    def offered(self, row: Row) -> tuple[str, ...]:
        return tuple(self.tools) if row.candidates is None else row.candidates


def read_suite(path: Path) -> Suite:
    """Read a suite's folder, or a dataset's file."""
    suite = _read_folder(path) if path.is_dir() else _read_dataset(path)
    if not suite.rows:
        raise InputError(f"{path} has no requests; add one JSON object a line")
    return suite


def content_hash(path: Path) -> str:
    """SHA-256 of a file, or of a folder's data files in name order."""
    files = sorted(f for f in path.rglob("*") if f.suffix in (".jsonl", ".txt")) if path.is_dir() else [path]
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold something, however the file was saved."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than 1 GiB; split it")
        content = path.read_bytes()
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}; check the path") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 ({error}); save it as UTF-8") from error
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1):
        if (line := line.strip()) and not line.startswith(("#", "//")):
            yield number, line


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {number}: {error}") from None


def records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in numbered_lines(path):
        with at_line(path, number):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"not valid JSON ({error}); write one whole object a line") from None
            if not isinstance(record, dict):
                raise InputError("expected a JSON object; write one a line")
        yield number, record


def _ids(record: dict[str, Any], key: str, known: Mapping[str, object]) -> tuple[str, ...]:
    ids = record.get(key) or []
    if not isinstance(ids, list):
        raise InputError(f'"{key}" must be a list of tools')
    for each in ids:
        if not isinstance(each, str) or (each not in known and (key, each) != ("also_right", NONE)):
            raise InputError(f'"{key}" has {each!r}, which is not among the tools; correct or add it')
    return tuple(dict.fromkeys(ids))


def _needs(record: dict[str, Any], ids: Mapping[str, str]) -> tuple[tuple[str, ...], ...]:
    needs = record.get("needs") or []
    if not isinstance(needs, list) or [] in needs:
        raise InputError('"needs" must be a list with a tool, or a list of tools, for each step')
    choices = (each if isinstance(each, list) else [each] for each in needs)
    return tuple(tuple(ids[key] for key in _ids({"needs": each}, "needs", ids)) for each in choices)


def _row(record: dict[str, Any], number: int, ids: Mapping[str, str], candidates: tuple[str, ...] | None) -> Row:
    """`ids` maps what the record may call a tool to its id."""
    request, answer = parse_request(record.get("user_request")), record.get("answer")
    if not isinstance(answer, str) or (answer != NONE and answer not in ids):
        raise InputError(f'"answer" is {answer!r}; it must be one of the offered tools, or "none"')
    return Row(
        id=str(record.get("id", number)),
        request=request,
        answer=ids.get(answer, NONE),
        candidates=candidates,
        subset=str(record.get("subset") or "all"),
        lang=str(record.get("lang") or detect(request)),
        history=parse_history(record.get("history")),
        also_right=tuple(ids.get(each, NONE) for each in _ids(record, "also_right", ids)),
        steps=parse_steps(record.get("steps")),
        needs=_needs(record, ids),
    )


def _described(tool: Tool, path: Path, entries: Mapping[str, Any]) -> Tool:
    entry = entries.get(tool.server)
    if entry is None:
        return tool
    if not isinstance(entry, dict):
        raise InputError(f'{path}: {tool.server!r} must be an object such as {{"description": "..."}}')
    return replace(tool, server_description=entry.get("description", ""), server_aliases=entry.get("aliases", ()))


def _read_folder(folder: Path) -> Suite:
    tools: dict[str, Tool] = {}
    entries = read_document(servers) if (servers := folder / "servers.json").exists() else {}
    if not isinstance(entries, dict):
        raise InputError(f"{servers} must be an object with an entry for each server")
    for number, record in records(path := folder / "tools.jsonl"):
        with at_line(path, number):
            if not isinstance(key := record.get("id"), str) or key in tools or key == NONE:
                raise InputError(f'"id" is {key!r}; give each tool a string of its own, other than "none"')
            tools[key] = _described(parse_tool(record), servers, entries)
    rows, everything = [], {key: key for key in tools}
    for number, record in records(path := folder / "requests.jsonl"):
        with at_line(path, number):
            candidates = None if record.get("candidates") is None else _ids(record, "candidates", tools)
            ids = everything if candidates is None else {key: key for key in candidates}
            rows.append(_row(record, number, ids, candidates))
    return Suite(folder.resolve().name, tools, tuple(rows))


def _read_dataset(path: Path) -> Suite:
    return dataset_of(path, records(path))


def dataset_of(path: Path, numbered: Iterable[tuple[int, dict[str, Any]]]) -> Suite:
    keys: dict[Tool, str] = {}
    rows = []
    for number, record in numbered:
        with at_line(path, number):
            offered = parse_tools(record.get("available_tools"))
            # One name may have other descriptions in other rows, so the name alone is no id.
            ids = {tool.name: keys.setdefault(tool, f"{tool.name}#{len(keys)}") for tool in offered}
            rows.append(replace(_row(record, number, ids, tuple(ids.values())), closed=True))
    return Suite(path.stem, {key: tool for tool, key in keys.items()}, tuple(rows))
