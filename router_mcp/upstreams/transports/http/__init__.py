"""Servers at a URL."""

import contextlib
from collections.abc import AsyncIterator

import anyio

from router_mcp.config.entries import Remote
from router_mcp.protocol.link import Link
from router_mcp.upstreams.transports.http.gateway import Gateway, explain
from router_mcp.upstreams.transports.http.sse import SseSession
from router_mcp.upstreams.transports.http.streamable import StreamableSession

__all__ = ["explain", "reach_remote"]

_GOODBYE_SECONDS = 2.0


@contextlib.asynccontextmanager
async def reach_remote(key: str, remote: Remote, *, sse: bool) -> AsyncIterator[Link]:
    gateway = Gateway(key, remote)
    async with anyio.create_task_group() as tasks:
        session = (SseSession if sse else StreamableSession)(gateway, tasks)
        try:
            await session.begin()
            tasks.start_soon(session.follow_login)
            yield session.link
        finally:
            session.close("it was stopped")
            tasks.cancel_scope.cancel()
            with anyio.move_on_after(_GOODBYE_SECONDS, shield=True):
                await session.say_goodbye()
            with anyio.CancelScope(shield=True):
                await gateway.aclose()
