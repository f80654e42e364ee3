"""Answers `list_tools`, and describes servers and tools for the page."""

from router_mcp.errors import InputError
from router_mcp.protocol.messages import Json
from router_mcp.selection.inputs import MAX_TOOLS
from router_mcp.selection.result import shorten
from router_mcp.upstreams.catalog.catalog import Catalog, Route
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.upstream import Upstream

PAGE_SIZE = 100
_MAX_NAMED = 10


class UnknownTool(InputError):
    """No tool that may be used has this name. A denied tool can't be told from one that doesn't exist."""


def browse(fleet: Fleet, arguments: Json, progress: tuple[int, int] | None = None) -> Json:
    """`progress` is how many tools the model has indexed, of how many, while it is at work."""
    server, name, offset = arguments.get("server"), arguments.get("name"), arguments.get("offset") or 0
    if not isinstance(server, str | None) or not isinstance(name, str | None):
        raise InputError('"server" and "name" must be strings')
    if not isinstance(offset, int) or offset < 0:
        raise InputError('"offset" must be a whole number, 0 or more')
    catalog = fleet.catalog
    if server and server not in fleet.upstreams:
        known = shorten(", ".join(fleet.upstreams), 1_000) or "none"
        raise InputError(f"there is no server {server!r:.100}; the servers are: {known}")
    if name:
        return describe_fully(find_route(catalog, name, server))
    if not server:
        servers = [describe_server(upstream, catalog) for upstream in fleet.upstreams.values()]
        indexing = {"indexed": progress[0], "total": progress[1]} if progress else None
        return _without_empty({"servers": servers, "indexing": indexing})
    upstream, routes = fleet.upstreams[server], catalog.by_server[server]
    return _without_empty(
        {
            "server": describe_server(upstream, catalog),
            "instructions": None if server in catalog.shut_out else upstream.inventory.offer.instructions,
            "tools": [describe_tool(route) for route in routes[offset : offset + PAGE_SIZE]],
            "next_offset": offset + PAGE_SIZE if offset + PAGE_SIZE < len(routes) else None,
        }
    )


def find_route(catalog: Catalog, name: str, server: str | None = None) -> Route:
    routes = [route for route in catalog.find(name) if not server or route.upstream.key == server]
    if len(routes) == 1:
        return routes[0]
    if routes:
        names = ", ".join(route.name for route in routes[:_MAX_NAMED])
        raise UnknownTool(f"several servers have a tool {name!r}; use one of these names: {names}")
    if name in catalog.held:
        raise UnknownTool(f"{name} is held because its definition has changed; the user can run `router-mcp approve`")
    raise UnknownTool(f"there is no tool {name!r:.100}; find the right name with select_tool")


def describe_server(upstream: Upstream, catalog: Catalog) -> Json:
    routes = catalog.by_server[upstream.key]
    crowded = f"its tools are left out, since all servers together have more than {MAX_TOOLS}"
    return _without_empty(
        {
            "name": upstream.key,
            "state": upstream.state,
            "tools": len(routes),
            "problem": upstream.problem or (crowded if upstream.key in catalog.crowded_out else None),
            "restarts": max(upstream.connections - 1, 0) or None,
            "changed_tools": sum(route.changed for route in routes) or None,
            "held_tools": sum(route.upstream is upstream for route in catalog.held.values()) or None,
        }
    )


def describe_tool(route: Route) -> Json:
    description = shorten(route.definition.get("description", ""))
    described = {"name": route.name, "description": description, "read_only": route.read_only, **how_to_call(route)}
    return {**described, "changed": True} if route.changed else described


def how_to_call(route: Route) -> Json:
    """Empty for a tool that the generic call tools run."""
    flags = {"needs_approval": route.needs_approval, "call_directly": route.direct}
    return {name: True for name, holds in flags.items() if holds}


def describe_fully(route: Route) -> Json:
    definition = route.definition
    return _without_empty(
        {
            **describe_tool(route),
            "server": route.upstream.key,
            "description": definition.get("description", ""),
            "input_schema": definition["inputSchema"],
            "output_schema": definition.get("outputSchema"),
            "annotations": definition.get("annotations"),
        }
    )


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, "")}
