"""One entry's HTTP requests: sent with its headers and its current login, and with their failures told apart."""

import contextlib
import ssl
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import anyio
import httpx2

from router_mcp.config import redaction
from router_mcp.config.entries import Remote
from router_mcp.errors import InputError
from router_mcp.network import http_client
from router_mcp.protocol.failures import ConnectionLost, NotDelivered, Refused, UpstreamError
from router_mcp.protocol.framing import MAX_MESSAGE_BYTES
from router_mcp.upstreams.transports.logins import LoginFiles
from router_mcp.upstreams.transports.oauth import find_login, has_own_authorization, login_advice, stored_auth

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge

TOO_LARGE = f"its reply is over the limit of {MAX_MESSAGE_BYTES // 2**20} MB"

# Reads and writes have no limit here: a stream may be idle for days, a busy server may be slow to take a large
# request, and every request has a clock of its own.
_TIMEOUT = httpx2.Timeout(None, connect=10.0)
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2.0)
_MAX_REDIRECTS = 5
# The stored token, one that another router has just stored, and a refreshed one.
_MAX_TOKENS = 3


class Gateway:
    def __init__(self, key: str, remote: Remote) -> None:
        self.key = key
        self.remote = remote
        self._client = http_client(httpx2.AsyncClient, headers=remote.headers, timeout=_TIMEOUT, limits=_LIMITS)
        self._first_login = self._login = find_login(remote, key)
        self._auth = stored_auth(remote, key)
        self._last_token: str | None = None

    @property
    def login_has_changed(self) -> bool:
        return find_login(self.remote, self.key) != self._first_login

    async def aclose(self) -> None:
        await self._client.aclose()

    @contextlib.asynccontextmanager
    async def open(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """A response that is no redirect and no denial. Every failure, also in reading it, is an UpstreamError."""
        try:
            request = self._client.build_request(method, url, headers=headers, content=body)
            async with contextlib.aclosing(await self._send_signed_in(request)) as response:
                yield response
        except Exception as error:
            raise explain(self.key, self.remote, error) or error from None

    async def _send_signed_in(self, request: httpx2.Request) -> httpx2.Response:
        token, challenge = None, None
        for _ in range(_MAX_TOKENS):
            token = await self._token(rejected=token, challenge=challenge)
            response = await self._send(request, token)
            if response.status_code not in (401, 403):
                return response
            await response.aclose()
            from mcp.client.oauth import Challenge

            challenge = Challenge.from_response(response, self.remote.url)
            if not (token and challenge) or challenge.insufficient_scope:
                break
        raise self._denial(response, challenge)

    async def _token(self, *, rejected: str | None, challenge: "Challenge | None") -> str | None:
        if self._login != (login := find_login(self.remote, self.key)):
            self._login, self._auth = login, stored_auth(self.remote, self.key)
        if self._auth is None:
            return None
        token = await self._auth.get_access_token(rejected_token=rejected, challenge=challenge)
        if token != self._last_token:
            self._last_token = token
            redaction.remember(token)
        return token

    async def _send(self, request: httpx2.Request, token: str | None) -> httpx2.Response:
        """The headers hold secrets, so a redirect is followed only within the origin."""
        if token:
            request.headers["authorization"] = f"Bearer {token}"
        for _ in range(_MAX_REDIRECTS):
            # An empty Auth keeps a password in the URL from replacing the token.
            response = await self._client.send(request, stream=True, auth=httpx2.Auth() if token else None)
            if (onward := response.next_request) is None:
                return response
            await response.aclose()
            if onward.method != request.method or not is_same_origin(request.url, onward.url):
                break
            request = onward
        raise Refused(
            f"{self.remote.origin} answered HTTP {response.status_code}, a redirect that can't be followed safely; "
            'put the address that it leads to in "url"',
            response.status_code,
        )

    def _denial(self, response: httpx2.Response, challenge: "Challenge | None") -> Refused:
        status = response.status_code
        scopes = challenge.scopes if challenge and challenge.insufficient_scope else ()
        lack = f" for want of the scope {redaction.printable(' '.join(scopes)):.200}" if scopes else ""
        if has_own_authorization(self.remote) or response.request.url.userinfo:
            advice = "check the token in its config"
        elif self._auth and not challenge:
            advice = f"check what the account may do, or {login_advice(self.key)} as another user"
        else:
            advice = login_advice(self.key)
            with contextlib.suppress(OSError):
                LoginFiles(self.remote.url, self.key).want_scopes(scopes)
        return Refused(f"{self.remote.origin} refused access (HTTP {status}){lack}; {advice}", status)


def is_same_origin(url: httpx2.URL, other: httpx2.URL) -> bool:
    """A step up from HTTP to HTTPS, on their usual ports, counts too."""
    is_upgrade = (other.scheme, other.port) == ("https", None)
    return (url.host, url.port) == (other.host, other.port) and (url.scheme == other.scheme or is_upgrade)


async def read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            raise UpstreamError(TOO_LARGE)
    return bytes(body)


def explain(key: str, remote: Remote, error: BaseException) -> UpstreamError | None:
    """Our failure for an exception of the HTTP or OAuth library."""
    if isinstance(error, UpstreamError):
        return error
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        detail = str(error) or "timed out"
        return NotDelivered(f"{remote.origin} can't be reached ({detail}); check the URL, and that the server runs")
    if isinstance(error, httpx2.SSEError):
        return UpstreamError(TOO_LARGE)
    if isinstance(error, httpx2.HTTPError | ssl.SSLError | anyio.BrokenResourceError | anyio.ClosedResourceError):
        # Only the kind: the message may quote a header.
        return ConnectionLost(f"the connection to {remote.origin} broke ({type(error).__name__})")
    if isinstance(error, InputError):
        return Refused(str(error), 401)
    from mcp.client.oauth import OAuthError, OAuthUnavailableError

    if isinstance(error, OAuthUnavailableError):
        return Refused(f"its login can't be refreshed just now ({error})", 503)
    return Refused(f"its login no longer works; {login_advice(key)}", 401) if isinstance(error, OAuthError) else None
