"""One JSON-RPC connection to an upstream, from its handshake on.

Messages stay raw JSON, since a typed round trip drops unknown fields.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import anyio
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import NAME_BEARING_METHODS, encode_header_value
from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    INVALID_REQUEST,
    LOG_LEVEL_META_KEY,
    METHOD_NOT_FOUND,
    PROTOCOL_VERSION_META_KEY,
)
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    LATEST_MODERN_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)

from router_mcp.config.entries import ServerEntry
from router_mcp.config.redaction import redact_json
from router_mcp.protocol.exchange import Closed, Exchange
from router_mcp.protocol.failures import ConnectionLost, NotDelivered, Refused, Silent, UpstreamError
from router_mcp.protocol.link import Link
from router_mcp.protocol.messages import Caller, Json, missing_capability
from router_mcp.protocol.waiting import Watchdog
from router_mcp.version import NAME, installed_version

_MAX_OPEN_QUESTIONS = 64
_REASON_SECONDS = 1.0
# A server that heeds a cancellation never says so. So a call is taken to run on until it replies, or this long.
ABANDONED_SECONDS = 300.0

# A server that ignores the probe looks like one that is slow to start, so after this long both are asked.
_PROBE_SECONDS = 1.0


@dataclass
class _Call:
    """A forwarded request in flight. Its clock measures silence, and stands still while a person is asked."""

    caller: Caller
    clock: Watchdog
    questions: int = 0
    asking_since: int = 0
    """The number of the newest call when its open questions began."""

    def wind_clock(self) -> None:
        if self.questions:
            self.clock.stop()
        else:
            self.clock.wind()


# The HTTP transport reads each reply stream in the context of the request that opened it.
_own_call: ContextVar[int | None] = ContextVar("own_call", default=None)


class Connection:
    def __init__(
        self,
        entry: ServerEntry,
        link: Link,
        on_notification: Callable[[str, Json], None],
        sole_client: Callable[[], Caller | None],
    ) -> None:
        self.entry = entry
        self.link = link
        self.version: str | None = None
        self.capabilities: Json = {}
        self.client_capabilities: Json = {}
        self.instructions = ""
        self.answered_calls = 0
        self._on_notification = on_notification
        self._sole_client = sole_client
        self._abandoned: dict[object, tuple[Hashable, float]] = {}
        """By number, the client of each call that was given up, and when."""
        self._exchange = Exchange(link, self._answer, self._hear, lambda number: self._abandoned.pop(number, None))
        self._ids = itertools.count(1)
        self._calls: dict[int, _Call] = {}
        self._questions = 0

    @property
    def modern(self) -> bool:
        return self.version in MODERN_PROTOCOL_VERSIONS

    @property
    def calls_in_flight(self) -> int:
        return len(self._calls)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async def read() -> None:
            await self._exchange.run()
            self.link.end("it closed the connection")

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            yield
            tasks.cancel_scope.cancel()

    async def request(self, method: str, params: Json | None = None, *, version: str | None = None) -> Json:
        """The router's own request. Raises MCPError for the upstream's error, and UpstreamError for no answer."""
        version = None if method == "initialize" else version or self.version
        return await self._send(next(self._ids), method, params or {}, version, None, {})

    async def notify(self, method: str) -> None:
        await self._exchange.notify(method, headers={"mcp-protocol-version": self.version or ""})

    async def forward(self, method: str, params: Json, caller: Caller, headers: dict[str, str], seconds: float) -> Json:
        number = next(self._ids)
        if caller.progress_token is not None:
            params = {**params, "_meta": {**params.get("_meta", {}), "progressToken": number}}
        scope = anyio.CancelScope()
        call = self._calls[number] = _Call(caller, Watchdog(scope, seconds))
        previous = _own_call.set(number)
        try:
            with scope, call.clock:
                try:
                    result = await self._send(number, method, params, self.version, caller, headers)
                except (asyncio.CancelledError, ConnectionLost):
                    self._abandon(number, caller)
                    raise
                self.answered_calls += 1
                return result
        finally:
            _own_call.reset(previous)
            del self._calls[number]
        raise Silent(f'it was silent for {seconds:g} s; if it needs longer, raise its "call_timeout_seconds"')

    async def _send(
        self,
        number: int,
        method: str,
        params: Json,
        version: str | None,
        caller: Caller | None,
        headers: dict[str, str],
    ) -> Json:
        if version:
            headers = {**headers, "mcp-protocol-version": version}
        if version in MODERN_PROTOCOL_VERSIONS:
            envelope = {
                PROTOCOL_VERSION_META_KEY: version,
                CLIENT_INFO_META_KEY: {"name": NAME, "version": installed_version()},
                CLIENT_CAPABILITIES_META_KEY: caller.capabilities if caller else self.client_capabilities,
                **({LOG_LEVEL_META_KEY: caller.log_level} if caller and caller.log_level else {}),
            }
            params = {**params, "_meta": {**params.get("_meta", {}), **envelope}}
            headers["mcp-method"] = method
            if method in NAME_BEARING_METHODS:
                headers["mcp-name"] = encode_header_value(params[NAME_BEARING_METHODS[method]])
        try:
            return await self._exchange.request(number, method, params, headers)
        except Closed as closed:
            # A program's exit status and last words come a moment after its pipes have closed.
            with anyio.move_on_after(_REASON_SECONDS):
                await self.link.ended.wait()
            raise (ConnectionLost if closed.written else NotDelivered)(self.link.reason) from None

    def _abandon(self, number: int, caller: Caller) -> None:
        self._forget_old_calls()
        self._abandoned[number] = (caller.client, time.monotonic())

    def _forget_old_calls(self) -> None:
        oldest = time.monotonic() - ABANDONED_SECONDS
        for number in list(itertools.takewhile(lambda each: self._abandoned[each][1] < oldest, self._abandoned)):
            del self._abandoned[number]

    def _cause(self, *, asking: bool) -> _Call | None:
        """The call that a request or log message belongs to. On a shared pipe, only a lone client's is certain."""
        if (number := _own_call.get()) is not None:
            return self._calls.get(number)
        calls = list(self._calls.values())
        if asking:
            # A call that already waited for an answer when the newest began is taken to be blocked. Otherwise one
            # dialog that is left open would spoil the questions of every other client.
            newest = max(self._calls, default=0)
            calls = [call for call in calls if not call.questions or call.asking_since >= newest]
        self._forget_old_calls()
        clients = {call.caller.client for call in calls} | {client for client, _ in self._abandoned.values()}
        if not calls or len(clients) > 1:
            return None
        return min(reversed(calls), key=lambda call: call.questions)

    def _hear(self, method: str, params: Json) -> None:
        """Runs in the order of arrival, so that progress is queued before the result that follows it."""
        if method == "notifications/progress":
            token = params.get("progressToken")
            if isinstance(token, int) and (call := self._calls.get(token)):
                call.wind_clock()
                call.caller.tell(method, {**params, "progressToken": call.caller.progress_token})
        elif method in ("notifications/message", "notifications/elicitation/complete"):
            call = self._cause(asking=False)
            if caller := call.caller if call else self._sole_client():
                caller.tell(method, redact_json(params))
            else:
                self._on_notification(method, params)
        else:
            self._on_notification(method, params)

    async def _answer(self, method: str, params: Json) -> Json:
        if method == "ping":
            return {}
        call = self._cause(asking=True)
        caller = call.caller if call else self._sole_client()
        if caller is None or missing_capability(caller.capabilities, method, params):
            if method == "roots/list":
                return {"roots": []}
            if caller is None:
                raise MCPError(INVALID_REQUEST, "The router can't tell which of its clients this request is for.")
            raise MCPError(METHOD_NOT_FOUND, f"The client does not support {method}.")
        if self._questions >= _MAX_OPEN_QUESTIONS:
            raise MCPError(INVALID_REQUEST, f"More than {_MAX_OPEN_QUESTIONS} requests are waiting for the client.")
        with self._waiting_for_client(call):
            return await caller.ask(method, params)

    @contextlib.contextmanager
    def _waiting_for_client(self, call: _Call | None) -> Iterator[None]:
        def count(step: int) -> None:
            self._questions += step
            if call:
                call.asking_since = call.asking_since if call.questions else max(self._calls, default=0)
                call.questions += step
                call.wind_clock()

        count(1)
        try:
            yield
        finally:
            count(-1)


