"""Keeps one upstream's lists current, for as long as one connection lasts."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND

from router_mcp.protocol.failures import NotDelivered, UpstreamError
from router_mcp.upstreams.catalog.definitions import check_list
from router_mcp.upstreams.connection import Connection
from router_mcp.upstreams.listing import KINDS, TOOLS, Kind, Listing, fetch_list

_LIST_SECONDS = 60.0
# Between two fetches of a list. It grows for a server that keeps announcing changes without making any.
_SHORTEST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 30.0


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
            raise UpstreamError(f"it answered {kind.method} with an error: {error.message:.500}") from None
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
