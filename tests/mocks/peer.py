"""The far end of a connection, within the test's own process."""

import asyncio
import contextlib
import math

import anyio
from mcp.shared.message import SessionMessage

from router_mcp.protocol.link import typed_message
from tests.mocks.processes import DEADLINE


def run(scenario):
    asyncio.run(asyncio.wait_for(scenario(), DEADLINE))


class Peer(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.writer, self.incoming = map(self.enter_context, anyio.create_memory_object_stream(math.inf))
        self.outgoing, self.reader = map(self.enter_context, anyio.create_memory_object_stream(math.inf))

    def say(self, **message):
        self.writer.send_nowait(SessionMessage(typed_message({"jsonrpc": "2.0", **message})))

    async def hear(self):
        return (await self.reader.receive()).message.model_dump(by_alias=True, exclude_unset=True)
