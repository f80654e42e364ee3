"""Serves MCP and the other routes of `--http`."""

import logging
from collections.abc import Callable

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from router_mcp.protocol.messages import Json
from router_mcp.serving import metrics
from router_mcp.serving.http.access import Listener
from router_mcp.serving.http.bodies import ExactBodies
from router_mcp.serving.http.page_api import MOST_SHOWN_EVENTS, PAGE_FILES, PageApi, Setup
from router_mcp.serving.http.web import serve_routes
from router_mcp.serving.limits import MAX_HTTP_SESSIONS, MAX_REQUEST_BYTES
from router_mcp.serving.report import describe_router
from router_mcp.serving.server import RouterServer

# A session with an open stream is never idle. Many clients leave without ending theirs.
_SESSION_IDLE_SECONDS = 2 * 3600

OPEN_PATHS = ("/healthz", *PAGE_FILES)


async def serve_http(server: RouterServer, listener: Listener, config_problem: Callable[[], str | None]) -> None:
    """Runs until it is cancelled."""
    sessions = StreamableHTTPSessionManager(
        server,
        session_idle_timeout=_SESSION_IDLE_SECONDS,
        max_request_body_size=MAX_REQUEST_BYTES,
        max_sessions=MAX_HTTP_SESSIONS,
    )
    routes = [Route("/mcp", ExactBodies(StreamableHTTPASGIApp(sessions))), *WebApi(server, config_problem).all()]
    try:
        async with sessions.run():
            logging.getLogger(__name__).info("listening on %s (MCP at /mcp)", listener.url)
            await serve_routes(routes, listener, OPEN_PATHS)
    finally:
        server.audience.listen.close()


class WebApi(PageApi):
    """The page of a router that shows itself, from memory."""

    def __init__(self, server: RouterServer, config_problem: Callable[[], str | None]) -> None:
        self._server = server
        self._setup = Setup(server.fleet, server.selecting, config_problem)
        server.selecting.activity.always_with_text = True

    def all(self) -> list[Route]:
        return [*super().all(), Route("/healthz", self._health), Route("/metrics", self._metrics)]

    async def setup_of(self, request: Request) -> Setup:
        return self._setup

    async def overview(self, setup: Setup) -> Json:
        selecting = setup.selecting
        own = describe_router(setup.fleet, selecting.router, self._server.mode, setup.config_problem())
        activity = list(reversed(selecting.activity.events))[:MOST_SHOWN_EVENTS]
        return {**own, "recent": selecting.recent, "activity": activity}

    async def erase_activity(self) -> None:
        self._server.selecting.activity.events.clear()

    async def _health(self, request: Request) -> Response:
        """200 while the router itself works: restarting it would not mend an upstream."""
        states = [upstream.state for upstream in self._server.fleet.upstreams.values()]
        servers = {state: states.count(state) for state in ("ready", "starting", "down")}
        return JSONResponse({"status": "ok", "model": self._server.selecting.router.state, "servers": servers})

    async def _metrics(self, request: Request) -> Response:
        server = self._server
        text = server.metrics.render(server.fleet, model_ready=server.selecting.router.state == "ready")
        return Response(text, media_type=metrics.CONTENT_TYPE)
