"""Tells clients of changes: legacy ones on their sessions, modern ones on the streams that they listen to."""

from mcp.server.connection import Connection
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import event_from_wire

from router_mcp.protocol.messages import Json
from router_mcp.protocol.waiting import in_background
from router_mcp.serving.clients import Session

_STATE_KEY = "router_mcp.session"


class Audience:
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
