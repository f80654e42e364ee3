"""One server behind the router: kept connected by its supervisor, and used by the rest of the router."""

import asyncio
import contextlib
import random
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Literal

import anyio
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import find_invalid_x_mcp_header, mcp_param_headers, x_mcp_header_map

from router_mcp.config.entries import Program, Remote, ServerEntry
from router_mcp.config.recursion import LOOP_MESSAGE, OWN_ENTRY
from router_mcp.config.redaction import printable, redact
from router_mcp.errors import RouterError
from router_mcp.protocol.failures import ConnectionLost, NotDelivered, Refused, Silent, UpstreamError, first_cause
from router_mcp.protocol.messages import LOG_LEVELS, Caller, Json
from router_mcp.protocol.numbers import with_floats
from router_mcp.protocol.waiting import Watchdog, in_background
from router_mcp.upstreams.catalog.definitions import KINDS, TOOLS, Kind, Listing
from router_mcp.upstreams.catalog.inventory import Inventory
from router_mcp.upstreams.connection import Connection, shake_hands
from router_mcp.upstreams.context import Context
from router_mcp.upstreams.lists import Lister, listen_for_lists, request_quietly, watch_resource
from router_mcp.upstreams.transports.chatter import Chatter, server_log
from router_mcp.upstreams.transports.http import explain, reach_remote
from router_mcp.upstreams.transports.stdio import start_child

State = Literal["starting", "ready", "down", "skipped"]

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 300.0
# However much it is wanted, a failing server is started no more often than this.
_HURRIED_PAUSE_SECONDS = 1.0
# A connection that lasted this long, or answered a call, starts the back-off afresh.
_STEADY_SECONDS = 30.0
# For the answers that are still on their way when a connection is given up.
_DRAIN_SECONDS = 2.0
_SSE_SIGNS = (400, 404, 405)

MAX_CALLS_IN_FLIGHT = 256
# How long a call waits for a server that is down to come back.
RECONNECT_SECONDS = 10.0
# Clients give up at about a minute, and should hear why before that.
STARTING_SECONDS = 45.0
_PING_SECONDS = 5.0


