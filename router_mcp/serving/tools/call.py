"""Answers tools/list and tools/call."""

from contextlib import AbstractContextManager

import pydantic_core
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS

from router_mcp.arguments import ArgumentChecker
from router_mcp.config.redaction import redact
from router_mcp.errors import InputError, RouterError
from router_mcp.protocol.eras import tool_for_legacy_client
from router_mcp.protocol.failures import UpstreamError
from router_mcp.protocol.messages import Json, shows_views
from router_mcp.protocol.numbers import with_floats
from router_mcp.serving.activity.events import Call
from router_mcp.serving.clients import Request
from router_mcp.serving.relay import Relay
from router_mcp.serving.tools.browse import UnknownTool, browse, find_route, how_to_call
from router_mcp.serving.tools.definitions import Mode, is_offered, offered_tools, own_tools
from router_mcp.serving.tools.select import Selecting
from router_mcp.serving.views import Views, tools_for_views
from router_mcp.upstreams.catalog.catalog import SEPARATOR, Route
from router_mcp.upstreams.catalog.definitions import TOOLS
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.upstream import Upstream

_TOOLS_FRESH_SECONDS = 5.0


class ToolCalls:
    def __init__(self, fleet: Fleet, mode: Mode, selecting: Selecting, relay: Relay) -> None:
        self._fleet = fleet
        self._mode = mode
        self._selecting = selecting
        self._relay = relay
        self._checker = ArgumentChecker(exact=True)
        self._views = Views()

    def offered(self, *, with_views: bool = False) -> list[Json]:
        tools = offered_tools(self._fleet, self._mode)
        return tools_for_views(tools, self._fleet.catalog) if with_views and self._mode != "route" else tools

    def input_schema(self, name: str) -> Json | None:
        """For the SDK's check of `Mcp-Param-*` headers. The router's own tools have none."""
        route = self._fleet.catalog.routes.get(name)
        return route.definition["inputSchema"] if route and is_offered(route, self._mode) else None

    async def list(self, request: Request) -> Json:
        await self._fleet.settle(TOOLS)
        await self._fleet.refresh(TOOLS, older_than=_TOOLS_FRESH_SECONDS, wait=0)
        tools = self.offered(with_views=shows_views(request.capabilities))
        return {"tools": tools if request.modern else [tool_for_legacy_client(tool) for tool in tools]}

    async def call(self, request: Request) -> Json:
        name, arguments = request.params["name"], request.params.get("arguments") or {}
        try:
            if name not in own_tools(self._fleet, self._mode):
                with self._noting(name) as call:
                    return await self._call_directly(name, request, call)
            if name in ("call_tool", "call_read_tool"):
                with self._noting(arguments.get("name")) as call:
                    return await self._call_by_name(arguments, request, call, only_reading=name == "call_read_tool")
            arguments = with_floats(arguments)
            if name == "select_tool":
                return _answer(await self._selecting.select(arguments, _client_of(request)))
            if name == "propose_call" and (endpoint := self._fleet.context.options.propose):
                from router_mcp.serving.tools.propose import propose_call

                proposal = await propose_call(self._selecting, endpoint, arguments)
                route = self._fleet.catalog.routes.get(proposal["name"])
                return _answer(proposal | how_to_call(route) if route else proposal)
            await self._fleet.settle(TOOLS)
            return _answer(browse(self._fleet, arguments, self._selecting.router.progress))
        except RouterError as error:
            return {"content": [{"type": "text", "text": redact(str(error))}], "isError": True}

    def _noting(self, name: object) -> AbstractContextManager[Call]:
        routes = self._fleet.catalog.find(name) if isinstance(name, str) else []
        return self._selecting.activity.calling(routes[0].name if len(routes) == 1 else None)

    async def _call_directly(self, name: str, request: Request, call: Call) -> Json:
        if self._mode == "route":
            raise MCPError(INVALID_PARAMS, f"Unknown tool {name!r:.100}: in route mode, nothing can be run.")
        if shows_views(request.capabilities) and (route := await self._find_for_view(name, request)):
            return await self._forward(route, request.params, request, call, by_view=True)
        try:
            route = await self._find(name)
        except UnknownTool as error:
            raise MCPError(INVALID_PARAMS, f"Unknown tool: {error}.") from None
        if not is_offered(route, self._mode):
            raise MCPError(INVALID_PARAMS, f"Unknown tool: {route.name} is not pinned; run it with call_tool.")
        if route.needs_approval and name != route.name:
            # The client's rule to ask knows the tool by its offered name only.
            raise MCPError(INVALID_PARAMS, f"Unknown tool: {name!r:.100} needs approval; call it as {route.name}.")
        return await self._forward(route, request.params, request, call)

    async def _call_by_name(self, given: Json, request: Request, call: Call, *, only_reading: bool) -> Json:
        if not isinstance(name := given.get("name"), str):
            raise InputError('"name" is missing; give {"name": "server__tool", "arguments": {...}}')
        if stray := sorted(given.keys() - {"name", "arguments"}):
            # Dropping them would run the tool with its defaults.
            raise InputError(f'{stray[0]!r:.100} is not expected here; put the tool\'s own fields in "arguments"')
        route = await self._find(name)
        if route.needs_approval:
            raise InputError(f"{route.name} needs the user's approval each time; call it directly, by that name")
        if only_reading and not route.read_only:
            raise InputError(f"{route.name} is not marked read-only, so it was not run; use call_tool")
        schema = route.definition["inputSchema"]
        try:
            arguments = self._checker.check(given.get("arguments"), schema)
        except InputError as error:
            problem = f"{route.name} was not run: {error}"
            return {**_answer({"error": problem, "input_schema": schema}), "isError": True}
        return await self._forward(route, {**request.params, "arguments": arguments}, request, call)

    async def _forward(
        self, route: Route, params: Json, request: Request, call: Call, *, by_view: bool = False
    ) -> Json:
        # What a view calls says nothing about the assistant's last selection.
        pending = None if by_view else self._selecting.learning.take(_client_of(request))
        call.forwarded(route.name)
        result = await self._relay.forward(route.upstream, "tools/call", {**params, "name": route.bare_name}, request)
        call.answered(result)
        self._fleet.note_links(route.upstream, result)
        if route.has_view and not request.anonymous:
            self._views.note_call(request.client, route)
        if pending and not result.get("isError"):
            await self._selecting.learning.called(pending, route.name)
        return result

    async def _find(self, name: str) -> Route:
        """A tool is judged by what its server lists now: a cached definition may be stale, and there may be none."""
        fleet = self._fleet
        if name not in fleet.catalog.routes:
            await fleet.settle(TOOLS)
        found = fleet.catalog.find(name)
        owners = [route.upstream for route in found] or [
            each for each in fleet.upstreams.values() if name.startswith(f"{each.prefix}{SEPARATOR}")
        ]
        if len(owners) == 1 and owners[0].state != "skipped":
            await self._reach(owners[0])
        return find_route(fleet.catalog, name)

    async def _find_for_view(self, name: str, request: Request) -> Route | None:
        fleet = self._fleet
        if name not in fleet.catalog.routes:
            await fleet.settle(TOOLS)
        elif is_offered(fleet.catalog.routes[name], self._mode):
            return None
        if route := self._views.find(request.client, name, fleet.catalog):
            await self._reach(route.upstream)
        return route and self._views.find(request.client, name, fleet.catalog)

    async def _reach(self, upstream: Upstream) -> None:
        try:
            await upstream.connected()
        except UpstreamError as error:
            raise self._relay.unreachable(upstream, error) from None


def _client_of(request: Request) -> object | None:
    """None for a client over HTTP that has no session, and so can't be told from any other."""
    return None if request.anonymous else request.client


def _answer(structured: Json) -> Json:
    text = pydantic_core.to_json(structured).decode()
    return {"content": [{"type": "text", "text": text}], "structuredContent": structured}
