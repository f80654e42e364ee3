"""Lets the views of MCP Apps call their servers' tools.

A view knows a tool by the name that its server gave it, and the client sends the call on without saying which view
it came from.
"""

from collections.abc import Hashable

from router_mcp.errors import InputError
from router_mcp.protocol.apps import APP, MODEL, is_visible_to, only_for
from router_mcp.protocol.messages import Json
from router_mcp.upstreams.catalog.catalog import Catalog, Route

_MOST_CLIENTS = 10_000


def tools_for_views(offered: list[Json], catalog: Catalog) -> list[Json]:
    """The list for a client that shows views, and so hides from its model what is marked as an app's."""
    if not catalog.app_servers:
        return offered

    def guarded(tool: Json) -> Json:
        # To the client, all of this is one server, so it would let a view call any of it.
        route = catalog.routes.get(tool["name"])
        return tool if route and route.upstream.key in catalog.app_servers else only_for(tool, MODEL)

    listed = {tool["name"]: guarded(tool) for tool in offered}
    listed |= {name: route.offered() for name, route in catalog.app_only.items()}
    for name, routes in catalog.view_helpers.items():
        listed.setdefault(name, only_for({**routes[0].definition, "name": name}, APP))
    return list(listed.values())


class Views:
    def __init__(self) -> None:
        self._opened: dict[Hashable, set[str]] = {}
        """By client, the servers whose views it has been given a result for."""

    def note_call(self, client: Hashable, route: Route) -> None:
        self._opened.setdefault(client, set()).add(route.upstream.key)
        if len(self._opened) > _MOST_CLIENTS:
            del self._opened[next(iter(self._opened))]

    def find(self, client: Hashable, name: str, catalog: Catalog) -> Route | None:
        """The tool that a view means by `name`. It never guesses between servers."""
        if not (routes := catalog.view_helpers.get(name)):
            route = catalog.app_only.get(name)
            return route if route and is_visible_to(route.definition, APP) else None
        if len(routes) == 1:
            return routes[0]
        opened = [route for route in routes if route.upstream.key in self._opened.get(client, ())]
        if len(opened) == 1:
            return opened[0]
        servers = ", ".join(repr(route.upstream.key) for route in routes)
        raise InputError(
            f"{name!r} was not run: the servers {servers} each have it, and the router can't tell whose view is "
            "calling. To use their views side by side, connect all but one of them to the client directly."
        )
