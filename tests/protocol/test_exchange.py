"""Requests and replies on one connection."""

import asyncio
import contextlib

import anyio
import pytest
from mcp.shared.exceptions import MCPError

from router_mcp.protocol.exchange import Closed, Exchange
from router_mcp.protocol.link import Link
from tests.mocks.peer import Peer, run


@contextlib.asynccontextmanager
async def connected(answer=None, hear=None, on_late_reply=None):
    with Peer() as peer:
        exchange = Exchange(Link(peer.incoming, peer.outgoing), answer, hear, on_late_reply)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(exchange.run)
            yield peer, lambda number=1: asyncio.ensure_future(exchange.request(number, "call", {}, {}))
            tasks.cancel_scope.cancel()


def test_each_reply_finds_its_request_after_the_notifications_before_it():
    async def scenario():
        heard = []
        async with connected(hear=lambda _, params: heard.append(params["n"])) as (peer, call):
            first, second = call(1), call(2)
            assert [await peer.hear() for _ in range(2)] == [
                {"jsonrpc": "2.0", "id": n, "method": "call"} for n in (1, 2)
            ]
            for n in range(3):
                peer.say(method="notifications/progress", params={"n": n})
            peer.say(id="2", result={"done": True})
            peer.say(id=1, error={"code": 7, "message": "no"})
            assert (await second, heard) == ({"done": True}, [0, 1, 2])
            with pytest.raises(MCPError, match="no"):
                await first

    run(scenario)


def test_a_cancellation_is_passed_on_and_a_late_reply_is_reported():
    async def scenario():
        late = asyncio.Queue()
        async with connected(on_late_reply=late.put_nowait) as (peer, call):
            calling = call(7)
            await peer.hear()
            calling.cancel()
            assert (await peer.hear())["params"]["requestId"] == 7
            peer.say(id=7, result={})
            assert await late.get() == 7

    run(scenario)


def test_the_peers_requests_are_answered_refused_or_dropped_when_it_cancels():
    async def scenario():
        dropped = asyncio.Event()

        async def answer(method, params):
            if method == "slow":
                try:
                    await anyio.sleep_forever()
                finally:
                    dropped.set()
            if method == "wrong":
                raise MCPError(7, "no")
            return {"n": params["n"]}

        async with connected(answer) as (peer, _):
            for method in ("slow", "right", "wrong", "broken"):
                peer.say(id=method, method=method, params={"n": 1} if method == "right" else {})
            replies = [await peer.hear() for _ in range(3)]
            assert [each.get("result") or each["error"]["code"] for each in replies] == [{"n": 1}, 7, -32603]
            peer.say(method="notifications/cancelled", params={"requestId": "slow"})
            await dropped.wait()

    run(scenario)


@pytest.mark.parametrize("written", [False, True])
def test_a_closed_connection_says_whether_the_request_may_have_run(written):
    async def scenario():
        async with connected() as (peer, call):
            if not written:
                peer.reader.close()
            calling = call()
            if written:
                await peer.hear()
                peer.writer.close()
            with pytest.raises(Closed) as closed:
                await calling
        assert closed.value.written is written

    run(scenario)
