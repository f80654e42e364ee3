"""What every transport gives a connection."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Self

from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse

from router_mcp.protocol.numbers import unmask_numbers


@dataclass
class Link:
    """The SDK's pair of message streams, and word of their end."""

    incoming: Any = None
    outgoing: Any = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    reason: str = "the connection closed"

    def end(self, reason: str) -> None:
        if not self.ended.is_set():
            self.reason = reason
            self.ended.set()


class LineWriter:
    """A write stream for the SDK that hands each message on as one line, with no task in between."""

    def __init__(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        self._write = write

    async def send(self, item: SessionMessage, /) -> None:
        await self._write(encode(item) + b"\n")

    async def aclose(self) -> None:
        """The pipe belongs to whoever gave `write`."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def encode(item: SessionMessage) -> bytes:
    message = item.message
    return unmask_numbers(message.__pydantic_serializer__.to_json(message, by_alias=True, exclude_unset=True))


def typed_message(frame: dict[str, Any]) -> JSONRPCMessage:
    """Raises ValueError for what is not JSON-RPC."""
    if "method" in frame:
        return (JSONRPCRequest if "id" in frame else JSONRPCNotification).model_validate(frame)
    return (JSONRPCError if frame.get("error") is not None else JSONRPCResponse).model_validate(frame)
