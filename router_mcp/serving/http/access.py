"""Where the router listens for HTTP, and who may talk to it there."""

import hmac
import ipaddress
import os
import socket
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from router_mcp.config import redaction
from router_mcp.errors import InputError, RouterError

TOKEN_VARIABLE = "ROUTER_MCP_TOKEN"
MIN_TOKEN_CHARS = 16


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    host: str
    token: str | None = field(repr=False)
    named_hosts: frozenset[str]
    """Given with --allow-host, such as the name of a reverse proxy."""

    @property
    def port(self) -> int:
        return self.socket.getsockname()[1]

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def accepts_host(self, host: str) -> bool:
        """DNS rebinding needs a name, so any address that we may listen on is safe."""
        if is_loopback(host) or host == self.host or host in self.named_hosts:
            return True
        return not is_loopback(self.host) and (_address(host) is not None or host == socket.gethostname().lower())

    def is_own_url(self, url: str) -> bool:
        parts = urlsplit(url)
        host = parts.hostname or ""
        local = host in (self.host, "localhost") or (is_loopback(host) and self.host in ("0.0.0.0", "::", "localhost"))
        return parts.port == self.port and local


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def listen(address: str, named_hosts: list[str]) -> Listener:
    """Bind [HOST:]PORT. Port 0 takes a free one."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]").lower() or "127.0.0.1"
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise InputError(f"--http takes [HOST:]PORT, such as 8765 or 127.0.0.1:8765, not {address!r}")
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if not is_loopback(host) and len(token or "") < MIN_TOKEN_CHARS:
        raise InputError(
            f"other machines can reach {host}, so it needs a token; "
            f"set {TOKEN_VARIABLE} to at least {MIN_TOKEN_CHARS} random characters"
        )
    redaction.remember(token or "")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host, int(port)), family=family, backlog=1024)
    except OSError as error:
        raise RouterError(f"can't listen on {address}: {error.strerror}; choose another address with --http") from None
    # Connections inherit this. Without it, a reply in two writes waits 40 ms for an acknowledgement.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Listener(bound, host, token, frozenset(name.lower() for name in named_hosts))


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    """Checks Host, Origin and the token of every HTTP request, before any route sees it."""

    def __init__(self, app: ASGIApp, listener: Listener, open_paths: Collection[str]) -> None:
        """`open_paths` need no token, and so must reveal nothing."""
        self._app = app
        self._listener = listener
        self._open_paths = open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, token = Headers(scope=scope), self._listener.token
        host = headers.get("host", "").lower()
        if not self._listener.accepts_host(_host_name(host)):
            return refuse(421, "this Host is not allowed; name it with --allow-host")
        for origin in headers.getlist("origin"):
            # Another port of this machine is another site.
            same_origin = origin.lower() in (f"http://{host}", f"https://{host}")
            if not same_origin and _host_name(origin.partition("://")[2]) not in self._listener.named_hosts:
                return refuse(403, "requests from other web pages are not allowed")
        if token and scope["path"] not in self._open_paths:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
                response = refuse(401, f"send the router's {TOKEN_VARIABLE} as 'Authorization: Bearer TOKEN'")
                response.headers["WWW-Authenticate"] = "Bearer"
                return response
        return None


def refuse(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _host_name(authority: str) -> str:
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
