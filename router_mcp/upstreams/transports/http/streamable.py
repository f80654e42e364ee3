"""The Streamable HTTP transport, for both eras of the protocol."""

import contextlib
from dataclasses import dataclass

import anyio
import httpx2
from mcp.shared.message import SessionMessage
from mcp_types import RequestId
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from router_mcp.protocol.failures import ConnectionLost, NotDelivered, Refused, UpstreamError
from router_mcp.protocol.framing import MAX_MESSAGE_BYTES
from router_mcp.upstreams.transports.http.gateway import read_body
from router_mcp.upstreams.transports.http.session import EVENT_STREAM, Session, encode, media_type

_SESSION, _VERSION = "mcp-session-id", "mcp-protocol-version"
_MAX_FAILED_RESUMPTIONS = 2
_SHORTEST_PAUSE_MS = 50
_LONGEST_PAUSE_SECONDS = 60.0
# Proxies cut a stream that has long been idle. One that lasted this long says nothing against the server.
_STEADY_SECONDS = 15.0
# Of the statuses under 500, only these may pass if the request is repeated.
_PASSING = (408, 409, 429)


@dataclass
class _Place:
    """How far a stream has been read, and how long its server wants to be left before it is opened again."""

    event_id: str = ""
    pause_seconds: float = 1.0

    def advance(self, event: httpx2.ServerSentEvent) -> None:
        # The id goes back in a header.
        if event.id and event.id.isascii() and event.id.isprintable():
            self.event_id = event.id
        if event.retry is not None:
            self.pause_seconds = min(max(event.retry, _SHORTEST_PAUSE_MS), _LONGEST_PAUSE_SECONDS * 1000) / 1000


class StreamableSession(Session):
    _session_id: str | None = None
    _version: str | None = None

    async def begin(self) -> None:
        """The first request opens the connection."""

    async def say_goodbye(self) -> None:
        if self._session_id:
            with contextlib.suppress(UpstreamError):
                async with self._gateway.open("DELETE", self._gateway.remote.url, self._headers()):
                    pass

    async def _ask(self, item: SessionMessage, request_id: RequestId) -> None:
        place = _Place()
        try:
            async with self._post(item) as response:
                if _method(item) == "initialize" and response.is_success:
                    self._session_id = response.headers.get(_SESSION)
                if response.is_success and media_type(response) == EVENT_STREAM:
                    await self._read_events(response, place, request_id)
                else:
                    await self._read_reply(response, request_id)
                    return
        except ConnectionLost:
            if not place.event_id:
                raise
        if place.event_id:
            await self._resume(place, request_id)
        raise ConnectionLost("its stream ended without a reply")

    async def _tell(self, item: SessionMessage) -> None:
        if _method(item) == "notifications/cancelled" and self._version in MODERN_PROTOCOL_VERSIONS:
            # In this era, closing the request's stream has said it.
            return
        async with self._post(item) as response:
            if _method(item) == "notifications/initialized" and self._session_id:
                self._tasks.start_soon(self._listen)
            if not response.is_success:
                raise self._refusal(response.status_code)
            if media_type(response) != EVENT_STREAM:
                # A connection can be used again only if its response was read.
                await read_body(response)

    def _post(self, item: SessionMessage) -> contextlib.AbstractAsyncContextManager[httpx2.Response]:
        own: dict[str, str] = getattr(item.metadata, "headers", None) or {}
        self._version = None if _method(item) == "initialize" else own.get(_VERSION, self._version)
        headers = {**self._headers(), "content-type": "application/json", **own}
        return self._gateway.open("POST", self._gateway.remote.url, headers, encode(item))

    def _headers(self, accept: str = f"application/json, {EVENT_STREAM}") -> dict[str, str]:
        headers = {"accept": accept, _SESSION: self._session_id, _VERSION: self._version}
        return {name: value for name, value in headers.items() if value}

    async def _read_reply(self, response: httpx2.Response, request_id: RequestId) -> None:
        if response.is_success:
            body = await read_body(response)
        else:
            body = await self._error_in(response, in_session=_SESSION in response.request.headers)
        await self._deliver_only_reply(body, request_id, response)

    async def _read_events(self, response: httpx2.Response, place: _Place, request_id: RequestId | None) -> None:
        async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_BYTES):
            place.advance(event)
            if event.event == "message":
                await self._deliver(event.data.encode(), request_id)

    async def _read_on(self, place: _Place, request_id: RequestId | None) -> None:
        headers = self._headers(EVENT_STREAM) | ({"last-event-id": place.event_id} if place.event_id else {})
        async with self._gateway.open("GET", self._gateway.remote.url, headers) as response:
            if not response.is_success or media_type(response) != EVENT_STREAM:
                raise self._refusal(response.status_code)
            await self._read_events(response, place, request_id)

    async def _resume(self, place: _Place, request_id: RequestId) -> None:
        """Ask for the rest of a reply's stream. The request has run, so no failure here may have it sent again."""
        failures = 0
        while failures < _MAX_FAILED_RESUMPTIONS:
            await anyio.sleep(place.pause_seconds)
            try:
                await self._read_on(place, request_id)
                failures = 0
            except (ConnectionLost, NotDelivered, Refused):
                failures += 1

    async def _listen(self) -> None:
        """Keep open the stream of messages that belong to no request, if the server has one."""
        place, failures = _Place(), 0
        while True:
            began = anyio.current_time()
            try:
                await self._read_on(place, None)
                failures = 0
            except UpstreamError as error:
                if isinstance(error, Refused) and error.status < 500 and error.status not in _PASSING:
                    return
                failures = 0 if anyio.current_time() - began > _STEADY_SECONDS else min(failures + 1, 10)
            await anyio.sleep(min(place.pause_seconds * 2**failures, _LONGEST_PAUSE_SECONDS))


def _method(item: SessionMessage) -> str | None:
    return getattr(item.message, "method", None)
