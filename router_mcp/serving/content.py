"""Answers the requests for prompts, resources and completions."""

import contextlib
from collections.abc import AsyncIterator

from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND

from router_mcp.protocol.failures import UpstreamError
from router_mcp.protocol.messages import Json
from router_mcp.serving.clients import Request
from router_mcp.serving.limits import MAX_SUBSCRIPTIONS
from router_mcp.serving.relay import Relay
from router_mcp.upstreams.catalog.catalog import Route
from router_mcp.upstreams.catalog.definitions import PROMPTS, RESOURCES, TEMPLATES, Kind
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.upstream import Upstream

_LEGACY_NOT_FOUND = -32002
_FRESH_SECONDS = 2.0
_REFRESH_SECONDS = 0.5


class Content:
    def __init__(self, fleet: Fleet, relay: Relay) -> None:
        self._fleet = fleet
        self._relay = relay

    def offered(self, kind: Kind) -> list[Json]:
        catalog = self._fleet.catalog
        return (
            [route.offered() for route in catalog.prompts.values()]
            if kind is PROMPTS
            else catalog.resources.offered[kind]
        )

    async def list(self, kind: Kind, request: Request) -> Json:
        await self._fleet.settle(kind)
        await self._fleet.refresh(kind, older_than=_FRESH_SECONDS, wait=_REFRESH_SECONDS)
        return {kind.field: self.offered(kind)}

    async def get_prompt(self, request: Request) -> Json:
        route = await self._prompt(request.params["name"])
        return await self._forward(route.upstream, "prompts/get", {"name": route.bare_name}, request)

    async def read_resource(self, request: Request) -> Json:
        uri = request.params["uri"]
        upstream, own_uri = await self._resource(uri, request)
        try:
            result = await self._forward(upstream, "resources/read", {"uri": own_uri}, request)
        except MCPError as error:
            if request.modern and error.code == _LEGACY_NOT_FOUND:
                raise MCPError(INVALID_PARAMS, error.message, error.data) from None
            raise
        for part in contents if isinstance(contents := result.get("contents"), list) else ():
            if isinstance(part, dict) and part.get("uri") == own_uri:
                part["uri"] = uri
        return result

    async def complete(self, request: Request) -> Json:
        ref = request.params["ref"]
        if ref["type"] == "ref/prompt":
            route = await self._prompt(ref["name"])
            upstream, ref = route.upstream, {**ref, "name": route.bare_name}
        else:
            upstream, uri = await self._resource(ref["uri"], request)
            ref = {**ref, "uri": uri}
        try:
            return await self._forward(upstream, "completion/complete", {"ref": ref}, request)
        except MCPError as error:
            # The router has promised completions, whether or not this server has any.
            if error.code == METHOD_NOT_FOUND:
                return {"completion": {"values": []}}
            raise

    async def subscribe(self, request: Request) -> Json:
        assert request.session is not None
        uri, subscriptions = request.params["uri"], request.session.subscriptions
        _check_subscriptions(len(subscriptions) + 1)
        upstream, own_uri = await self._resource(uri, request)
        if uri not in subscriptions:
            subscriptions[uri] = (upstream, own_uri)
            await upstream.subscribe(own_uri)
        return {}

    async def unsubscribe(self, request: Request) -> Json:
        assert request.session is not None
        if found := request.session.subscriptions.pop(request.params["uri"], None):
            found[0].unsubscribe(found[1])
        return {}

    @contextlib.asynccontextmanager
    async def subscribed(self, request: Request) -> AsyncIterator[None]:
        """Hold the upstream subscriptions that a modern client's listen request asks for."""
        uris = set(request.params["notifications"].get("resourceSubscriptions") or ())
        _check_subscriptions(len(uris))
        if uris:
            await self._fleet.settle(RESOURCES, TEMPLATES)
        with contextlib.ExitStack() as stack:
            for upstream, uri in filter(None, map(self._fleet.find_resource, uris)):
                stack.callback(upstream.unsubscribe, uri)
                await upstream.subscribe(uri)
            yield

    async def _prompt(self, name: str) -> Route:
        if name not in self._fleet.catalog.prompts:
            await self._fleet.settle(PROMPTS)
        if route := self._fleet.catalog.prompts.get(name):
            return route
        raise MCPError(INVALID_PARAMS, f"Unknown prompt {name!r:.100}; prompts/list has the names.")

    async def _resource(self, uri: str, request: Request) -> tuple[Upstream, str]:
        await self._fleet.settle(RESOURCES, TEMPLATES)
        if found := self._fleet.find_resource(uri):
            return found
        raise MCPError(INVALID_PARAMS if request.modern else _LEGACY_NOT_FOUND, "Resource not found", {"uri": uri})

    async def _forward(self, upstream: Upstream, method: str, changes: Json, request: Request) -> Json:
        try:
            return await self._relay.forward(upstream, method, {**request.params, **changes}, request)
        except UpstreamError as error:
            raise MCPError(INTERNAL_ERROR, str(error)) from None


def _check_subscriptions(count: int) -> None:
    if count > MAX_SUBSCRIPTIONS:
        raise MCPError(INVALID_PARAMS, f"A client may subscribe to {MAX_SUBSCRIPTIONS} resources; drop some.")
