"""Requests with their right answers, from a user's file."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from router_mcp.config.documents import MAX_DEPTH, is_deeper, read_text
from router_mcp.errors import InputError
from router_mcp.selection.inputs import NONE, Tool, Turn, parse_history, parse_request, parse_steps, parse_tools
from router_mcp.selection.request.mentions import find_servers

MAX_ROWS = 20_000
_MOST_COMPLAINTS = 10
_EXAMPLE = '{"user_request": "list my open issues", "answer": "github__list_issues"}'
_KEYS = ("user_request", "answer", "also_right", "history", "steps", "server", "available_tools")
# With brackets and commas, so that a JSON array of rows reads like JSON Lines; and with a chat model's fences.
_BETWEEN_ROWS = re.compile(r"(?:[\s,\[\]\ufeff\x1a]+|(?:#|//|```)[^\n]*)*+")

# A row as it was written, with the number of its first line.
Row = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Labelled:
    """`place` is a line's number, or a correction's id."""

    place: int | str
    request: str
    answer: str
    tools: tuple[Tool, ...]
    also_right: tuple[str, ...] = ()
    history: tuple[Turn, ...] = ()
    steps: tuple[str, ...] = ()
    server: str | None = None

    @property
    def right(self) -> tuple[str, ...]:
        return (self.answer, *self.also_right)


def read_rows(path: Path) -> list[Row]:
    """Only the file's form is checked here, which needs no server to be started."""
    text = re.sub(r"\r\n?", "\n", read_text(path).text)
    rows = list(_rows(text, path))
    if not rows:
        raise InputError(f"{path} has no rows; write one on each line, such as {_EXAMPLE}")
    return rows


def _rows(text: str, path: Path) -> Iterator[Row]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    start, end, line = 0, 0, 1
    for _ in range(MAX_ROWS + 1):
        gap = _BETWEEN_ROWS.match(text, end)
        assert gap
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if start == len(text):
            return
        try:
            if text[start] != "{":
                raise InputError(f"expected a JSON object, such as {_EXAMPLE}")
            row, end = decoder.raw_decode(text, start)
            if is_deeper(row, MAX_DEPTH):
                raise RecursionError
        except json.JSONDecodeError as error:
            place = f"column {error.colno}" if error.lineno == line else f"noticed on line {error.lineno}"
            problem = f"not valid JSON ({error.msg.removesuffix(' at')}; {place})"
            raise InputError(f"{path}, line {line}: {problem}; a row looks like {_EXAMPLE}") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: nested more than {MAX_DEPTH} levels deep; flatten it") from None
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        yield line, row
    raise InputError(f"{path} has more than {MAX_ROWS} rows; split it")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1 and key in _KEYS:
            raise InputError(f'"{key}" is given twice; keep one')
    return dict(pairs)


def label(rows: Sequence[Row], path: Path, catalog: tuple[Tool, ...], advice: str = "") -> list[Labelled]:
    """Raises with a line for each bad row, and then `advice`."""
    labelled, names = [], _Names(catalog)
    complaints: list[str] = []
    for line, row in rows:
        try:
            labelled.append(_labelled(line, row, names))
        except InputError as error:
            if len(complaints) == _MOST_COMPLAINTS:
                complaints.append("More rows are bad.")
                break
            complaints.append(f"{path}, line {line}: {error}")
    if complaints:
        raise InputError("\n".join([*complaints, advice]).rstrip())
    return labelled


def _labelled(line: int, row: dict[str, Any], names: "_Names") -> Labelled:
    for key in ("user_request", "answer"):
        if key not in row:
            raise InputError(f'"{key}" is missing; a row looks like {_EXAMPLE}')
    given = {key: value for key, value in row.items() if value not in (None, "")}
    if "available_tools" in given:
        names = _Names(parse_tools(given["available_tools"]))
    also_right = given.get("also_right", [])
    if not isinstance(also_right, list):
        raise InputError('"also_right" must be a list of tools\' names')
    if "server" in given:
        find_servers(given["server"], {tool.server: tool.server_aliases for tool in names.tools if tool.server})
    return Labelled(
        line,
        parse_request(row["user_request"]),
        names.resolve(row["answer"], "answer"),
        names.tools,
        tuple(names.resolve(name, "also_right") for name in also_right),
        parse_history(given.get("history")),
        parse_steps(given.get("steps")),
        given.get("server"),
    )


@dataclass(frozen=True)
class _Names:
    tools: tuple[Tool, ...]

    @cached_property
    def _meanings(self) -> dict[str, list[str]]:
        by_bare_name = defaultdict(list)
        for tool in self.tools:
            by_bare_name[tool.bare_name].append(tool.name)
        return by_bare_name | {tool.name: [tool.name] for tool in self.tools}

    def resolve(self, written: object, key: str) -> str:
        """A routed name, a bare name that one server alone has, or `none`."""
        if not isinstance(written, str) or not (name := written.strip()):
            raise InputError(f'"{key}" must be a tool\'s name in quotes, or "none"')
        if name.lower() == NONE:
            return NONE
        match self._meanings.get(written) or self._meanings.get(name):
            case [only]:
                return only
            case [first, second, *_]:
                raise InputError(f"several servers have {name!r}; give its whole name, such as {first} or {second}")
        close = get_close_matches(name[:200], self._meanings, n=1)
        fix = f"did you mean {close[0]!r}?" if close else 'give a name that `router-mcp tools` lists, or "none"'
        raise InputError(f'"{key}" has {name!r:.100}, which is not among the tools; {fix}')
