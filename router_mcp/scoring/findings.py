"""Weak spots of a catalog that can be found without any labelled request."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from router_mcp.selection.decision import CLOSE_RIVAL
from router_mcp.selection.inputs import Tool
from router_mcp.selection.keywords import terms
from router_mcp.selection.request.copies import group_copies
from router_mcp.selection.result import Selection, shorten

# A description says too little if it adds fewer words than this to the tool's name.
_FEWEST_NEW_WORDS = 2
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{2}[.!?])\s|(?<=[。！？])")
_A_REQUEST = "a request in your own words"


@dataclass(frozen=True)
class Finding:
    """`names` are of servers for `copies`, and otherwise of tools."""

    kind: Literal["copies", "lookalikes", "vague"]
    names: tuple[str, ...]
    problem: str
    fix: str


def distinct(tools: Sequence[Tool]) -> list[Tool]:
    """Of the copies of a tool, only the first."""
    return [tools[place] for place in sorted(set(group_copies(tools)))]


def copies(tools: Sequence[Tool]) -> Iterator[Finding]:
    """Servers with the same tools, unless the user has given each of them words of its own."""
    groups: dict[int, list[Tool]] = defaultdict(list)
    for tool, first in zip(tools, group_copies(tools), strict=True):
        groups[first].append(tool)
    families: dict[tuple[str, ...], list[list[Tool]]] = defaultdict(list)
    for group in groups.values():
        families[tuple(sorted(tool.server for tool in group))].append(group)
    for servers, shared in families.items():
        unnamed = [tool.server for tool in shared[0] if not tool.server_aliases]
        if len(servers) > 1 and unnamed:
            some = shorten(", ".join(group[0].bare_name for group in shared), 100)
            problem = f"They have the same tools ({some}). A request that names no server gets both."
            fix = (
                f'In the entry of {" and of ".join(unnamed)}, add "aliases": ["what you call it"]. '
                'Or "deny" those tools on the server where you never want them.'
            )
            yield Finding("copies", servers, problem, fix)


def lookalikes(tools: Iterable[Tool], select: Callable[[str], Selection]) -> Iterator[Finding]:
    """Asks for each of the distinct tools in its own words, and sees which other tool comes close."""
    seen = set()
    for tool in tools:
        if not (request := _own_words(tool)):
            continue
        selection = select(request)
        if not (rival := _rival(tool, selection)) or (pair := frozenset((tool.name, rival.name))) in seen:
            continue
        seen.add(pair)
        verb = "gets" if selection.selected_tool == rival.name else "nearly gets"
        problem = f"{shorten(request, 100)!r} is meant for the first, but {verb} the second."
        yield Finding("lookalikes", (tool.name, rival.name), problem, f"{_add_examples(tool, rival)} {_deny(rival)}")


def vague(tools: Iterable[Tool]) -> Iterator[Finding]:
    for tool in tools:
        new_words = set(terms(tool.description)) - set(terms(f"{tool.server} {tool.bare_name}"))
        if len(new_words) < _FEWEST_NEW_WORDS and not tool.examples:
            said = shorten(tool.description, 100)
            problem = (
                f"Its description, {said!r}, says little more than its name." if said else "It has no description."
            )
            yield Finding("vague", (tool.name,), problem, _add_examples(tool))


def _own_words(tool: Tool) -> str:
    """Its latest example, or else the first sentence of its description. Identifiers would name a tool."""
    texts = [text for text in (_SENTENCE_END.split(tool.description.strip())[0], *tool.examples) if text.strip()]
    return shorten(re.sub(r"[_`]", " ", texts[-1]), 300) if texts else ""


def _rival(tool: Tool, selection: Selection) -> Tool | None:
    # A sentence that is read as several steps, or as a name, shows nothing about how alike two tools are.
    if selection.steps or selection.decided_by == "exact_name":
        return None
    firsts = group_copies([tool, *(each.tool for each in selection.candidates)])[1:]
    ranked = list(zip(selection.candidates, firsts, strict=True))
    own = sum(each.confidence for each, first in ranked if first == 0 or each.name == tool.name)
    other = next((each for each, first in ranked if first != 0 and each.name != tool.name), None)
    return other.tool if other and other.confidence > 0 and other.confidence >= CLOSE_RIVAL * own else None


def _add_examples(*tools: Tool) -> str:
    if not tools[0].server:
        return f'In the list of tools, add "examples": ["{_A_REQUEST}"] to {" and to ".join(t.name for t in tools)}.'
    return f'Add to "examples" in the "router" object: {json.dumps({tool.name: [_A_REQUEST] for tool in tools})}.'


def _deny(tool: Tool) -> str:
    if not tool.server:
        return "Or drop the one that you don't need."
    return f'Or leave out the one that you don\'t need, as with "deny": {json.dumps([tool.name])}.'