class Supervisor:
    """Keeps the server connected: starts it, notices its end, and tries again with back-off."""

    def __init__(self, entry: ServerEntry, context: Context) -> None:
        self.entry = entry
        self.context = context
        self.inventory = Inventory(entry, context)
        self.state: State = "starting" if entry.target else "skipped" if entry.skipped else "down"
        self.problem = printable(entry.problem or entry.skipped or "") or None
        self.connection: Connection | None = None
        self.lister: Lister | None = None
        self.failed_attempts = 0
        self.connections = 0
        self.lost_state = False
        self.finished = asyncio.Event()
        self._log = server_log(entry.key)
        self._chatter = Chatter(entry.key)
        self._hurry = asyncio.Event()
        self._stopping = False
        self._scope = anyio.CancelScope()
        self._pause = FIRST_PAUSE_SECONDS

    def hurry(self) -> None:
        """Cut the back-off short, because the server is wanted now."""
        if self.state != "starting":
            self._hurry.set()

    def stop(self) -> None:
        self._stopping = True
        self.problem = "it was stopped"
        self._scope.cancel()

    async def run(self, predecessor: "Supervisor | None" = None) -> None:
        """A predecessor may hold a port or a lock file that this server needs."""
        try:
            if predecessor:
                await predecessor.finished.wait()
            with self._scope:
                await self._keep_connected()
        finally:
            self.finished.set()
            self.context.signal.fire()

    async def _keep_connected(self) -> None:
        probe = self.inventory.offer.modern is not False
        sse = configured_sse = isinstance(self.entry.target, Remote) and self.entry.target.sse
        first_refusal: BaseException | None = None
        while self.entry.target:
            connections = self.connections
            failure = await self._connect(probe=probe and not sse, sse=sse)
            connected = self.connections > connections
            if LOOP_MESSAGE in str(failure):
                self._enter("skipped", OWN_ENTRY)
                return
            if connected:
                probe = self.inventory.offer.modern is not False
            elif isinstance(failure, Refused) and failure.status in _SSE_SIGNS and not sse:
                sse, first_refusal = True, failure
                continue
            elif probe and isinstance(failure, ConnectionLost | NotDelivered | Silent) and self._is_program():
                # Some legacy servers die of the probe.
                probe = False
                if not self.failed_attempts and not isinstance(failure, Silent):
                    continue
            else:
                probe, sse = True, configured_sse
            if not connected:
                self.failed_attempts += 1
                self._enter("down", str(first_refusal or failure))
            first_refusal = None
            await self._back_off()

    def _is_program(self) -> bool:
        return isinstance(self.entry.target, Program)

    async def _back_off(self) -> None:
        pause = self._pause * random.uniform(0.8, 1.0)
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        await anyio.sleep(min(pause, _HURRIED_PAUSE_SECONDS))
        with anyio.move_on_after(pause - _HURRIED_PAUSE_SECONDS):
            await self._hurry.wait()
        self._hurry.clear()

    async def _connect(self, *, probe: bool, sse: bool) -> BaseException:
        """Make one connection and hold it. Returns why it failed or ended."""
        key, target, seconds = self.entry.key, self.entry.target, self.entry.startup_timeout_seconds
        assert target is not None
        if isinstance(target, Program):
            transport = start_child(key, target, self.context.trees)
        else:
            transport = reach_remote(key, target, sse=sse)
        try:
            with anyio.CancelScope() as scope, Watchdog(scope, seconds) as clock:
                async with transport as link:
                    connection = Connection(self.entry, link, self._hear, lambda: self.context.sole_client)
                    async with connection.running():
                        clock.stop()
                        connection.client_capabilities = await asyncio.shield(self.context.capabilities)
                        clock.wind()
                        await shake_hands(connection, probe=probe)
                        await self._hold(connection, clock)
                    return ConnectionLost(link.reason)
        except Exception as error:
            return self._understand(first_cause(error))
        return Silent(
            f'it did not answer within {seconds:g} s; if it is just slow, raise its "startup_timeout_seconds"'
        )

    async def _hold(self, connection: Connection, clock: Watchdog) -> None:
        async def publish(kind: Kind, listing: Listing | None) -> bool:
            changed = await self.inventory.update(connection, kind, listing)
            # The lister marks the list as current as soon as this returns.
            asyncio.get_running_loop().call_soon(self.context.signal.fire)
            return changed

        def refetch(kinds: tuple[Kind, ...]) -> None:
            for kind in kinds:
                lister.refetch(kind)

        lister = self.lister = Lister(connection, publish)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen_for_lists, connection, partial(refetch, KINDS))
            await publish(TOOLS, await lister.fetch(TOOLS))
            clock.stop()
            refetch(KINDS[1:])
            for kind in KINDS:
                tasks.start_soon(lister.keep_current, kind)
            await self._serve(connection)
            tasks.cancel_scope.cancel()

    async def _serve(self, connection: Connection) -> None:
        began = time.monotonic()
        self.connection = connection
        self.connections += 1
        self._enter("ready", None)
        try:
            await connection.link.ended.wait()
        finally:
            self.connection = None
            self.lost_state = self.lost_state or connection.answered_calls > 0
            if connection.answered_calls or time.monotonic() - began > _STEADY_SECONDS:
                self._pause = FIRST_PAUSE_SECONDS
            connection.link.end("it was stopped")
            self._enter("down", connection.link.reason)
        with anyio.move_on_after(_DRAIN_SECONDS):
            while connection.calls_in_flight:
                await anyio.sleep(0.02)

    def _hear(self, method: str, params: Json) -> None:
        if method == "notifications/resources/updated" and isinstance(params.get("uri"), str):
            self.context.on_resource_updated(self.entry.key, params["uri"])
        elif method == "notifications/message":
            self._chatter.say(f"{params.get('level')}: {params.get('data')}")
        for kind in KINDS:
            if method == kind.changed and self.lister:
                self.lister.refetch(kind)

    def _understand(self, error: BaseException) -> BaseException:
        if isinstance(error, RouterError):
            return error
        if isinstance(error, MCPError):
            return RouterError(f"it refused the handshake: {redact(error.message):.500}")
        target = self.entry.target
        if isinstance(target, Remote) and (failure := explain(self.entry.key, target, error)):
            return failure
        self._log.debug("unexpected failure", exc_info=error)
        return RouterError(f"the connection failed ({type(error).__name__}: {redact(str(error)):.300})")

    def _enter(self, state: State, problem: str | None) -> None:
        problem = problem and printable(problem)
        if not self._stopping and (state, problem) != (self.state, self.problem):
            say = self._log.warning if state == "down" else self._log.info
            say("%s: %s", state, problem or f"{len(self.inventory.listing(TOOLS).items)} tools")
        self.state, self.problem = state, problem
        self.context.signal.fire()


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
        wanted = x_mcp_header_map(schema)
        return mcp_param_headers(wanted, with_floats(params.get("arguments") or {})) if wanted else {}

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
        with anyio.CancelScope() as scope, Watchdog(scope, _PING_SECONDS):
            await connection.request("server/discover" if connection.modern else "ping")
    except MCPError:
        return
    except UpstreamError as error:
        connection.link.end(str(error))
    # A server that does one thing at a time may be busy with another call.
    if scope.cancelled_caught and not connection.calls_in_flight:
        connection.link.end("it stopped answering")
