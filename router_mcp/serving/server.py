"""The MCP server. The SDK does the handshakes and transports; what is forwarded bypasses its types, as raw JSON."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from mcp.server import Server
from mcp.server.context import HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, ServerCapabilities
from mcp_types.methods import validate_client_request
from pydantic import ValidationError

from router_mcp.background import BackgroundRouter
from router_mcp.protocol.eras import result_for_client
from router_mcp.protocol.messages import UI_EXTENSION, Json, input_capabilities
from router_mcp.protocol.sdk import Proceed, channels_of, intercept
from router_mcp.protocol.waiting import in_background
from router_mcp.serving.clients import Audience, Request
from router_mcp.serving.content import Content
from router_mcp.serving.limits import MAX_REQUESTS_IN_FLIGHT
from router_mcp.serving.metrics import Metrics
from router_mcp.serving.relay import Relay
from router_mcp.serving.tools.call import ToolCalls
from router_mcp.serving.tools.definitions import Mode, instructions
from router_mcp.serving.tools.select import Selecting
from router_mcp.upstreams.catalog.catalog import Catalog
from router_mcp.upstreams.catalog.definitions import KINDS, TOOLS, Kind
from router_mcp.upstreams.fleet import Fleet
from router_mcp.version import NAME, installed_version

# Lets the first tool list leave before the model starts to load.
_LOAD_DELAY_SECONDS = 0.05


class RouterServer(Server[Any]):
    def __init__(self, fleet: Fleet, router: BackgroundRouter, mode: Mode, caution: float | None) -> None:
        self.fleet = fleet
        self.mode = mode
        self.metrics = Metrics()
        self.selecting = Selecting(fleet, router, self.metrics, caution)
        self.audience = Audience()
        relay = Relay(self.metrics)
        self._tools = ToolCalls(fleet, mode, self.selecting, relay)
        self._content = Content(fleet, relay)
        self._announced: dict[Kind, list[Json]] = {}
        self._in_flight = 0
        super().__init__(
            NAME,
            version=installed_version(),
            get_tool_input_schema=self._tools.input_schema,
            on_subscriptions_listen=self.audience.listen,
        )
        intercept(self, self._serve)
        self._handlers = self._make_handlers()
        fleet.on_catalog = self._on_catalog
        fleet.context.on_resource_updated = self._on_resource_updated

    def get_capabilities(self, *_: Any, **__: Any) -> ServerCapabilities:
        """The handshake can't wait to see what the upstreams have, so everything that may come is declared."""
        declared: Json = {"tools": {"listChanged": True}}
        if self.mode != "route":
            declared |= {"prompts": {"listChanged": True}, "resources": {"listChanged": True, "subscribe": True}}
            declared |= {"completions": {}, "logging": {}, "extensions": {UI_EXTENSION: {}}}
        return ServerCapabilities.model_validate(declared)

    def _make_handlers(self) -> dict[str, Callable[[Request], Awaitable[Json]]]:
        handlers: dict[str, Callable[[Request], Awaitable[Json]]] = {
            "tools/list": self._list_tools,
            "tools/call": self._tools.call,
        }
        if self.mode == "route":
            return handlers
        return handlers | {
            **{kind.method: partial(self._content.list, kind) for kind in KINDS if kind is not TOOLS},
            "prompts/get": self._content.get_prompt,
            "resources/read": self._content.read_resource,
            "resources/subscribe": self._content.subscribe,
            "resources/unsubscribe": self._content.unsubscribe,
            "completion/complete": self._content.complete,
            "logging/setLevel": self._set_log_level,
        }

    async def _serve(self, ctx: ServerRequestContext, proceed: Proceed) -> HandlerResult:
        if ctx.request_id is not None and (handler := self._handlers.get(ctx.method)):
            return await self._handle(ctx, handler)
        if ctx.method in ("initialize", "server/discover"):
            return await self._greet(ctx, proceed)
        if ctx.method == "subscriptions/listen" and self.mode != "route":
            async with self._content.subscribed(self._admit(ctx)):
                return await proceed()
        if ctx.method == "notifications/roots/list_changed" and self.fleet.context.sole_client:
            for upstream in self.fleet.upstreams.values():
                in_background(upstream.announce_roots_changed())
        return await proceed()

    async def _greet(self, ctx: ServerRequestContext, proceed: Proceed) -> HandlerResult:
        self.instructions = instructions(self.fleet, self.mode)
        result = await proceed()
        if ctx.method == "server/discover":
            self._admit(ctx)
            return result
        session = self.audience.admit(channels_of(ctx)[0], input_capabilities((ctx.params or {}).get("capabilities")))
        if ctx.request is None:
            self.fleet.context.sole_client = session
        self.fleet.declare(session.capabilities)
        return result

    def _admit(self, ctx: ServerRequestContext) -> Request:
        try:
            validate_client_request(ctx.method, ctx.protocol_version, ctx.params)
        except KeyError:
            raise MCPError(METHOD_NOT_FOUND, "Method not found", ctx.method) from None
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"][:3]))
            raise MCPError(INVALID_PARAMS, f"Invalid request parameters: {place:.100}: {problem['msg']}") from None
        request = Request(ctx, self.audience.session_of(channels_of(ctx)[0]))
        if not request.modern and request.session is None:
            raise MCPError(INVALID_PARAMS, "Send initialize first.")
        self.fleet.declare(request.capabilities)
        return request

    async def _handle(self, ctx: ServerRequestContext, handler: Callable[[Request], Awaitable[Json]]) -> Json:
        if self._in_flight >= MAX_REQUESTS_IN_FLIGHT:
            raise MCPError(INTERNAL_ERROR, f"{MAX_REQUESTS_IN_FLIGHT} requests are in flight; try again in a moment.")
        request = self._admit(ctx)
        self._in_flight += 1
        try:
            result = await handler(request)
            await request.flush()
        except MCPError:
            await request.flush()
            raise
        finally:
            self._in_flight -= 1
        return result_for_client(ctx.method, result, modern=request.modern)

    async def _list_tools(self, request: Request) -> Json:
        listed = await self._tools.list(request)
        asyncio.get_running_loop().call_later(_LOAD_DELAY_SECONDS, self.selecting.start)
        return listed

    async def _set_log_level(self, request: Request) -> Json:
        assert request.session is not None
        level = request.session.log_level = request.params["level"]
        for upstream in self.fleet.upstreams.values():
            in_background(upstream.ask_for_logs(level))
        return {}

    def _on_catalog(self, catalog: Catalog) -> None:
        self.selecting.warm(catalog)
        changed = set()
        for kind in KINDS[:1] if self.mode == "route" else KINDS:
            offered = self._tools.offered(with_views=True) if kind is TOOLS else self._content.offered(kind)
            if self._announced.setdefault(kind, offered) != offered:
                changed.add(kind.changed)
            self._announced[kind] = offered
        for method in sorted(changed):
            self.audience.list_changed(method)

    def _on_resource_updated(self, key: str, uri: str) -> None:
        if upstream := self.fleet.upstreams.get(key):
            self.audience.resource_updated(self.fleet.catalog.resources.public_uri(upstream, uri))
