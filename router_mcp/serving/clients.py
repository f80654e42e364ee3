"""The router's own clients, in the form that upstreams need (see `Caller`), and how they are told of changes."""

import asyncio
from collections import deque
from collections.abc import Hashable

from mcp.server.connection import Connection
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.dispatcher import Outbound
from mcp.shared.jsonrpc_dispatcher import progress_token_from_params
from mcp.shared.subscriptions import event_from_wire
from mcp_types import CLIENT_CAPABILITIES_META_KEY, LOG_LEVEL_META_KEY
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from router_mcp.protocol.messages import LOG_LEVELS, Json, input_capabilities
from router_mcp.protocol.sdk import channels_of
from router_mcp.protocol.waiting import in_background
from router_mcp.serving.limits import MAX_WAITING_NOTIFICATIONS
from router_mcp.upstreams.upstream import Upstream

_STATE_KEY = "router_mcp.session"


class _Client:
    """Sends notifications in order, from a task of their own."""

    log_level: str | None = None
    wants_logs = True

    def __init__(self, channel: Outbound, capabilities: Json) -> None:
        self.capabilities = capabilities
        self._channel = channel
        self._waiting: deque[tuple[str, Json]] = deque(maxlen=MAX_WAITING_NOTIFICATIONS)
        self._sender: asyncio.Task[None] | None = None

    def tell(self, method: str, params: Json) -> None:
        if method == "notifications/message":
            wanted = LOG_LEVELS[LOG_LEVELS.index(self.log_level or "debug") :]
            if not self.wants_logs or params.get("level") not in wanted:
                return
        self._waiting.append((method, params))
        if self._sender is None or self._sender.done():
            self._sender = in_background(self._send_all())

    async def flush(self) -> None:
        if self._sender:
            await self._sender

    async def ask(self, method: str, params: Json) -> Json:
        return await self._channel.send_raw_request(method, params)

    async def _send_all(self) -> None:
        while self._waiting:
            method, params = self._waiting.popleft()
            await self._channel.notify(method, params or None)


class Session(_Client):
    """A legacy client, from its handshake until its connection ends."""

    progress_token = None

    def __init__(self, connection: Connection, capabilities: Json) -> None:
        super().__init__(connection, capabilities)
        self.client: Hashable = self
        self.subscriptions: dict[str, tuple[Upstream, str]] = {}
        self._initialized = connection.initialized

    def tell(self, method: str, params: Json) -> None:
        if self._initialized.is_set():
            super().tell(method, params)

    async def ask(self, method: str, params: Json) -> Json:
        await self._initialized.wait()
        return await super().ask(method, params)


class Request(_Client):
    """One request of a client of either era."""

    def __init__(self, ctx: ServerRequestContext, session: Session | None) -> None:
        self.params: Json = dict(ctx.params or {})
        self.modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        self.session = session
        self.progress_token = progress_token_from_params(self.params)
        # A modern client on HTTP has no identity, so each of its requests counts as another client.
        self.anonymous = session is None and ctx.request is not None
        self.client: Hashable = object() if self.anonymous else session or "stdio"
        meta = self.params.get("_meta") or {}
        capabilities = session.capabilities if session else input_capabilities(meta.get(CLIENT_CAPABILITIES_META_KEY))
        super().__init__(channels_of(ctx)[1], capabilities)
        level = session.log_level if session else meta.get(LOG_LEVEL_META_KEY)
        self.log_level = level if level in LOG_LEVELS else None
        self.wants_logs = not self.modern or self.log_level is not None


class Audience:
    """Tells clients of changes: legacy ones on their sessions, modern ones on the streams that they listen to."""

    def __init__(self) -> None:
        self.sessions: set[Session] = set()
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)

    def admit(self, connection: Connection, capabilities: Json) -> Session:
        if session := self.session_of(connection):
            return session
        session = connection.state[_STATE_KEY] = Session(connection, capabilities)
        self.sessions.add(session)
        connection.exit_stack.callback(self._dismiss, session)
        return session

    def session_of(self, connection: Connection) -> Session | None:
        return connection.state.get(_STATE_KEY)

    def list_changed(self, method: str) -> None:
        for session in self.sessions:
            session.tell(method, {})
        self._publish(method, {})

    def resource_updated(self, uri: str) -> None:
        method = "notifications/resources/updated"
        for session in self.sessions:
            # An update may be for a part of what was subscribed to.
            if uri.startswith(tuple(session.subscriptions)):
                session.tell(method, {"uri": uri})
        self._publish(method, {"uri": uri})

    def _publish(self, method: str, params: Json) -> None:
        if event := event_from_wire(method, params):
            in_background(self._bus.publish(event))

    def _dismiss(self, session: Session) -> None:
        self.sessions.discard(session)
        for upstream, uri in session.subscriptions.values():
            upstream.unsubscribe(uri)
