"""Every use of the SDK's private or provisional names. They are the reason for the narrow pin on its version."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import Context
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.dispatcher import Outbound
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from router_mcp.protocol.messages import Json

Params = Mapping[str, Any] | None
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


class Dispatcher(JSONRPCDispatcher[Any]):
    """Also tells of replies to requests that were given up, which the SDK drops without a word."""

    def __init__(self, incoming: Any, outgoing: Any, on_reply: Callable[[object], object]) -> None:
        super().__init__(incoming, outgoing)
        self._on_reply = on_reply

    def _resolve_pending(self, request_id: Any, outcome: Any) -> None:
        self._on_reply(request_id)
        super()._resolve_pending(request_id, outcome)


async def dispatch(
    dispatcher: JSONRPCDispatcher[Any],
    answer: Callable[[str, Params], Awaitable[Json]],
    hear: Callable[[str, Params], None],
    task_status: Any,
) -> None:
    """Run until the peer closes. `hear` gets notifications in the order of arrival, before any later result."""

    async def on_request(_: object, method: str, params: Params) -> Json:
        return await answer(method, params)

    async def on_notification(*_: object) -> None:
        """None is left for it, since `take` takes them all."""

    def take(method: str, params: Params) -> bool:
        hear(method, params)
        return True

    await dispatcher.run(on_request, on_notification, take, task_status=task_status)


def sender_context(stream: object) -> Context | None:
    """The context in which the message last read was put into the stream, if the transport keeps it."""
    return getattr(stream, "last_context", None)


def was_never_sent(error: ConnectionClosedError) -> bool:
    """Whether the request's own write failed, so that sending it again can't run it twice."""
    return isinstance(error.__context__, anyio.BrokenResourceError | anyio.ClosedResourceError)
