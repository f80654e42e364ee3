"""Serves MCP and the other routes over HTTP."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.routing import Route

from router_mcp.protocol.waiting import in_background
from router_mcp.serving.http.access import Listener
from router_mcp.serving.http.guard import Guard
from router_mcp.serving.http.routes import OPEN_PATHS, Routes
from router_mcp.serving.limits import MAX_HTTP_SESSIONS, MAX_REQUEST_BYTES
from router_mcp.serving.server import RouterServer

# A session with an open stream is never idle. Many clients leave without ending theirs.
_SESSION_IDLE_SECONDS = 2 * 3600
# Longer than clients keep a connection, or one would now and then send a call on a connection that is closing.
_KEEP_ALIVE_SECONDS = 120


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
    app = Starlette(routes=[Route("/mcp", StreamableHTTPASGIApp(sessions)), *Routes(server, config_problem).all()])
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
