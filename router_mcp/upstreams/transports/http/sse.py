"""The older HTTP transport: every message from the server comes on one stream, which also says where to post."""

import contextlib
from typing import Any

import anyio
import httpx2
from mcp.shared.message import SessionMessage
from mcp_types import RequestId

from router_mcp.protocol.failures import ConnectionLost, Refused, UpstreamError
from router_mcp.protocol.framing import MAX_MESSAGE_BYTES
from router_mcp.upstreams.transports.http.gateway import is_same_origin, read_body
from router_mcp.upstreams.transports.http.session import EVENT_STREAM, Session, encode, media_type

# For a reply that is already on the stream when its POST breaks.
_LINGER_SECONDS = 2.0


class SseSession(Session):
    _endpoint = ""

    async def begin(self) -> None:
        await self._tasks.start(self._listen)

    async def say_goodbye(self) -> None:
        """Closing the stream ends the session."""

    async def _ask(self, item: SessionMessage, request_id: RequestId) -> None:
        try:
            async with self._post(item) as response:
                if not response.is_success:
                    error = await self._error_in(response, in_session=True)
                    await self._deliver_only_reply(error, request_id, response)
                    return
                await read_body(response)
        except ConnectionLost:
            await anyio.sleep(_LINGER_SECONDS)
            raise
        await anyio.sleep_forever()

    async def _tell(self, item: SessionMessage) -> None:
        async with self._post(item) as response:
            if not response.is_success:
                raise self._refusal(response.status_code)
            await read_body(response)

    def _post(self, item: SessionMessage) -> contextlib.AbstractAsyncContextManager[httpx2.Response]:
        return self._gateway.open("POST", self._endpoint, {"content-type": "application/json"}, encode(item))

    async def _listen(self, task_status: Any) -> None:
        try:
            await self._read_events(task_status)
        except UpstreamError as error:
            if not self._endpoint:
                raise
            self.close(str(error))
        if not self._endpoint:
            raise UpstreamError("its stream ended before it named an endpoint; check the URL")
        self.close("it closed the connection")

    async def _read_events(self, task_status: Any) -> None:
        remote, headers = self._gateway.remote, {"accept": EVENT_STREAM, "cache-control": "no-store"}
        async with self._gateway.open("GET", remote.url, headers) as response:
            if not response.is_success:
                raise self._refusal(response.status_code)
            if media_type(response) != EVENT_STREAM:
                raise Refused(f"{remote.origin} answered with no stream of events; check the URL", response.status_code)
            async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_BYTES):
                if event.event == "message" and self._endpoint:
                    await self._deliver(event.data.encode())
                elif event.event == "endpoint" and not self._endpoint:
                    self._endpoint = _endpoint(response.url, event.data)
                    task_status.started()


def _endpoint(stream: httpx2.URL, given: str) -> str:
    """The headers hold secrets, so they are posted nowhere else."""
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        if is_same_origin(stream, endpoint := stream.join(given.strip())):
            return str(endpoint)
    raise UpstreamError("it named an endpoint on another origin, which can't be used safely; check the URL")
