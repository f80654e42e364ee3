"""One server behind the router, as the rest of the router uses it."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterator

import anyio
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import find_invalid_x_mcp_header, mcp_param_headers, x_mcp_header_map

from router_mcp.config.entries import Remote, ServerEntry
from router_mcp.protocol.failures import ConnectionLost, NotDelivered, Refused, Silent, UpstreamError
from router_mcp.protocol.messages import LOG_LEVELS, Caller, Json
from router_mcp.protocol.waiting import in_background
from router_mcp.upstreams.connection import Connection
from router_mcp.upstreams.context import Context
from router_mcp.upstreams.listening import request_quietly, watch_resource
from router_mcp.upstreams.listing import KINDS, TOOLS
from router_mcp.upstreams.supervisor import Supervisor

MAX_CALLS_IN_FLIGHT = 256
# How long a call waits for a server that is down to come back.
RECONNECT_SECONDS = 10.0
# Clients give up at about a minute, and should hear why before that.
STARTING_SECONDS = 45.0
_PING_SECONDS = 5.0


class Upstream(Supervisor):
    def __init__(self, entry: ServerEntry, context: Context) -> None:
        super().__init__(entry, context)
        self._calls = 0
        # The number of the connection, and how much it was asked for. A new connection starts afresh.
        self._logs_asked = (0, 0)
        self._subscribers: Counter[str] = Counter()
        self._watches: dict[str, asyncio.Task[None]] = {}

    @property
    def key(self) -> str:
        return self.entry.key

    @property
    def prefix(self) -> str:
        return self.key if self.entry.prefix is None else self.entry.prefix

    @property
    def warnings(self) -> list[str]:
        return [*self.entry.warnings, *(each for kind in KINDS for each in self.inventory.listing(kind).warnings)]

    async def connected(self) -> Connection:
        """The live connection, waiting a while for one that may be on its way. Raises NotDelivered."""
        if not self._live() and self.entry.target and self.state != "skipped":
            failures = self.failed_attempts
            self.hurry()
            with self._place_in_queue():
                await self.context.signal.until(
                    lambda: self._live() or self.failed_attempts > failures or self.finished.is_set(),
                    STARTING_SECONDS if self.state == "starting" else RECONNECT_SECONDS,
                )
        if connection := self._live():
            return connection
        raise NotDelivered(self.problem or "it is still starting; try again shortly")

    async def forward(self, method: str, params: Json, caller: Caller) -> Json:
        """Send a client's request. It is sent a second time only if it certainly did not run."""
        connection = await self.connected()
        with self._place_in_queue(), contextlib.suppress(NotDelivered):
            return await self._forward_on(connection, method, params, caller)
        connection = await self.connected()
        with self._place_in_queue():
            return await self._forward_on(connection, method, params, caller)

    async def ask_for_logs(self, level: str) -> None:
        """A legacy server has one level for all of the router's clients, so it gets the lowest."""
        connection, wanted = self._live(), (self.connections, -LOG_LEVELS.index(level))
        if connection and not connection.modern and "logging" in connection.capabilities and wanted > self._logs_asked:
            self._logs_asked = wanted
            with anyio.move_on_after(1.0):
                await request_quietly(connection, "logging/setLevel", {"level": level})

    async def announce_roots_changed(self) -> None:
        if (connection := self._live()) and not connection.modern and "roots" in connection.client_capabilities:
            await connection.notify("notifications/roots/list_changed")

    async def subscribe(self, uri: str) -> None:
        """One subscription upstream serves every client that wants `uri`, and is renewed after a restart."""
        self._subscribers[uri] += 1
        if uri not in self._watches:
            started = asyncio.Event()
            self._watches[uri] = in_background(self._keep_watching(uri, started))
            with anyio.move_on_after(1.0):
                await started.wait()

    def unsubscribe(self, uri: str) -> None:
        self._subscribers[uri] -= 1
        if self._subscribers[uri] <= 0:
            del self._subscribers[uri]
            if watch := self._watches.pop(uri, None):
                watch.cancel()

    @contextlib.contextmanager
    def _place_in_queue(self) -> Iterator[None]:
        if self._calls >= MAX_CALLS_IN_FLIGHT:
            raise NotDelivered(f"it already has {MAX_CALLS_IN_FLIGHT} calls in flight; try again when some have ended")
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1

    def _live(self) -> Connection | None:
        return self.connection if self.connection and not self.connection.link.ended.is_set() else None

    async def _forward_on(self, connection: Connection, method: str, params: Json, caller: Caller) -> Json:
        if caller.log_level:
            await self.ask_for_logs(caller.log_level)
        headers = self._parameter_headers(connection, params) if method == "tools/call" else {}
        try:
            return await connection.forward(method, params, caller, headers, self.entry.call_timeout_seconds)
        except UpstreamError as error:
            if isinstance(error, NotDelivered) or (isinstance(error, Refused) and error.status == 401):
                connection.link.end(str(error))
            elif isinstance(error, Silent | ConnectionLost) and not connection.link.ended.is_set():
                in_background(_end_if_dead(connection))
            raise

    def _parameter_headers(self, connection: Connection, params: Json) -> dict[str, str]:
        if not (connection.modern and isinstance(self.entry.target, Remote)):
            return {}
        schema = self.inventory.listing(TOOLS).items.get(params["name"], {}).get("inputSchema")
        if find_invalid_x_mcp_header(schema):
            return {}
        return mcp_param_headers(x_mcp_header_map(schema), params.get("arguments") or {})

    async def _keep_watching(self, uri: str, started: asyncio.Event) -> None:
        while not self.finished.is_set():
            await self.context.signal.until(lambda: self._live() or self.finished.is_set(), None)
            if connection := self._live():
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(watch_resource, connection, uri, started.set)
                    await connection.link.ended.wait()
                    tasks.cancel_scope.cancel()


async def _end_if_dead(connection: Connection) -> None:
    """After a call got no answer, find out whether the call or the whole server is stuck."""
    try:
        with anyio.fail_after(_PING_SECONDS):
            await connection.request("server/discover" if connection.modern else "ping")
    except MCPError:
        return
    except UpstreamError as error:
        connection.link.end(str(error))
    except TimeoutError:
        # A server that does one thing at a time may be busy with another call.
        if not connection.calls_in_flight:
            connection.link.end("it stopped answering")
