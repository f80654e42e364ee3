"""The definitions of the router's own tools, in each mode."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from router_mcp.config.redaction import printable
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import MAX_STEPS
from router_mcp.selection.result import shorten
from router_mcp.upstreams.catalog.catalog import Route
from router_mcp.upstreams.fleet import Fleet

Mode = Literal["select", "route", "all"]

OWN_TOOLS_BY_MODE: dict[Mode, tuple[str, ...]] = {
    "select": ("select_tool", "list_tools", "call_read_tool", "call_tool"),
    "route": ("select_tool", "list_tools"),
    "all": ("select_tool",),
}

_NEXT_STEP = {
    "select": "Run a tool with call_read_tool if it is read_only, otherwise with call_tool.",
    "route": "This router only chooses tools; it can't run them.",
    "all": "Call a tool by its name.",
}
_READS = {"readOnlyHint": True}
_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The tool's name, as select_tool gave it."},
        "arguments": {"type": "object", "description": "Must fit its input_schema.", "additionalProperties": True},
    },
    "required": ["name"],
}

# Claude Code cuts descriptions and instructions at 2 KB.
MAX_BYTES = 2_000

_TOPIC_COUNTS = (10, 6, 3, 0)
_SAMPLED_TOOLS = 200
_WORD = re.compile(r"[A-Z]?[a-z]{3,20}(?![a-z])")
_VAGUE_WORDS = frozenset(
    {"get", "set", "list", "create", "update", "delete", "add", "remove", "all", "the", "for", "and", "from", "with"}
    | {"tool", "tools", "mcp", "info", "api", "new"}
)


def _list_of(description: str, *fields: str) -> Json:
    item = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"type": "array", "description": description, "items": item}


_DEFINITIONS: dict[str, Json] = {
    "select_tool": {
        "inputSchema": {
            "type": "object",
            "properties": {
                "user_request": {"type": "string", "description": "The whole task, in English if you can."},
                "steps": {
                    "type": "array",
                    "description": "A short English phrase for every step that needs a tool. Send them all at once.",
                    "items": {"type": "string"},
                    "maxItems": MAX_STEPS,
                },
                "server": {"type": "string", "description": "Only if the user said which: a server's name or alias."},
                "history": _list_of("Earlier turns, if the request depends on them.", "role", "content"),
                "tools": _list_of("Leave out, unless the choice is among other tools.", "name", "description"),
            },
            "required": ["user_request"],
        },
        "annotations": _READS,
    },
    "list_tools": {
        "description": "Browse: with no arguments, the servers and their state; with server, its tools; "
        "with name, one tool's full description and schema.",
        "inputSchema": {
            "type": "object",
            "properties": {"server": {"type": "string"}, "name": {"type": "string"}, "offset": {"type": "integer"}},
        },
        "annotations": _READS,
    },
    "call_read_tool": {
        "description": "Run a tool that select_tool marked read_only. Any other tool is refused.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": _READS,
    },
    "call_tool": {
        "description": "Run a tool that select_tool found, and return its result. It may change things.",
        "inputSchema": _CALL_SCHEMA,
        "annotations": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True},
    },
}


_DEFINITIONS["propose_call"] = {
    **_DEFINITIONS["select_tool"],
    "inputSchema": {
        **_DEFINITIONS["select_tool"]["inputSchema"],
        "properties": {
            **{
                name: each
                for name, each in _DEFINITIONS["select_tool"]["inputSchema"]["properties"].items()
                if name != "steps"
            },
            "user_request": {"type": "string", "description": "One step to be done, in plain words."},
        },
    },
    "description": "Like select_tool, but also writes the call's arguments from the request, and names those that "
    "are missing. It runs nothing: check the proposal before you call it.",
}


def own_tools(fleet: Fleet, mode: Mode) -> tuple[str, ...]:
    return OWN_TOOLS_BY_MODE[mode] + (("propose_call",) if fleet.context.options.propose else ())


def instructions(fleet: Fleet, mode: Mode) -> str:
    own = with_overview(
        "The tools of the user's servers are behind this router. For a task that one of them may cover, call "
        "select_tool once, with all of the task's steps, before you try a shell or the web, or say that you can't. "
        f"{_NEXT_STEP[mode]}",
        fleet,
    )
    return own + _upstream_instructions(fleet, mode)


def _upstream_instructions(fleet: Fleet, mode: Mode) -> str:
    """Of the servers with a tool that the assistant can call without ever selecting it."""
    return "".join(
        f"\n\nInstructions of the server {printable(key)}, for its own tools only:\n{text}"
        for key, upstream in fleet.upstreams.items()
        if (text := upstream.inventory.offer.instructions)
        and any(is_offered(route, mode) for route in fleet.catalog.by_server[key])
    )


def is_offered(route: Route, mode: Mode) -> bool:
    # Behind a generic call tool, the client would never see that it has to ask its user.
    return mode == "all" or (mode == "select" and (route.pinned or route.direct))


def offered_tools(fleet: Fleet, mode: Mode) -> list[Json]:
    description = with_overview(
        "Find the tools for a task among the servers below. Ask once, with all of its steps: the answer has the "
        "likely tools for each, with their input schemas, or none if nothing fits. It runs nothing. "
        f"{_NEXT_STEP[mode]} Don't select again for a tool whose schema you have.",
        fleet,
    )
    # Here too, since many clients ignore a server's instructions, and the handshake can't wait for new servers.
    description += _upstream_instructions(fleet, mode)
    # Claude Code would otherwise hide these behind a search of its own.
    meta = {"anthropic/alwaysLoad": True}
    own = [
        {"name": name, "description": description, **_DEFINITIONS[name], "_meta": meta}
        for name in own_tools(fleet, mode)
    ]
    return own + [route.offered() for route in fleet.catalog.routes.values() if is_offered(route, mode)]


def with_overview(text: str, fleet: Fleet) -> str:
    """`text`, then the servers, with as many words on each as there is room for.

    An assistant that doesn't know what is behind the router reaches for a shell instead.
    """
    catalog = fleet.catalog
    servers = [
        (
            shorten(printable(" or ".join((key, *each.entry.aliases))), 60),
            each.entry.description,
            _topics(key, catalog.by_server[key]),
        )
        for key, each in fleet.upstreams.items()
        # A server whose tools are all denied is not worth naming.
        if catalog.by_server[key] or each.state in ("starting", "down")
    ]
    if not servers:
        return f"{text} No servers are connected."
    for count in _TOPIC_COUNTS:
        parts = [_describe(key, description, topics, count) for key, description, topics in servers]
        if _fits(whole := f"{text} Servers: {'; '.join(parts)}."):
            return whole
    while not _fits(whole := f"{text} Servers: {'; '.join(parts)}; and {len(servers) - len(parts)} more."):
        parts.pop()
    return whole


def _fits(text: str) -> bool:
    return len(text.encode()) <= MAX_BYTES


def _describe(key: str, description: str, topics: list[str], count: int) -> str:
    about = shorten(description, 12 * count) if description and count else ", ".join(topics[:count])
    return f"{key} ({about})" if about else key


def _topics(key: str, routes: Sequence[Route]) -> list[str]:
    """Words of the tools' names only: a description could carry a server's instructions into every conversation."""
    sample = routes[:: len(routes) // _SAMPLED_TOOLS + 1]
    words = Counter(word.lower() for route in sample for word in _WORD.findall(route.bare_name))
    return [word for word, _ in words.most_common() if word not in _VAGUE_WORDS and word != key.lower()]
