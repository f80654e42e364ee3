"""Asks an upstream to announce changes, in the way of its era."""

import contextlib
from collections.abc import Callable

import anyio
from mcp.shared.exceptions import MCPError

from router_mcp.protocol.failures import NotDelivered, UpstreamError
from router_mcp.protocol.messages import Json
from router_mcp.upstreams.connection import Connection

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60.0
_REQUEST_SECONDS = 10.0


async def listen_for_lists(connection: Connection, on_gap: Callable[[], None]) -> None:
    """A legacy server announces without being asked. `on_gap` is called when announcements may have been missed."""
    wanted = {
        f"{name}ListChanged": True
        for name in ("tools", "prompts", "resources")
        if connection.capabilities.get(name, {}).get("listChanged")
    }
    if connection.modern and wanted:
        await _listen(connection, wanted, on_gap)


async def watch_resource(connection: Connection, uri: str, started: Callable[[], None]) -> None:
    """Keep a subscription until cancelled."""
    if connection.modern:
        started()
        await _listen(connection, {"resourceSubscriptions": [uri]}, lambda: None)
        return
    try:
        await request_quietly(connection, "resources/subscribe", {"uri": uri})
        started()
        await anyio.sleep_forever()
    finally:
        if not connection.link.ended.is_set():
            with anyio.move_on_after(1.0, shield=True):
                await request_quietly(connection, "resources/unsubscribe", {"uri": uri})


async def request_quietly(connection: Connection, method: str, params: Json) -> None:
    """For requests that a server is free to refuse."""
    with contextlib.suppress(MCPError, UpstreamError), anyio.move_on_after(_REQUEST_SECONDS):
        await connection.request(method, params)


async def _listen(connection: Connection, wanted: Json, on_gap: Callable[[], None]) -> None:
    pause = _FIRST_PAUSE_SECONDS
    while not connection.link.ended.is_set():
        opened = anyio.current_time()
        try:
            await connection.request("subscriptions/listen", {"notifications": wanted})
        except NotDelivered as error:
            connection.link.end(str(error))
        except MCPError:
            pause = _LONGEST_PAUSE_SECONDS
        except UpstreamError:
            pass
        if anyio.current_time() - opened > _LONGEST_PAUSE_SECONDS:
            pause = _FIRST_PAUSE_SECONDS
        await anyio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        on_gap()
