"""Matches an upstream's replies to our requests, and answers its own.

The SDK's dispatcher would do, but at a large share of a forwarded call's cost. It also hides two things that the
router must know: whether a request was written before the connection closed, and when a reply comes late.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp.shared.dispatcher import coerce_request_id
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp_types import (
    INTERNAL_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)

from router_mcp.protocol.link import Link
from router_mcp.protocol.messages import Json
from router_mcp.protocol.waiting import in_background

Reply = JSONRPCResponse | JSONRPCError

_CANCELLED = "notifications/cancelled"
# The spec forbids cancelling a handshake.
_HANDSHAKES = ("initialize", "server/discover")
_STREAM_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError)


class Closed(Exception):
    """The connection ended before a reply came. A request that was not `written` can't have run."""

    def __init__(self, *, written: bool) -> None:
        self.written = written


class Exchange:
    def __init__(
        self,
        link: Link,
        answer: Callable[[str, Json], Awaitable[Json]],
        hear: Callable[[str, Json], None],
        on_late_reply: Callable[[object], object],
    ) -> None:
        """`hear` gets each notification before any later reply is delivered.

        Over HTTP, it and `answer` run in the context of the request on whose stream the message came.
        """
        self._link = link
        self._answer = answer
        self._hear = hear
        self._on_late_reply = on_late_reply
        self._waiting: dict[object, asyncio.Future[Reply | None]] = {}
        self._answering: dict[object, anyio.CancelScope] = {}
        self._closed = False

    async def run(self) -> None:
        """Until the upstream closes the connection."""
        incoming = self._link.incoming
        async with self._link.outgoing, incoming, anyio.create_task_group() as tasks:
            try:
                async for item in incoming:
                    context = getattr(incoming, "last_context", None) or copy_context()
                    context.run(self._receive, item.message, tasks)
            finally:
                self._closed = True
                for number in self._waiting:
                    self._settle(number, None)
                tasks.cancel_scope.cancel()

    async def request(self, number: int, method: str, params: Json, headers: dict[str, str]) -> Json:
        """Raises MCPError for the upstream's own error, and Closed. Cancelling it tells the upstream."""
        fields: Json = {"params": params} if params else {}
        waiting = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            await self._write(JSONRPCRequest(jsonrpc="2.0", id=number, method=method, **fields), headers)
            reply = await waiting
        except asyncio.CancelledError:
            if method not in _HANDSHAKES:
                in_background(self.notify(_CANCELLED, {"requestId": number, "reason": "caller cancelled"}))
            raise
        finally:
            del self._waiting[number]
        if reply is None:
            raise Closed(written=True)
        if isinstance(reply, JSONRPCError):
            raise MCPError.from_error_data(reply.error)
        return reply.result

    async def notify(self, method: str, params: Json | None = None, headers: dict[str, str] | None = None) -> None:
        fields: Json = {"params": params} if params else {}
        with contextlib.suppress(Closed):
            await self._write(JSONRPCNotification(jsonrpc="2.0", method=method, **fields), headers)

    async def _write(self, message: JSONRPCMessage, headers: dict[str, str] | None = None) -> None:
        if self._closed:
            raise Closed(written=False)
        try:
            await self._link.outgoing.send(SessionMessage(message, ClientMessageMetadata(headers=headers)))
        except _STREAM_CLOSED:
            raise Closed(written=False) from None

    def _receive(self, message: Any, tasks: TaskGroup) -> None:
        if isinstance(message, Reply):
            number = None if message.id is None else coerce_request_id(message.id)
            if not self._settle(number, message):
                self._on_late_reply(number)
        elif isinstance(message, JSONRPCRequest):
            scope = self._answering[str(message.id)] = anyio.CancelScope()
            tasks.start_soon(self._reply_to, message, scope)
        elif message.method != _CANCELLED:
            self._hear(message.method, message.params or {})
        elif cancelled := self._answering.get(str((message.params or {}).get("requestId"))):
            cancelled.cancel()

    def _settle(self, number: object, reply: Reply | None) -> bool:
        waiting = self._waiting.get(number)
        if waiting is None or waiting.done():
            return False
        waiting.set_result(reply)
        return True

    async def _reply_to(self, request: JSONRPCRequest, scope: anyio.CancelScope) -> None:
        with scope, contextlib.suppress(Closed):
            await self._write(await self._outcome(request))
        self._answering.pop(str(request.id), None)

    async def _outcome(self, request: JSONRPCRequest) -> Reply:
        try:
            result = await self._answer(request.method, request.params or {})
            return JSONRPCResponse(jsonrpc="2.0", id=request.id, result=result)
        except MCPError as refusal:
            error = refusal.error
        except Exception:
            # One request that can't be answered must not end the connection, with every call on it.
            logging.getLogger(__name__).exception("internal error")
            error = ErrorData(code=INTERNAL_ERROR, message="Internal error")
        return JSONRPCError(jsonrpc="2.0", id=request.id, error=error)