async def shake_hands(connection: Connection, *, probe: bool) -> None:
    """With `probe`, try the modern era first. The caller sets the time limit."""
    if not probe:
        try:
            await _initialize(connection)
        except (MCPError, Refused):
            if not await _discover(connection):
                raise
        return
    discovery = asyncio.ensure_future(_discover(connection))
    try:
        await asyncio.wait([discovery], timeout=_PROBE_SECONDS)
        if discovery.done() and discovery.result():
            return
        await _initialize_unless_modern(connection, discovery)
    finally:
        _drop(discovery)


async def _initialize_unless_modern(connection: Connection, discovery: asyncio.Future[bool]) -> None:
    initializing = asyncio.ensure_future(_initialize(connection))
    try:
        both: list[asyncio.Future[Any]] = [discovery, initializing]
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        if not initializing.done() and discovery.result():
            # A server that accepts both is left in the era of the later request.
            await asyncio.wait([initializing], timeout=_PROBE_SECONDS)
            if not initializing.done():
                return
        try:
            await initializing
        except (MCPError, Refused):
            await asyncio.wait([discovery], timeout=_PROBE_SECONDS)
            if not (discovery.done() and discovery.result()):
                raise
    finally:
        _drop(initializing)


async def _discover(connection: Connection) -> bool:
    try:
        result = await connection.request("server/discover", version=LATEST_MODERN_VERSION)
    except (MCPError, Refused):
        return False
    versions = result.get("supportedVersions")
    if not isinstance(versions, list) or LATEST_MODERN_VERSION not in versions:
        return False
    if connection.version is None:
        _adopt(connection, LATEST_MODERN_VERSION, result)
    return True


async def _initialize(connection: Connection) -> None:
    params = {
        "protocolVersion": LATEST_HANDSHAKE_VERSION,
        "capabilities": connection.client_capabilities,
        "clientInfo": {"name": NAME, "version": installed_version()},
    }
    result = await connection.request("initialize", params)
    version = result.get("protocolVersion")
    if version not in (*HANDSHAKE_PROTOCOL_VERSIONS, "2024-10-07"):
        raise UpstreamError(f"it speaks the unknown protocol revision {version!r:.40}; upgrade it, or router-mcp")
    _adopt(connection, str(version), result)
    await connection.notify("notifications/initialized")


def _adopt(connection: Connection, version: str, result: Json) -> None:
    capabilities, instructions = result.get("capabilities"), result.get("instructions")
    declared = capabilities.items() if isinstance(capabilities, dict) else ()
    connection.version = version
    connection.capabilities = {name: value if isinstance(value, dict) else {} for name, value in declared}
    connection.instructions = instructions if isinstance(instructions, str) else ""


def _drop(task: asyncio.Future) -> None:
    """Cancel a request whose outcome no longer matters, and keep asyncio from reporting its failure."""
    task.cancel()
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
