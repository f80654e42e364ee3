"""A fleet that is only looked at. A second copy of a server could take the port, lock or browser of the first."""

from contextlib import suppress

import anyio

from router_mcp.state import cache_folder
from router_mcp.upstreams.catalog.definitions import TOOLS
from router_mcp.upstreams.catalog.inventory import load_offer
from router_mcp.upstreams.fleet import Fleet
from router_mcp.upstreams.upstream import Upstream

_POLL_SECONDS = 2.0


class RestingFleet(Fleet):
    """It takes its tools from the cache that routers keep. A server runs only until its tools are in there."""

    async def follow_the_cache(self) -> None:
        folder, seen = cache_folder() / "catalogs", None
        while True:
            await anyio.sleep(_POLL_SECONDS)
            with suppress(OSError):
                if seen != (seen := folder.stat().st_mtime_ns):
                    for upstream in list(self.upstreams.values()):
                        await self._take_from_the_cache(upstream)

    async def _take_from_the_cache(self, upstream: Upstream) -> None:
        cached = await anyio.to_thread.run_sync(load_offer, upstream.entry)
        is_current = upstream.finished.is_set() and cached == upstream.inventory.offer
        if TOOLS.field in cached.listings and not is_current and self.upstreams.get(upstream.key) is upstream:
            upstream.stop()
            self.upstreams[upstream.key] = self._start(Upstream(upstream.entry, self.context), upstream)
            self._invalidate()

    def _start(self, upstream: Upstream, predecessor: Upstream | None) -> Upstream:
        if not upstream.inventory.knows(TOOLS):
            return super()._start(upstream, predecessor)
        upstream.finished.set()
        return upstream
