"""Every use of the SDK's private or provisional names. They are the reason for the narrow pin on its version."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.dispatcher import Outbound

Proceed = Callable[[], Awaitable[HandlerResult]]


def channels_of(ctx: ServerRequestContext) -> tuple[Connection, Outbound]:
    """The client's connection, and this request's own channel.

    The SDK's public methods send typed messages only, and don't say which connection a request came on.
    """
    return ctx.session._connection, ctx.session._request_outbound


def intercept(server: Server[Any], serve: Callable[[ServerRequestContext, Proceed], Awaitable[HandlerResult]]) -> None:
    """Give `serve` each message before the SDK has typed it, with a way to leave it to the SDK."""

    async def middleware(ctx: ServerRequestContext, call_next: CallNext) -> HandlerResult:
        return await serve(ctx, lambda: call_next(ctx))

    server.middleware[:] = [middleware]
