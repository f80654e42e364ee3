"""What protocol/sdk.py assumes of the SDK's private and provisional names.

If this fails after an upgrade of the SDK, change that module before the pin in pyproject.toml.
"""

import asyncio

from mcp.server import Server
from mcp.server.runner import serve_dual_era_loop

from router_mcp.protocol import sdk
from tests.mocks.peer import Peer, run
from tests.mocks.protocol import LEGACY


def test_middleware_gets_and_returns_raw_json_and_can_reach_the_client():
    connections = []

    async def serve(ctx, proceed):
        connection, channel = sdk.channels_of(ctx)
        connections.append(connection)
        assert connection.state.setdefault("first", ctx.method) == "initialize"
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
