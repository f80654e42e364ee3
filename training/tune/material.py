"""The user's labelled requests, from every place that has some, divided into those to learn and those to judge by."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from data.formats import Row
from router_mcp.corrections import read_corrections
from router_mcp.errors import InputError
from router_mcp.scoring.labelled import label, read_rows
from router_mcp.selection.inputs import NONE, Tool, Turn
from router_mcp.selection.language import detect
from router_mcp.selection.text import words

HELD_OUT_EVERY = 4


@dataclass(frozen=True)
class Material:
    taught: list[Row]
    held_out: list[Row]


def row_of(request: str, answer: str, history: tuple[Turn, ...] = ()) -> Row:
    return Row(request, request, answer, lang=detect(request), history=history)


def read_labelled(path: Path, tools: Sequence[Tool]) -> Iterator[Row]:
    """The file that `router-mcp eval` reads."""
    names = {NONE, *(tool.name for tool in tools)}
    for each in label(read_rows(path), path, tuple(tools)):
        if not names.issuperset(each.right):
            raise InputError(f'{path}, line {each.place}: the answer is not among your tools; drop "available_tools"')
        yield replace(row_of(each.request, each.answer, each.history), also_right=each.also_right)


def own_rows(tools: Sequence[Tool]) -> list[Row]:
    """The config's examples, and the corrections that were made for these tools."""
    names = {NONE, *(tool.name for tool in tools)}
    corrected = [row_of(each.request, each.tool) for each in read_corrections() if each.tool in names]
    return corrected[::-1] + [row_of(text, tool.name) for tool in tools for text in tool.examples if text.strip()]


def divide(tools: Sequence[Tool], own: Iterable[Row], others: Iterable[Row]) -> Material:
    """`own` rows overrule the others, and are never held out, since the router knows them without any training."""

    def wording(row: Row) -> tuple[object, ...]:
        return (*words(row.request), row.history)

    # Which copy of a server is meant is decided by rules, and is no matter for the models.
    copies: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tool in tools:
        copies[tool.bare_name, tool.description].append(tool.name)
    alike = {name: tuple(names) for names in copies.values() for name in names} | {NONE: ()}

    known: dict[tuple[object, ...], Row] = {}
    for row in own:
        known.setdefault(wording(row), row)
    by_wording: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    for row in others:
        by_wording[wording(row)].append(row)
    # A request that was given two different answers teaches neither.
    rows = [
        same[0] for key, same in by_wording.items() if key not in known and len({alike[r.answer] for r in same}) == 1
    ]
    rows.sort(key=lambda row: (row.answer, hashlib.sha256(row.request.encode(errors="replace")).digest()))

    def with_copies(some: Iterable[Row]) -> list[Row]:
        return [
            replace(row, also_right=(*row.also_right, *(name for name in alike[row.answer] if name != row.answer)))
            for row in some
        ]

    taught = [row for place, row in enumerate(rows, start=1) if place % HELD_OUT_EVERY]
    return Material(with_copies([*known.values(), *taught]), with_copies(rows[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]))
