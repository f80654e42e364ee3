"""Serves MCP and the other routes over HTTP."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Awaitable, Callable, Iterator
from importlib.resources import files

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from pydantic_core import from_json, to_json
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from router_mcp.config.redaction import printable
from router_mcp.errors import InputError, RouterError
from router_mcp.protocol.framing import MAX_MESSAGE_DEPTH
from router_mcp.protocol.waiting import in_background
from router_mcp.serving import metrics
from router_mcp.serving.http.access import Guard, Listener, refuse
from router_mcp.serving.http.bodies import ExactBodies
from router_mcp.serving.limits import MAX_HTTP_SESSIONS, MAX_REQUEST_BYTES
from router_mcp.serving.server import RouterServer
from router_mcp.serving.tools.browse import PAGE_SIZE, describe_server, describe_tool
from router_mcp.serving.tools.select import Busy
from router_mcp.version import installed_version

# A session with an open stream is never idle. Many clients leave without ending theirs.
_SESSION_IDLE_SECONDS = 2 * 3600
# Longer than clients keep a connection, or one would now and then send a call on a connection that is closing.
_KEEP_ALIVE_SECONDS = 120

_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page/app.js": ("app.js", "text/javascript"),
    "/page/style.css": ("style.css", "text/css"),
}
OPEN_PATHS = ("/healthz", *_PAGE_FILES)

_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The router handles signals itself."""
        yield


async def serve_http(server: RouterServer, listener: Listener, config_problem: Callable[[], str | None]) -> None:
    """Runs until it is cancelled."""
    sessions = StreamableHTTPSessionManager(
        server,
        session_idle_timeout=_SESSION_IDLE_SECONDS,
        max_request_body_size=MAX_REQUEST_BYTES,
        max_sessions=MAX_HTTP_SESSIONS,
    )
    mcp = Route("/mcp", ExactBodies(StreamableHTTPASGIApp(sessions)))
    app = Starlette(routes=[mcp, *WebApi(server, config_problem).all()])
    config = uvicorn.Config(
        Guard(app, listener, OPEN_PATHS),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    web = _Server(config)
    try:
        async with sessions.run():
            serving = in_background(web.serve([listener.socket]))
            logging.getLogger(__name__).info("listening on %s (MCP at /mcp)", listener.url)
            await asyncio.shield(serving)
    finally:
        server.audience.listen.close()
        web.should_exit = True


class WebApi:
    def __init__(self, server: RouterServer, config_problem: Callable[[], str | None]) -> None:
        self._server = server
        self._config_problem = config_problem

    def all(self) -> list[Route]:
        return [
            Route("/v1/select", self._select, methods=["POST"]),
            Route("/page/correct", self._correct, methods=["POST"]),
            Route("/healthz", self._health),
            Route("/metrics", self._metrics),
            Route("/page/status", self._status),
            Route("/page/tools", self._tools),
            *(Route(path, _page_file) for path in _PAGE_FILES),
        ]

    async def _select(self, request: Request) -> Response:
        return await self._post(request, self._server.selecting.select)

    async def _correct(self, request: Request) -> Response:
        return await self._post(request, self._server.selecting.learning.corrected)

    async def _post(self, request: Request, answer: Callable[[object], Awaitable[object]]) -> Response:
        too_large = refuse(413, f"the body is over {MAX_REQUEST_BYTES // 2**20} MB; send fewer or shorter tools")
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return too_large
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    return too_large
            arguments = await anyio.to_thread.run_sync(_parse_body, bytes(body))
            return Response(to_json(await answer(arguments) or {}), media_type="application/json")
        except ClientDisconnect:
            return refuse(400, "the body is incomplete")
        except RouterError as error:
            return refuse(400 if isinstance(error, InputError) else 429 if isinstance(error, Busy) else 500, str(error))

    async def _health(self, request: Request) -> Response:
        """200 while the router itself works: restarting it would not mend an upstream."""
        states = [upstream.state for upstream in self._server.fleet.upstreams.values()]
        servers = {state: states.count(state) for state in ("ready", "starting", "down")}
        return JSONResponse({"status": "ok", "model": self._server.selecting.router.state, "servers": servers})

    async def _metrics(self, request: Request) -> Response:
        server = self._server
        text = server.metrics.render(server.fleet, model_ready=server.selecting.router.state == "ready")
        return Response(text, media_type=metrics.CONTENT_TYPE)

    async def _status(self, request: Request) -> Response:
        fleet, selecting = self._server.fleet, self._server.selecting
        servers = [
            {**describe_server(each, fleet.catalog), "warnings": [printable(text) for text in each.warnings]}
            for each in fleet.upstreams.values()
        ]
        return JSONResponse(
            {
                "version": installed_version(),
                "mode": self._server.mode,
                "model": {"state": selecting.router.state, "problem": selecting.router.problem},
                "config_problem": self._config_problem(),
                "learn": selecting.learning.enabled,
                "servers": servers,
                "recent": list(selecting.recent),
            }
        )

    async def _tools(self, request: Request) -> Response:
        words = request.query_params.get("query", "").lower().split()[:20]
        routes = self._server.fleet.catalog.routes.values()
        texts = ((route, f"{route.name} {route.definition.get('description', '')}".lower()) for route in routes)
        found = [route for route, text in texts if all(word in text for word in words)]
        tools = [describe_tool(route) for route in found[:PAGE_SIZE]]
        return JSONResponse({"total": len(routes), "found": len(found), "tools": tools})


def _parse_body(body: bytes) -> object:
    try:
        # The detour mends half a surrogate pair, which JavaScript leaves when it cuts a string inside an emoji.
        return from_json(json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace"), allow_inf_nan=False)
    except RecursionError:
        raise InputError(f"the body is nested more than {MAX_MESSAGE_DEPTH} levels deep; flatten it") from None
    except ValueError as error:
        raise InputError(f'the body is not usable JSON ({error}); send {{"user_request": "..."}}') from None


async def _page_file(request: Request) -> Response:
    name, media_type = _PAGE_FILES[request.scope["path"]]
    content = files("router_mcp.serving.http").joinpath("page").joinpath(name).read_bytes()
    return Response(content, media_type=media_type, headers=_PAGE_HEADERS)
