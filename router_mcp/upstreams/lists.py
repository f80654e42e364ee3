"""Keeps an upstream's lists current: fetches them, and listens for word that they or its resources have changed."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND

from router_mcp.config.redaction import redact
from router_mcp.protocol.failures import NotDelivered, UpstreamError
from router_mcp.protocol.messages import Json
from router_mcp.upstreams.catalog.definitions import KINDS, TOOLS, Kind, Listing, check_list
from router_mcp.upstreams.connection import Connection

MAX_ITEMS = 10_000
# A cursor can also loop by being new each time.
_MAX_FRUITLESS_PAGES = 10

_LIST_SECONDS = 60.0
# Between two fetches of a list. It grows for a server that keeps announcing changes without making any.
_SHORTEST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 30.0

_FIRST_LISTENING_PAUSE_SECONDS = 0.5
_LONGEST_LISTENING_PAUSE_SECONDS = 60.0
_REQUEST_SECONDS = 10.0


async def fetch_list(connection: Connection, kind: Kind) -> tuple[list[Any], list[str], float]:
    """Walk every page. Returns the raw items, warnings, and the seconds for which the list stays fresh."""
    items: list[Any] = []
    identities: set[str] = set()
    cursors: set[str] = set()
    params: Json = {}
    fruitless = 0
    while True:
        page = await connection.request(kind.method, params)
        ttl, cursor, listed = page.get("ttlMs"), page.get("nextCursor"), page.get(kind.field)
        fresh_seconds = ttl / 1000 if isinstance(ttl, int) and 0 < ttl < 2**53 else 0.0
        listed = listed if isinstance(listed, list) else []
        names = [str(item.get(kind.identity) if isinstance(item, dict) else item) for item in listed]
        new = [item for item, name in zip(listed, names, strict=True) if name not in identities]
        identities.update(names)
        items += new
        fruitless = 0 if new else fruitless + 1
        if len(items) > MAX_ITEMS:
            return items[:MAX_ITEMS], [f"only the first {MAX_ITEMS} entries of {kind.method} are used"], fresh_seconds
        if not isinstance(cursor, str):
            return items, [], fresh_seconds
        if cursor in cursors or fruitless == _MAX_FRUITLESS_PAGES:
            return items, [f"the pages of {kind.method} go round in a circle; each entry is used once"], fresh_seconds
        cursors.add(cursor)
        params = {"cursor": cursor}


class Lister:
    def __init__(self, connection: Connection, publish: Callable[[Kind, Listing | None], Awaitable[bool]]) -> None:
        """`publish` gets None for a list that could not be fetched, and returns whether anything changed."""
        self._connection = connection
        self._publish = publish
        self._wanted = {kind: asyncio.Event() for kind in KINDS}
        self._fetched_at = dict.fromkeys(KINDS, -math.inf)
        self._fresh_seconds = dict.fromkeys(KINDS, 0.0)
        self.outdated: set[Kind] = set()

    def refetch(self, kind: Kind) -> None:
        self.outdated.add(kind)
        self._wanted[kind].set()

    def refetch_if_older(self, kind: Kind, seconds: float) -> None:
        """For servers that don't announce their changes."""
        capability = self._connection.capabilities.get(kind.capability)
        age = time.monotonic() - self._fetched_at[kind]
        if (
            capability is not None
            and not capability.get("listChanged")
            and age > max(seconds, self._fresh_seconds[kind])
        ):
            self._fetched_at[kind] = time.monotonic()
            self.refetch(kind)

    async def fetch(self, kind: Kind) -> Listing:
        self._fetched_at[kind] = time.monotonic()
        # Small servers often have tools and forget to say so.
        declared = self._connection.capabilities or {TOOLS.capability}
        if kind.capability not in declared:
            return Listing()
        try:
            raw, warnings, self._fresh_seconds[kind] = await fetch_list(self._connection, kind)
        except MCPError as error:
            if error.code == METHOD_NOT_FOUND:
                return Listing()
            reason = redact(error.message)
            raise UpstreamError(f"it answered {kind.method} with an error: {reason:.500}") from None
        return await anyio.to_thread.run_sync(check_list, kind, raw, warnings)

    async def keep_current(self, kind: Kind) -> None:
        wanted, pause = self._wanted[kind], _SHORTEST_PAUSE_SECONDS
        while True:
            await wanted.wait()
            wanted.clear()
            listing = None
            with contextlib.suppress(UpstreamError), anyio.move_on_after(_LIST_SECONDS):
                try:
                    listing = await self.fetch(kind)
                except NotDelivered as error:
                    self._connection.link.end(str(error))
            changed = await self._publish(kind, listing)
            if not wanted.is_set():
                self.outdated.discard(kind)
            await anyio.sleep(pause)
            pause = (
                min(2 * pause, _LONGEST_PAUSE_SECONDS) if wanted.is_set() and not changed else _SHORTEST_PAUSE_SECONDS
            )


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
    pause = _FIRST_LISTENING_PAUSE_SECONDS
    while not connection.link.ended.is_set():
        opened = anyio.current_time()
        try:
            await connection.request("subscriptions/listen", {"notifications": wanted})
        except NotDelivered as error:
            connection.link.end(str(error))
        except MCPError:
            pause = _LONGEST_LISTENING_PAUSE_SECONDS
        except UpstreamError:
            pass
        if anyio.current_time() - opened > _LONGEST_LISTENING_PAUSE_SECONDS:
            pause = _FIRST_LISTENING_PAUSE_SECONDS
        await anyio.sleep(pause)
        pause = min(2 * pause, _LONGEST_LISTENING_PAUSE_SECONDS)
        on_gap()
