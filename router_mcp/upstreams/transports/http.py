"""The Streamable HTTP and SSE transports: the SDK's, with HTTP failures told apart and sizes bounded."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from router_mcp.config.entries import Remote
from router_mcp.protocol.failures import ConnectionLost, NotDelivered, Refused, UpstreamError
from router_mcp.protocol.framing import MAX_MESSAGE_BYTES
from router_mcp.protocol.link import Link
from router_mcp.upstreams.transports.oauth import login_advice, stored_auth

# Reads have no limit here: a stream may be idle for days, and every request has a clock of its own.
_TIMEOUT = httpx2.Timeout(30.0, connect=10.0, read=None)
_GOODBYE_SECONDS = 1.0


class _Carrier(httpx2.RequestError):
    """Takes our verdict through the SDK, which fails only the one request for an error of this family."""

    def __init__(self, failure: UpstreamError) -> None:
        super().__init__(str(failure))
        self.failure = failure


@contextlib.asynccontextmanager
async def reach_remote(key: str, remote: Remote, *, sse: bool) -> AsyncIterator[Link]:
    link = Link()
    auth = stored_auth(remote)

    async def inspect(response: httpx2.Response) -> None:
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = _Bounded(response.stream)
        # With a login, the SDK must see a 401 itself, to refresh the token.
        if response.status_code < 400 or (auth and response.status_code in (401, 403)):
            return
        method = response.request.method
        if (sse or method == "POST") and (failure := await _judge(key, remote, response)):
            if sse:
                link.end(str(failure))
            raise _Carrier(failure)

    def new_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=remote.headers,
            auth=auth,
            timeout=_TIMEOUT,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2.0),
            event_hooks={"response": [inspect]},
        )

    with anyio.CancelScope() as goodbye:
        async with contextlib.AsyncExitStack() as stack:
            if sse:
                transport = sse_client(
                    remote.url, httpx_client_factory=new_client, max_sse_event_size=MAX_MESSAGE_BYTES
                )
            else:
                transport = streamable_http_client(
                    remote.url,
                    http_client=await stack.enter_async_context(new_client()),
                    max_sse_event_size=MAX_MESSAGE_BYTES,
                    keep_open_on_network_error=True,
                )
            link.incoming, link.outgoing = await stack.enter_async_context(transport)
            yield link
            goodbye.deadline = anyio.current_time() + _GOODBYE_SECONDS


def explain(key: str, remote: Remote, error: BaseException) -> UpstreamError | None:
    """Our failure for an exception of the HTTP or OAuth library."""
    if isinstance(error, _Carrier):
        return error.failure
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        detail = str(error) or "timed out"
        return NotDelivered(f"{remote.origin} can't be reached ({detail}); check the URL, and that the server runs")
    if isinstance(error, httpx2.HTTPStatusError):
        return Refused(f"{remote.origin} answered HTTP {error.response.status_code}", error.response.status_code)
    if isinstance(error, httpx2.HTTPError):
        return ConnectionLost(f"the connection to {remote.origin} broke ({type(error).__name__})")
    from mcp.client.oauth import OAuthError, OAuthUnavailableError

    if isinstance(error, OAuthUnavailableError):
        return Refused(f"its login can't be refreshed just now ({error})", 503)
    return Refused(f"its login no longer works; {login_advice(key)}", 401) if isinstance(error, OAuthError) else None


async def _judge(key: str, remote: Remote, response: httpx2.Response) -> UpstreamError | None:
    """None means that the body is a JSON-RPC error, for the SDK to deliver."""
    status, sent = response.status_code, response.request.headers
    if status in (401, 403):
        advice = "check the token in its config" if "authorization" in sent else login_advice(key)
        return Refused(f"{remote.origin} refused access (HTTP {status}); {advice}", status)
    body = (await response.aread()).lower()
    # The spec says 404, but servers built from the TypeScript SDK's examples say 400.
    if MCP_SESSION_ID in sent and (status == 404 or (status == 400 and b"session" in body)):
        return NotDelivered("it forgot the session, probably in a restart")
    if b'"jsonrpc"' in body and b'"error"' in body and response.request.method == "POST":
        return None
    return Refused(f"{remote.origin} answered HTTP {status}" + ("; check the URL" if status < 500 else ""), status)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise _Carrier(UpstreamError(f"its reply is over the limit of {MAX_MESSAGE_BYTES // 2**20} MB"))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
