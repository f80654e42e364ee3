"""The tools that the router itself offers, in each mode."""

from typing import Literal

from router_mcp.protocol.messages import Json
from router_mcp.serving.tools.overview import with_overview
from router_mcp.upstreams.catalog.catalog import Route
from router_mcp.upstreams.fleet import Fleet

Mode = Literal["select", "route", "all"]

OWN_TOOLS_BY_MODE: dict[Mode, tuple[str, ...]] = {
    "select": ("select_tool", "list_tools", "call_read_tool", "call_tool"),
    "route": ("select_tool", "list_tools"),
    "all": ("select_tool",),
}

_NEXT_STEP = {
    "select": "Then run it: with call_read_tool if it is read_only, otherwise with call_tool.",
    "route": "This router only chooses tools; it can't run them.",
    "all": "Then call that tool by its name.",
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


def _list_of(description: str, *fields: str) -> Json:
    item = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"type": "array", "description": description, "items": item}


_DEFINITIONS: dict[str, Json] = {
    "select_tool": {
        "inputSchema": {
            "type": "object",
            "properties": {
                "user_request": {"type": "string", "description": "One step to be done, in plain words."},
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
    "description": "Like select_tool, but also writes the call's arguments from the request, and names those that "
    "are missing. It runs nothing: check the proposal before you call it.",
}


def own_tools(fleet: Fleet, mode: Mode) -> tuple[str, ...]:
    return OWN_TOOLS_BY_MODE[mode] + (("propose_call",) if fleet.context.options.propose else ())


def instructions(fleet: Fleet, mode: Mode) -> str:
    return with_overview(
        "The tools of the user's servers are behind this router. For a task that one of them may cover, call "
        f"select_tool before you try a shell or the web, or say that you can't. {_NEXT_STEP[mode]}",
        fleet,
    )


def is_offered(route: Route, mode: Mode) -> bool:
    # Behind a generic call tool, the client would never see that it has to ask its user.
    return mode == "all" or (mode == "select" and (route.pinned or route.needs_approval))


def offered_tools(fleet: Fleet, mode: Mode) -> list[Json]:
    description = with_overview(
        "Find the right tool for a task among the servers below. Returns its name and input schema, or none if "
        f"nothing fits, with the nearest candidates. It runs nothing. {_NEXT_STEP[mode]}",
        fleet,
    )
    # Claude Code would otherwise hide these behind a search of its own.
    meta = {"anthropic/alwaysLoad": True}
    own = [
        {"name": name, "description": description, **_DEFINITIONS[name], "_meta": meta}
        for name in own_tools(fleet, mode)
    ]
    return own + [route.offered() for route in fleet.catalog.routes.values() if is_offered(route, mode)]
