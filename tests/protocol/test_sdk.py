"""What protocol/sdk.py assumes of the SDK's private and provisional names.

If one of these fails after an upgrade of the SDK, change that module before the pin in pyproject.toml.
"""

import asyncio
import contextlib
import json
import math
from contextvars import ContextVar

import anyio
import pytest
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.runner import serve_dual_era_loop
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import SessionMessage

from router_mcp.protocol import sdk
from router_mcp.protocol.link import typed_message
from tests.mocks.processes import DEADLINE
from tests.mocks.protocol import LEGACY


def run(scenario):
    asyncio.run(asyncio.wait_for(scenario(), DEADLINE))


class Peer(contextlib.ExitStack):
    """The far end of a pair of streams."""

    def __init__(self):
        super().__init__()
        self.writer, self.incoming = map(self.enter_context, anyio.create_memory_object_stream(math.inf))
        self.outgoing, self.reader = map(self.enter_context, anyio.create_memory_object_stream(math.inf))

    def say(self, **message):
        self.writer.send_nowait(SessionMessage(typed_message({"jsonrpc": "2.0", **message})))

    async def hear(self):
        return (await self.reader.receive()).message.model_dump(by_alias=True, exclude_unset=True)


@contextlib.asynccontextmanager
async def dispatching(incoming, outgoing, hear=lambda *_: None, on_reply=lambda _: None):
    async def answer(method, params):
        return {"asked": method, **params}

    async def dispatch(task_status):
        await sdk.dispatch(dispatcher, answer, hear, task_status)

    dispatcher = sdk.Dispatcher(incoming, outgoing, on_reply)
    async with anyio.create_task_group() as tasks:
        await tasks.start(dispatch)
        yield dispatcher
        tasks.cancel_scope.cancel()


def test_middleware_gets_and_returns_raw_json_and_can_reach_the_client():
    connections = []

    async def serve(ctx, proceed):
        connection, channel = sdk.channels_of(ctx)
        connections.append(connection)
        if ctx.method != "tools/call":
            return await proceed()
        await channel.notify("odd/notice", {"unknown": 1})
        return {"given": dict(ctx.params), "answer": await channel.send_raw_request("odd/question", {})}

    async def scenario():
        sdk.intercept(server := Server("test"), serve)
        with Peer() as peer:
            serving = asyncio.ensure_future(
                serve_dual_era_loop(server, peer.incoming, peer.outgoing, lifespan_state={})
            )
            hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
            peer.say(id=1, method="initialize", params=hello)
            assert (await peer.hear())["result"]["protocolVersion"] == LEGACY
            peer.say(id=2, method="tools/call", params={"unknown": 2})
            assert (await peer.hear())["params"] == {"unknown": 1}
            peer.say(id=(await peer.hear())["id"], result={"unknown": 3})
            assert (await peer.hear())["result"] == {"given": {"unknown": 2}, "answer": {"unknown": 3}}
            peer.writer.close()
            await serving
        assert connections[0] is connections[1]

    run(scenario)


def test_notifications_come_in_order_before_the_result_and_requests_are_answered():
    async def scenario():
        heard = []
        with Peer() as peer:
            async with dispatching(peer.incoming, peer.outgoing, lambda _, params: heard.append(params["n"])) as ours:
                calling = asyncio.ensure_future(ours.send_raw_request("call", {}))
                number = (await peer.hear())["id"]
                for n, method in enumerate(["notifications/progress", "notifications/message"] * 2):
                    peer.say(method=method, params={"n": n})
                peer.say(id=number, result={"done": True})
                assert (await calling, heard) == ({"done": True}, [0, 1, 2, 3])
                peer.say(id="q", method="ask", params={"n": 1})
                assert (await peer.hear())["result"] == {"asked": "ask", "n": 1}

    run(scenario)


def test_a_reply_that_nobody_waits_for_is_reported():
    async def scenario():
        replies = asyncio.Queue()
        with Peer() as peer:
            async with dispatching(peer.incoming, peer.outgoing, on_reply=replies.put_nowait):
                peer.say(id=7, result={})
                peer.say(id=8, error={"code": 1, "message": "no"})
                assert [await replies.get(), await replies.get()] == [7, 8]

    run(scenario)


@pytest.mark.parametrize("written", [False, True])
def test_a_request_counts_as_never_sent_only_if_its_write_failed(written):
    async def scenario():
        with Peer() as peer:
            async with dispatching(peer.incoming, peer.outgoing) as ours:
                if not written:
                    peer.reader.close()
                calling = asyncio.ensure_future(ours.send_raw_request("call", {}))
                if written:
                    await peer.hear()
                    peer.incoming.close()
                    peer.writer.close()
                with pytest.raises(ConnectionClosedError) as closed:
                    await calling
        assert sdk.was_never_sent(closed.value) is not written

    run(scenario)


def test_over_http_a_message_carries_the_context_of_the_request_whose_stream_it_came_on(http_server):
    def answer(request):
        messages = [{"method": "notifications/message"}, {"id": json.loads(request.body)["id"], "result": {}}]
        events = "".join(f"data: {json.dumps({'jsonrpc': '2.0', **each})}\n\n" for each in messages)
        return 200, {"Content-Type": "text/event-stream"}, events.encode()

    async def scenario():
        caller, heard = ContextVar("caller"), []
        async with (
            streamable_http_client(http_server(answer)) as (incoming, outgoing),
            dispatching(incoming, outgoing, lambda *_: heard.append(sdk.sender_context(incoming)[caller])) as ours,
        ):
            for name in ("first", "second"):
                caller.set(name)
                await ours.send_raw_request("call", {})
        assert heard == ["first", "second"]

    run(scenario)
