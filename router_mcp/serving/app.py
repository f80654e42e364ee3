"""Puts the router together, and runs it until its client leaves or a signal comes."""

import asyncio
import signal
from collections.abc import Callable

import anyio

from router_mcp.background import BackgroundRouter
from router_mcp.config.loading import Config
from router_mcp.protocol.messages import EVERY_CAPABILITY
from router_mcp.serving.http.access import Listener
from router_mcp.serving.server import RouterServer
from router_mcp.serving.tools.definitions import Mode
from router_mcp.serving.watching import Watcher
from router_mcp.upstreams.fleet import Fleet

# If no client asks for anything, the model loads after this long all the same.
_LOAD_ANYWAY_SECONDS = 3.0


async def serve(
    config: Config,
    reload: Callable[[], Config],
    router: BackgroundRouter,
    *,
    mode: Mode,
    caution: float | None,
    listener: Listener | None,
) -> None:
    fleet = Fleet()
    server = RouterServer(fleet, router, mode, caution)
    watcher = Watcher(fleet, reload, config)
    loop = asyncio.get_running_loop()
    scope = anyio.CancelScope()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        # nohup ignores SIGHUP, and that must hold.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(scope.cancel))
    with scope:
        async with fleet.running(config), anyio.create_task_group() as tasks:
            tasks.start_soon(watcher.run)
            if listener:
                from router_mcp.serving.http.app import serve_http

                # Any client may come, and each request is checked against what its own client has declared.
                fleet.declare(EVERY_CAPABILITY)
                loop.call_later(0.2, server.selecting.start)
                await serve_http(server, listener, lambda: watcher.problem)
            else:
                from router_mcp.serving.stdio import serve_stdio

                loop.call_later(_LOAD_ANYWAY_SECONDS, server.selecting.start)
                await serve_stdio(server)
            tasks.cancel_scope.cancel()
