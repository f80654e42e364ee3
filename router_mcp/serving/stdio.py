"""MCP on stdin and stdout, with a size limit, and with both kept from everything else in the process."""

import asyncio
import contextlib
import math
import os
import queue
import threading
from typing import Any

import anyio
from mcp.server.runner import serve_dual_era_loop
from mcp.shared.message import SessionMessage
from mcp_types import (
    INVALID_REQUEST,
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)

from router_mcp.protocol.framing import Frame, Framer, Unreadable
from router_mcp.protocol.link import LineWriter, typed_message
from router_mcp.protocol.waiting import Signal, in_background
from router_mcp.serving.limits import MAX_REQUEST_BYTES
from router_mcp.serving.server import RouterServer

# For requests that were piped in just before the end of input.
_DRAIN_SECONDS = 1.5
_MAX_UNWRITTEN_BYTES = 128 * 2**20


async def serve_stdio(server: RouterServer) -> None:
    """Returns when the client closes either pipe."""
    pipes = _Pipes()
    try:
        await serve_dual_era_loop(server, pipes.incoming, pipes, lifespan_state={})
    finally:
        with anyio.move_on_after(0.5, shield=True):
            await pipes.flush()


class _Pipes(LineWriter):
    """Threads do the reading and writing, since that works for pipes, files and consoles on every platform."""

    def __init__(self) -> None:
        super().__init__(self._queue_line)
        self._inbox, self.incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._loop = asyncio.get_running_loop()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._queued_bytes = self._written_bytes = 0
        self._unanswered: set[Any] = set()
        self._answered = Signal()
        # A library that prints, or a program that is started, must not touch the protocol's pipes.
        self._input, self._output = os.dup(0), os.dup(1)
        os.dup2(2, 1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._read_all, name="stdin", daemon=True).start()
        threading.Thread(target=self._write_all, name="stdout", daemon=True).start()

    async def send(self, item: SessionMessage, /) -> None:
        await super().send(item)
        if isinstance(item.message, JSONRPCResponse | JSONRPCError):
            self._unanswered.discard(item.message.id)
            self._answered.fire()

    async def flush(self) -> None:
        while self._written_bytes < self._queued_bytes:
            await anyio.sleep(0.005)

    async def _queue_line(self, line: bytes) -> None:
        while self._queued_bytes - self._written_bytes > _MAX_UNWRITTEN_BYTES:
            await anyio.sleep(0.05)
        self._queued_bytes += len(line)
        self._lines.put(line)

    def _write_all(self) -> None:
        while line := self._lines.get():
            rest = memoryview(line)
            try:
                while rest:
                    rest = rest[os.write(self._output, rest) :]
            except OSError:
                self._on_loop(self._inbox.close)
            self._written_bytes += len(line)

    def _read_all(self) -> None:
        framer = Framer(MAX_REQUEST_BYTES, sender="client")
        with contextlib.suppress(OSError):
            while chunk := os.read(self._input, 2**16):
                for frame in framer.feed(chunk):
                    self._on_loop(self._receive, frame)
        for frame in framer.feed(b"\n"):
            self._on_loop(self._receive, frame)
        self._on_loop(lambda: in_background(self._drain()))

    def _on_loop(self, function: Any, *args: Any) -> None:
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *args)

    def _receive(self, frame: Frame) -> None:
        if isinstance(frame, str):
            return self._refuse(None, PARSE_ERROR, "Expected one JSON-RPC message on each line.")
        if isinstance(frame, Unreadable):
            return self._refuse(frame.id, INVALID_REQUEST, f"The request is refused: {frame.reason}.")
        try:
            message = typed_message(frame)
        except ValueError:
            request_id = frame.get("id") if "method" in frame and type(frame.get("id")) in (int, str) else None
            return self._refuse(request_id, INVALID_REQUEST, "This is not a valid JSON-RPC 2.0 message.")
        if isinstance(message, JSONRPCRequest) and message.method != "subscriptions/listen":
            self._unanswered.add(message.id)
        elif isinstance(message, JSONRPCNotification) and message.method == "notifications/cancelled":
            with contextlib.suppress(TypeError):
                self._unanswered.discard((message.params or {}).get("requestId"))
        with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._inbox.send_nowait(SessionMessage(message))

    def _refuse(self, request_id: int | str | None, code: int, message: str) -> None:
        refusal = JSONRPCError(jsonrpc="2.0", id=request_id, error=ErrorData(code=code, message=message))
        in_background(self.send(SessionMessage(refusal)))

    async def _drain(self) -> None:
        await self._answered.until(lambda: not self._unanswered, _DRAIN_SECONDS)
        self._inbox.close()
