"""Checks Host, Origin and the token of every HTTP request, before any route sees it."""

import hmac
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from router_mcp.serving.http.access import TOKEN_VARIABLE, Listener


class Guard:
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
