"""All upstreams together, and the catalog made of them."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

import anyio

from router_mcp.config.loading import Config
from router_mcp.protocol.messages import Json, shows_views
from router_mcp.protocol.waiting import in_background
from router_mcp.upstreams.catalog.catalog import Catalog
from router_mcp.upstreams.catalog.definitions import Kind
from router_mcp.upstreams.context import Context
from router_mcp.upstreams.transports.chatter import server_log
from router_mcp.upstreams.upstream import Upstream

# A first list is promised within 3 s.
STRAGGLER_SECONDS = 2.5
# Changes that come close together make one new catalog.
_GATHER_SECONDS = 0.02
_STOP_SECONDS = 3.0
_MAX_LINKS = 10_000


class Fleet:
    def __init__(self) -> None:
        self.context = Context(self._invalidate)
        self.upstreams: dict[str, Upstream] = {}
        self.on_catalog: Callable[[Catalog], None] = lambda catalog: None
        self._running: set[asyncio.Task[None]] = set()
        self._catalog: Catalog | None = None
        self._patience_ends = 0.0
        # By hash, since a data URI can be megabytes long.
        self._links: dict[int, str] = {}

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            declared = self.context.capabilities
            with_views = declared.done() and shows_views(declared.result())
            self._catalog = Catalog(list(self.upstreams.values()), self.context.options, with_views=with_views)
            self.on_catalog(self._catalog)
        return self._catalog

    @contextlib.asynccontextmanager
    async def running(self, config: Config) -> AsyncIterator[None]:
        try:
            self.apply(config)
            yield
        finally:
            for upstream in self.upstreams.values():
                upstream.stop()
            with anyio.CancelScope(shield=True):
                if self._running:
                    await asyncio.wait(self._running, timeout=_STOP_SECONDS)
                self.context.trees.close()

    def declare(self, capabilities: Json) -> None:
        """Say what the client can do. The first word counts."""
        if not self.context.capabilities.done():
            self.context.capabilities.set_result(capabilities)
            self._patience_ends = time.monotonic() + STRAGGLER_SECONDS
            if shows_views(capabilities):
                self._invalidate()

    def apply(self, config: Config) -> None:
        """Start and stop servers to match `config`. One whose program or URL is unchanged keeps its connection."""
        before, self.upstreams = self.upstreams, {}
        changed = list(before) != list(config.servers) or config.options != self.context.options
        self.context.options = config.options
        for key, entry in config.servers.items():
            old = before.pop(key, None)
            changed = changed or old is None or old.entry != entry
            if old and (old.entry == entry or (entry.target and old.entry.target == entry.target)):
                old.entry = entry
                self.upstreams[key] = old
                continue
            if old:
                old.stop()
            self.upstreams[key] = self._start(Upstream(entry, self.context), old)
        for removed in before.values():
            removed.stop()
        if changed:
            self._invalidate()

    async def settle(self, *kinds: Kind) -> None:
        """Just after a start, wait a little for the servers whose lists are in no cache."""

        def settled() -> bool:
            active = (each for each in self.upstreams.values() if each.state in ("starting", "ready"))
            return all(each.inventory.knows(kind) for each in active for kind in kinds)

        if (seconds := self._patience_ends - time.monotonic()) > 0:
            await self.context.signal.until(settled, seconds)

    async def refresh(self, kind: Kind, *, older_than: float, wait: float) -> None:
        """Ask again those servers that don't announce their changes."""
        listers = [each.lister for each in self.upstreams.values() if each.connection and each.lister]
        for lister in listers:
            lister.refetch_if_older(kind, older_than)
        if wait:
            await self.context.signal.until(lambda: all(kind not in lister.outdated for lister in listers), wait)

    def note_links(self, upstream: Upstream, result: Json) -> None:
        """Remember who returned a link to a resource, since it may be in no list."""
        content = result.get("content")
        for block in content if isinstance(content, list) else ():
            if isinstance(block, dict) and block.get("type") == "resource_link" and isinstance(block.get("uri"), str):
                self._links.pop(link := hash(block["uri"]), None)
                self._links[link] = upstream.key
                if len(self._links) > _MAX_LINKS:
                    del self._links[next(iter(self._links))]

    def find_resource(self, uri: str) -> tuple[Upstream, str] | None:
        key = self._links.get(hash(uri))
        return self.catalog.resources.find(uri, None if key is None else self.upstreams.get(key))

    def _start(self, upstream: Upstream, predecessor: Upstream | None) -> Upstream:
        log = server_log(upstream.key)
        for warning in upstream.entry.warnings:
            log.warning("%s", warning)
        if upstream.problem:
            (log.warning if upstream.state == "down" else log.info)("%s: %s", upstream.state, upstream.problem)
        self._running.add(task := in_background(upstream.run(predecessor)))
        task.add_done_callback(self._running.discard)
        self._patience_ends = time.monotonic() + STRAGGLER_SECONDS
        return upstream

    def _invalidate(self) -> None:
        self._catalog = None
        asyncio.get_running_loop().call_later(_GATHER_SECONDS, lambda: self.catalog)
        self.context.signal.fire()
