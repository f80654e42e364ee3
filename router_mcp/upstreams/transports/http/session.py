"""What the two HTTP transports share.

The SDK's own transports are not used: they round numbers, lose a reply that its parser refuses, and log tracebacks
when a server dies. Here a request is carried by the task that waits for its reply, so that a failure is raised to
that caller alone, and cancelling the caller closes its stream.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextvars import Context, copy_context
from typing import Self

import anyio
import httpx2
from anyio.abc import TaskGroup
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse, RequestId

from router_mcp.protocol.failures import NotDelivered, Refused, UpstreamError
from router_mcp.protocol.framing import Unreadable
from router_mcp.protocol.link import Link
from router_mcp.protocol.numbers import unmask_numbers
from router_mcp.upstreams.transports.chatter import Chatter, server_log
from router_mcp.upstreams.transports.http.gateway import Gateway, read_body
from router_mcp.upstreams.transports.incoming import messages_in, refusal

EVENT_STREAM = "text/event-stream"

_LOGIN_POLL_SECONDS = 1.0
_NEW_LOGIN = "its login has changed, so it is connecting again"


class Session(ABC):
    """It is also the link's outgoing stream."""

    def __init__(self, gateway: Gateway, tasks: TaskGroup) -> None:
        self._gateway = gateway
        self._tasks = tasks
        self._inbox = _Inbox()
        self._log = server_log(gateway.key)
        self._chatter = Chatter(gateway.key)
        self._unanswered: dict[RequestId, tuple[str, anyio.CancelScope]] = {}
        self.link = Link(self._inbox, self)

    @abstractmethod
    async def begin(self) -> None: ...

    @abstractmethod
    async def say_goodbye(self) -> None: ...

    @abstractmethod
    async def _ask(self, item: SessionMessage, request_id: RequestId) -> None:
        """Send a request, and read until cancelled, which the delivery of its reply does."""

    @abstractmethod
    async def _tell(self, item: SessionMessage) -> None:
        """Send a message that gets no reply."""

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        if isinstance(message, JSONRPCRequest):
            self._end_for_new_login()
            if self.link.ended.is_set():
                raise NotDelivered(self.link.reason)
            with self._until_answered(message):
                await self._ask(item, message.id)
        elif isinstance(message, JSONRPCNotification) and message.method == "notifications/initialized":
            # No request may overtake it.
            await self._tell_or_log(item)
        else:
            self._tasks.start_soon(self._tell_or_log, item)

    async def follow_login(self) -> None:
        while not self.link.ended.is_set():
            await anyio.sleep(_LOGIN_POLL_SECONDS)
            self._end_for_new_login()

    def close(self, reason: str) -> None:
        self.link.end(reason)
        self._inbox.close()
        for _, scope in self._unanswered.values():
            scope.cancel()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.link.end("it closed the connection")

    def _end_for_new_login(self) -> None:
        """A session and its lists may belong to one account. Calls that are running are left to finish first."""
        is_idle = all(method == "subscriptions/listen" for method, _ in self._unanswered.values())
        if is_idle and self._gateway.login_has_changed:
            self.link.end(_NEW_LOGIN)

    @contextlib.contextmanager
    def _until_answered(self, request: JSONRPCRequest) -> Iterator[None]:
        with anyio.CancelScope() as scope:
            self._unanswered[request.id] = request.method, scope
            try:
                yield
            except UpstreamError:
                if not scope.cancel_called:
                    raise
            finally:
                del self._unanswered[request.id]

    async def _tell_or_log(self, item: SessionMessage) -> None:
        try:
            await self._tell(item)
        except UpstreamError as error:
            self._log.debug("a notification or an answer was not taken: %s", error)

    async def _deliver(self, text: bytes, request_id: RequestId | None = None) -> None:
        for message in messages_in(text, request_id):
            if isinstance(message, str):
                self._chatter.say(message)
                continue
            await self._inbox.put(SessionMessage(message))
            if isinstance(message, JSONRPCResponse | JSONRPCError):
                for waiting, (_, scope) in self._unanswered.items():
                    # Some servers send a number back as a string.
                    if str(waiting) == str(message.id):
                        scope.cancel()

    async def _deliver_only_reply(self, body: bytes, request_id: RequestId, response: httpx2.Response) -> None:
        """Nothing more will come for this request, so it fails now if `body` is no reply."""
        await self._deliver(body, request_id)
        if not self._unanswered[request_id][1].cancel_called:
            what = f"HTTP {response.status_code}, {media_type(response) or 'no content type':.60}"
            await self._inbox.put(SessionMessage(refusal(Unreadable(request_id, f"it is not JSON-RPC ({what})"))))

    async def _error_in(self, response: httpx2.Response, *, in_session: bool) -> bytes:
        """The body of a failed POST, if it is a JSON-RPC error. Anything else is raised."""
        status, body = response.status_code, await read_body(response)
        # The spec says 404, but servers built from the TypeScript SDK's examples say 400.
        if in_session and (status == 404 or (status == 400 and b"session" in body.lower())):
            raise NotDelivered("it forgot the session, probably in a restart")
        if b'"jsonrpc"' in body and b'"error"' in body:
            return body
        raise self._refusal(status)

    def _refusal(self, status: int) -> Refused:
        advice = "; check the URL" if status in (400, 404, 405) else ""
        return Refused(f"{self._gateway.remote.origin} answered HTTP {status}{advice}", status)


def encode(item: SessionMessage) -> bytes:
    message = item.message
    return unmask_numbers(message.__pydantic_serializer__.to_json(message, by_alias=True, exclude_unset=True))


def media_type(response: httpx2.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower()


class _Inbox:
    """The link's incoming stream. It keeps the context that a message was read in, which tells whose call it is for."""

    def __init__(self) -> None:
        self._sender, self._receiver = anyio.create_memory_object_stream[tuple[Context, SessionMessage]]()
        self.last_context: Context | None = None

    async def put(self, item: SessionMessage) -> None:
        with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._sender.send((copy_context(), item))

    def close(self) -> None:
        self._sender.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        self.last_context, item = await anext(self._receiver)
        return item

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._receiver.close()
